package connect

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/modellist"
	"github.com/xadapter/x-adapter/internal/visibility"
	"github.com/xadapter/x-adapter/providers"
)

// maxModels is the most that are written into a client's files. A router may list hundreds.
const maxModels = 100

// Target is what a client is pointed at.
type Target struct {
	// URL is the gateway's origin, without /v1.
	URL, Token string
	// Model is the one that the client starts with. SmallModel may be empty.
	Model, SmallModel string

	// models are those for the client's picker, under their public IDs. They include Model and SmallModel.
	models []providers.Model
	// omitted are the IDs of the visible models beyond maxModels.
	omitted []string
	// silent names the providers that are set up, but have sent no model list.
	silent []string
	// unlisted says that the gateway's own list lacks Model, as it does a hidden one.
	unlisted bool
	// searches says that Model's upstream runs Anthropic's web search.
	searches bool
	// noProxy lists the hosts that the user keeps from a proxy, and the gateway's.
	noProxy string
}

// Resolve finds a model under the ID that a client has to ask for.
func Resolve(ctx context.Context, set *catalog.Set, name string) (catalog.Route, error) {
	route, err := set.Resolve(ctx, name)
	if route.Members != nil && strings.Contains(route.ID, "*") {
		route.ID = strings.TrimSpace(name) // a chain under a pattern is reached only by a name that matches
	}
	return route, err
}

// NewTarget offers the chosen models and the visible ones. The ID of small may be empty.
// It leaves URL and Token to the caller.
func NewTarget(ctx context.Context, set *catalog.Set, chosen, small catalog.Route) Target {
	listing := set.List(ctx, catalog.ListOptions{})
	hidden, _ := visibility.Read(set.Config.VisibilityFile) // like the gateway, it then hides nothing
	visible := slices.DeleteFunc(listing.Routes, func(route catalog.Route) bool { return hidden.Hides(route) || route.Model.Unsupported != "" })
	isListed := func(id string) bool {
		return slices.ContainsFunc(visible, func(route catalog.Route) bool { return route.ID == id })
	}
	target := Target{
		Model: chosen.ID, SmallModel: small.ID, unlisted: !isListed(chosen.ID),
		searches: chosen.Provider.Description.HostedTools && chosen.Model.Protocol == providers.AnthropicMessages,
	}
	for _, route := range []catalog.Route{chosen, small} {
		if route.ID != "" && !isListed(route.ID) {
			visible = append(visible, route)
		}
	}
	kept := shortlist(visible, chosen.ID, small.ID)
	for _, route := range visible {
		if !kept[route.ID] {
			target.omitted = append(target.omitted, route.ID)
			continue
		}
		model := modellist.Public(route)
		if limit := set.Config.Limits.OutputTokens; limit > 0 { // a request for more is refused
			model.MaxOutputTokens = min(model.MaxOutputTokens, limit)
		}
		target.models = append(target.models, model)
	}
	for _, status := range listing.Providers {
		if status.Configured && status.LastError != nil {
			target.silent = append(target.silent, status.Provider)
		}
	}
	return target
}

// shortlist returns the IDs of at most maxModels routes. After the pinned ones, the providers
// take turns, so that one long list cannot push out the others. Each gives its best for coding first.
func shortlist(routes []catalog.Route, pinned ...string) map[string]bool {
	ranked := slices.Clone(routes)
	slices.SortStableFunc(ranked, func(a, b catalog.Route) int { return compareForCoding(a.Model, b.Model) })
	turn := map[string]int{}
	taken := map[string]int{}
	for _, route := range ranked {
		taken[route.Provider.ID]++
		if !slices.Contains(pinned, route.ID) {
			turn[route.ID] = taken[route.Provider.ID]
		}
	}
	slices.SortStableFunc(ranked, func(a, b catalog.Route) int { return cmp.Compare(turn[a.ID], turn[b.ID]) })
	kept := map[string]bool{}
	for _, route := range ranked[:min(len(ranked), maxModels)] {
		kept[route.ID] = true
	}
	return kept
}

// compareForCoding puts models that reason first, and then those with larger windows.
func compareForCoding(a, b providers.Model) int {
	switch {
	case modellist.Reasons(a) == modellist.Reasons(b):
		return cmp.Compare(modellist.Window(b), modellist.Window(a))
	case modellist.Reasons(a):
		return -1
	default:
		return 1
	}
}

// complete fills in what every client needs, and makes names safe for a file. own is what the user's files say.
func (t Target) complete(own Connection, getenv func(string) string) Target {
	valid := func(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }
	t.Model = valid(t.Model)
	t.SmallModel = valid(t.SmallModel)
	t.models = slices.Clone(t.models)
	for i := range t.models {
		t.models[i].ID = valid(t.models[i].ID)
	}
	t.Token = cmp.Or(t.Token, noToken)
	t.noProxy = joinHosts(own.ownVariable("no_proxy"), own.ownVariable("NO_PROXY"), getenv("no_proxy"), getenv("NO_PROXY"), hostOf(t.URL))
	return t
}

// chosen returns the model that the client starts with.
func (t Target) chosen() providers.Model {
	for _, model := range t.models {
		if model.ID == t.Model {
			return model
		}
	}
	return providers.Model{ID: t.Model}
}

// Window is the context window that the client is told for Model.
func (t Target) Window() int { return modellist.WindowOrAssumed(t.chosen()) }

func (t Target) largestWindow() (largest int) {
	for _, model := range t.models {
		largest = max(largest, modellist.WindowOrAssumed(model))
	}
	return largest
}

// ModelIDs returns those that are written for the client's picker.
func (t Target) ModelIDs() (ids []string) {
	for _, model := range t.models {
		ids = append(ids, model.ID)
	}
	return ids
}

// choice is the key that holds the client's model. prefix comes before an ID there.
func (t Target) choice(at key, prefix string) setting {
	chosen := text(at, prefix+t.Model)
	for _, id := range slices.Concat(t.ModelIDs(), t.omitted) {
		chosen.Choices = append(chosen.Choices, prefix+id)
	}
	return chosen
}

func inputsOf(model providers.Model) []string { return catalog.Route{Model: model}.Inputs() }

// rates are prices for a client that needs all four.
type rates struct{ input, output, cacheRead, cacheWrite float64 }

// ratesOf charges cached tokens as input, unless they have a price of their own.
func ratesOf(prices providers.Prices) (_ rates, known bool) {
	if prices.Input == nil || prices.Output == nil {
		return rates{}, false
	}
	return rates{*prices.Input, *prices.Output, *cmp.Or(prices.CacheRead, prices.Input), *cmp.Or(prices.CacheWrite, prices.Input)}, true
}
