package catalog

import (
	"fmt"
	"slices"

	"github.com/xadapter/x-adapter/internal/keypool"
	"github.com/xadapter/x-adapter/providers"
)

// keyPlacer is a provider that knows where the user wrote its keys, as the declared types do.
type keyPlacer interface {
	// KeyPlaces is in the order of Description.Keys.
	KeyPlaces() []string
}

// ExplainKeys returns the keys of the pool, each with its place and what to do about it. It calls no upstream.
func (e *Entry) ExplainKeys() []keypool.Key {
	if e.Keys == nil {
		return nil
	}
	keys := e.Keys.Keys()
	places := e.KeyPlaces()
	for i, place := range places {
		keys[i].Place = place
		keys[i].Cause, keys[i].Remedy = e.KeyAdvice(keys[i].LastKind, place)
	}
	return keys
}

// KeyPlaces says where the user wrote each of Description.Keys, such as "entry 2 of api_keys".
func (e *Entry) KeyPlaces() []string {
	if provider, ok := e.Provider.(keyPlacer); ok {
		return provider.KeyPlaces()
	}
	var places []string
	for i := range e.Description.Keys {
		places = append(places, fmt.Sprintf("key %d", i+1))
	}
	return places
}

// KeyAdvice explains the last failure of the key at place. It is empty if the key is not to blame.
func (e *Entry) KeyAdvice(lastFailure providers.ErrorKind, place string) (cause, remedy string) {
	test := "; then run: x-adapter provider test " + e.ID
	switch lastFailure {
	case providers.KindAuth:
		change := "replace "
		if len(e.Description.Keys) > 1 {
			change = "replace or remove "
		}
		return "the upstream refused it", change + place + " for [providers." + e.ID + "]" + test
	case providers.KindForbidden:
		return "the upstream denied it access", "check what its account and plan allow" + test
	case providers.KindQuota:
		return "it had no quota left", "add credit to its account, or wait for the quota to renew"
	case providers.KindRateLimit:
		return "it hit a rate limit", "wait; it is tried again by itself"
	default:
		return "", ""
	}
}

// failedKeys returns the keys whose last use failed.
func (e *Entry) failedKeys() []keypool.Key {
	if e.Keys == nil || !slices.ContainsFunc(e.Keys.Keys(), func(key keypool.Key) bool { return key.LastKind != "" }) {
		return nil // without reading the key file
	}
	return slices.DeleteFunc(e.ExplainKeys(), func(key keypool.Key) bool { return key.Cause == "" })
}
