package visibility

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/suggest"
	"github.com/xadapter/x-adapter/providers"
)

// IdentifyModel returns the ID that a user's spelling stands for, among the hidden
// models and those on offer. If the provider cannot be asked now, the name is
// accepted unchecked, and warning says why.
func IdentifyModel(ctx context.Context, set *catalog.Set, name string, hidden HiddenList) (id string, warning, err error) {
	name = strings.TrimSpace(name)
	if hidden.Has(name) {
		return name, nil, nil
	}
	provider, err := set.ProviderOf(ctx, strings.ToLower(name))
	if err != nil {
		return name, err, ctx.Err()
	}
	known := slices.Clone(hidden.IDs)
	for _, route := range set.List(ctx, catalog.ListOptions{Provider: provider}).Routes {
		known = append(known, route.ID)
	}
	id, err = identify("model", name, known, "run `x-adapter models --all` for the list")
	return id, nil, err
}

// IdentifyProvider returns the ID that a user's spelling stands for, among the
// hidden providers and the configured ones.
func IdentifyProvider(set *catalog.Set, name string, hidden HiddenList) (string, error) {
	configured := set.Config.ProviderIDs()
	return identify("provider", name, slices.Concat(configured, hidden.IDs), "the providers are "+strings.Join(configured, ", "))
}

func identify(kind, name string, known []string, hint string) (string, error) {
	if i := slices.IndexFunc(known, sameID(name)); i >= 0 {
		return known[i], nil
	}
	if near := suggest.Near(name, slices.Compact(slices.Sorted(slices.Values(known))), 3); len(near) > 0 {
		hint = "near matches: " + strings.Join(near, ", ")
	}
	return "", &providers.Error{Kind: providers.KindNotFound, Code: kind + "_not_found", Message: fmt.Sprintf("there is no %s %q", kind, name), Hint: hint}
}
