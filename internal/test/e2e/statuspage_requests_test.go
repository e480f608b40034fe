//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
)

const requestRows = `[data-key="Recent requests"] tbody tr`

func TestStatusPageShowsEveryErrorThatItCounts(t *testing.T) {
	t.Parallel()
	w := newPageFixture(t, "", "other", "Other")
	w.relay.Inject(openaisim.ChatPath, openaisim.ErrorStatus(http.StatusBadRequest, "invalid_request", "no"))
	w.ask(t, relayModel, http.StatusBadRequest)
	for range 105 {
		w.ask(t, relayModel, http.StatusOK)
	}
	p := openPage(t, w.gateway.URL)
	p.awaitText(".figures", "106", "of the latest 100")
	p.awaitText(".figures a", "1")
	p.click(".figures a")
	p.awaitText("#panel", "All (101)", "Errors (1)", "In the last hour: 1 × upstream_http_error.")
	p.wantCount(requestRows, 1)
	p.awaitText(requestRows, "400 upstream_http_error")
	id := p.text(requestRows + " code")
	p.click(`.choices a[href="#requests"]`)
	p.awaitText(".pager", "1–20 of 101")
	p.filter("upstream_http")
	p.wantCopied(id)
	p.wantCount(requestRows, 1)

	// More errors than the gateway keeps.
	for range 350 {
		w.ask(t, "relay-mistyped", http.StatusNotFound)
	}
	p.click(`.choices a[href="#requests/errors"]`)
	p.awaitText("#panel", "350 × model_not_found, 1 × upstream_http_error", "For 51 that", "x-adapter logs")
	p.filter("upstream_http")
	p.awaitText(requestRows, id)
}

func TestStatusPageTakesTheMedianOfTwoWaitsAsTheirMean(t *testing.T) {
	t.Parallel()
	w := newPageFixture(t, "", "other", "Other")
	w.ask(t, relayModel, http.StatusOK)
	w.ask(t, relayModel, http.StatusOK)
	p := openPage(t, w.gateway.URL)
	p.awaitText(".figures", "Median first token")

	// Real waits would depend on the machine, so the test sets them in the gateway's reply.
	p.eval(`(() => {
		const parse = Response.prototype.json;
		Response.prototype.json = async function () {
			const state = await parse.call(this);
			state.requests.forEach((request, i) => { request.firstTokenMs = [100, 3000, 200][i] });
			return state;
		};
	})()`)
	const median = ".figures > :last-child dd"
	p.awaitText(median, "1.6 s")
	w.ask(t, relayModel, http.StatusOK)
	p.awaitText(median, "200 ms")
}

func TestStatusPageShowsUsageAndCostByDayAndModel(t *testing.T) {
	t.Parallel()
	million := func(sim.Conversation) sim.Reply {
		return sim.Reply{Text: "hello", Usage: sim.Usage{Input: 1_000_000, Cached: 400_000, Output: 100_000}}
	}
	const key = "api_key = '" + relayKey + "'\n"
	h := newHome(t)
	// It is noon for the gateway, so its day does not end during the test. These zones have the opposite sign.
	hoursAhead := 12 - time.Now().UTC().Hour()
	h.Env = append(h.Env, fmt.Sprintf("TZ=Etc/GMT%+d", -hoursAhead))
	today := time.Now().UTC().Format(time.DateOnly)
	check(t, h.Write(configFile,
		declared(t, "priced", openaisim.New(million, relayKey), key+"input_price = 2\ncache_read_price = 0.5\noutput_price = 10")+
			declared(t, "plain", openaisim.New(million, relayKey), key)))
	gateway := h.serve(t)
	p := openPage(t, gateway.URL, stoppedGateway)
	p.click("#tab-usage")
	p.awaitText("#panel", "No request in the last 31 days")

	priced, plain := "priced-"+openaisim.Model, "plain-"+openaisim.Model
	for _, model := range []string{plain, priced, priced} {
		askThrough(t, gateway, model, http.StatusOK)
	}
	p.click("#tab-requests")
	p.awaitText(requestRows, priced, "$2.40") // 0.6 × $2 + 0.4 × $0.50 + 0.1 × $10

	check(t, gateway.Stop())
	p.follow(h.serve(t).URL, "usage")
	p.awaitText(".figures > :first-child", "Today", "$4.80+", "3 requests")
	p.awaitText(".figures", "This month", "40%")
	p.awaitText(`tr[data-key$="`+priced+`"]`, today, "$4.80")
	p.click(`.choices a[href="#usage/model"]`)
	p.awaitText("tbody tr:first-child", priced, "2,000,000 / 200,000", "40%", "$4.80")
	p.awaitText("tbody tr:last-child", plain, "unknown")
	wantNone(t, "a model without prices", p.text("tbody tr:last-child"), "$")
	p.click(`.choices a[href="#usage/day"]`)
	p.awaitText("tbody", "3,000,000 / 300,000", "$4.80+")
}
