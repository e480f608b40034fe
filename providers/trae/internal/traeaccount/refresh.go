package traeaccount

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

const (
	codeExpired = "expired_trae_credentials"
	// refusedTokenPause is how long a refresh token that Trae has refused is not sent again.
	refusedTokenPause = 5 * time.Minute
)

// rotation is one attempt to replace an access token, shared by all who hold that
// token. Its other fields may be read once done is closed.
type rotation struct {
	stale string
	// clientID tells apart a token that was imported again, as the other edition's.
	clientID string
	done     chan struct{}

	next  Credentials
	err   error
	ended time.Time
}

// Fresh returns current if its token will last, and otherwise renews it. Nothing
// else starts a renewal unasked, since one can sign the official client out.
func (a *Account) Fresh(ctx context.Context, current Access) (Access, error) {
	expires := current.tokens.ExpiresAt.Time()
	skew := a.options.Skew
	a.withMemo(func(m *memo) {
		if m.issued != current.tokens.AccessToken {
			return
		}
		// Without these two rules, every request could renew the token that was just issued.
		if !expires.After(m.issuedAt) { // this machine's clock is ahead, or the expiry was misread
			expires = m.issuedAt.Add(assumedTokenLife)
		}
		skew = min(skew, expires.Sub(m.issuedAt)/2)
	})
	if time.Until(expires) > skew {
		return current, nil
	}
	renewed, err := a.Renew(ctx, current)
	if err != nil && time.Now().Before(expires) && ctx.Err() == nil {
		return current, nil // it was early; the token is still good
	}
	return renewed, err
}

// Renew replaces an access token that Trae has refused or will refuse. However many
// requests and processes ask, the refresh token is spent once. The exchange does not
// belong to ctx: it ends, and is saved, even if the caller has left.
func (a *Account) Renew(ctx context.Context, stale Access) (Access, error) {
	next, err := a.rotate(ctx, stale.tokens, stale.readAt)
	if err != nil {
		return Access{}, err
	}
	return a.accessOf(next), nil
}

// ReadOnly returns a view of the account that renews no token and writes no file.
func (a *Account) ReadOnly() *Account {
	view := *a
	view.readOnly = true
	return &view
}

// Refresh renews the tokens now.
func (a *Account) Refresh(ctx context.Context) (Credentials, error) {
	stored, err := a.Load()
	if err != nil {
		return Credentials{}, err
	}
	return a.rotate(ctx, stored.Tokens, time.Now())
}

func (a *Account) rotate(ctx context.Context, held Tokens, heldSince time.Time) (Credentials, error) {
	stale := held.AccessToken
	if current, err := a.Load(); err == nil && current.Tokens.AccessToken != stale {
		return current, nil // a late caller must not replace the rotation of a newer token
	}
	if a.readOnly {
		return Credentials{}, a.refreshFailed(&providers.Error{Message: "this command changes nothing", Err: providers.ErrRenewalDue})
	}
	r := a.joinOrStartRotation(held, heldSince)
	if r == nil {
		return Credentials{}, a.refreshFailed(&providers.Error{Message: "x-adapter is shutting down"})
	}
	select {
	case <-ctx.Done():
		return Credentials{}, a.refreshFailed(&providers.Error{Message: "the wait was interrupted", Err: ctx.Err()})
	case <-r.done:
	}
	if r.err != nil {
		return Credentials{}, new(*providers.AsError(r.err)) // a copy, since callers add to it
	}
	return r.next, nil
}

// joinOrStartRotation returns nil if a new rotation is needed while the process is shutting down.
func (a *Account) joinOrStartRotation(held Tokens, heldSince time.Time) *rotation {
	var r *rotation
	a.withMemo(func(m *memo) {
		last := m.rotation
		if last != nil && last.stale == held.AccessToken && last.clientID == held.ClientID && last.answers(heldSince) {
			r = last
			return
		}
		vault := a.options.Vault
		if vault.closing.Err() != nil {
			return
		}
		r = &rotation{stale: held.AccessToken, clientID: held.ClientID, done: make(chan struct{})}
		m.rotation = r
		vault.running.Go(func() {
			defer close(r.done)
			r.next, r.err = a.replace(r.stale)
			r.ended = time.Now()
		})
	})
	return r
}

