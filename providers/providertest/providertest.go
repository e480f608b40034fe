// Package providertest checks a provider against the contract of package providers.
// The author supplies a fake upstream; the suite serves it on loopback, and makes it
// refuse, break off and hang. See docs/dev/extending.md.
package providertest

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

// Subject is a provider and the fake upstream that it talks to. Write it with field
// names, since optional fields may be added.
type Subject struct {
	// Provider is signed in to each of its realms. The suite closes it.
	Provider providers.Provider
	// Model is the ID of the model to call. If it is empty, the first that can be called is.
	Model string

	// Upstream answers every request well, and a turn with some text. When it is
	// offered the tool "weather", it may call that first.
	Upstream http.Handler
	// TurnPath is how the URL path of the request for a model turn ends.
	TurnPath string
	// Begin answers that request with the start of a reply: some text, and nothing
	// that ends it. Once it has returned, the suite cuts the connection or leaves it hanging.
	Begin http.HandlerFunc
	// Refusals are real failures of that request, under the kind that each must get.
	Refusals map[providers.ErrorKind][]http.HandlerFunc
	// Echo returns a failure in the upstream's own form, with this message. It is
	// used on every path.
	Echo func(message string) http.HandlerFunc

	// Secrets lists the credentials, those that Upstream has issued since included.
	// It is nil for a provider that has none.
	Secrets func() []string
}

// Run checks each rule of the contract, in a subtest that is named after it.
//
// open is called many times, and makes a new provider and a new upstream each time.
// That upstream will be served at url. env.HTTP delivers there too, whichever host a
// request names, so a provider with fixed hosts needs no setting for tests.
func Run(t *testing.T, open func(t *testing.T, env providers.Env, url string) Subject) {
	t.Helper()
	for _, r := range rules() {
		t.Run(r.name, func(t *testing.T) {
			if err := r.apply(&suite{t: t, open: open, promptly: patience}); err != nil {
				t.Error(err)
			}
		})
	}
}

// patience turns a hang into a failure. It is far above what a busy machine needs.
const patience = 30 * time.Second

type rule struct {
	name  string
	check func(*suite) error
}

func rules() []rule {
	return []rule{
		{"description", checkDescription},
		{"models", checkModels},
		{"capabilities", checkCapabilities},
		{"lazy", checkLazy},
		{"reply", checkReply},
		{"request", checkRequest},
		{"cut", checkCut},
		{"cancel", checkCancel},
		{"break", checkBreak},
		{"errors", checkErrors},
		{"secrets", checkSecrets},
	}
}

func (r rule) apply(s *suite) error {
	if err := r.check(s); err != nil {
		return fmt.Errorf("the rule %q is broken: %w", r.name, err)
	}
	return nil
}

// suite is the run of one rule.
type suite struct {
	t    *testing.T
	open func(*testing.T, providers.Env, string) Subject
	// promptly is how long a provider may take to stop.
	promptly time.Duration
}

// try runs check on a new provider, so that no cache or renewed token carries over.
// when is the situation, for the report.
func (s *suite) try(when string, check func(*trial) error) error {
	tr, err := s.newTrial()
	if err == nil {
		err = check(tr)
	}
	if err = errors.Join(err, tr.close()); err != nil {
		return fmt.Errorf("%s: %w", when, err)
	}
	return nil
}
