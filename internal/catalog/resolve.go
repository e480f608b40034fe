package catalog

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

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

	realm *realm
}

// Inputs returns what the model reads, as model lists name it.
func (route Route) Inputs() []string {
	if route.Model.Images {
		return []string{"text", "image"}
	}
	return []string{"text"}
}

// Resolve finds a model by its public ID or an alias, asking only the provider
// whose prefix the name has. An empty name is the default model.
//
// When it fails, the route still has Provider if the name led to one.
func (s *Set) Resolve(ctx context.Context, name string) (Route, error) {
	name = cmp.Or(strings.TrimSpace(name), s.Config.DefaultModel)
	if target, ok := s.Config.Aliases[name]; ok {
		return s.resolveID(ctx, target)
	}
	// The Claude dialect of the model list shows "claude-<id>", and "[1m]" for a large window.
	if inner, ok := strings.CutPrefix(name, "claude-"); ok && s.realmOf(name) == nil && s.realmOf(inner) != nil {
		name = strings.TrimSuffix(inner, "[1m]")
	}
	route, err := s.resolveID(ctx, name)
	if err != nil && providers.AsError(err).Code == "model_not_found" {
		for _, alias := range s.aliases {
			if alias.pattern.MatchString(name) {
				return s.resolveID(ctx, alias.target)
			}
		}
	}
	return route, err
}

// resolveID applies no alias.
func (s *Set) resolveID(ctx context.Context, id string) (Route, error) {
	r := s.realmOf(id)
	if r == nil {
		return Route{}, s.notFound(id)
	}
	upstreamID := id[len(r.entry.ID)+1:]
	for _, maxAge := range []time.Duration{anyAge, recheckAfter} {
		models, err := r.models(ctx, maxAge)
		if err != nil {
			return Route{Provider: r.entry}, err
		}
		for i := range models {
			if models[i].ID == upstreamID {
				return r.route(models[i]), nil
			}
		}
	}
	return Route{Provider: r.entry}, s.notFound(id)
}

// ProviderOf returns the ID of the provider whose prefix a model ID has, or "" if
// there is none. It fails if that provider cannot list its models now.
func (s *Set) ProviderOf(ctx context.Context, modelID string) (string, error) {
	r := s.realmOf(modelID)
	if r == nil {
		return "", nil
	}
	_, err := r.models(ctx, anyAge)
	return r.entry.ID, err
}

func (r *realm) route(model providers.Model) Route {
	return Route{ID: r.entry.ID + "-" + model.ID, Model: model, Provider: r.entry, realm: r}
}

// realmOf returns the catalog with the longest prefix of id, or nil.
func (s *Set) realmOf(id string) (best *realm) {
	longest := 0
	for _, entry := range s.Entries {
		for _, r := range entry.realms {
			prefix := r.prefix()
			if len(prefix) > longest && strings.HasPrefix(id, prefix) {
				best = r
				longest = len(prefix)
			}
		}
	}
	return best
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

// Report notes how a generation on this route ended, for Health.
func (route Route) Report(failure *providers.Error) {
	failing := failure != nil && slices.Contains(
		[]providers.ErrorKind{providers.KindAuth, providers.KindNetwork, providers.KindServer, providers.KindTimeout}, failure.Kind)
	route.realm.mu.Lock()
	defer route.realm.mu.Unlock()
	if failing {
		route.realm.failedAt = time.Now()
	} else {
		route.realm.failedAt = time.Time{}
	}
}

type glob struct {
	pattern *regexp.Regexp
	source  string
	target  string
}

// compileGlobs returns the aliases that hold a *, the longest first.
func compileGlobs(aliases map[string]string) []glob {
	var globs []glob
	for name, target := range aliases {
		if strings.Contains(name, "*") {
			pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(name), `\*`, ".*") + "$"
			globs = append(globs, glob{pattern: regexp.MustCompile(pattern), source: name, target: target})
		}
	}
	slices.SortFunc(globs, func(a, b glob) int {
		return cmp.Or(cmp.Compare(len(b.source), len(a.source)), cmp.Compare(a.source, b.source))
	})
	return globs
}
