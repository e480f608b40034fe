package binary

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/internal/test/sim/rig"
)

const moodyButton = `{"provider":"moody"}`

// newTaskEndpoint offers the tasks 1 to 6, and accepts each.
func newTaskEndpoint(t *testing.T) *moodyEndpoint {
	t.Helper()
	rig.AvoidMidnight()
	m := newMoodyEndpoint(t, "api_key = 'FAKE-live'\ncheckin_path = 'checkin'\ntasks_path = 'tasks'\ntask_claim_path = 'claim/{taskId}'\njobs.checkin = 'off'")
	m.on("tasks", answering(http.StatusOK, `[{"id":"1"},{"id":"2"},{"id":"3"},{"id":"4"},{"id":"5"},{"id":"6"}]`))
	for id := range strings.FieldsSeq("1 2 3 4 5 6") {
		m.on("claim/"+id, answering(http.StatusOK, `{"success":true}`))
	}
	return m
}

// press presses a button of the page, and checks the outcomes.
func (m *moodyEndpoint) press(button, outcomes string) jobs.Report {
	m.t.Helper()
	_, reply := m.post("/ui/api/"+button, moodyButton)
	report := parse[jobs.Report](m.t, reply)
	var got []string
	for _, result := range report.Keys {
		got = append(got, string(result.Outcome))
	}
	if strings.Join(got, " ") != outcomes {
		m.t.Fatalf("the outcomes are %q, want %q:\n%s", got, outcomes, reply)
	}
	return report
}

func TestTasksThatAreNotCompletedDoNotStopTheOthers(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusOK, http.StatusBadRequest} {
		m := newTaskEndpoint(t)
		for id := range strings.FieldsSeq("1 2 3") {
			m.on("claim/"+id, answering(status, `{"success":false,"message":"not completed yet"}`))
		}
		report := m.press("tasks", "failed failed failed ok ok ok")
		wantText(t, report.Keys[0].Error.Message, "not completed yet", "complete the task")
		m.on("claim/2", answering(http.StatusOK, `{"success":true}`))
		m.press("tasks", "failed ok failed skipped skipped skipped")
	}
}

func TestARateLimitStopsTheTasksAndHoldsBackASecondClick(t *testing.T) {
	t.Parallel()
	m := newTaskEndpoint(t)
	limited := func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Retry-After", "600")
		refusing(http.StatusTooManyRequests)(w, req)
	}
	m.on("claim/2", limited)
	m.on("checkin", limited)
	report := m.press("tasks", "ok failed skipped skipped skipped skipped")
	wantText(t, report.Message+report.Keys[5].Message, "not tried: 4", "limit was reached; try again after")
	m.press("tasks", "skipped skipped skipped skipped skipped skipped")
	m.press("checkin", "failed")
	m.press("checkin", "skipped")
	wantText(t, m.ok(t, "provider", "checkin", "moody"), "try again after")
	if limited, left, checkIns := m.callsOf("claim/2"), m.callsOf("claim/3"), m.callsOf("checkin"); limited != 1 || left != 0 || checkIns != 1 {
		t.Errorf("the limited task was sent %d times, the next %d, and the check-in %d", limited, left, checkIns)
	}
}

func TestTasksGoOnWhenThePageIsReloaded(t *testing.T) {
	t.Parallel()
	m := newTaskEndpoint(t)
	ctx, leave := context.WithCancel(t.Context())
	release := make(chan struct{})
	m.on("claim/2", func(w http.ResponseWriter, req *http.Request) {
		leave()
		select {
		case <-release:
			answering(http.StatusOK, `{"success":true}`)(w, req)
		case <-req.Context().Done():
		}
	})
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, m.url+"/ui/api/tasks", strings.NewReader(moodyButton))
	mustWork(t, err)
	req.Header.Set("Content-Type", "application/json")
	if resp, err := http.DefaultClient.Do(req); err == nil {
		resp.Body.Close()
		t.Fatalf("the run ended early, with %s", resp.Status)
	}

	m.ok(t, "reload")
	wantText(t, m.press("tasks", "skipped").Keys[0].Message, "already being claimed")
	close(release)
	until(t, "all six tasks are accepted", func() bool { return strings.Count(m.ok(t, "provider", "jobs"), `"accepted"`) == 6 })
}
