//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
)

// quietJobs keeps the schedule from adding evidence of its own.
const quietJobs = `jobs = { quota = "off", catalog = "off", checkin = "off", probe = "off" }`

// declared is the section of an OpenAI-compatible provider that handler serves.
func declared(t *testing.T, name string, handler http.Handler, settings string) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return declaredAt(name, server.URL, settings)
}

func declaredAt(name, url, settings string) string {
	return fmt.Sprintf("[providers.%s]\ntype = 'openai'\nbase_url = '%s/v1'\n%s\n%s\n", name, url, quietJobs, settings)
}

// unansweredURL holds a port without listening on it, so that connections to it are refused.
func unansweredURL(t *testing.T) string {
	t.Helper()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	check(t, err)
	t.Cleanup(func() { check(t, syscall.Close(socket)) })
	check(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	address, err := syscall.Getsockname(socket)
	check(t, err)
	return fmt.Sprint("http://127.0.0.1:", address.(*syscall.SockaddrInet4).Port)
}

// wantState checks the state in the open tab of a provider, and the colour of that tab.
func (p *pageTab) wantState(tone string, texts ...string) {
	p.t.Helper()
	p.awaitText("#state", texts...)
	p.want(element("[aria-selected=true]")+".className", "badge "+tone)
}

func TestStatusPageShowsAFailingProviderAlsoAfterARestart(t *testing.T) {
	t.Parallel()
	const settings = "api_key = '" + relayKey + "'\nmodels = ['" + openaisim.Model + "']"
	spent := openaisim.New(sim.Say("hello"), relayKey)
	spent.Inject(openaisim.ChatPath, openaisim.ErrorStatus(http.StatusTooManyRequests, "insufficient_quota", "You exceeded your current quota"))
	h := newHome(t)
	check(t, h.Write(configFile, declaredAt("absent", unansweredURL(t), settings)+
		declared(t, "dead", openaisim.New(sim.Say("hello"), "sk-FAKE-another-key"), settings)+
		declared(t, "spent", spent, settings)))
	gateway := h.serve(t)
	p := openPage(t, gateway.URL, stoppedGateway)

	cases := []struct {
		name, cause, remedy string
		fail                func()
	}{
		{"absent", "refused", "check that it is up", func() { p.press("validate", "refused") }},
		{"dead", "401", "api_key", func() { p.press("validate", "401") }},
		{"spent", "insufficient_quota", "wait for", func() { askThrough(t, gateway, "spent-"+openaisim.Model, http.StatusTooManyRequests) }},
	}
	shown := map[string]string{}
	for _, c := range cases {
		p.click("#tab-provider-" + c.name)
		p.wantState("off", "not checked")
		c.fail()
		p.wantState("bad", "failing", c.cause, c.remedy)
		shown[c.name] = p.eval(element("#state time") + ".dateTime")
	}

	check(t, gateway.Stop())
	p.follow(h.serve(t).URL, "overview")
	status := h.run(t, ".", h.Binary, "status", "--json")
	for _, c := range cases {
		p.awaitText("[data-key=Providers] [data-key="+c.name+"]", "failing", c.cause, c.remedy)
		p.click("#tab-provider-" + c.name)
		p.wantState("bad", "failing", c.cause, c.remedy)
		p.want(element("#state time")+".dateTime", shown[c.name])
		wantAll(t, "status", status, shown[c.name], literal(p.text("#state > :last-child")))
		p.click("#tab-overview")
	}
}

func TestStatusPageExplainsACutStreamUntilATestPasses(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	endpoint := openaisim.New(sim.Say("hello"), relayKey)
	check(t, h.Write(configFile, declared(t, "relay", endpoint, "api_key = '"+relayKey+"'")))
	gateway := h.serve(t)
	p := openPage(t, gateway.URL)
	p.click("#tab-provider-relay")

	endpoint.Inject(openaisim.ChatPath, sim.Cut(`data: {"choices":[{"index":0,"delta":{"content":"Hel"}}]}`+"\n\n"))
	askThrough(t, gateway, relayModel, http.StatusOK)
	p.wantState("bad", "failing", "upstream_stream_truncated", "again")
	p.press("validate", "ok")
	p.wantState("good", "ready", "test")
	p.wantCount("#state time", 1)
}

func TestStatusPageNamesTheEntryOfADeadKey(t *testing.T) {
	t.Parallel()
	const deadKey = "sk-FAKE-dead-key"
	h := newHome(t)
	keys := fmt.Sprintf("api_keys = [%q, %q]", relayKey, deadKey)
	check(t, h.Write(configFile, declared(t, "relay", openaisim.New(sim.Say("hello"), relayKey), keys)))
	p := openPage(t, h.serve(t).URL)
	p.click("#tab-provider-relay")

	p.press("validate", "entry 1 of api_keys: ok", "entry 2 of api_keys: upstream_http_error")
	p.wantState("warn", "ready, but 1 of 2 keys failed")
	p.awaitText("[data-key=Keys] tbody tr:first-child", "entry 1 of api_keys", "in use")
	p.awaitText("[data-key=Keys] tbody tr:last-child", "refused it", "replace or remove entry 2 of api_keys", "[providers.relay]")
	wantNone(t, "the page", p.eval("document.documentElement.outerHTML"), relayKey, deadKey)
}

func TestStatusPageStillNamesADeadKeyAfterATestOnAPublicList(t *testing.T) {
	t.Parallel()
	site := http.NewServeMux()
	site.Handle(openaisim.ModelsPath, sim.Status(http.StatusOK, `{"data":[{"id":"`+openaisim.Model+`"}]}`))
	site.Handle(openaisim.ChatPath, openaisim.New(sim.Say("hello"), relayKey))
	h := newHome(t)
	check(t, h.Write(configFile, declared(t, "relay", site, "api_keys = ['sk-FAKE-dead-key', '"+relayKey+"']")))
	gateway := h.serve(t)
	askThrough(t, gateway, relayModel, http.StatusOK)
	p := openPage(t, gateway.URL)
	p.click("#tab-provider-relay")

	p.press("validate", "proves nothing about the key")
	p.wantState("warn", "ready, but 1 of 2 keys failed")
	p.awaitText("[data-key=Keys] tbody tr:first-child", "refused it", "replace or remove entry 1 of api_keys")
}

func TestStatusPageWarnsOfAModelThatAnotherProviderTakes(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	check(t, h.Write(configFile, declared(t, "relay", http.NotFoundHandler(), "models = ['claude-x']")+declared(t, "relay-claude", http.NotFoundHandler(), "models = ['x']")))
	p := openPage(t, h.serve(t).URL)
	warning := []string{"model_id_clash", `"relay-claude-x"`, "rename one of the two"}
	p.awaitText("[data-key=Providers] [data-key=relay]", warning...)
	p.click("#tab-provider-relay")
	p.awaitText("#state", warning...)
}
