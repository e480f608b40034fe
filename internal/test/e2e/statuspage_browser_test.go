//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// pageTab is the status page in Chromium.
type pageTab struct {
	t   *testing.T
	ctx context.Context

	mu          sync.Mutex
	gatewayURLs []string
	addresses   []string
	complaints  []string
	// excused are failed loads that the test brings about, by a part of the browser's words for them.
	excused []string
}

// quickTimers runs the page's timers ten times as fast and in the same order, so that
// no test waits 3 s for a poll. The larger buffer lets awaitPolls count all of them.
const quickTimers = `{
	const atRealSpeed = setTimeout;
	window.setTimeout = (callback, ms) => atRealSpeed(callback, ms / 10);
	performance.setResourceTimingBufferSize(10000);
}`

// openPage fails the test at its end if the console holds anything, which includes
// a breach of the policy, or if a request left /ui or had the token in its URL.
func openPage(t *testing.T, gatewayURL string, excused ...string) *pageTab {
	t.Helper()
	profile := newHome(t).Dir
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(need(t, "chromium", "install the package chromium")), chromedp.NoSandbox,
		chromedp.NoInheritEnv, chromedp.Env("HOME="+profile, "PATH="+os.Getenv("PATH")), chromedp.StartTimeout(stuckAfter))
	p := &pageTab{t: t, gatewayURLs: []string{gatewayURL}, excused: excused}
	allocator, closeBrowser := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	ctx, closeTab := chromedp.NewContext(allocator, chromedp.WithListener(p.note))
	p.ctx = ctx
	t.Cleanup(func() {
		closeTab()
		closeBrowser()
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, complaint := range p.complaints {
			t.Errorf("the console says: %s", complaint)
		}
		if len(p.addresses) == 0 {
			t.Error("no request of the page was seen")
		}
		for _, address := range p.addresses {
			isOurs := slices.ContainsFunc(p.gatewayURLs, func(url string) bool { return strings.HasPrefix(address, url+"/ui") })
			if !isOurs || strings.Contains(address, clientKey) {
				t.Errorf("the page asked for %s", address)
			}
		}
	})
	check(t, chromedp.Do(ctx)) // the browser lives as long as the context of the first call
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	check(t, err)
	_, err = chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: quickTimers})
	check(t, err)
	p.do(chromedp.EmulateViewport(1180, 800), chromedp.Navigate(gatewayURL+"/ui"))
	return p
}

func (p *pageTab) note(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		p.addresses = append(p.addresses, e.Request.URL)
	case *runtime.EventExceptionThrown:
		p.complaints = append(p.complaints, fmt.Sprintf("%s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception))
	case *runtime.EventConsoleAPICalled:
		p.complaints = append(p.complaints, fmt.Sprint("a call of console.", e.Type))
	case *cdplog.EventEntryAdded:
		for _, excuse := range p.excused {
			if e.Entry.Source == "network" && strings.Contains(e.Entry.Text, excuse) {
				return
			}
		}
		if e.Entry.Level != "verbose" {
			p.complaints = append(p.complaints, e.Entry.Text)
		}
	}
}

// stoppedGateway is how Chromium reports a poll that no gateway answers.
const stoppedGateway = "net::ERR_CONNECTION_"

// follow moves to a gateway that was started again, on another port.
func (p *pageTab) follow(gatewayURL, view string) {
	p.t.Helper()
	p.mu.Lock()
	p.gatewayURLs = append(p.gatewayURLs, gatewayURL)
	p.mu.Unlock()
	p.do(chromedp.Navigate(gatewayURL + "/ui#" + view))
}

// refusedToken is how Chromium reports the 401 from which the page learns that it needs a token.
var refusedToken = fmt.Sprint("status of ", http.StatusUnauthorized)

func (p *pageTab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, time.Minute)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		p.t.Fatalf("%v; the page shows:\n%s", err, p.eval("document.body.innerText"))
	}
}

