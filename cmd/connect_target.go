package cmd

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/cli/connect"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/modellist"
	"github.com/xadapter/x-adapter/providers"
)

// modelChoice is what the command line says of the models. small is nil if it says nothing of that one.
type modelChoice struct {
	model string
	small *string
}

// chooseTarget finds the models for a client, and leaves the URL to the caller.
func (a *app) chooseTarget(ctx context.Context, client connect.Client, choice modelChoice) (_ connect.Target, notes []string, err error) {
	chosen, err := a.chooseModel(ctx, client, choice.model)
	if err != nil {
		return connect.Target{}, nil, err
	}
	var small catalog.Route
	if choice.small != nil && *choice.small != "" {
		small, err = a.chooseModel(ctx, client, *choice.small)
		if err != nil {
			return connect.Target{}, nil, err
		}
	}
	if earlier := client.Connection(os.Getenv).SmallModel; choice.small == nil && earlier != "" {
		small, err = a.chooseModel(ctx, client, earlier)
		if err != nil {
			notes = append(notes, fmt.Sprintf("The small model, %s, is not available, so %s takes its place.", earlier, chosen.ID))
		}
	}
	target := connect.NewTarget(ctx, a.set, chosen, small)
	target.Token = a.cfg.Server.ClientToken
	return target, notes, ctx.Err()
}

// chooseModel finds the model that was named, or else asks for one, or else takes the default.
func (a *app) chooseModel(ctx context.Context, client connect.Client, name string) (catalog.Route, error) {
	set, err := a.openProviders()
	if err != nil {
		return catalog.Route{}, err
	}
	if name == "" {
		name, err = a.offerModels(ctx, set, client)
		if err != nil {
			return catalog.Route{}, err
		}
	}
	route, err := connect.Resolve(ctx, set, name)
	if err != nil {
		return catalog.Route{}, err
	}
	if route.Model.Unsupported != "" {
		return catalog.Route{}, &providers.Error{
			Code: "unsupported_model", Message: fmt.Sprintf("%s is unsupported, because %s", cell(route.ID), cell(route.Model.Unsupported)),
			Hint: "choose another from: x-adapter models",
		}
	}
	return route, nil
}

func (a *app) offerModels(ctx context.Context, set *catalog.Set, client connect.Client) (id string, err error) {
	interactive := canPick() && !a.json
	if !interactive {
		if _, err := set.Resolve(ctx, ""); err == nil {
			return set.Config.DefaultModel, nil
		}
	}
	list, err := a.listModels(ctx, "", false, modellist.Selection{})
	if err != nil {
		return "", err
	}
	list.writeErrors(os.Stderr)
	var choices []choice
	for _, model := range list.Models {
		if model.Unsupported != "" {
			continue
		}
		row := choice{id: model.ID, name: model.ID}
		if model.Window > 0 {
			row.name += fmt.Sprintf(" (%d tokens)", model.Window)
		}
		if model.IsDefault {
			choices = slices.Insert(choices, 0, row)
		} else {
			choices = append(choices, row)
		}
	}
	switch {
	case len(choices) == 0:
		return "", &providers.Error{
			Code: "model_required", Message: "there is no model to choose from",
			Hint: "sign in to a provider or declare one, until this lists a model: x-adapter models",
		}
	case interactive:
		return pickOne(ctx, "Which model should "+client.Title+" use?", choices...)
	}
	var examples []string
	for _, row := range choices[:min(len(choices), 3)] {
		examples = append(examples, cell(row.id))
	}
	return "", &providers.Error{
		Code: "model_required", Message: fmt.Sprintf("the default model, %s, is not available", set.Config.DefaultModel),
		Hint: "pass --model with an ID from `x-adapter models`, such as " + strings.Join(examples, " or "),
	}
}

// gatewayURL takes the address from the gateway, which is nil if none is running.
func gatewayURL(cfg *config.Config, gateway *control.Daemon) string {
	if gateway != nil {
		return gateway.URL
	}
	return "http://" + cfg.Server.Address()
}

// gatewayNotes says what would still keep the client from getting an answer.
func gatewayNotes(ctx context.Context, target connect.Target, cfg *config.Config, gateway *control.Daemon) (notes []string) {
	if gateway == nil {
		return []string{"The gateway is not running. Start it with `x-adapter start`, or at every login with `x-adapter install-service`."}
	}
	if gateway.Port != cfg.Server.Port {
		notes = append(notes, fmt.Sprintf("The gateway runs on port %d, but server.port is %d. If it moves there, connect again.", gateway.Port, cfg.Server.Port))
	}
	if refusesToken(ctx, target) {
		notes = append(notes, "The running gateway wants another token. Set it as server.client_token or X_ADAPTER_CLIENT_TOKEN, and connect again.")
	}
	return notes
}

// refusesToken tries the token on the gateway, which may have got another from a variable that this shell lacks.
func refusesToken(ctx context.Context, target connect.Target) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.URL+"/v1/providers", nil)
	if err != nil {
		return false
	}
	request.Header.Set("Authorization", "Bearer "+target.Token)
	direct := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 2 * time.Second}
	response, err := direct.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusUnauthorized
}
