//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/anthropicsim"
	"github.com/xadapter/x-adapter/internal/test/sim/doubaosim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/internal/test/sim/responsessim"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
)

func TestStatusPageOfSignedInAccounts(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	trae, doubao := importTrae(t, h, sim.Say("hello")), storeDoubaoLoginWithBridge(t, h, sim.Say("hello"))
	gateway := h.serve(t)
	p := openPage(t, gateway.URL, stoppedGateway)

	accounts := []struct {
		upstream
		name, realm, chatPath, signIn string
		expired                       http.HandlerFunc
	}{
		{trae, "trae", "global", traesim.ChatPath, "x-adapter trae", traesim.ErrorStatus(http.StatusUnauthorized, 1001, "expired")},
		{doubao, "doubao", "account", doubaosim.CompletionPath, "x-adapter doubao login", doubaosim.ErrorEvent(doubaosim.CodeLoginExpired, "expired")},
	}
	for _, account := range accounts {
		p.click("#tab-provider-" + account.name)
		p.awaitText("[data-key=Logins]", account.realm)
		p.awaitText("[data-key=Capabilities]", "unsupported", "because x-adapter uses this account")
		p.wantCount("[data-button=checkin], [data-button=tasks], [data-button=quota]", 0)
		p.press("models", "models listed: ")
		p.awaitText("[data-key=Models]", account.model)
		p.press("validate", "ok")
		p.wantState("good", "ready")

		account.Inject(account.chatPath, account.expired, account.expired) // Trae renews its token, and tries once more
		askThrough(t, gateway, account.model, http.StatusUnauthorized)
		p.wantState("bad", "failing", account.signIn)
		wantNone(t, "the page", p.eval("document.documentElement.outerHTML"), account.secrets...)
	}
	p.click("#tab-provider-trae")
	p.awaitText("[data-key=Logins] [data-key=cn]", "not signed in", "--realm cn")
	p.awaitText("[data-key=Logins] [data-key=global] [data-label=Expires]", "in ")
	p.awaitText("[data-key=Models]", "200K")

	check(t, gateway.Stop())
	p.follow(h.serve(t).URL, "overview")
	for _, account := range accounts {
		p.click("#tab-provider-" + account.name)
		p.wantState("bad", "failing", account.signIn)
		p.awaitText("[data-key=Models]", account.model)
	}
}

// openCodeSite serves the routes of OpenCode that the page's buttons and one chat use.
func openCodeSite() http.Handler {
	chat := openaisim.New(sim.Say("hello"), relayKey)
	site := http.NewServeMux()
	site.Handle("/inference/openai/", http.StripPrefix("/inference/openai", chat))
	site.Handle("/inference/v1/models", sim.Status(http.StatusOK, `{"data":[{"id":"`+openaisim.Model+`"},{"id":"gemini-3"}]}`))
	site.Handle("/console/api/v2/config", sim.Status(http.StatusOK, `{}`))
	site.Handle("/console/api/v1/budgets/members", sim.Status(http.StatusOK, `[{"limit_micro_cents":1000000000,"spent_micro_cents":250000000}]`))
	return site
}

func TestStatusPageOfTheOtherProviderTypes(t *testing.T) {
	t.Parallel()
	types := []struct {
		name, path, settings, model string
		site                        http.Handler
	}{
		{"anthropic", "", "", anthropicsim.Model, anthropicsim.New(sim.Say("hello"), relayKey)},
		{"responses", "/v1", "", responsessim.Model, responsessim.New(sim.Say("hello"), relayKey)},
		{"opencode", "", "pricing_url = ''", openaisim.Model, openCodeSite()},
	}
	var config strings.Builder
	for _, one := range types {
		server := httptest.NewServer(one.site)
		t.Cleanup(server.Close)
		fmt.Fprintf(&config, "[providers.my-%s]\ntype = %[1]q\nbase_url = %q\napi_key = %q\n%s\n%s\n", one.name, server.URL+one.path, relayKey, quietJobs, one.settings)
	}
	h := newHome(t)
	check(t, h.Write(configFile, config.String()))
	gateway := h.serve(t)
	p := openPage(t, gateway.URL)

	for _, one := range types {
		model := "my-" + one.name + "-" + one.model
		p.click("#tab-provider-my-" + one.name)
		p.awaitText("[data-key=heading]", "type "+one.name)
		p.wantState("off", "not checked")
		p.awaitText("[data-key=Keys]", "api_key")
		p.press("validate", "ok")
		p.wantState("good", "ready")
		p.press("models", "models listed: ")
		p.awaitText("[data-key=Models]", model)
		p.wantCount("[data-button=checkin], [data-button=tasks]", 0)
		askThrough(t, gateway, model, http.StatusOK)
	}
	p.awaitText("[data-key=my-opencode-gemini-3]", "unsupported, because")
	p.press("quota", "7.5 of 10 usd left")
	p.click("#tab-requests")
	p.awaitText("#panel", "All (3)", "Errors (0)")
}
