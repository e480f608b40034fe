package doctor

import (
	"context"
	"errors"
	"slices"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/internal/keypool"
)

// recordedStates returns what `status` and the page show: the gateway's states, or else the stored ones.
// It must be called before the checks, whose own calls would change those of e.set.
func (e *checker) recordedStates() []catalog.Status {
	if e.gateway != nil {
		return e.gateway.Providers
	}
	return e.set.Statuses()
}

// tellGateway hands over what the checks of s have found, so that `status` and the page agree with doctor.
func (e *checker) tellGateway(ctx context.Context, s *source) {
	select {
	case <-e.interrupted:
		return // a check that was cut short has found nothing
	default:
	}
	worksForBoth := s.answered && ctx.Err() == nil && e.gatewayError(s) == nil
	if e.gateway == nil || (s.fault == nil && !worksForBoth) {
		return
	}
	found := s.entry.Diagnose(s.realm, s.fault, s.caveat)
	_ = control.Client{RuntimeDir: e.cfg.RuntimeDir}.NoteDiagnosis(context.WithoutCancel(ctx), found) // an older gateway keeps no state
}

// statesAfterChecks asks the gateway again, since the checks are evidence too.
func (e *checker) statesAfterChecks(ctx context.Context, before []catalog.Status) []catalog.Status {
	if e.gateway == nil {
		return before
	}
	gateway, err := control.Client{RuntimeDir: e.cfg.RuntimeDir}.Status(context.WithoutCancel(ctx)) // the checks may have used up the time
	if err != nil {
		return before
	}
	return gateway.Providers
}

// checkRecord shows what is recorded of s, which is nothing if the gateway does not have the provider.
func (s *source) checkRecord(statuses []catalog.Status) []Check {
	i := slices.IndexFunc(statuses, func(status catalog.Status) bool { return status.Provider == s.entry.ID })
	if i < 0 {
		return nil
	}
	status := statuses[i]
	state := status.State
	for _, realm := range status.Realms {
		if realm.Realm == s.realm {
			state = realm.State
		}
	}
	return append(s.checkState(state), s.checkFailedKeys(status.FailedKeys)...)
}

// checkFailedKeys is for what a test cannot find, such as a spent quota, or a dead key behind a public model list.
func (s *source) checkFailedKeys(keys []keypool.Key) (checks []Check) {
	if s.hasFault() {
		return nil
	}
	for _, key := range keys {
		if !slices.Contains(s.refusedKeys, key.Fingerprint) {
			check := Warning.of(s.name("key"), "%s: at its last use, %s", jobs.KeyName(key.Fingerprint, key.Place), plain(key.Cause))
			checks = append(checks, check.withFix(key.Remedy))
		}
	}
	return checks
}

func (s *source) hasFault() bool {
	return slices.ContainsFunc(s.checks, func(check Check) bool { return check.Verdict == Fault })
}

// checkState shows the recorded state, unless this run has found a fault, which is newer. A failure
// that this run did not meet is only a warning: it may be over, or show only in a reply.
func (s *source) checkState(state catalog.State) []Check {
	verdict, known := map[catalog.Verdict]Verdict{catalog.Ready: OK, catalog.NotChecked: Note, catalog.Failing: Warning}[state.Verdict]
	if !known || s.hasFault() {
		return nil
	}
	if state.At.IsZero() && state.Verdict == catalog.NotChecked {
		state.Cause = "nothing is recorded yet" // though the check below it may have passed
	}
	code := state.Code
	state.Code = "" // a check shows it by itself
	return []Check{{
		Name: s.name("state"), Verdict: verdict, Code: code,
		Message: state.Summary(), Fix: state.Remedy, publicMessage: state.Verdict.Words(),
	}}
}

// adviseSetup points to the guided setup if nothing is set up, and leaves out
// how to sign in to the other providers once one works.
func adviseSetup(all []*source) []Check {
	works := slices.ContainsFunc(all, func(s *source) bool { return !s.isSignedOut() && !s.hasFault() })
	anySetUp := false
	for _, s := range all {
		switch {
		case !s.isSignedOut():
			anySetUp = true
		case works:
			s.checks[0].Message = catalog.NotSignedIn.Words()
			s.checks[0].Fix = ""
		}
	}
	if anySetUp {
		return nil
	}
	return []Check{Note.of("providers", "none is set up").withFix(catalog.SetupAdvice)}
}

func (s *source) isSignedOut() bool { return errors.Is(s.err, errNotSetUp) }
