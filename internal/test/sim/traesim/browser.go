package traesim

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

var (
	stateForm     = regexp.MustCompile(`^[0-9a-f]{48}$`)
	challengeForm = regexp.MustCompile(`^[A-Za-z0-9_-]{43}$`)
	callbackForm  = regexp.MustCompile(`^http://127\.0\.0\.1:[1-9][0-9]*/authorize$`)
	anyText       = regexp.MustCompile(`.`)
)

// Callback is the request with which the sign-in page reports to the client.
type Callback struct {
	URL    string // without the query
	Query  url.Values
	origin string
	server *Server
}

// Browse is a user who opens the authorization URL and signs in to the region's
// account. It fails unless the client accepts the callback.
func (s *Server) Browse(ctx context.Context, authorizationURL string, region Region) error {
	callback, err := s.Authorize(authorizationURL, region)
	if err != nil {
		return err
	}
	status, _, err := callback.Call(ctx)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("the callback got the status %d", status)
	}
	return err
}

// Authorize is the first half of Browse: it checks the URL, issues a code, and
// returns the callback without making it.
func (s *Server) Authorize(authorizationURL string, region Region) (Callback, error) {
	origin := "https://" + region.WebHost()
	rawQuery, ok := strings.CutPrefix(authorizationURL, origin+"/authorization?")
	q, err := url.ParseQuery(rawQuery)
	if !ok || err != nil {
		return Callback{}, fmt.Errorf("%q is not %s/authorization with a query", authorizationURL, origin)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	a, known := s.accounts[region]
	if !known {
		return Callback{}, fmt.Errorf("no account lives in region %s", region)
	}
	if err := checkAuthorization(q, a); err != nil {
		return Callback{}, err
	}
	if s.traces[q.Get("login_trace_id")] != region.Realm() {
		return Callback{}, fmt.Errorf("login_trace_id was not shown to a guidance host of the realm %s", region.Realm())
	}
	g := grant{
		region: region, challenge: q.Get("code_challenge"), machineID: q.Get("machine_id"), deviceID: q.Get("device_id"),
		system: system{q.Get("x_device_type"), q.Get("x_device_brand"), q.Get("x_os_version")},
	}
	if err := g.system.check(); err != nil {
		return Callback{}, err
	}
	code := newSecret()
	s.grants[code] = g
	s.noteSecrets(code)

	// Like Trae's page, this renames the trace id and does not return the state.
	return Callback{URL: q.Get("auth_callback_url"), origin: origin, server: s, Query: url.Values{
		"loginTraceID": {q.Get("login_trace_id")},
		"authCodeInfo": {sim.JSON(struct{ AuthCode string }{code})},
		"userInfo":     {sim.JSON(struct{ UserID, ScreenName string }{a.UID, a.Nickname})},
		"userRegion":   {string(region)},
		"host":         {"https://" + region.loginHost()},
	}}, nil
}

func checkAuthorization(q url.Values, a Account) error {
	is := func(value string) *regexp.Regexp {
		return regexp.MustCompile("^" + regexp.QuoteMeta(strings.ToValidUTF8(value, "")) + "$")
	}
	forms := map[string]*regexp.Regexp{
		"login_version": is("1"), "auth_from": is("trae"), "login_channel": is("native_ide"),
		"auth_type": is("local"), "redirect": is("0"), "channel_name": is("common"), "x_env": is(""),
		"client_id": is(a.ClientID), "plugin_version": is(a.PluginVersion),
		"x_app_version": is(a.AppVersion), "x_app_type": is(a.Quality),
		"login_trace_id": traceForm, "state": stateForm, "auth_callback_url": callbackForm,
		"code_challenge": challengeForm, "code_challenge_method": is("S256"),
		"machine_id": anyText, "x_machine_id": is(q.Get("machine_id")),
		"device_id": anyText, "x_device_id": is(q.Get("device_id")),
		"x_device_brand": anyText, "x_device_type": anyText, "x_os_version": anyText,
	}
	for name := range q {
		if forms[name] == nil {
			return fmt.Errorf("parameter %s is not one that Trae's client sends", name)
		}
	}
	for name, form := range forms {
		if got := q[name]; len(got) != 1 || !form.MatchString(got[0]) {
			return fmt.Errorf("parameter %s is %q, want one like %s", name, got, form)
		}
	}
	return nil
}

// With returns the callback with one parameter set, or removed if value is empty.
func (c Callback) With(name, value string) Callback {
	c.Query = maps.Clone(c.Query)
	c.Query.Set(name, value)
	if value == "" {
		c.Query.Del(name)
	}
	return c
}

// Call sends the preflight and then the callback, and returns the answer to the
// callback. An answer that a browser would withhold from the page is an error.
func (c Callback) Call(ctx context.Context) (status int, page string, err error) {
	c.server.mu.Lock()
	c.server.noteSecrets(c.Query.Encode())
	c.server.mu.Unlock()
	if status, _, err = c.Send(ctx, http.MethodOptions); err != nil {
		return 0, "", err
	} else if status != http.StatusNoContent {
		return 0, "", fmt.Errorf("the preflight got the status %d", status)
	}
	return c.Send(ctx, http.MethodGet)
}

// Send makes one request of the page's, with any method.
func (c Callback) Send(ctx context.Context, method string) (status int, page string, err error) {
	req, err := http.NewRequestWithContext(ctx, method, c.URL+"?"+c.Query.Encode(), nil)
	if err != nil {
		return 0, "", err
	}
	req.Header.Set("Origin", c.origin)
	req.Header.Set("Sec-Fetch-Site", "cross-site")
	if method == http.MethodOptions {
		req.Header.Set("Access-Control-Request-Method", http.MethodGet)
	}
	// A bare transport takes no proxy and follows no redirect, so this stays on loopback.
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return 0, "", err
	}
	defer resp.Body.Close()
	for _, want := range [][2]string{
		{"access-control-allow-origin", c.origin},
		{"access-control-allow-methods", "GET, OPTIONS"},
		{"cache-control", "no-store"},
	} {
		if got := resp.Header.Get(want[0]); got != want[1] {
			return 0, "", fmt.Errorf("the answer to %s has %s %q, want %q", method, want[0], got, want[1])
		}
	}
	body, err := io.ReadAll(resp.Body)
	return resp.StatusCode, string(body), err
}
