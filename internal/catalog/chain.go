package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// chainEntry stands for the provider of a chain in model lists. Nothing is ever sent to it.
var chainEntry = &Entry{ID: "chain", Description: providers.Description{Name: "Chain"}}

// ResolveMember is ResolveChat for a member of a chain, to which no alias applies.
func (s *Set) ResolveMember(ctx context.Context, id string) (Route, error) {
	return resolver{Set: s, acceptsExpired: true}.resolveMember(ctx, id)
}

// CheckMember is ResolveMember with a list that has not expired.
func (s *Set) CheckMember(ctx context.Context, id string) (Route, error) {
	return resolver{Set: s}.resolveMember(ctx, id)
}

func (s resolver) resolveMember(ctx context.Context, id string) (Route, error) {
	route, err := s.resolveID(ctx, id)
	if err == nil && !s.mayBeMember(route) {
		return Route{}, s.notFound(id)
	}
	return route, err
}

// mayBeMember is false for an account's model whose ID has the longer prefix of a declared
// provider. The configuration's limit of one such model in a chain has not counted it.
func (s *Set) mayBeMember(route Route) bool {
	return route.Provider.Common != nil || s.Config.IsAccountModel(route.ID)
}

// isAlias reports whether name is a key of [aliases].
func (s *Set) isAlias(name string) bool {
	_, single := s.Config.Aliases[name]
	return single || s.isChain(name)
}

func (s *Set) isChain(name string) bool { return len(s.Config.Chains[name]) > 0 }

// resolveAlias takes a key of [aliases].
func (s resolver) resolveAlias(ctx context.Context, name string) (Route, error) {
	if !s.isChain(name) {
		return s.resolveID(ctx, s.Config.Aliases[name])
	}
	members := s.Config.Chains[name]
	if s.acceptsExpired {
		return Route{ID: name, Members: members}, nil // a generation resolves each member when it needs it
	}

	routes := make([]Route, len(members))
	errs := make([]error, len(members))
	var lookups sync.WaitGroup
	for i, id := range members {
		lookups.Go(func() { routes[i], errs[i] = s.resolveMember(ctx, id) })
	}
	lookups.Wait()
	var found []providers.Model
	for i, route := range routes {
		if errs[i] == nil {
			found = append(found, route.Model)
		}
	}
	if len(found) == 0 {
		return routes[0], errs[0]
	}
	return chainRoute(name, members, found), nil
}

// withChains adds each chain that has a member among routes. A chain replaces a
// model of the same ID, as it does in requests. A pattern is no name, and is left out.
func (s *Set) withChains(routes []Route) []Route {
	var chains []Route
	for _, name := range slices.Sorted(maps.Keys(s.Config.Chains)) {
		members := s.Config.Chains[name]
		var found []providers.Model
		for _, id := range members {
			i := slices.IndexFunc(routes, func(route Route) bool { return route.ID == id })
			if i >= 0 && s.mayBeMember(routes[i]) {
				found = append(found, routes[i].Model)
			}
		}
		if len(found) > 0 && !strings.Contains(name, "*") {
			chains = append(chains, chainRoute(name, members, found))
		}
	}
	routes = slices.DeleteFunc(routes, func(route Route) bool { return s.isChain(route.ID) })
	return append(routes, chains...)
}

// chainRoute describes a chain as a model that promises only what all of found can do.
func chainRoute(name string, members []string, found []providers.Model) Route {
	usable := slices.DeleteFunc(slices.Clone(found), func(m providers.Model) bool { return m.Unsupported != "" })
	model := providers.Model{Unsupported: "none of its models can be called"}
	if len(usable) > 0 {
		model = commonPart(usable)
	}
	model.ID = name
	model.DisplayName = name + " (" + strings.Join(members, ", ") + ")"
	model.Metadata = jsonx.Marshal(struct {
		Chain []string `json:"chain"`
	}{members})
	return Route{ID: name, Model: model, Provider: chainEntry, Members: members}
}

// commonPart returns the smallest limits, the shared abilities and the highest cost of one or more models.
func commonPart(models []providers.Model) providers.Model {
	common := providers.Model{Images: true, Documents: true, Reasoning: true, Cost: models[0].Cost, Prices: models[0].Prices}
	for _, model := range models {
		common.ContextWindow = smallerKnown(common.ContextWindow, cmp.Or(model.ContextWindow, model.MaxInputTokens))
		common.MaxInputTokens = smallerKnown(common.MaxInputTokens, cmp.Or(model.MaxInputTokens, model.ContextWindow))
		common.MaxOutputTokens = smallerKnown(common.MaxOutputTokens, model.MaxOutputTokens)
		common.Images = common.Images && model.Images
		common.Documents = common.Documents && model.Documents
		common.Reasoning = common.Reasoning && (model.Reasoning || len(model.ReasoningLevels) > 0)
		common.Cost = higherCost(common.Cost, model.Cost)
		common.Prices = higherPrices(common.Prices, model.Prices)
		if common.ReasoningLevels == nil {
			common.ReasoningLevels = slices.Clone(model.ReasoningLevels)
		} else if len(model.ReasoningLevels) > 0 {
			common.ReasoningLevels = slices.DeleteFunc(common.ReasoningLevels, func(level string) bool { return !slices.Contains(model.ReasoningLevels, level) })
		}
	}
	if level := models[0].DefaultReasoningLevel; slices.Contains(common.ReasoningLevels, level) {
		common.DefaultReasoningLevel = level
	}
	return common
}

// smallerKnown takes zero for unknown.
func smallerKnown(a, b int) int {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// higherCost is unknown if either cost is.
func higherCost(a, b providers.Cost) providers.Cost {
	switch {
	case a.Multiplier == nil || b.Multiplier == nil:
		return providers.Cost{}
	case *b.Multiplier > *a.Multiplier:
		return b
	default:
		return a
	}
}

// higherPrices leaves a price unknown if either model's is.
func higherPrices(a, b providers.Prices) providers.Prices {
	higher := func(x, y *float64) *float64 {
		if x == nil || y == nil {
			return nil
		}
		return new(max(*x, *y))
	}
	return providers.Prices{
		Input: higher(a.Input, b.Input), Output: higher(a.Output, b.Output),
		CacheRead: higher(a.CacheRead, b.CacheRead), CacheWrite: higher(a.CacheWrite, b.CacheWrite),
	}
}
