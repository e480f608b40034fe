//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/internal/test/sim/rig"
)

const (
	relayKey   = "sk-FAKE-relay-key"
	relayModel = "relay-" + openaisim.Model
	pagePrompt = "a private prompt"

	// Were either taken for markup, it would add an element and retitle the page.
	markupID   = `"><img/src=/x/onerror=document.title='run'>`
	markupText = `</td><script>document.title='run'</script><a href="javascript:0">&lt;`
)

// pageFixture is a gateway with a Trae login, no Doubao login, and an endpoint that has an account.
type pageFixture struct {
	*home
	gateway *rig.Gateway
	trae    upstream
	relay   *openaisim.Server
	// account sees the relay's calls other than generations.
	account *sim.Recorder
}

// newPageFixture has the relay list a model of the given ID and name beside its own,
// and use that name wherever it may word something itself.
func newPageFixture(t *testing.T, settings, id, name string) *pageFixture {
	t.Helper()
	rig.AvoidMidnight()
	w := &pageFixture{home: newHome(t), relay: openaisim.New(sim.Say("a private reply"), relayKey), account: &sim.Recorder{}}
	replies := map[string]string{
		openaisim.ModelsPath: fmt.Sprintf(`{"data":[{"id":%q},{"id":%s,"name":%s}]}`, openaisim.Model, literal(id), literal(name)),
		"/v1/quota":          `{"remaining":12.5,"used":37.5}`,
		"/v1/checkin":        fmt.Sprintf(`{"success":true,"credits":3,"message":%s}`, literal(name)),
		"/v1/tasks":          fmt.Sprintf(`[{"id":"share","title":%s}]`, literal(name)),
		"/v1/claim/share":    `{"success":true,"credits":7}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if reply, ok := replies[r.URL.Path]; !ok {
			w.relay.ServeHTTP(rw, r)
		} else if _, err := w.account.Receive(r); err == nil {
			w.account.NextReply(r.URL.Path, sim.Status(http.StatusOK, reply))(rw, r)
		}
	}))
	t.Cleanup(server.Close)
	// The one job that is left on calls nothing while the key is valid.
	check(t, w.Write(configFile, settings+fmt.Sprintf(`
[providers.relay]
type = "openai"
base_url = "%s/v1"
api_key = %q
cost_multiplier = 0.5
quota_path = "quota"
checkin_path = "checkin"
tasks_path = "tasks"
task_claim_path = "claim/{taskId}"
jobs = { quota = "off", catalog = "off", checkin = "off", probe = "10m" }
`, server.URL, relayKey)))
	w.trae = importTrae(t, w.home, sim.Say("a private reply"))
	w.gateway = w.serve(t)
	return w
}

func (w *pageFixture) ask(t *testing.T, model string, wantStatus int) {
	t.Helper()
	askThrough(t, w.gateway, model, wantStatus)
}

func askThrough(t *testing.T, gateway *rig.Gateway, model string, wantStatus int) {
	t.Helper()
	body := fmt.Sprintf(`{"model":%s,"stream":true,"messages":[{"role":"user","content":%q}]}`, literal(model), pagePrompt)
	if status, reply := fetch(t, gateway.URL+"/v1/chat/completions", body); status != wantStatus {
		t.Fatalf("%s answered %d, want %d: %s", model, status, wantStatus, reply)
	}
}

func (w *pageFixture) upstreamCalls() int {
	return len(w.account.Requests("")) + len(w.relay.Requests("")) + len(w.trae.Requests(""))
}

func TestStatusPageAsksForTheToken(t *testing.T) {
	t.Parallel()
	w := newPageFixture(t, fmt.Sprintf("server.client_token = %q", clientKey), "other", "Other")
	p := openPage(t, w.gateway.URL, refusedToken)
	p.awaitText("#login", "needs its token")
	p.want("document.activeElement.id", "token")
	p.want(`document.body.textContent.includes("relay")`, "false")

	p.keys("wrong" + kb.Enter)
	p.awaitText("#refusal", "refused that token")
	p.keys(" " + clientKey + " " + kb.Enter)
	p.awaitText("#panel", "relay")
	p.want("document.activeElement.id", "tab-overview")
	p.want(element("#login")+".checkVisibility()", "false")

	p.click("#tab-provider-relay")
	p.press("quota", "12.5")
	p.do(chromedp.Reload())
	p.awaitText("#panel", "Capabilities")
	p.want("location.href", w.gateway.URL+"/ui#provider-relay")
	p.want("document.cookie + localStorage.length", "0")

	check(t, w.Write(configFile, strings.Replace(w.read(t, configFile), clientKey, "FAKE-next-key", 1)))
	p.awaitText("#refusal", "refused that token")
	p.want(element("#content")+".checkVisibility()", "false")
}

func TestStatusPageButtons(t *testing.T) {
	t.Parallel()
	w := newPageFixture(t, "", "other", "Tell a friend")
	p := openPage(t, w.gateway.URL)
	p.awaitText("#panel", "No request since the gateway started", "x-adapter connect", w.gateway.URL+"/v1", "not signed in")
	p.click(`a[href="#provider-relay"]`)
	p.awaitText("#panel", "No list has been fetched yet", "probe")

	wantCalls := func(path string, want int) {
		t.Helper()
		if got := len(w.account.Requests(path)); got != want {
			t.Errorf("%s was called %d times, want %d", path, got, want)
		}
	}
	wantCalls("", 0)
	p.press("validate", "Test credential", "the model list is public")
	wantCalls("", 2) // with the key, and without
	p.press("models", "models listed: 2")
	p.awaitText("[data-key=Models]", relayModel, "relay-other", "0.5")
	p.press("quota", "12.5 of 50 left")
	p.awaitText("[data-key=Keys]", "12.5 of 50 left")
	p.press("checkin", "claimed, credits 3")
	p.press("checkin", "today")
	wantCalls("/v1/checkin", 1)
	p.press("tasks", "Tell a friend: claimed, credits 7")
	wantCalls("/v1/claim/share", 1)

	for _, step := range []struct {
		button, result, next string
		listed               bool
	}{{"hide", "is hidden", "Show", false}, {"show", "no longer hidden", "Hide", true}} {
		p.clickAndWait(`[data-model="relay-other"][data-button=` + step.button + `]`)
		p.awaitText("#spoken", step.result)
		p.awaitText(`[data-model="relay-other"]`, step.next)
		if _, list := fetch(t, w.gateway.URL+"/v1/models", ""); strings.Contains(list, "relay-other") != step.listed {
			t.Errorf("after %s, the list is %s", step.button, list)
		}
	}
}

func TestStatusPageByKeyboard(t *testing.T) {
	t.Parallel()
	w := newPageFixture(t, "", "other", "Other")
	p := openPage(t, w.gateway.URL)
	p.awaitText("#panel", "relay")
	for _, step := range []struct{ key, tab string }{
		{kb.Tab, "overview"}, {kb.ArrowRight, "requests"}, {kb.Home, "overview"}, {kb.ArrowLeft, "provider-relay"},
		{kb.ArrowRight, "overview"}, {kb.End, "provider-relay"},
	} {
		p.keys(step.key)
		p.want(`document.activeElement.matches("[aria-selected=true]") && document.activeElement.id`, "tab-"+step.tab)
	}
	p.keys(kb.Tab + kb.Tab + kb.Tab + kb.Enter)
	p.awaitText(latestResult, "models listed: 2")
	p.awaitText("#spoken", "models listed: 2")
	p.awaitText("#panel", "relay-other")
	p.want("document.activeElement.innerText", "Refresh models")
	p.want("getComputedStyle(document.activeElement).outlineStyle", "solid")

	p.keys(strings.Repeat(kb.Tab, 4) + "other")
	p.want("document.activeElement.value", "other")
	p.keys(kb.Tab + kb.Enter)
	p.await(`document.activeElement.ariaLabel === "Copied relay-other"`)
	p.keys(kb.Tab + " ")
	p.await(`document.activeElement.ariaLabel === "Show relay-other"`)
}

func TestStatusPageUpdatesByItself(t *testing.T) {
	t.Parallel()
	w := newPageFixture(t, "", "other", "Other")
	p := openPage(t, w.gateway.URL, stoppedGateway)
	p.awaitText("#panel", "No request since")
	p.do(chromedp.Focus(chromedp.CSS(`a[href="#provider-relay"]`)))

	w.ask(t, w.trae.model, http.StatusOK)
	w.ask(t, relayModel, http.StatusOK)
	w.ask(t, "relay-simmodel", http.StatusNotFound)
	calls := w.upstreamCalls()
	const latest = `[data-key="Latest requests"]`
	p.awaitText(latest, w.trae.model, "xa_", "relay-simmodel", "404 model_not_found", "near matches: "+relayModel)
	p.want(element(".chart")+".ariaLabel", "Last hour, by minute. Requests: 3. Errors: 1.")
	p.want(element(".chart .errors")+".getBBox().height > 0", "true")
	p.want("document.activeElement.hash", "#provider-relay")
	p.awaitPolls(1)
	if got := w.upstreamCalls(); got != calls {
		t.Errorf("the open page made %d upstream calls", got-calls)
	}
	wantNone(t, "the page", p.eval("document.documentElement.outerHTML"), append(w.trae.secrets, relayKey, pagePrompt, "a private reply")...)

	// These requests would push the selected one off the list.
	p.eval("getSelection().selectAllChildren(" + element(latest+" code") + ")")
	id := p.eval("getSelection()")
	wantAll(t, "the selection", id, "xa_")
	for range 6 {
		w.ask(t, relayModel, http.StatusOK)
	}
	p.awaitPolls(2)
	p.awaitText("#held", "Paused")
	p.want("getSelection()", id)
	p.click("#summary")
	p.await(element(".chart") + `.ariaLabel.includes("Requests: 9.")`)
	p.want(element("#held")+".hidden", "true")
	p.click("#tab-requests")
	p.awaitText("#panel", id)

	check(t, w.Write(configFile, w.read(t, configFile)+"no_such_key = 1\n"))
	p.awaitText("#notices", "last good settings stay in use", "no_such_key")
	check(t, w.gateway.Stop())
	p.awaitText("#outage", "does not answer")
}

func TestStatusPageShowsHostileTextAsTextAtPhoneWidth(t *testing.T) {
	t.Parallel()
	id := markupID + strings.Repeat("W", 120)
	w := newPageFixture(t, "", id, markupText)
	p := openPage(t, w.gateway.URL)
	p.do(chromedp.EmulateViewport(320, 640))
	wantHarmless := func() {
		t.Helper()
		p.want("document.title", "x-adapter")
		p.want(`document.querySelectorAll("main img, #spoken img, body script, a:not([href^='#'])").length`, "0")
		p.want("document.documentElement.scrollWidth - document.documentElement.clientWidth <= 0", "true")
	}

	p.click("#tab-provider-relay")
	p.press("models", "models listed: 2")
	p.awaitText("[data-key=Models]", "relay-"+id, markupText)
	refusal := openaisim.ErrorStatus(http.StatusBadRequest, markupID, markupText)
	w.account.Inject("/v1/quota", refusal)
	w.account.Inject(openaisim.ModelsPath, refusal)
	p.clickAndWait("[data-button=hide]")
	p.awaitText("#spoken", id)
	for _, button := range []string{"checkin", "tasks", "quota", "models"} {
		p.press(button, markupText)
		wantHarmless()
	}

	w.relay.Inject(openaisim.ChatPath, refusal)
	w.ask(t, relayModel, http.StatusBadRequest)
	w.ask(t, "relay-"+id, http.StatusBadGateway) // the relay lists it, but does not serve it
	w.ask(t, markupText, http.StatusNotFound)
	for _, view := range []struct{ tab, text string }{
		{"requests", id}, {"usage", id}, {"overview", markupText}, {"provider-trae", "Logins"}, {"provider-doubao", "not signed in"},
	} {
		p.click("#tab-" + view.tab)
		p.awaitText("#panel", view.text)
		wantHarmless()
	}

	// Should a script of ours ever try to make markup, the policy stops it.
	p.want(`(() => { try { document.createElement("p").innerHTML = "<b>" } catch (e) { return e.name } })()`, "TypeError")
	p.awaitComplaint("TrustedHTML")
}

func TestStatusPageFollowsTheColourScheme(t *testing.T) {
	t.Parallel()
	p := openPage(t, newHome(t).serve(t).URL)
	p.awaitText("#panel", "not signed in")
	const red = `((name) => Number(getComputedStyle(document.body)[name].match(/\d+/)[0]))`
	for scheme, darkText := range map[string]string{"light": "true", "dark": "false"} {
		p.prefer(scheme)
		p.want(red+`("color") < `+red+`("backgroundColor")`, darkText)
	}
}
