package config

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// takeChains moves the lists out of a source's aliases, and into Config.Chains.
func (l *loader) takeChains(c checker, given table) error {
	aliases, _ := given["aliases"].(table) // checkMap refuses anything else
	var problems []error
	for _, written := range slices.Sorted(maps.Keys(aliases)) {
		if _, isList := aliases[written].([]any); !isList {
			continue
		}
		name := strings.TrimSpace(written)
		at := key{"aliases", name}
		checked, err := c.checkList(at, field{typ: reflect.TypeFor[[]string]()}, aliases[written])
		delete(aliases, written)
		if err != nil {
			problems = append(problems, c.invalid(at, "must hold only model IDs in quotes", `write it as ["first", "second"]`))
			continue
		}
		if _, twice := l.cfg.Chains[name]; twice {
			problems = append(problems, c.invalid(at, "is set twice, in different spellings", "remove one"))
		}
		members := make([]string, len(checked))
		for i, member := range checked {
			members[i] = member.(string)
		}
		if l.cfg.Chains == nil {
			l.cfg.Chains = map[string][]string{}
		}
		l.cfg.Chains[name] = members
	}
	return errors.Join(problems...)
}

// checkChains finds what is wrong whatever models the providers list.
func (c *Config) checkChains() error {
	file := checker{source: c.File}
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(c.Chains)) {
		if problem, hint := c.chainProblem(name); problem != "" {
			problems = append(problems, file.invalid(key{"aliases", name}, problem, hint))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Aliases)) {
		target := c.Aliases[name]
		if _, isChain := c.Chains[target]; isChain && c.providerOf(target) == nil {
			problems = append(problems, file.invalid(key{"aliases", name}, "names a chain, and not a model", "give it the same list"))
		}
	}
	if err := errors.Join(problems...); err != nil {
		return summarize(err)
	}
	return nil
}

// chainProblem names a member by its position, since errors never quote a value.
func (c *Config) chainProblem(name string) (problem, hint string) {
	members := c.Chains[name]
	if _, twice := c.Aliases[name]; twice {
		return "is set twice, in different spellings", "remove one"
	}
	if name == "" {
		return "has no name", "give it the name that clients will ask for"
	}
	if len(members) == 0 {
		return "is an empty list", "give it one or more model IDs"
	}
	for i, member := range members {
		_, isAlias := c.Aliases[member]
		_, isChain := c.Chains[member]
		hasProvider := c.providerOf(member) != nil
		earlierAccount := slices.IndexFunc(members[:i], c.IsAccountModel)
		switch {
		case !hasProvider && (isAlias || isChain):
			return fmt.Sprintf("has an alias or a chain as member %d", i+1), "write the model IDs themselves"
		case !hasProvider:
			return fmt.Sprintf("has a model of no provider as member %d", i+1),
				"remove it, or use an ID from `x-adapter models`; IDs start with " + strings.Join(c.ProviderIDs(), "-, ") + "-"
		case slices.Contains(members[:i], member):
			return fmt.Sprintf("repeats an earlier model as member %d", i+1), "list each model once"
		case c.IsAccountModel(member) && earlierAccount >= 0:
			return fmt.Sprintf("has more than one model of %s (members %d and %d)", strings.Join(c.accountIDs(), " and "), earlierAccount+1, i+1),
				"these accounts never fall back to one another, so keep one of the two"
		}
	}
	return "", ""
}

// IsAccountModel reports whether a model ID has the prefix of an implicit provider, which is one account.
func (c *Config) IsAccountModel(id string) bool {
	provider := c.providerOf(id)
	return provider != nil && provider.Factory.Implicit
}

// providerOf returns the provider with the longest prefix of a model ID, or nil.
func (c *Config) providerOf(id string) *Provider {
	var longest *Provider
	for i, provider := range c.Providers {
		model, hasPrefix := strings.CutPrefix(id, provider.ID+"-")
		if hasPrefix && model != "" && (longest == nil || len(provider.ID) > len(longest.ID)) {
			longest = &c.Providers[i]
		}
	}
	return longest
}

func (c *Config) accountIDs() []string {
	var ids []string
	for _, provider := range c.Providers {
		if provider.Factory.Implicit {
			ids = append(ids, provider.ID)
		}
	}
	return ids
}

// withChains adds the chains to settings that end with the other aliases.
func (c *Config) withChains(settings []Setting) []Setting {
	if len(c.Chains) == 0 {
		return settings
	}
	settings = slices.DeleteFunc(settings, func(s Setting) bool { return s.Key == "aliases" }) // the empty table
	for _, chain := range c.describe(key{"aliases"}, reflect.ValueOf(c.Chains), false) {
		chain.Source = c.File
		settings = append(settings, chain)
	}
	return settings
}
