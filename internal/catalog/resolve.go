package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/keypool"
	"github.com/xadapter/x-adapter/internal/suggest"
	"github.com/xadapter/x-adapter/providers"
)

const (
	anyAge = time.Duration(math.MaxInt64)
	// recheckAfter is the age at which a list that lacks a model is fetched again,
	// since the model may have been added, as by `ollama pull`.
	recheckAfter = 2 * time.Second
)

// Route is a model with its provider.
type Route struct {
	// ID is the model's public ID.
	ID       string
	Model    providers.Model
	Provider *Entry
	// Members is set for a chain, whose ID is its name. No request can be sent to such a route.
	Members []string

	realm *realm
}

// Inputs returns what the model reads, as model lists name it.
func (route Route) Inputs() []string {
	if route.Model.Images {
		return []string{"text", "image"}
	}
	return []string{"text"}
}

// Resolve finds a model by its public ID or an alias, asking only the providers
// whose prefix the name has. An empty name is the default model.
//
// When it fails, the route still has Provider if the name led to one.
func (s *Set) Resolve(ctx context.Context, name string) (Route, error) {
	return resolver{Set: s}.resolve(ctx, name)
}

// ResolveChat is Resolve for a generation. It waits for no list if an expired one has the model.
// For a chain it asks no provider, and the route has only ID and Members.
func (s *Set) ResolveChat(ctx context.Context, name string) (Route, error) {
	return resolver{Set: s, acceptsExpired: true}.resolve(ctx, name)
}

type resolver struct {
	*Set
	acceptsExpired bool
}

func (s resolver) resolve(ctx context.Context, name string) (Route, error) {
	name = cmp.Or(strings.TrimSpace(name), s.Config.DefaultModel)
	if s.isAlias(name) {
		return s.resolveAlias(ctx, name)
	}
	route, err := s.resolveID(ctx, name)
	// The Claude dialect of the model list shows "claude-<id>", and "[1m]" for a large window.
	if inner, ok := strings.CutPrefix(name, "claude-"); ok && err != nil && (route.Provider == nil || isNotFound(err)) {
		if chain := strings.TrimSuffix(inner, "[1m]"); s.isChain(chain) {
			return s.resolveAlias(ctx, chain)
		}
	}
	if inner, ok := strings.CutPrefix(name, "claude-"); ok && err != nil && len(s.realmsOf(inner)) > 0 {
		inner = strings.TrimSuffix(inner, "[1m]")
		innerRoute, innerErr := s.resolveID(ctx, inner)
		// A provider may be named "claude". Its error stays, unless the inner ID is a model.
		if route.Provider == nil || innerErr == nil {
			name = inner
			route, err = innerRoute, innerErr
		}
	}
	if isNotFound(err) {
		for _, alias := range s.aliases {
			if alias.pattern.MatchString(name) {
				return s.resolveAlias(ctx, alias.source)
			}
		}
	}
	return route, err
}

func isNotFound(err error) bool {
	return err != nil && providers.AsError(err).Code == "model_not_found"
}

// resolveID applies no alias.
func (s resolver) resolveID(ctx context.Context, id string) (Route, error) {
	realms := s.realmsOf(id)
	if s.acceptsExpired {
		realms = narrowByHeld(realms, id)
	}
	realms = narrow(ctx, realms, id)
	if len(realms) == 0 {
		return Route{}, s.notFound(id)
	}
	route, err := s.resolveIn(ctx, realms[0], id)
	if err == nil {
		return route, nil
	}
	for _, r := range realms[1:] {
		other, otherErr := s.resolveIn(ctx, r, id)
		if otherErr == nil {
			return other, nil
		}
		// The model may be in the list that failed, so "not found" would be a guess.
		login, _ := r.login()
		if login.Configured && isNotFound(err) && !isNotFound(otherErr) {
			route, err = other, otherErr
		}
	}
	return route, err
}

func (s resolver) resolveIn(ctx context.Context, r *realm, id string) (Route, error) {
	if s.acceptsExpired {
		if route, found := r.useHeld(id); found {
			return route, nil
		}
	}
	for _, maxAge := range []time.Duration{anyAge, recheckAfter} {
		l, reused := r.look(maxAge, false)
		models, err := l.models(ctx)
		if err != nil {
			return Route{Provider: r.entry}, err
		}
		if route, found := r.find(models, id); found {
			return route, nil
		}
		if !reused {
			break // the provider has just been asked
		}
	}
	return Route{Provider: r.entry}, s.notFound(id)
}

