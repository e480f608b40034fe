package catalog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/keypool"
	"github.com/xadapter/x-adapter/providers"
)

// Status is one provider, as /v1/providers and the commands show it.
type Status struct {
	Provider    string        `json:"provider"`
	DisplayName string        `json:"displayName"`
	Configured  bool          `json:"configured"`
	Available   bool          `json:"available"`
	ModelCount  int           `json:"modelCount"`
	FromCache   bool          `json:"fromCache"`
	Realms      []RealmStatus `json:"realms,omitempty"`
	LastError   *Problem      `json:"lastError,omitempty"`
	// Warning is a problem that does not keep the provider from serving.
	Warning *Problem `json:"warning,omitempty"`
	// State follows all evidence, where Available and LastError follow the login and the model list alone.
	State State `json:"state,omitzero"`
	// FailedKeys are the API keys whose last use failed.
	FailedKeys []keypool.Key `json:"failedKeys,omitempty"`
}

// RealmStatus is one realm of a provider.
type RealmStatus struct {
	Realm      string   `json:"realm"`
	Configured bool     `json:"configured"`
	Available  bool     `json:"available"`
	ModelCount int      `json:"modelCount"`
	FromCache  bool     `json:"fromCache"`
	LastError  *Problem `json:"lastError,omitempty"`
	State      State    `json:"state,omitzero"`
}

// Problem is why a provider is not available, with the remedy.
type Problem struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Statuses reports what is known now, and calls no upstream. A provider that is
// signed in and has not been asked for its models yet counts as available.
func (s *Set) Statuses() []Status {
	statuses := make([]Status, 0, len(s.Entries))
	for _, entry := range s.Entries {
		statuses = append(statuses, s.withClash(entry, entry.status((*realm).known)))
	}
	return statuses
}

func (e *Entry) status(lookupOf func(*realm) *lookup) Status {
	status := Status{Provider: e.ID, DisplayName: e.Description.Name, FailedKeys: e.failedKeys()}
	var states []State
	var broken, signedOut *Problem
	anyFetched := false
	for _, r := range e.realms {
		one := r.status(lookupOf(r))
		states = append(states, one.State)
		if one.Configured {
			broken = cmp.Or(broken, one.LastError)
		} else {
			signedOut = cmp.Or(signedOut, one.LastError)
			one.LastError = nil
		}
		if one.Available && !one.FromCache {
			anyFetched = true
		}
		status.Configured = status.Configured || one.Configured
		status.Available = status.Available || one.Available
		status.ModelCount += one.ModelCount
		if r.name != "" {
			status.Realms = append(status.Realms, one)
		}
	}
	status.State = mostUrgent(states)
	status.FromCache = status.Available && !anyFetched
	if status.Configured {
		status.LastError = broken
	} else {
		status.LastError = signedOut
	}
	return status
}

func (r *realm) status(l *lookup) RealmStatus {
	login, failure := r.login()
	status := RealmStatus{Realm: r.name, Configured: login.Configured, Available: failure == nil, State: r.state(login, failure)}
	if failure == nil && l.appliesTo(login) {
		failure = l.err
		status.ModelCount = len(l.catalog.Models)
		status.FromCache = l.catalog.FromCache
		status.Available = status.ModelCount > 0
	}
	if failure != nil {
		status.LastError = &Problem{Code: failure.Code, Message: failure.Explain()}
	}
	return status
}

// appliesTo is false for no lookup, and for one that failed before this login was stored.
func (l *lookup) appliesTo(login providers.Login) bool {
	return l != nil && (l.err == nil || !l.ended.Before(login.Stored))
}

// SetupAdvice is the remedy when NothingSetUp.
const SetupAdvice = "run: x-adapter setup"

// NothingSetUp reports whether no provider is declared or signed in.
func NothingSetUp(statuses []Status) bool {
	return !slices.ContainsFunc(statuses, func(status Status) bool { return status.Configured })
}

// Unavailable returns the error for a list in which no provider is available, or nil.
func Unavailable(statuses []Status) *providers.Error {
	var reasons []string
	for _, status := range statuses {
		if status.Available {
			return nil
		}
		if status.Configured && status.LastError != nil {
			reasons = append(reasons, status.LastError.Message)
		}
	}
	failure := &providers.Error{
		Kind: providers.KindServer, Status: 503, Code: "all_providers_unavailable",
		Message: "no provider is available",
		Detail:  strings.Join(reasons, ". "),
		Hint:    "to add another, " + SetupAdvice,
	}
	if NothingSetUp(statuses) {
		failure.Message += ", since none is set up"
		failure.Hint = SetupAdvice
	}
	return failure
}

// Health is one catalog, as the metrics show it.
type Health struct {
	Provider, Realm string
	Configured      bool
	// Up means that neither the login, the last model list nor the last generation has failed.
	Up      bool
	Expires time.Time
}

// hasFailed reports whether the last model list or the last generation failed with this login.
func (r *realm) hasFailed(login providers.Login) bool {
	if last := r.known(); last.appliesTo(login) && last.err != nil {
		return true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failedAt.After(login.Stored)
}

// Health reports on every catalog, and calls no upstream.
func (s *Set) Health() []Health {
	var all []Health
	for _, entry := range s.Entries {
		for _, r := range entry.realms {
			login, failure := r.login()
			up := failure == nil && !r.hasFailed(login)
			all = append(all, Health{Provider: entry.ID, Realm: r.name, Configured: login.Configured, Up: up, Expires: login.Expires})
		}
	}
	return all
}
