package catalog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

// Verdict is the one word for a provider's state.
type Verdict string

// The verdicts.
const (
	NotSignedIn Verdict = "not_signed_in"
	NotChecked  Verdict = "not_checked"
	Ready       Verdict = "ready"
	Failing     Verdict = "failing"
)

// Words returns the verdict as a person reads it.
func (v Verdict) Words() string { return strings.ReplaceAll(string(v), "_", " ") }

// Evidence is what a verdict rests on.
type Evidence string

// The kinds of evidence.
const (
	ByGeneration Evidence = "generation"
	ByModelList  Evidence = "model_list"
	ByTest       Evidence = "test"
	ByQuota      Evidence = "quota"
	// ByClaim is a check-in or a task.
	ByClaim  Evidence = "claim"
	ByLogin  Evidence = "login"
	ByDoctor Evidence = "doctor"
)

// State says whether a provider, or one of its realms, works. It is stored and
// shown, so it holds none of an upstream's words.
type State struct {
	Verdict  Verdict   `json:"verdict"`
	At       time.Time `json:"at,omitzero"`
	Evidence Evidence  `json:"evidence,omitzero"`
	Code     string    `json:"code,omitzero"`
	Cause    string    `json:"cause,omitzero"`
	// Remedy is empty only when the provider is ready.
	Remedy string `json:"remedy,omitzero"`
}

// Summary is the state in one line for a person, without the remedy.
func (s State) Summary() string {
	text := s.Verdict.Words()
	if s.Verdict == NotSignedIn || s.Cause == "" {
		return text
	}
	if !s.At.IsZero() {
		text += ", as of " + s.At.Local().Format("2006-01-02 15:04")
	}
	text += ": " + s.Cause
	if s.Code != "" && !strings.HasSuffix(s.Cause, "("+s.Code+")") {
		text += " (" + s.Code + ")"
	}
	return text
}

// IsUsable reports whether the provider is set up, and has a realm that is not known to fail.
func (s Status) IsUsable() bool {
	usable := func(state State) bool { return state.Verdict == Ready || state.Verdict == NotChecked }
	return usable(s.State) || slices.ContainsFunc(s.Realms, func(r RealmStatus) bool { return usable(r.State) })
}

// State returns the state of one of e.Realms. It calls no upstream.
func (e *Entry) State(realm string) State {
	r := e.realm(realm)
	return r.state(r.login())
}

func (e *Entry) realm(name string) *realm {
	for _, r := range e.realms {
		if r.name == name {
			return r
		}
	}
	return nil
}

// state takes the results of r.login.
func (r *realm) state(login providers.Login, failure *providers.Error) State {
	if failure != nil {
		state := State{
			Verdict: Failing, At: login.Stored, Evidence: ByLogin,
			Code: failure.Code, Cause: failure.Message, Remedy: cmp.Or(failure.Hint, r.entry.Description.CredentialHint),
		}
		if !login.Configured {
			state.Verdict = NotSignedIn
		}
		return state
	}
	if last := r.evidence.latest(); last.holdsFor(r.timesOf(login)) {
		return last.State
	}
	return State{Verdict: NotChecked, Cause: "nothing has shown yet whether it works", Remedy: r.entry.checkAdvice()}
}

// tokenRenewer is an account whose Login.Stored also changes when its token is renewed.
type tokenRenewer interface {
	// SignedInAt is zero if it is unknown, or the token has not been renewed.
	SignedInAt(realm string) time.Time
}

func (r *realm) timesOf(login providers.Login) loginTimes {
	times := loginTimes{began: login.Stored, renewed: login.Stored}
	if account, ok := r.entry.Provider.(tokenRenewer); ok {
		times.began = cmp.Or(account.SignedInAt(r.name), login.Stored)
	}
	return times
}

func (e *Entry) checkAdvice() string {
	if e.Description.Off[providers.CanValidate] != "" {
		return replyAdvice
	}
	return "run: x-adapter provider test " + e.ID
}

// mostUrgent returns the state that stands for a provider with several realms.
func mostUrgent(states []State) State {
	order := []Verdict{Failing, Ready, NotChecked, NotSignedIn}
	return slices.MinFunc(states, func(a, b State) int {
		return cmp.Compare(slices.Index(order, a.Verdict), slices.Index(order, b.Verdict))
	})
}
