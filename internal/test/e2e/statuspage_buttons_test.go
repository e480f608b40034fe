//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/internal/test/sim/rig"
)

const todaysClaims = `[data-key="Today's claims"]`

func TestStatusPageKeepsEveryOutcome(t *testing.T) {
	t.Parallel()
	w := newPageFixture(t, "", "other", "Tell a friend")
	p := openPage(t, w.gateway.URL, fmt.Sprint("status of ", http.StatusBadRequest))
	p.click("#tab-provider-relay")
	w.account.Inject("/v1/quota", openaisim.ErrorStatus(http.StatusInternalServerError, "closed", "billing is closed"))
	p.press("quota", "billing is closed")
	p.press("quota", "12.5 of 50 left")
	p.press("checkin", "claimed, credits 3")
	p.press("models", "models listed: 2")
	p.do(chromedp.Reload())
	p.awaitText("[data-key=Results]", "billing is closed", "12.5 of 50 left", "claimed, credits 3", "models listed: 2")
	p.awaitText(todaysClaims, "check-in", "api_key", "accepted", "3")

	const hidden, hide = ".x-adapter/config.json", `[data-model="relay-other"]`
	check(t, w.Write(hidden, "{,}"))
	p.clickAndWait(hide)
	check(t, w.Write(hidden, "{}"))
	p.clickAndWait(hide)
	p.awaitText("[data-key=relay-other]", "invalid_visibility_file", "Show", "hidden")
}

func TestStatusPageTakesADoubleClickAsOnePress(t *testing.T) {
	t.Parallel()
	w := newPageFixture(t, "", "other", "Other")
	p := openPage(t, w.gateway.URL)
	p.click("#tab-provider-relay")
	p.press("models", "models listed: 2")
	w.account.Inject("/v1/checkin", openaisim.ErrorStatus(http.StatusTooManyRequests, "rate_limit_exceeded", "slow down", "Retry-After", "600"))

	// The second click comes after the first has its result, as with a slow double click.
	const hide = `[data-model="relay-other"]`
	for _, button := range []string{"[data-button=checkin]", hide} {
		p.clickAndWait(button)
		p.do(chromedp.DoubleClick(chromedp.CSS(button)))
		p.awaitIdle()
	}
	p.awaitText(latestResult, "slow down")
	p.wantCount(latestResult, 2)
	p.awaitText(todaysClaims, "check-in", "refused")
	p.awaitText(hide, "Show")

	// Two taps, or two presses of Enter, do not say that they belong together. The page's timers keep their order.
	p.eval(fmt.Sprintf("(%s.click(), setTimeout(() => { %[1]s.click(); window.tapped = true }, 300))", element(hide)))
	p.await("window.tapped")
	p.awaitIdle()
	p.awaitText(hide, "Hide")

	p.press("checkin", "not sent", "try again after")
	if got := len(w.account.Requests("/v1/checkin")); got != 1 {
		t.Errorf("%d check-ins were sent, want 1", got)
	}
}

func TestStatusPageRunsEveryTaskThroughAReload(t *testing.T) {
	t.Parallel()
	reached, release := make(chan struct{}), make(chan struct{})
	site := http.NewServeMux()
	site.Handle("/v1/tasks", sim.Status(http.StatusOK, `[{"id":"t1"},{"id":"t2"},{"id":"t3"},{"id":"t4"},{"id":"t5"},{"id":"t6"}]`))
	site.HandleFunc("/v1/claim/{task}", func(w http.ResponseWriter, r *http.Request) {
		task := r.PathValue("task")
		if task == "t4" {
			close(reached)
			select {
			case <-release:
			case <-t.Context().Done():
			}
		}
		if task <= "t3" {
			sim.Status(http.StatusBadRequest, `{"success":false,"message":"not completed yet"}`)(w, r)
		} else {
			sim.Status(http.StatusOK, `{"success":true,"credits":7}`)(w, r)
		}
	})
	rig.AvoidMidnight()
	h := newHome(t)
	check(t, h.Write(configFile, declared(t, "relay", site, "api_key = '"+relayKey+"'\ntasks_path = 'tasks'\ntask_claim_path = 'claim/{taskId}'")))
	p := openPage(t, h.serve(t).URL)
	p.click("#tab-provider-relay")
	p.click("[data-button=tasks]")
	select {
	case <-reached:
	case <-time.After(stuckAfter):
		t.Fatal("the fourth task was never claimed")
	}

	p.do(chromedp.Reload())
	h.run(t, ".", h.Binary, "reload")
	p.awaitText(latestResult, "Run tasks", "Working")
	p.want(element("[data-button=tasks]")+".ariaDisabled", "true")
	close(release)
	p.awaitText(latestResult, "t4: claimed, credits 7", "t5: claimed", "t6: claimed")
	p.wantCount("[data-key=Results] .bad", 3)
	wantAll(t, "the first task's result", p.text("[data-key=Results] .bad"), "t1: ", "not completed yet")
	wantNone(t, "the result", p.text(latestResult), "paths")
	p.wantCount(todaysClaims+" .badge.bad", 3)
	p.wantCount(todaysClaims+" .badge.good", 3)
}
