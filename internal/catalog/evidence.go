package catalog

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

// noteReply is for a reply that was complete. That settles every concern, so it reads no login.
func (r *realm) noteReply() {
	r.note(func(_ finding, now time.Time) finding {
		return finding{State: State{Verdict: Ready, At: now, Evidence: ByGeneration, Cause: "it answered a request"}}
	})
}

// noteList takes the results of Provider.Models.
func (r *realm) noteList(ctx context.Context, catalog providers.Catalog, err error) {
	switch {
	case errors.Is(ctx.Err(), context.Canceled), errors.Is(err, providers.ErrRenewalDue):
	case err != nil:
		r.noteFailure(ByModelList, providers.AsError(err))
	case catalog.FromCache, len(r.entry.namedModels()) > 0:
	case catalog.Warning == nil:
		r.noteSuccess(r.listed())
	case concernOf(catalog.Warning) != aboutService: // the fallback list makes up for a fault of the list alone
		r.noteFailure(ByModelList, catalog.Warning)
	}
}

// listed is what a fetched list shows. Only a realm's list is known to need the credential.
func (r *realm) listed() success {
	listed := success{by: ByModelList, cause: "it listed its models", settles: []concern{aboutConnection}}
	_, hasLogin := r.entry.Provider.(providers.Account)
	switch {
	case r.name != "":
		listed.settles = append(listed.settles, aboutKey)
	case hasLogin || len(r.entry.Description.Keys) > 0:
		listed.cause += ", which may not need a valid credential"
		listed.inconclusive = true
	}
	return listed
}

// NoteTestPassed takes the KeyTestCaveat of a test that at least one key has passed.
func (e *Entry) NoteTestPassed(caveat string) {
	passed := e.passed(ByTest, caveat)
	passed.settles = append(passed.settles, aboutService)
	for _, r := range e.realms {
		r.noteSuccess(passed)
	}
}

// passed is what a test of the credentials shows of them, and of the connection.
func (e *Entry) passed(by Evidence, caveat string) success {
	passed := success{by: by, cause: "it passed a test", settles: []concern{aboutConnection}}
	_, hasLogin := e.Provider.(providers.Account)
	switch {
	case caveat != "":
		passed.cause = "it can be reached, but " + caveat
		passed.inconclusive = true
	case hasLogin || len(e.Description.Keys) > 0:
		passed.settles = append(passed.settles, aboutKey)
	}
	return passed
}

// NoteTestFailed is for a test that every key has failed. A test covers all realms at
// once, so if several are signed in, each is asked for its models to find the one at fault.
func (e *Entry) NoteTestFailed(ctx context.Context, failure *providers.Error) {
	signedIn := slices.DeleteFunc(slices.Clone(e.realms), func(r *realm) bool {
		_, err := r.login()
		return err != nil
	})
	if len(signedIn) == 1 && !e.hasDamagedLogin() {
		signedIn[0].noteFailure(ByTest, failure)
		return
	}
	for _, r := range signedIn {
		l, _ := r.look(anyAge, true)
		l.wait(ctx)
	}
}

func (e *Entry) hasDamagedLogin() bool {
	return slices.ContainsFunc(e.realms, func(r *realm) bool {
		login, err := r.login()
		return login.Configured && err != nil
	})
}

// NoteQuotaLeft is for a key that has reported some quota.
func (e *Entry) NoteQuotaLeft() {
	for _, r := range e.realms {
		r.noteSuccess(success{by: ByQuota, cause: "it reported quota left", settles: []concern{aboutConnection, aboutKey, aboutQuota}})
	}
}

// NoteClaimAccepted is for a check-in or a task.
func (e *Entry) NoteClaimAccepted() {
	for _, r := range e.realms {
		r.noteSuccess(success{by: ByClaim, cause: "it accepted a claim", settles: []concern{aboutConnection, aboutKey}})
	}
}

// NoteAccountFailed is for a route of the account, such as the quota, on which every key has failed.
// Such a route can fail while replies work, so few of its failures count.
func (e *Entry) NoteAccountFailed(by Evidence, failure *providers.Error) {
	about := concernOf(failure)
	for _, r := range e.realms {
		state := r.state(r.login())
		// A key that can generate is often barred from the account's routes.
		mayBeBarred := state.Verdict == Ready && state.Evidence != by
		if about == aboutConnection || (about == aboutKey && !mayBeBarred) || (about == aboutQuota && by == ByQuota) {
			r.noteFailure(by, failure)
		}
	}
}

func (r *realm) noteSuccess(s success) {
	advice := replyAdvice
	if s.by != ByTest && s.by != ByDoctor {
		advice = r.entry.checkAdvice()
	}
	login, err := r.login()
	if err != nil {
		return // a test passes over a realm that is not signed in
	}
	times := r.timesOf(login)
	r.note(func(last finding, now time.Time) finding {
		if !last.holdsFor(times) {
			last = finding{}
		}
		return s.after(last, now, advice)
	})
}

func (r *realm) noteFailure(by Evidence, failure *providers.Error) {
	if _, err := r.login(); err != nil {
		return // the login's own state says more, and the next login must not inherit this failure
	}
	r.note(func(_ finding, now time.Time) finding { return failed(by, failure, now, r.entry.checkAdvice()) })
}

func (r *realm) note(next func(last finding, now time.Time) finding) {
	if r.evidence.change(next) {
		r.entry.loads.Go(r.evidence.store.save) // no request waits for the disk
	}
}