// answers reports whether r is the answer for a caller who has held the stale token
// since then. A failure is shared with the requests that were under way, so that
// each of them does not send the refresh token again.
func (r *rotation) answers(heldSince time.Time) bool {
	select {
	case <-r.done:
	default:
		return true
	}
	if heldSince.Before(r.ended) {
		return true
	}
	return isRefusal(r.err) && time.Since(r.ended) < refusedTokenPause
}

// replace does the work of a rotation, under the lock that other processes take too.
func (a *Account) replace(stale string) (Credentials, error) {
	unlock, err := a.lock(a.options.Vault.closing)
	if err != nil {
		return Credentials{}, err
	}
	current, err := a.Load()
	if err != nil || current.Tokens.AccessToken != stale {
		unlock()
		return current, err
	}
	next, err := a.exchangeRefreshToken(current)
	if err != nil {
		unlock()
		if !a.options.Transient { // a command prints it
			failure := providers.AsError(err)
			a.options.Log.Warn("cannot renew the sign-in", "error_code", failure.Code, "error", failure.Error())
		}
		return Credentials{}, err
	}
	a.keep(next, current.Tokens.RefreshToken, unlock)
	a.options.Log.Info("renewed the sign-in")
	return next, nil
}

func (a *Account) exchangeRefreshToken(current Credentials) (next Credentials, err error) {
	if err := a.checkRenewable(current); err != nil {
		return Credentials{}, err
	}
	proof, err := prove(current, time.Now().Unix(), randomHex(16))
	if err != nil {
		return Credentials{}, a.unusable(err)
	}
	if a.options.Transient {
		if err := a.checkWritable(); err != nil {
			return Credentials{}, err
		}
	}
	defer func() { a.options.Exchanged(err) }()

	tokens := current.Tokens
	product := a.effective(current.Product)
	host := cmp.Or(tokens.AuthBaseURL, a.overrides.AuthBaseURL, current.Region.accountURL())
	grant, status, err := a.exchange(host, exchangeRequest{
		ClientID: tokens.ClientID, ClientSecret: new(""), RefreshToken: tokens.RefreshToken,
		Device: a.deviceInfo(tokens.ClientID, current.Device, product), Proof: proof, Version: product.AppVersion,
	}, tokens.RefreshToken, tokens.AccessToken)
	switch {
	case err != nil:
		return Credentials{}, a.renewalFailure(current, status, providers.AsError(err))
	case grant.accessToken == "":
		return Credentials{}, a.refreshFailed(&providers.Error{Message: "its reply holds no token"})
	}
	next = grant.onto(current)
	next.SignedInAt = cmp.Or(current.SignedInAt, current.UpdatedAt)
	if next.Source != sourceLogin && next.SpentImport == "" {
		next.SpentImport = digest(tokens.RefreshToken)
	}
	return next, nil
}

// checkRenewable fails once the refresh token's own time has run out.
func (a *Account) checkRenewable(stored Credentials) error {
	if end := stored.Tokens.RefreshExpiresAt; end != 0 && !time.Now().Before(end.Time()) {
		return authError(codeExpired, "the sign-in to "+a.realm.Name()+" has expired", a.signInAgain(stored))
	}
	return nil
}

// LoadUsable is like Load, but also fails if both tokens have expired.
func (a *Account) LoadUsable() (Credentials, error) {
	stored, err := a.Load()
	if err == nil && !time.Now().Before(stored.Tokens.ExpiresAt.Time()) {
		err = a.checkRenewable(stored)
	}
	return stored, err
}

func (a *Account) signInAgain(stored Credentials) string {
	if stored.Source == sourceLogin {
		return "run: x-adapter trae login --realm " + string(a.realm)
	}
	return "open the " + stored.AppName() + " app, sign in if it asks, then run: " + a.realm.ImportCommand() + " --force"
}

func (a *Account) refreshFailed(cause *providers.Error) *providers.Error {
	cause.Kind = providers.KindServer
	cause.Code = "trae_refresh_failed"
	cause.Message = "cannot renew the sign-in to " + a.realm.Name() + ": " + cause.Message
	cause.Hint = cmp.Or(cause.Hint, "try again")
	return cause
}

func digest(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:16])
}

func randomBytes(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.Read(data) // never fails
	return data
}

func randomHex(n int) string { return hex.EncodeToString(randomBytes(n)) }
