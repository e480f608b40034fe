package doctor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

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
	case e.missesByName(ctx, client):
		return Warning.of(name, "it points at localhost, which here is not the gateway's address, %s", e.address()).fixedBy(reconnect)
	case token != "" && client.Token == "":
		return Warning.of(name, "%s holds no token, so a variable must give it", client.File).fixedBy(reconnect)
	case token != "" && client.Token != token:
		return Fault.of(name, "the token in %s is not server.client_token", client.File).fixedBy(reconnect)
	case problem != "":
		return Fault.of(name, "its model is %s", problem).withFix("choose one from `x-adapter models`; then run: " + command + " --model MODEL")
	case client.Proxy != "":
		return Warning.of(name, "the variable %s sends its requests, with the token, to a proxy", plain(client.Proxy)).
			withFix("add this to your shell's profile: " + connect.ProxyRemedy(client.URL))
	case client.Model == "":
		return OK.of(name, "it points at the gateway")
	case e.listIsOutdated(ctx, client):
		return Warning.of(name, "its list of models is out of date").fixedBy(reconnect)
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

// missesByName is true if the client says "localhost", and the system does not give the gateway's address for that name.
// If it gives one of each family, every client tries both.
func (e *checker) missesByName(ctx context.Context, client connect.Connection) bool {
	theirs, err := url.Parse(client.URL)
	if err != nil || theirs.Hostname() != "localhost" {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	addresses, err := net.DefaultResolver.LookupHost(ctx, "localhost")
	host, _, _ := net.SplitHostPort(e.address())
	return err == nil && !slices.Contains(addresses, host)
}

// listIsOutdated is false if a provider has sent no list, since its models are then not known.
func (e *checker) listIsOutdated(ctx context.Context, found connect.Connection) bool {
	if e.set == nil || e.lacksAList() {
		return false
	}
	chosen, err := connect.Resolve(ctx, e.set, found.Model)
	if err != nil {
		return false
	}
	var small catalog.Route
	if found.SmallModel != "" {
		small, _ = connect.Resolve(ctx, e.set, found.SmallModel) // one that is gone has to leave the list
	}
	target := connect.NewTarget(ctx, e.set, chosen, small)
	target.URL = found.URL
	clients := connect.Clients()
	editor := connect.Editor{
		Client:   clients[slices.IndexFunc(clients, func(client connect.Client) bool { return client.Name == found.Client })],
		Getenv:   e.shell.Getenv,
		StateDir: filepath.Join(e.cfg.DataDir, "state"),
		Log:      slog.New(slog.DiscardHandler),
	}
	return editor.ListIsOutdated(ctx, target)
}

// lacksAList reports whether a provider that is set up has sent no list.
func (e *checker) lacksAList() bool {
	for _, entry := range e.set.Entries {
		checked, _ := entry.Provider.(listed) // checkProviders has replaced each
		for _, s := range checked.sources {
			if s.err != nil && !errors.Is(s.err, errNotSetUp) {
				return true
			}
		}
	}
	return false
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
