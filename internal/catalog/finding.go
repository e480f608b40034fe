package catalog

import (
	"cmp"
	"slices"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

// A failure always replaces the state. A success replaces a failure only if it shows that the
// cause is gone: a model list that arrives says nothing about a spent quota.

const replyAdvice = "send it a request, or run: x-adapter doctor --chat"

// concern is the part of a provider that a failure puts in doubt.
type concern string

const (
	aboutConnection concern = "connection"
	aboutKey        concern = "key"
	aboutQuota      concern = "quota"
	aboutService    concern = "service"
)

func concernOf(failure *providers.Error) concern {
	switch {
	case failure.Kind == providers.KindNetwork && failure.Code == "provider_request_failed":
		return aboutConnection
	case failure.Kind == providers.KindAuth:
		return aboutKey
	case failure.Kind == providers.KindQuota:
		return aboutQuota
	default:
		return aboutService
	}
}

// finding is a state, with what it takes to change it.
type finding struct {
	State `json:",embed"`
	// Concern is empty unless a failure is still unexplained.
	Concern concern `json:"concern,omitzero"`
}

// loginTimes are the same unless the login's token has been renewed since it began.
type loginTimes struct{ began, renewed time.Time }

// holdsFor is false for no finding, for one from an earlier login, and for the refusal of an earlier token.
func (f finding) holdsFor(login loginTimes) bool {
	since := login.began
	if f.Concern == aboutKey {
		since = login.renewed
	}
	return f.Verdict != "" && !f.At.Before(since)
}

// success is a call that the upstream has answered.
type success struct {
	by    Evidence
	cause string
	// settles are the concerns that it answers. It also answers a failure of the same call.
	settles []concern
	// inconclusive says that it would have succeeded with a dead key too.
	inconclusive bool
}

// after returns the finding that follows from s. advice says how to learn more.
func (s success) after(last finding, now time.Time, advice string) finding {
	next := finding{State: State{Verdict: Ready, At: now, Evidence: s.by, Cause: s.cause}}
	sameCall := last.Verdict == Failing && last.Evidence == s.by
	settled := last.Concern == "" || sameCall || slices.Contains(s.settles, last.Concern)
	switch {
	case !settled && last.Concern == aboutQuota && s.by == ByTest:
		next.Verdict = NotChecked
		next.Cause = "it passed a test, which cannot show whether it has quota again"
		next.Remedy = replyAdvice
		next.Concern = aboutQuota
	case !settled:
		return last
	case s.inconclusive && last.Verdict == Ready:
		return last
	case s.inconclusive:
		next.Verdict = NotChecked
		next.Remedy = advice
	}
	return next
}

// failed leaves out the failure's Detail, which may quote a prompt.
func failed(by Evidence, failure *providers.Error, now time.Time, advice string) finding {
	return finding{Concern: concernOf(failure), State: State{
		Verdict: Failing, At: now, Evidence: by,
		Code: failure.Code, Cause: failure.Message, Remedy: cmp.Or(failure.Hint, usualRemedy(failure.Kind)+"; then "+advice),
	}}
}

// usualRemedy is for a failure that came without one.
func usualRemedy(kind providers.ErrorKind) string {
	switch kind {
	case providers.KindAuth, providers.KindForbidden:
		return "check what the account and its plan allow"
	case providers.KindQuota:
		return "add credit, or wait for the quota to renew"
	case providers.KindNetwork, providers.KindTimeout:
		return "check the network and network.proxy"
	default:
		return "wait for the upstream to recover"
	}
}
