package traesim

import (
	"crypto/ecdsa"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

const (
	accessLife  = 14 * 24 * time.Hour
	refreshLife = 180 * 24 * time.Hour
)

// claim is an exchange that has passed its checks.
type claim struct {
	proof   string // the refresh token or the authorization code that it spends
	account Account
	key     *ecdsa.PublicKey
}

var errSecondUse = errors.New("second use of a refresh token or an authorization code")

type hold struct{ spent, released chan struct{} }

type tokenReply struct {
	Result struct {
		Token, RefreshToken string
		TokenExpireAt       int64
		RefreshExpireAt     string
	}
}

// Exchanges counts the pairs of tokens issued, by refresh and by login.
// Requests(ExchangePath) has the failed attempts as well.
func (s *Server) Exchanges() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.exchanges
}

// HoldExchange stops the next exchange at its worst moment: the old tokens are
// dead and the new ones not yet sent. It then closes spent, and answers on release.
func (s *Server) HoldExchange() (spent <-chan struct{}, release func()) {
	h := hold{make(chan struct{}), make(chan struct{})}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holds = append(s.holds, h)
	return h.spent, sync.OnceFunc(func() { close(h.released) })
}

// exchange spends nothing until its reply runs, so an injected reply leaves the
// token or the code valid.
func (s *Server) exchange(realm string, req sim.Request) (http.HandlerFunc, error) {
	var given struct{ AuthCode, CodeVerifier, RefreshToken string }
	if err := json.Unmarshal(req.Body, &given); err != nil {
		return badAccountRequest(), err
	}
	check := s.checkRefresh
	if given.AuthCode != "" {
		check = s.checkLogin
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.noteSecrets(given.AuthCode, given.CodeVerifier, given.RefreshToken)
	c, refusal, err := check(realm, req)
	if err != nil {
		return refusal, err
	}
	return func(w http.ResponseWriter, r *http.Request) {
		reply, held, err := s.redeem(c)
		if err != nil {
			s.refuse(req, err)
			invalidGrant()(w, r)
			return
		}
		if held.spent != nil {
			close(held.spent)
			select {
			case <-held.released:
			case <-r.Context().Done():
				return
			}
		}
		sim.Status(http.StatusOK, sim.JSON(reply))(w, r)
	}, nil
}

// redeem rotates both tokens. Of two claims to one proof, the second fails.
func (s *Server) redeem(c claim) (reply tokenReply, held hold, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.spent[c.proof] {
		return reply, held, errSecondUse
	}
	a := c.account
	s.spent[c.proof], s.expired[a.AccessToken] = true, true
	now := s.now().UTC().Truncate(time.Second)
	a.AccessToken, a.RefreshToken = newSecret(), newSecret()
	a.ExpiresAt, a.RefreshExpiresAt = now.Add(accessLife), now.Add(refreshLife)
	s.accounts[a.Region], s.deviceKeys[a.Region] = a, c.key
	s.noteSecrets(a.AccessToken, a.RefreshToken)
	s.exchanges++
	if len(s.holds) > 0 {
		held, s.holds = s.holds[0], s.holds[1:]
	}
	reply.Result.Token, reply.Result.RefreshToken = a.AccessToken, a.RefreshToken
	reply.Result.TokenExpireAt = a.ExpiresAt.UnixMilli()
	reply.Result.RefreshExpireAt = a.RefreshExpiresAt.Format(timeLayout)
	return reply, held, nil
}

// newSecret has no telling shape, so that a client cannot hide it by pattern.
func newSecret() string { return "FAKE" + rand.Text() }

// decodeExactly wants every field of v and no other, each in v's own spelling.
// Decoding alone would overlook a missing field and a name in the wrong case.
func decodeExactly(body []byte, v any) error {
	if err := sim.DecodeStrictly(body, v); err != nil {
		return err
	}
	var got, want any
	_ = json.Unmarshal(body, &got)
	_ = json.Unmarshal([]byte(sim.JSON(v)), &want)
	if !reflect.DeepEqual(got, want) {
		return fmt.Errorf("a field of %T is missing or misspelt", v)
	}
	return nil
}

// exchangeHeaders are those of both kinds of exchange.
func exchangeHeaders() [][2]string {
	return [][2]string{{"accept", "application/json"}, {"content-type", "application/json"}, {"x-cloudide-token", ""}}
}
