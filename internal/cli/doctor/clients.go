package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/cli/connect"
	"github.com/xadapter/x-adapter/internal/cli/install"
	"github.com/xadapter/x-adapter/providers"
)

func (e *checker) checkModelsAndClients(ctx context.Context) (checks []Check) {
	ctx = context.WithoutCancel(ctx) // the lists are in memory, and an upstream may have used up the time limit
	if e.cfg.Source("default_model") != "default" {
		if problem := e.modelProblem(ctx, e.cfg.DefaultModel); problem != "" {
			checks = append(checks, Fault.of("default model", "default_model is %s", problem).
				withFix(fmt.Sprintf("change it in %s; for the list, run: x-adapter models", e.cfg.File)))
		}
	}
	checks = append(checks, e.checkChains(ctx)...)
	if len(e.clients) == 0 {
		return append(checks, Note.of("clients", "none is connected").withFix("run: x-adapter connect claude (or codex, pi, opencode)"))
	}
	for _, client := range e.clients {
		checks = append(checks, e.checkClient(ctx, client))
	}
	return checks
}

func (e *checker) checkClient(ctx context.Context, client connect.Connection) Check {
	name := "client " + client.Client
	command := "x-adapter connect " + client.Client
	reconnect := command
	var problem string
	if client.Model != "" {
		problem = e.modelProblem(ctx, client.Model)
		if problem == "" {
			reconnect += " --model " + install.ShellLine(client.Model)
		}
	}
	token := e.cfg.Server.ClientToken
	switch {
	case client.Err != nil: // it may never have been connected
		return Warning.ofError(name, client.Err, reconnect)
	case !e.pointsHere(client) && client.Client == "claude" && client.Model == "":
		return Note.of(name, "it points at %s, which may be another gateway", client.URL).fixedBy(reconnect)
	case !e.pointsHere(client):
		return Fault.of(name, "it points at %s, and the gateway is at http://%s", client.URL, e.address()).fixedBy(reconnect)
	case token != "" && client.Token == "":
		return Warning.of(name, "%s holds no token, so a variable must give it", client.File).fixedBy(reconnect)
	case token != "" && client.Token != token:
		return Fault.of(name, "the token in %s is not server.client_token", client.File).fixedBy(reconnect)
	case client.Model == "":
		return OK.of(name, "it points at the gateway")
	case problem != "":
		return Fault.of(name, "its model is %s", problem).withFix("choose one from `x-adapter models`; then run: " + command + " --model MODEL")
	}
	return OK.of(name, "it points at the gateway, with the model %s", client.Model)
}

func (e *checker) pointsHere(client connect.Connection) bool {
	theirs, err := url.Parse(client.URL)
	if err != nil {
		return false
	}
	host, port, _ := net.SplitHostPort(e.address()) // it was joined from the two
	sameHost := theirs.Hostname() == host || theirs.Hostname() == "localhost"
	return theirs.Scheme == "http" && sameHost && theirs.Port() == port
}

// modelProblem says why a model cannot be used, or is empty. It is also empty
// if the model's provider has sent no list, which its own check reports.
func (e *checker) modelProblem(ctx context.Context, model string) string {
	if e.set == nil {
		return ""
	}
	route, err := e.set.Resolve(ctx, model)
	return problemOf(model, route, err)
}

// checkChains only warns, since a chain serves with the members that it has left.
// A chain's name is the user's, so it stays out of the check's name, which a public report shows.
func (e *checker) checkChains(ctx context.Context) (checks []Check) {
	if e.set == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(e.cfg.Chains)) {
		members := e.cfg.Chains[name]
		var problems []string
		for _, id := range members {
			route, err := e.set.CheckMember(ctx, id)
			if problem := problemOf(id, route, err); problem != "" {
				problems = append(problems, problem)
			}
		}
		if len(problems) == 0 {
			checks = append(checks, OK.of("chain", "%s tries %s", name, strings.Join(members, ", then ")))
			continue
		}
		checks = append(checks, Warning.of("chain", "%s has %s", name, strings.Join(problems, "; and ")).
			withFix(fmt.Sprintf("sign in, or change it under [aliases] in %s; for the list, run: x-adapter models", e.cfg.File)))
	}
	return checks
}

func problemOf(model string, route catalog.Route, err error) string {
	switch {
	case errors.Is(err, errNotSetUp):
		return fmt.Sprintf("%s, and %s is not signed in", model, route.Provider.Description.Name)
	case err != nil && providers.AsError(err).Kind == providers.KindNotFound:
		return model + ", which no provider lists"
	case err == nil && route.Model.Unsupported != "":
		return model + ", which is unsupported, because " + route.Model.Unsupported
	default:
		return ""
	}
}
