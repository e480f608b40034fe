package traeaccount

import (
	"context"
	"crypto/ecdsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

type vector struct {
	SHA256       string
	PublicKey    string
	Request      map[string]any
	Reply        json.RawMessage
	RefusedReply json.RawMessage
}

func refreshVector(t *testing.T) (v vector) {
	t.Helper()
	if err := json.Unmarshal([]byte(read(t, "testdata/refresh.json")), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

type accountHost struct {
	exchanges atomic.Int32
	answer    func(body []byte) (status int, reply string)
}

func (h *accountHost) RoundTrip(req *http.Request) (*http.Response, error) {
	h.exchanges.Add(1)
	body, _ := io.ReadAll(req.Body)
	status, reply := h.answer(body)
	return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(reply))}, req.Context().Err()
}

func (h *accountHost) wantExchanges(t *testing.T, want int32) {
	t.Helper()
	if got := h.exchanges.Load(); got != want {
		t.Errorf("%d exchanges, want %d", got, want)
	}
}

// renewable returns the sample account, whose account host gives this answer.
func renewable(t *testing.T, answer func([]byte) (int, string)) (*Account, *accountHost) {
	t.Helper()
	account, host := newAccount(t, Global, Overrides{}), &accountHost{answer: answer}
	account.options.HTTP = &http.Client{Transport: host}
	write(t, account.Path(), read(t, "testdata/auth.json"))
	return account, host
}

func answers(status int, reply string) func([]byte) (int, string) {
	return func([]byte) (int, string) { return status, reply }
}

func access(t *testing.T, account *Account) Access {
	t.Helper()
	current, err := account.Access()
	if err != nil {
		t.Fatal(err)
	}
	time.Sleep(time.Nanosecond) // a fake clock stands still, but a token is read before what follows
	return current
}

func TestRefreshMatchesTheVector(t *testing.T) {
	v := refreshVector(t)
	var sent map[string]any
	account, _ := renewable(t, func(body []byte) (int, string) {
		_ = json.Unmarshal(body, &sent)
		return 200, string(v.Reply)
	})
	before, _ := account.Load()
	proof, err := prove(before, 1790000000, "000102030405060708090a0b0c0d0e0f")
	if err != nil {
		t.Fatal(err)
	}
	key, _ := x509.ParsePKIXPublicKey(pemBytes(v.PublicKey))
	signed, _ := hex.DecodeString(v.SHA256)
	if signature, _ := base64.StdEncoding.DecodeString(proof.Signature); !ecdsa.VerifyASN1(key.(*ecdsa.PublicKey), signed, signature) {
		t.Error("the signature is not over the vector's text")
	}

	if _, err := account.Refresh(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, request := range []map[string]any{sent, v.Request} {
		delete(request, "DeviceProof")
		delete(request["DeviceInfo"].(map[string]any), "DeviceName")
	}
	if !reflect.DeepEqual(sent, v.Request) {
		t.Errorf("sent %v\nwant %v", sent, v.Request)
	}
	after, err := account.read()
	want := Tokens{"FAKE-access-token-2", "FAKE-refresh-token-2", 4073587200000, 4089225600000, before.Tokens.ClientID, before.Tokens.AuthBaseURL}
	if err != nil || after.Tokens != want || after.User != before.User || after.Device != before.Device {
		t.Errorf("stored %+v, %v", after, err)
	}
}

func TestTheAppsSpentTokenCannotReplaceTheLiveOne(t *testing.T) {
	account, _ := renewable(t, answers(200, string(refreshVector(t).Reply)))
	for range 2 {
		if _, err := account.Refresh(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	_, err := account.Import(t.Context(), ImportOptions{Storage: "testdata/storage.json", Force: true})
	wantCode(t, err, "trae_official_credentials_unchanged")
}

func TestAFailureIsSharedAndARefusalIsRemembered(t *testing.T) {
	for _, c := range []struct {
		status      int
		reply, code string
		laterTries  int32
	}{
		{403, string(refreshVector(t).RefusedReply), codeExpired, 0},
		{500, `{"Error":{"Message":"FAKE-refresh-token-1"}}`, "trae_refresh_failed", 1},
		{200, `{"Result":{"RefreshToken":"half"}}`, "trae_refresh_failed", 1},
		{200, `{"ResponseMetadata":{"Error":{"Code":"20101"}}}`, "trae_refresh_failed", 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			account, host := renewable(t, func([]byte) (int, string) { time.Sleep(time.Second); return c.status, c.reply })
			before, early := read(t, account.Path()), access(t, account)
			for range 3 { // requests that were under way, and learn of the refusal one by one
				_, err := account.Renew(t.Context(), early)
				wantCode(t, err, c.code)
				if _, err := account.Renew(t.Context(), Access{tokens: Tokens{AccessToken: "older still"}}); err != nil {
					t.Error(err)
				}
			}
			host.wantExchanges(t, 1)
			_, err := account.Renew(t.Context(), access(t, account))
			wantCode(t, err, c.code)
			if host.wantExchanges(t, 1+c.laterTries); read(t, account.Path()) != before {
				t.Error("a failure changed the file")
			}
		})
	}
}

func TestOnlyATokenNearItsEndIsRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		status := 500
		account, host := renewable(t, func([]byte) (int, string) { return status, `{"Result":{"Token":"short-lived"}}` })
		account.options.Skew = 2 * time.Hour
		fresh := func() string {
			current, err := account.Fresh(t.Context(), access(t, account))
			if err != nil {
				t.Fatal(err)
			}
			return current.tokens.AccessToken
		}
		time.Sleep(time.Until(access(t, account).tokens.ExpiresAt.Time()) - 3*time.Hour)
		fresh()
		host.wantExchanges(t, 0)

		time.Sleep(time.Hour)
		if got := fresh(); got != "FAKE-access-token-1" {
			t.Errorf("after an early renewal failed, the token is %s", got)
		}
		status = 200
		for range 3 { // the new one lasts an hour, which is less than the skew
			if got := fresh(); got != "short-lived" {
				t.Errorf("token = %s", got)
			}
		}
		if host.wantExchanges(t, 2); access(t, account).tokens.RefreshToken != "FAKE-refresh-token-1" {
			t.Error("a refresh token that the reply lacks was not kept")
		}
	})
}

