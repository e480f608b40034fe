package traeaccount

import (
	"net/http"
	"net/url"
	"testing"
	"time"
)

func TestTheOlderCallbackCarriesTheTokens(t *testing.T) {
	const expiry = "4102444800"
	for name, c := range map[string]struct {
		query  url.Values
		status int
	}{
		"userJwt":     {url.Values{"userJwt": {"FAKE-access"}, "refreshToken": {"FAKE-refresh"}, "expiresAt": {expiry}, "userId": {"7"}}, 200},
		"accessToken": {url.Values{"accessToken": {tokenScheme + "FAKE-access"}, "refreshToken": {"FAKE-refresh"}, "expiresAt": {expiry + "000"}, "userId": {"7"}}, 200},
		"JSON":        {url.Values{"userJwt": {`{"Token":"FAKE-access","RefreshToken":"FAKE-refresh","TokenExpireAt":` + expiry + `,"UserID":"7"}`}}, 200},
		"half a pair": {url.Values{"userJwt": {"FAKE-access"}}, 400},
	} {
		t.Run(name, func(t *testing.T) {
			account, host := newAccount(t, Global, Overrides{}), &accountHost{answer: answers(200, `{"LoginHost":"www.trae.ai"}`)}
			account.options.HTTP = &http.Client{Transport: host}
			_, err := account.Login(t.Context(), func(address string) {
				if c.status != 200 {
					account.options.Timeout = time.Millisecond // from here on it bounds only the wait for another callback
				}
				page, _ := url.Parse(address)
				c.query.Set("loginTraceID", page.Query().Get("login_trace_id"))
				resp, err := http.Get(page.Query().Get("auth_callback_url") + "?" + c.query.Encode())
				if err != nil {
					t.Fatal(err)
				}
				defer resp.Body.Close()
				if resp.StatusCode != c.status {
					t.Errorf("the callback got HTTP %d", resp.StatusCode)
				}
			})
			host.wantExchanges(t, 1) // the guidance, and nothing after it

			stored, readErr := account.read()
			if c.status != 200 {
				if wantCode(t, err, "trae_oauth_timeout"); !IsSignedOut(readErr) {
					t.Errorf("something was stored: %v", readErr)
				}
				return
			}
			if got := stored.Tokens; err != nil || got.AccessToken != "FAKE-access" || got.RefreshToken != "FAKE-refresh" || got.ExpiresAt != 4102444800000 || stored.User.UID != "7" {
				t.Errorf("stored %+v for %+v: %v, %v", got, stored.User, err, readErr)
			}
		})
	}
}
