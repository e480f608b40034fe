package jobs_test

import (
	"testing"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

func TestALimitWithoutRetryAfterHoldsBackADoubleClick(t *testing.T) {
	run(t, "", func(w *fixture) {
		w.fail("checkin", failure(providers.KindRateLimit))
		w.do(checkIn())
		w.pass(time.Second)
		w.do(checkIn())
		w.want("p a checkin")
		w.pass(10 * time.Second)
		w.do(checkIn())
		w.want("p a checkin")
	})
}

func TestTasksThatAreNotCompletedDoNotPauseTheJob(t *testing.T) {
	run(t, "jobs.tasks = '1h'", func(w *fixture) {
		w.fail("claim", failure(providers.KindBadRequest))
		w.pass(3 * time.Hour)
		w.want(append(times(3, "p a tasks"), append(times(3, "p a claim x"), times(3, "p a claim y")...)...)...)
	})
}

func TestClaimsTodayEndsWithTheUTCDay(t *testing.T) {
	run(t, "", func(w *fixture) {
		w.do(checkIn())
		w.pass(23 * time.Hour)
		today := len(w.keeper.ClaimsToday())
		w.pass(time.Hour)
		if tomorrow := len(w.keeper.ClaimsToday()); today != 1 || tomorrow != 0 {
			t.Errorf("%d claims on the day, and %d on the next", today, tomorrow)
		}
	})
}
