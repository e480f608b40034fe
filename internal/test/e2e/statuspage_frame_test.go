//go:build e2e

package e2e

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

func TestStatusPageLeadsWithTheNextStep(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	gateway := h.serve(t)
	p := openPage(t, gateway.URL)
	const first = "#panel > :first-child"
	for _, tab := range []string{"provider-trae", "provider-doubao", "usage", "requests", "overview"} {
		p.click("#tab-" + tab)
		p.awaitText(first, "x-adapter setup", "x-adapter provider add PRESET")
	}
	p.awaitText("[data-key=Providers]", "x-adapter trae", "x-adapter doubao login")
	p.wantCount(".chart", 0)

	endpoint := declareEndpoint(t, h, sim.Say("hello"))
	p.awaitText(first, "x-adapter connect CLIENT", gateway.URL+"/v1")
	p.wantCount(".chart", 0)

	askThrough(t, gateway, endpoint.model, http.StatusOK)
	p.awaitText(first, "Last hour")
	p.wantCount(".chart", 1)
}

func TestStatusPageGoesBackToTheLastTab(t *testing.T) {
	t.Parallel()
	p := openPage(t, newHome(t).serve(t).URL)
	for _, control := range []string{`a[href="#provider-trae"]`, "#tab-requests", "#tab-requests", "#tab-usage"} {
		p.click(control)
	}
	for _, step := range []struct{ move, tab string }{{"back", "requests"}, {"back", "provider-trae"}, {"back", "overview"}, {"forward", "provider-trae"}} {
		p.eval("history." + step.move + "()")
		p.await(element("#tab-"+step.tab) + `.ariaSelected === "true"`)
	}
}

func TestStatusPageKeepsTheOutageNoticeInView(t *testing.T) {
	t.Parallel()
	gateway := newHome(t).serve(t)
	p := openPage(t, gateway.URL, stoppedGateway)
	p.do(chromedp.EmulateViewport(375, 400))
	p.click("#tab-provider-trae")
	check(t, gateway.Stop())
	p.awaitText("#outage", "does not answer", "x-adapter doctor")

	p.eval("scrollTo(0, document.documentElement.scrollHeight)")
	p.want("scrollY > innerHeight", "true")
	p.want(`document.elementFromPoint(innerWidth / 2, 30).closest("#outage") !== null`, "true")
}

func TestStatusPageSaysWhileACaptureRuns(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	endpoint := declareEndpoint(t, h, sim.Say("a private reply"))
	gateway := h.serve(t)
	h.run(t, ".", h.Binary, "capture", "--for", "10m")
	askThrough(t, gateway, endpoint.model, http.StatusOK)

	p := openPage(t, gateway.URL)
	p.awaitText("#notices", "A capture saves every prompt", "until ", "x-adapter capture --stop")
	_, state := fetch(t, gateway.URL+"/ui/api/state", "")
	wantNone(t, "the page's data", state, pagePrompt, "a private reply")

	h.run(t, ".", h.Binary, "capture", "--stop")
	p.await("!" + element("#notices") + ".hasChildNodes()")
}