// eval returns the value of an expression, as a string.
func (p *pageTab) eval(expression string) string {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	check(p.t, err)
	return value
}

func (p *pageTab) want(expression, want string) {
	p.t.Helper()
	if got := p.eval(expression); got != want {
		p.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

func (p *pageTab) await(condition string) {
	p.t.Helper()
	for deadline := time.Now().Add(time.Minute); p.eval("Boolean("+condition+")") != "true"; time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("never true: %s\nthe page shows:\n%s", condition, p.eval("document.body.innerText"))
		}
	}
}

// awaitText waits until the element is shown, with each of the texts.
func (p *pageTab) awaitText(selector string, texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		p.await(fmt.Sprintf("%s?.checkVisibility() && %[1]s.innerText.includes(%s)", element(selector), literal(text)))
	}
}

// awaitPolls waits until the page has asked for its state n more times, by itself.
func (p *pageTab) awaitPolls(n int) {
	p.t.Helper()
	const polls = `performance.getEntriesByType("resource").filter((e) => e.name.endsWith("/state")).length`
	p.await(fmt.Sprintf("%s >= %s + %d", polls, p.eval(polls), n))
}

func (p *pageTab) click(selector string) {
	p.t.Helper()
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

// latestResult is the newest result of a provider's buttons.
const latestResult = "[data-key=Results] tbody tr"

// awaitIdle waits until every button has its result, and the page has taken that in.
func (p *pageTab) awaitIdle() {
	p.t.Helper()
	p.await("!" + element("[data-button][aria-disabled=true]"))
}

func (p *pageTab) clickAndWait(selector string) {
	p.t.Helper()
	p.click(selector)
	p.awaitIdle()
}

// press uses one of a provider's buttons, and checks its result.
func (p *pageTab) press(button string, result ...string) {
	p.t.Helper()
	p.clickAndWait("[data-button=" + button + "]")
	wantAll(p.t, "the result of "+button, p.text(latestResult), result...)
}

func (p *pageTab) text(selector string) string {
	p.t.Helper()
	return p.eval(element(selector) + "?.innerText")
}

func (p *pageTab) wantCount(selector string, want int) {
	p.t.Helper()
	p.want("document.querySelectorAll("+literal(selector)+").length", strconv.Itoa(want))
}

// filter replaces the text of the tab's filter.
func (p *pageTab) filter(text string) {
	p.t.Helper()
	p.click("input[type=search]")
	p.eval("document.activeElement.select()")
	p.keys(kb.Backspace + text)
}

// wantCopied presses the copy button of a text, and pastes into the tab's filter to see what was copied.
func (p *pageTab) wantCopied(text string) {
	p.t.Helper()
	button := "[data-copy=" + literal(text) + "]"
	p.click(button)
	p.awaitText(button, "Copied")
	p.filter("")
	_, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Commands: []string{"paste"}})
	check(p.t, err)
	p.await("document.activeElement.value === " + literal(text))
}

func (p *pageTab) keys(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
}

func (p *pageTab) prefer(scheme string) {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	check(p.t, err)
}

func element(selector string) string { return "document.querySelector(" + literal(selector) + ")" }

// literal writes text as a string of JSON and of JavaScript.
func literal(text string) string {
	quoted, _ := json.Marshal(text) // a string always has a form
	return string(quoted)
}

// awaitComplaint takes an expected entry off the console, which also shows that entries are seen.
func (p *pageTab) awaitComplaint(part string) {
	p.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(25 * time.Millisecond) {
		p.mu.Lock()
		before := len(p.complaints)
		p.complaints = slices.DeleteFunc(p.complaints, func(complaint string) bool { return strings.Contains(complaint, part) })
		found := len(p.complaints) < before
		p.mu.Unlock()
		if found {
			return
		}
	}
	p.t.Errorf("the console never said %q", part)
}
