package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/providers"
)

// The prefixes of providers can overlap. With "relay" and "relay-claude", the ID
// relay-claude-sonnet belongs to the one that lists it, and to the longer name if both do.

// realmsOf returns the catalogs whose prefix id has, the longest prefix first.
func (s *Set) realmsOf(id string) []*realm {
	var realms []*realm
	for _, entry := range s.Entries {
		for _, r := range entry.realms {
			if strings.HasPrefix(id, r.prefix()) {
				realms = append(realms, r)
			}
		}
	}
	slices.SortStableFunc(realms, func(a, b *realm) int { return cmp.Compare(len(b.prefix()), len(a.prefix())) })
	return realms
}

// ownerOf returns the first of realms whose latest list has the model, or nil. It calls no upstream.
func ownerOf(realms []*realm, id string) *realm {
	for _, r := range realms {
		last := r.known()
		upstreamID := r.upstreamID(id)
		if last != nil && slices.ContainsFunc(last.catalog.Models, func(m providers.Model) bool { return m.ID == upstreamID }) {
			return r
		}
	}
	return nil
}

// narrow returns the one realm that lists id, or else all of them. A realm that has no list
// yet is asked first, and waited for as in a listing, so that the two agree.
func narrow(ctx context.Context, realms []*realm, id string) []*realm {
	if len(realms) < 2 {
		return realms
	}
	if ownerOf(realms[:1], id) != nil {
		return realms[:1]
	}
	lookups := map[*realm]pendingLookup{}
	for _, r := range realms {
		l := r.known()
		if l == nil {
			l, _ = r.look(anyAge, false)
		}
		lookups[r] = pendingLookup{lookup: l}
	}
	waitForLookups(ctx, lookups, false)
	if owner := ownerOf(realms, id); owner != nil {
		return []*realm{owner}
	}
	return realms
}

// takenBy returns the other provider that gets the requests for a route's ID, or nil.
func (s *Set) takenBy(route Route) *Entry {
	realms := s.realmsOf(route.ID)
	longer := realms[:max(slices.Index(realms, route.realm), 0)]
	if owner := ownerOf(longer, route.ID); owner != nil {
		return owner.entry
	}
	return nil
}

// withClash adds to a provider's status that another provider has one of its model IDs.
func (s *Set) withClash(entry *Entry, status Status) Status {
	if clash := s.Clash(entry); clash != nil {
		status.Warning = &Problem{Code: clash.Code, Message: clash.Explain()}
	}
	return status
}

// Clash names a model ID of this provider that another one gets the requests for, or is nil.
// It goes by the known lists, and calls no upstream.
func (s *Set) Clash(entry *Entry) *providers.Error {
	if !s.overlaps(entry) {
		return nil
	}
	routes, _ := entry.Known()
	for _, route := range routes {
		if other := s.knownOwner(route); other != nil {
			return &providers.Error{
				Code:    "model_id_clash",
				Message: fmt.Sprintf("the providers %s and %s both have the model ID %.100q, and %s gets its requests", entry.ID, other.ID, route.ID, other.ID),
				Hint:    "rename one of the two providers in " + s.Config.File,
			}
		}
	}
	return nil
}

// knownOwner is takenBy for the lists of Known, which are there before any has been fetched.
func (s *Set) knownOwner(route Route) *Entry {
	for _, r := range s.realmsOf(route.ID) {
		if r == route.realm {
			break
		}
		models, _ := r.knownModels()
		if _, found := r.find(models, route.ID); found {
			return r.entry
		}
	}
	return nil
}

// overlaps reports whether another provider's name starts with this one's prefix.
func (s *Set) overlaps(entry *Entry) bool {
	return slices.ContainsFunc(s.Entries, func(other *Entry) bool { return strings.HasPrefix(other.ID, entry.ID+"-") })
}
