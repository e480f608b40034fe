package doctor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"

	"github.com/xadapter/x-adapter/internal/cli/connect"
	"github.com/xadapter/x-adapter/internal/cli/install"
	"github.com/xadapter/x-adapter/providers"
)

func (e *exam) checkModelsAndClients(ctx context.Context) (checks []Check) {
	ctx = context.WithoutCancel(ctx) // the lists are at hand, though an upstream may have used the time up
	if e.cfg.Source("default_model") != "default" {
		if flaw := e.flawOfModel(ctx, e.cfg.DefaultModel); flaw != "" {
			checks = append(checks, Fault.of("default model", "default_model is %s", flaw).
				fix(fmt.Sprintf("change it in %s; for the list, run: x-adapter models", e.cfg.File)))
		}
	}
	if len(e.clients) == 0 {
		return append(checks, Note.of("clients", "none is connected").fix("run: x-adapter connect claude (or codex, pi, opencode)"))
	}
	for _, client := range e.clients {
		checks = append(checks, e.checkClient(ctx, client))
	}
	return checks
}

func (e *exam) checkClient(ctx context.Context, client connect.Connection) Check {
	name, command := "client "+client.Client, "x-adapter connect "+client.Client
	again, flaw := command, ""
	if client.Model != "" {
		if flaw = e.flawOfModel(ctx, client.Model); flaw == "" {
			again += " --model " + install.ShellLine(client.Model)
		}
	}
	switch token := e.cfg.Server.ClientToken; {
	case client.Err != nil: // it may never have been connected
		return Warning.ofError(name, client.Err, again)
	case !e.pointsHere(client) && client.Client == "claude" && client.Model == "":
		return Note.of(name, "it points at %s, which may be another gateway", client.URL).run(again)
	case !e.pointsHere(client):
		return Fault.of(name, "it points at %s, and the gateway is at http://%s", client.URL, e.address()).run(again)
	case token != "" && client.Token == "":
		return Warning.of(name, "%s holds no token, so a variable must give it", client.File).run(again)
	case token != "" && client.Token != token:
		return Fault.of(name, "the token in %s is not server.client_token", client.File).run(again)
	case client.Model == "":
		return OK.of(name, "it points at the gateway")
	case flaw != "":
		return Fault.of(name, "its model is %s", flaw).fix("choose one from `x-adapter models`; then run: " + command + " --model MODEL")
	}
	return OK.of(name, "it points at the gateway, with the model %s", client.Model)
}

func (e *exam) pointsHere(client connect.Connection) bool {
	theirs, err := url.Parse(client.URL)
	host, port, _ := net.SplitHostPort(e.address()) // it was joined from the two
	return err == nil && theirs.Scheme == "http" && theirs.Port() == port && (theirs.Hostname() == host || theirs.Hostname() == "localhost")
}

// flawOfModel is empty too if the model's provider has sent no list, which its own check reports.
func (e *exam) flawOfModel(ctx context.Context, model string) string {
	if e.set == nil {
		return ""
	}
	switch route, err := e.set.Resolve(ctx, model); {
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
