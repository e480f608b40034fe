package jobs_test

import (
	"slices"
	"testing"

	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/providers"
)

func (w *fixture) wantTasksByHand(want ...jobs.Outcome) {
	w.t.Helper()
	report, err := w.keeper.RunTasks(w.t.Context(), w.set, "p")
	w.must(err)
	var got []jobs.Outcome
	for _, result := range report.Keys {
		got = append(got, result.Outcome)
	}
	if !slices.Equal(got, want) {
		w.t.Errorf("outcomes = %q, want %q", got, want)
	}
}

func TestTasksByHandAreTheJobsOwnAndAreClaimedOnceADay(t *testing.T) {
	run(t, "keys = ['a', 'b']; jobs.task_kinds = ['Daily']", func(w *fixture) {
		w.fail("p a tasks", failure(providers.KindServer))
		w.wantTasksByHand(jobs.Failed, jobs.OK)
		w.want("p a tasks", "p b tasks", "p b claim x")
		w.fail("", nil)
		w.wantTasksByHand(jobs.OK, jobs.Skipped)
		w.want("p a tasks", "p a claim x", "p b tasks")
	})
	run(t, "jobs.task_kinds = ['other']", func(w *fixture) {
		w.wantTasksByHand(jobs.Skipped)
		w.want("p a tasks")
	})
}