// ProviderOf returns the ID of the provider whose prefix a model ID has, or "" if
// there is none. Of several, it is the one that lists the ID in any letter case.
// It fails if a provider that may have the model cannot list its models now.
func (s *Set) ProviderOf(ctx context.Context, modelID string) (string, error) {
	realms := s.realmsOf(modelID)
	if len(realms) == 0 {
		return "", nil
	}
	var firstErr error
	for _, r := range realms {
		models, err := r.models(ctx, anyAge)
		if slices.ContainsFunc(models, func(m providers.Model) bool { return strings.EqualFold(m.ID, r.upstreamID(modelID)) }) {
			return r.entry.ID, nil
		}
		if firstErr == nil {
			firstErr = err
		}
	}
	return realms[0].entry.ID, firstErr
}

// upstreamID takes a public ID that has the realm's prefix.
func (r *realm) upstreamID(id string) string { return id[len(r.entry.ID)+1:] }

func (r *realm) route(model providers.Model) Route {
	return Route{ID: r.entry.ID + "-" + model.ID, Model: model, Provider: r.entry, realm: r}
}

func (r *realm) prefix() string {
	if r.name == "" {
		return r.entry.ID + "-"
	}
	return r.entry.ID + "-" + r.name + "-"
}

// notFound suggests from the lists that are already known, so that it waits for no upstream.
func (s *Set) notFound(id string) *providers.Error {
	var known, prefixes []string
	for _, entry := range s.Entries {
		for _, r := range entry.realms {
			prefixes = append(prefixes, r.prefix())
			if last := r.known(); last != nil {
				for _, model := range last.catalog.Models {
					known = append(known, r.route(model).ID)
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Config.Chains)) {
		if !strings.Contains(name, "*") {
			known = append(known, name)
		}
	}
	hint := "model IDs start with " + strings.Join(prefixes, ", ")
	if near := suggest.Near(id, known, 3); len(near) > 0 {
		hint = "near matches: " + strings.Join(near, ", ")
	} else if len(known) > 0 {
		hint = "the models include " + strings.Join(known[:min(5, len(known))], ", ")
	}
	return &providers.Error{
		Kind:    providers.KindNotFound,
		Code:    "model_not_found",
		Message: "there is no such model",
		Detail:  fmt.Sprintf("%.100q", id),
		Hint:    hint + "; run `x-adapter models` for the list, or map the name under [aliases] in " + s.Config.File,
		Param:   "model",
	}
}

// Report notes how a generation on this route ended, for Health and State.
func (route Route) Report(failure *providers.Error) {
	blamed := failure != nil && route.blamesProvider(failure)
	if blamed {
		route.realm.noteFailure(ByGeneration, failure)
	} else if failure == nil {
		route.realm.noteReply()
	}
	if failure != nil && failure.Code == keypool.CodeRateLimitWait {
		return // the upstream was not asked
	}
	failing := blamed && slices.Contains(
		[]providers.ErrorKind{providers.KindAuth, providers.KindNetwork, providers.KindServer, providers.KindTimeout}, failure.Kind)
	route.realm.mu.Lock()
	defer route.realm.mu.Unlock()
	if failure == nil {
		route.realm.answered = route.Model.ID
	}
	if failing {
		route.realm.failedAt = time.Now()
	} else {
		route.realm.failedAt = time.Time{}
	}
}

type glob struct {
	pattern *regexp.Regexp
	source  string
}

// compileGlobs returns the aliases that hold a *, the longest first.
func compileGlobs(cfg *config.Config) []glob {
	var globs []glob
	names := slices.Collect(maps.Keys(cfg.Aliases))
	for _, name := range slices.AppendSeq(names, maps.Keys(cfg.Chains)) {
		if strings.Contains(name, "*") {
			pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(name), `\*`, ".*") + "$"
			globs = append(globs, glob{pattern: regexp.MustCompile(pattern), source: name})
		}
	}
	slices.SortFunc(globs, func(a, b glob) int {
		return cmp.Or(cmp.Compare(len(b.source), len(a.source)), cmp.Compare(a.source, b.source))
	})
	return globs
}
