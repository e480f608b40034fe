//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

const (
	siteSession = "SECRET%7Csession"
	siteDevice  = "7000000000000000042"
)

// Scripts that stand for the user, on the page that the login opens.
const (
	userIdles   = ``
	userSignsIn = `location = foreign + "/sso"`
	userCloses  = `setInterval(() => window.close(), 1000)`
)

// loginSite is Doubao's web app as far as a login sees it. Signing in leads
// through a foreign site, and back into a tab of its own.
type loginSite struct {
	URL string
	// refusals is how many checks of the login are yet to fail.
	refusals   atomic.Int32
	connectors atomic.Int32
}

func newLoginSite(t *testing.T, user string) *loginSite {
	t.Helper()
	site, mux := &loginSite{}, http.NewServeMux()
	server := httptest.NewUnstartedServer(mux)
	site.URL = "http://" + server.Listener.Addr().String()
	foreign := strings.Replace(site.URL, "127.0.0.1", "localhost", 1)
	page := func(pattern, script string, cookies ...string) {
		mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, _ *http.Request) {
			w.Header()["Set-Cookie"] = cookies
			fmt.Fprintf(w, "<!doctype html><script>const site = %q, foreign = %q; %s</script>", site.URL, foreign, script)
		})
	}
	page("/chat/{$}", user, "visitor=SECRET-visitor; Path=/")
	page("localhost/sso", `window.open(site + "/passport/done") ?? (location = site + "/passport/done")`, "sso=SECRET-foreign; Path=/; HttpOnly")
	page("/passport/done", `
		localStorage.flow_web_has_login = "true";
		localStorage.flow_tea_user_id = "99";
		setTimeout(async () => {
			const reply = await fetch("/ping?aid=497858&version_code=20800&device_id=`+siteDevice+`&msToken=SECRET-token");
			await reply.text();
		}, 700);`,
		"sessionid="+siteSession+"; Path=/; HttpOnly", "scoped=SECRET-scoped; Path=/passport", "blank=; Path=/")
	mux.HandleFunc("GET /ping", func(http.ResponseWriter, *http.Request) {})

	api := func(path string, reply func() string) {
		mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
			if session, err := r.Cookie("sessionid"); err != nil || session.Value != siteSession || site.refusals.Add(-1) >= 0 {
				fmt.Fprintf(w, `{"code":710012001,"msg":%q}`, "expired: "+r.Header.Get("Cookie"))
				return
			}
			_, _ = io.WriteString(w, reply())
		})
	}
	api("/im/chain/recent_conv", func() string { return `{"status_code":0,"downlink_body":{"pull_recent_conv_chain_downlink_body":{}}}` })
	api("/alice/office/skills/manage/connector/create_personal", func() string {
		site.connectors.Add(1)
		return `{"code":0,"data":{"connector":{"connector_id":"41"}}}`
	})
	api("/alice/office/skills/manage/connector/list_by_user", func() string {
		if site.connectors.Load() == 0 {
			return `{"code":0,"data":{"items":[]}}`
		}
		return `{"code":0,"data":{"items":[{"connector_id":"41","name":"X Adapter Bridge","skill_type":1,"enabled":true}]}}`
	})
	server.Start()
	t.Cleanup(server.Close)
	return site
}