func TestATokenThatTheDiskRefusesServesFromMemoryAndIsSavedLater(t *testing.T) {
	v := refreshVector(t)
	synctest.Test(t, func(t *testing.T) {
		var account *Account
		account, host := renewable(t, func([]byte) (int, string) {
			_ = os.Remove(account.Path())
			_ = os.MkdirAll(account.Path()+"/in-the-way", 0o700) // no rename can replace this, even root's
			return 200, string(v.Reply)
		})
		stale := access(t, account)
		var requests sync.WaitGroup
		for range 20 {
			requests.Go(func() {
				if renewed, err := account.Renew(t.Context(), stale); err != nil || renewed.tokens.AccessToken != "FAKE-access-token-2" {
					t.Errorf("%+v, %v", renewed.tokens, err)
				}
			})
		}
		requests.Wait()
		time.Sleep(time.Hour)
		if got := access(t, account).tokens.RefreshToken; got != "FAKE-refresh-token-2" {
			t.Errorf("in memory: %s", got)
		}

		if err := os.RemoveAll(account.Path()); err != nil {
			t.Fatal(err)
		}
		if err := account.options.Vault.Close(); err != nil {
			t.Error(err)
		}
		if stored, err := account.read(); err != nil || stored.Tokens.RefreshToken != "FAKE-refresh-token-2" {
			t.Errorf("on disk: %+v, %v", stored.Tokens, err)
		}
		host.wantExchanges(t, 1)
	})
}

func TestALateSaveKeepsAnAccessTokenThatCameWithoutARefreshToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var account *Account
		account, _ = renewable(t, func([]byte) (int, string) {
			_ = os.Remove(account.Path())
			_ = os.MkdirAll(account.Path()+"/in-the-way", 0o700)
			return 200, `{"Token":"FAKE-access-token-2"}`
		})
		if _, err := account.Refresh(t.Context()); err != nil {
			t.Fatal(err)
		}
		_ = os.RemoveAll(account.Path())
		write(t, account.Path(), read(t, "testdata/auth.json"))
		if err := account.options.Vault.Close(); err != nil || !strings.Contains(read(t, account.Path()), "FAKE-access-token-2") {
			t.Errorf("the token was lost: %v", err)
		}
	})
}

func TestClosingWaitsForAnExchangeWhoseCallerHasLeft(t *testing.T) {
	v := refreshVector(t)
	synctest.Test(t, func(t *testing.T) {
		account, _ := renewable(t, func([]byte) (int, string) { time.Sleep(30 * time.Second); return 200, string(v.Reply) })
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := account.Refresh(impatient); err == nil {
			t.Error("the caller waited")
		}
		if err := account.options.Vault.Close(); err != nil || !strings.Contains(read(t, account.Path()), "FAKE-refresh-token-2") {
			t.Errorf("the token was lost: %v", err)
		}
	})
}

func TestATokenThatArrivesExpiredIsNotRenewedForEveryRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		account, host := renewable(t, answers(200, `{"Result":{"Token":"FAKE-new","RefreshToken":"FAKE-next","TokenExpireAt":3600}}`))
		if _, err := account.Refresh(t.Context()); err != nil {
			t.Fatal(err)
		}
		request := func() {
			if _, err := account.Fresh(t.Context(), access(t, account)); err != nil {
				t.Fatal(err)
			}
		}
		request()
		request()
		host.wantExchanges(t, 1)
		time.Sleep(assumedTokenLife)
		request()
		host.wantExchanges(t, 2)
	})
}
