//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
)

const modelRows = "[data-key=Models] tbody tr"

// manyModels lists the models m000, m001 and so on, named "Even" and "Odd" in turn.
func manyModels(count int) http.Handler {
	entries := make([]string, count)
	for i := range entries {
		entries[i] = fmt.Sprintf(`{"id":"m%03d","name":%q}`, i, []string{"Even", "Odd"}[i%2])
	}
	return sim.Status(http.StatusOK, `{"data":[`+strings.Join(entries, ",")+`]}`)
}

func TestStatusPageFiltersAndPagesFourHundredModels(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	check(t, h.Write(configFile, declared(t, "big", manyModels(400), "")+declared(t, "set", http.NotFoundHandler(), "models = ['from-the-file']")))
	gateway := h.serve(t)
	p := openPage(t, gateway.URL, stoppedGateway)
	p.click("#tab-provider-big")
	p.press("models", "models listed: 400")
	p.awaitText(".pager", "1–20 of 400")
	p.want("document.documentElement.scrollHeight < 3 * innerHeight", "true")
	p.do(chromedp.EmulateViewport(375, 667))
	p.want("document.documentElement.scrollHeight < 7 * innerHeight", "true")

	p.click(".pager button:last-child")
	p.awaitText(modelRows, "big-m020")
	p.filter("ODD m3")
	p.awaitText(".pager", "1–20 of 50")
	for range 3 { // the last click finds no further page
		p.click(".pager button:last-child")
	}
	p.awaitPolls(1)
	p.awaitText(".pager", "41–50 of 50")
	p.wantCount(modelRows, 10)
	p.wantCopied("big-m399")
	p.wantCount(modelRows, 1)
	p.filter("no such model")
	p.awaitText("[data-key=Models]", "Nothing matches")

	p.click("#tab-provider-set")
	p.want(element("input[type=search]")+".value", "")
	p.awaitText(modelRows, "set-from-the-file")

	check(t, gateway.Stop())
	p.follow(h.serve(t).URL, "provider-set")
	p.awaitText(modelRows, "set-from-the-file")
	p.click("#tab-provider-big")
	p.awaitText(".pager", "1–20 of 400")
}

func TestStatusPageShowsPricesAndLearntAdjustments(t *testing.T) {
	t.Parallel()
	endpoint := openaisim.New(sim.Say("hello"), relayKey)
	endpoint.Inject(openaisim.ChatPath, openaisim.ErrorStatus(http.StatusBadRequest, "unsupported_parameter",
		"Unsupported parameter: 'temperature' is not supported with this model."))
	h := newHome(t)
	check(t, h.Write(configFile, declared(t, "relay", endpoint, fmt.Sprintf(`api_key = %q
models = [%q, "plain"]
[providers.relay.model.%[2]q]
input_price = 3
output_price = 15
cache_read_price = 0.075`, relayKey, openaisim.Model))))
	gateway := h.serve(t)
	status, reply := fetch(t, gateway.URL+"/v1/chat/completions", `{"model":"`+relayModel+`","temperature":0.5,"messages":[{"role":"user","content":"hi"}]}`)
	if status != http.StatusOK {
		t.Fatalf("the adjusted request answered %d: %s", status, reply)
	}

	p := openPage(t, gateway.URL)
	p.click("#tab-provider-relay")
	p.awaitText("[data-key="+relayModel+"]", "$3.00 / $15.00", "cache read $0.075", "learnt adjustments: ", "temperature")
	wantNone(t, "a model without prices or adjustments", p.text("[data-key=relay-plain]"), "$", "learnt")
}

func TestStatusPageSaysThatAHiddenProviderKeepsAModelHidden(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	check(t, h.Write(configFile, declared(t, "relay", http.NotFoundHandler(), "models = ['a', 'b']")))
	h.run(t, ".", h.Binary, "models", "hide", "relay-a")
	h.run(t, ".", h.Binary, "provider", "hide", "relay")
	gateway := h.serve(t)
	p := openPage(t, gateway.URL)
	p.click("#tab-provider-relay")
	p.awaitText("[data-key=relay-b]", "hidden with its provider")

	p.clickAndWait("[data-button=show]")
	p.awaitText("[data-key=relay-a]", "Hide", "hidden with its provider")
	p.awaitText("#spoken", "relay-a is still hidden, because its whole provider is")
	wantNone(t, "the page", p.text("body"), "no longer hidden")

	p.clickAndWait("[data-button=show-provider]")
	wantNone(t, "the models", p.text("[data-key=Models]"), "hidden")
	_, list := fetch(t, gateway.URL+"/v1/models", "")
	wantAll(t, "the list", list, "relay-a", "relay-b")
}
