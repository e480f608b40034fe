package jobs_test

import (
	"context"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/providers"
)

func checkIn() jobs.Request { return jobs.Request{Provider: "p", Capability: providers.CanCheckIn} }

func offline() error {
	return &providers.Error{Kind: providers.KindNetwork, Code: "offline", Err: &net.OpError{Op: "dial", Err: syscall.ENETUNREACH}}
}

func TestACheckInIsSentOnceADayWhoeverAsks(t *testing.T) {
	run(t, "keys = ['a', 'b']; jobs.checkin = '30m'", func(w *fixture) {
		w.on(func(context.Context, string) error { time.Sleep(time.Second); return nil })
		time.Sleep(time.Minute) // the job starts now too
		var commands sync.WaitGroup
		for range 4 {
			commands.Go(func() { _, _ = w.newKeeper().Do(w.t.Context(), w.set, checkIn()) })
		}
		commands.Wait()
		w.reload()
		w.pass(time.Hour)
		w.stop()
		w.start()
		w.pass(22 * time.Hour)
		w.want("p a checkin", "p b checkin")
		w.pass(2 * time.Hour)
		w.want("p a checkin", "p b checkin")
		w.do(jobs.Request{Capability: providers.CanCheckIn, Force: true})
		w.want("p a checkin", "p b checkin")
	})
}

func TestOnlyAProvenRefusalIsSentAgain(t *testing.T) {
	for _, c := range []struct {
		err   error
		calls int
	}{
		{failure(providers.KindAuth), 2}, {failure(providers.KindRateLimit), 2}, {failure(providers.KindBadRequest), 2}, {offline(), 2},
		{failure(providers.KindServer), 1}, {failure(providers.KindNetwork), 1}, {failure(providers.KindTimeout), 1}, {os.ErrClosed, 1},
	} {
		run(t, "", func(w *fixture) {
			w.fail("checkin", c.err)
			w.do(checkIn())
			w.pass(time.Minute)
			w.do(checkIn())
			w.want(times(c.calls, "p a checkin")...)
		})
	}
}

func TestACheckInThatAShutdownCutsShortIsNotRepeated(t *testing.T) {
	run(t, "jobs.checkin = '1h'", func(w *fixture) {
		w.on(hang)
		w.pass(61 * time.Second)
		w.stop()
		w.start()
		w.pass(3 * time.Hour)
		w.want("p a checkin")
		if result := w.do(checkIn()); !strings.Contains(result.Message, "not confirmed") {
			t.Errorf("result = %+v", result)
		}
	})
}

func TestACheckInWaitsForTheNetworkAndNotForTomorrow(t *testing.T) {
	run(t, "jobs.checkin = '24h'", func(w *fixture) {
		w.fail("checkin", offline())
		w.pass(7 * time.Minute)
		w.fail("checkin", nil)
		w.pass(20 * time.Hour)
		w.want(times(3, "p a checkin")...)
	})
}

func TestNothingIsSentThatCannotBeRecorded(t *testing.T) {
	run(t, "", func(w *fixture) {
		w.must(os.WriteFile(w.path(""), nil, 0o600)) // a file where the directory belongs
		if result := w.do(checkIn()); result.Error == nil || result.Error.Code != "claim_not_recorded" {
			t.Errorf("result = %+v", result)
		}
		w.want()
	})
}

func TestTheRecordIsBoundedAndKeepsWhatBarsARepeat(t *testing.T) {
	run(t, "", func(w *fixture) {
		w.do(jobs.Request{Capability: providers.CanTasks, Claim: "x"})
		w.fail("checkin", failure(providers.KindAuth))
		for range 205 {
			w.do(checkIn())
		}
		agenda, err := w.keeper.Agenda(w.set, "")
		if w.must(err); len(agenda.Claims) != 200 || agenda.Claims[0].Task != "x" {
			t.Errorf("%d claims, the first %+v", len(agenda.Claims), agenda.Claims[0])
		}
	})
}

func TestTasksOfTheWantedKindsAreClaimedOnceADay(t *testing.T) {
	run(t, "jobs.tasks = '1h'; jobs.task_kinds = ['Daily']", func(w *fixture) {
		w.pass(16 * time.Minute)
		w.want()
		w.pass(2 * time.Hour)
		w.do(jobs.Request{Capability: providers.CanTasks, Claim: "x"})
		w.want("p a tasks", "p a claim x", "p a tasks")
	})
}

func TestAClaimIsRetriedOnceIfThatIsSafeAndMayHelp(t *testing.T) {
	for kind, claims := range map[providers.ErrorKind]int{
		providers.KindRateLimit: 2, providers.KindBadRequest: 1, providers.KindUnsupported: 1, providers.KindServer: 1,
	} {
		run(t, "jobs.tasks = '1h'", func(w *fixture) {
			w.fail("claim x", failure(kind))
			w.pass(time.Hour)
			want := append(times(claims, "p a claim x"), "p a tasks")
			if kind != providers.KindRateLimit { // which ends the run
				want = append(want, "p a claim y")
			}
			w.want(want...)
		})
	}
}

func TestThreeFailuresPauseOneKeysTasksUntilResumed(t *testing.T) {
	run(t, "keys = ['a', 'b']; jobs.tasks = '1h'; jobs.task_retry_delay = '0s'", func(w *fixture) {
		w.fail("p a claim", failure(providers.KindForbidden))
		w.pass(2 * time.Hour)
		w.want("p a tasks", "p a claim x", "p a claim y", "p a tasks", "p a claim x", "p b tasks", "p b claim x", "p b claim y", "p b tasks")
		w.stop()
		w.start()
		w.pass(time.Hour)
		w.want("p b tasks")
		if job := w.job(); !strings.Contains(job.PausedReason, "the key a") {
			t.Errorf("job = %+v", job)
		}
		w.fail("", nil)
		_, err := w.keeper.Agenda(w.set, "p/tasks")
		w.must(err)
		w.pass(time.Hour)
		w.want("p a tasks", "p a claim x", "p a claim y", "p b tasks")
	})
}

func TestTaskConcurrencyCountsKeys(t *testing.T) {
	run(t, "keys = ['a', 'b', 'c']; jobs.tasks = '1h'; jobs.task_concurrency = 2", func(w *fixture) {
		w.on(hang)
		w.pass(17 * time.Minute)
		w.want("p a tasks", "p b tasks")
		w.pass(time.Minute)
		w.want("p c tasks")
	})
}
