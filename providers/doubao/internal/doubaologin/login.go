// Package doubaologin lets the user sign in to Doubao Work by hand, in a visible
// browser with a throwaway profile, and reads the credential from it. It types and
// clicks nothing. Every error is a *providers.Error.
package doubaologin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
)

const (
	// pagePoll is how often the page is checked, which sends Doubao nothing.
	pagePoll = 500 * time.Millisecond
	// servicePoll is the interval after Doubao has refused the cookies.
	servicePoll = 3 * time.Second
	// deviceGrace is how long a signed-in page gets to make a call that shows its device ID.
	deviceGrace = 5 * time.Second
)

// Options adjust one login.
type Options struct {
	// Browser is a path or a name on PATH; empty for the first that is installed.
	Browser string
	Timeout time.Duration
	// Progress is called whenever the login waits for something else.
	Progress func(Wait)
}

// Wait is what the login is waiting for.
type Wait struct {
	// For completes "waiting for …".
	For string
	// Cause is the failure that keeps it waiting, if there is one. It holds no cookie.
	Cause string
}

// Run returns a credential that Doubao has accepted, and saves nothing. However it
// ends, the browser has exited and its profile is gone by then.
func Run(ctx context.Context, account *doubaoaccount.Account, options Options) (credential doubaoaccount.Credential, err error) {
	program, err := findBrowser(options.Browser)
	if err != nil {
		return credential, err
	}
	profile, err := newProfile(account.Dir())
	if err != nil {
		return credential, err
	}
	defer func() {
		if left := profile.remove(); left != nil {
			err = left // cookies that stay on the disk matter more than any other outcome
		}
	}()

	limited, cancel := context.WithTimeout(ctx, options.Timeout)
	defer cancel()
	l := &login{account: account, progress: options.Progress}
	credential, err = l.run(limited, program, profile.dir)
	switch {
	case err == nil:
		return credential, nil
	case ctx.Err() != nil:
		return credential, failure("doubao_login_cancelled", "the login was cancelled", "nothing was changed")
	case limited.Err() != nil:
		late := failure("doubao_login_timeout", fmt.Sprintf("gave up after %s of waiting for %s", options.Timeout, l.waiting.For),
			"try again, with a larger --timeout-ms if you need more time")
		late.Detail = l.waiting.Cause
		return credential, late
	default:
		return credential, err
	}
}

type login struct {
	account  *doubaoaccount.Account
	progress func(Wait)
	waiting  Wait
	// signedIn is when the page was first seen to be so.
	signedIn time.Time
}

func (l *login) waitFor(what, cause string) {
	now := Wait{For: what, Cause: cause}
	if now != l.waiting {
		l.waiting = now
		l.progress(now)
	}
}

func (l *login) run(ctx context.Context, program, profile string) (doubaoaccount.Credential, error) {
	l.waitFor("the browser to start", "")
	b, err := startBrowser(ctx, program, profile)
	if err != nil {
		return doubaoaccount.Credential{}, err
	}
	defer b.stop()
	l.waitFor(l.account.BaseURL()+" to load", "")
	if err := b.open(l.account.BaseURL() + "/chat/"); err != nil && b.ctx.Err() == nil {
		l.waitFor(l.waiting.For, err.Error()) // the user can reload the page
	}
	for {
		credential, pause, err := l.attempt(b)
		if err != nil || pause == 0 {
			return credential, err
		}
		select {
		case <-b.ctx.Done():
			return doubaoaccount.Credential{}, closed()
		case <-time.After(pause):
		}
	}
}

// attempt returns the credential, or else how long to wait before the next attempt.
func (l *login) attempt(b *browser) (_ doubaoaccount.Credential, pause time.Duration, _ error) {
	var none doubaoaccount.Credential
	page, err := b.sitePage(l.account.BaseURL())
	switch {
	case b.ctx.Err() != nil, errors.Is(err, errNoWindow):
		return none, 0, closed()
	case err != nil: // between two pages, or on another site's sign-in form
		return none, pagePoll, nil
	case !page.SignedIn:
		l.waitFor("you to sign in, in the browser's window", "")
		return none, pagePoll, nil
	}

	if l.signedIn.IsZero() {
		l.signedIn = time.Now()
	}
	query := commonQuery(page.Resources, l.account.BaseURL())
	if query.DeviceID() == "" && time.Since(l.signedIn) < deviceGrace {
		l.waitFor("the page to show its device ID", "")
		return none, pagePoll, nil
	}
	credential := doubaoaccount.Credential{Cookie: cookieHeader(b.cookies(), l.account), Query: query, UserAgent: page.UserAgent}
	if credential.Cookie == "" {
		l.waitFor("the site's cookies", "")
		return none, pagePoll, nil
	}

	const accepted = "Doubao Work to accept the login"
	if l.waiting.For != accepted {
		l.waitFor(accepted, "")
	}
	if err := l.account.ClientWith(credential).Check(b.ctx); err != nil {
		if b.ctx.Err() == nil {
			l.waitFor(accepted, providers.AsError(err).Message)
		}
		return none, servicePoll, nil
	}
	return credential, 0, nil
}

func closed() *providers.Error {
	return failure("doubao_browser_closed", "the browser was closed before the login was complete",
		"try again, and leave the window open: it closes by itself")
}

func failure(code, message, hint string) *providers.Error {
	return &providers.Error{Kind: providers.KindUnknown, Code: code, Message: message, Hint: hint}
}
