package jobs_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/internal/keypool"
	"github.com/xadapter/x-adapter/providers"
)

const day = 24 * time.Hour

func times(n int, calls ...string) []string { return slices.Repeat(calls, n) }

func hang(ctx context.Context, _ string) error { <-ctx.Done(); return ctx.Err() }

func TestTheDefaultsCallOnlyForQuotaAndCheckIn(t *testing.T) {
	run(t, "", func(w *fixture) {
		w.configure("providers.p.type = 'fake'")
		w.reload()
		w.pass(59 * time.Second)
		w.want()
		w.pass(time.Second)
		w.want("p a quota", "p a checkin")
		w.pass(day)
		w.want(append(times(48, "p a quota"), "p a checkin")...)
	})
}

func TestWithoutADeclaredProviderNothingIsCalledOrWritten(t *testing.T) {
	run(t, "", func(w *fixture) {
		w.configure("")
		w.reload()
		w.pass(3 * day)
		w.want()
		if _, err := os.Stat(w.path("")); err == nil {
			t.Error("there is a state directory")
		}
	})
}

func TestAMissedJobRunsOnce(t *testing.T) {
	for _, schedule := range []string{"6h", "7 9 * * *"} {
		run(t, "jobs.quota = '"+schedule+"'", func(w *fixture) {
			w.stop() // before its first run
			w.sleep(3 * day)
			w.start()
			w.pass(time.Minute)
			w.want("p a quota")

			w.sleep(3 * day)
			w.pass(15 * time.Second)
			w.want("p a quota")

			w.stop()
			w.start()
			w.pass(2 * time.Minute)
			w.want()

			w.stop()
			w.sleep(3 * day)
			w.start()
			w.pass(2 * time.Minute)
			w.want("p a quota")
		})
	}
}

func TestCronIsInLocalTime(t *testing.T) {
	run(t, "jobs.quota = '7 9 * * *'", func(w *fixture) {
		w.pass(2 * day)
		w.want(times(2, "p a quota")...)
		if at := w.job().LastRun.Local().Format(time.TimeOnly); at != "09:07:00" {
			t.Errorf("it ran at %s", at)
		}
	})
}

func TestAClockThatIsSetBackStallsNothing(t *testing.T) {
	run(t, "jobs.quota = '1h'", func(w *fixture) {
		w.pass(time.Minute)
		w.sleep(-365 * day)
		w.pass(61 * time.Minute)
		w.want(times(2, "p a quota")...)
	})
}

func TestFiveFailuresPauseAJobAndDemoteNothing(t *testing.T) {
	run(t, "jobs.quota = '1m'", func(w *fixture) {
		w.fail("quota", failure(providers.KindForbidden))
		w.pass(14 * time.Minute)
		w.want(times(5, "p a quota")...)
		if job := w.job(); !job.Paused || job.Failures != 5 || job.LastError.Code != "fake_forbidden" {
			t.Errorf("job = %+v", job)
		}
		w.pass(7 * time.Minute)
		w.want(times(5, "p a quota")...)
		_, err := w.keeper.Agenda(w.set, "p/quota")
		w.must(err)
		w.pass(0)
		w.want("p a quota")
		if key := w.set.Entry("p").Keys.Keys()[0]; key.State != keypool.OK || key.Failures != 0 {
			t.Errorf("key = %+v", key)
		}
	})
}

func TestOneBadKeyDoesNotPauseTheOther(t *testing.T) {
	run(t, "keys = ['a', 'b']; jobs.quota = '1m'", func(w *fixture) {
		w.fail("p b", failure(providers.KindAuth))
		w.pass(8 * time.Minute)
		w.want(times(8, "p a quota", "p b quota")...)
		if job := w.job(); job.LastResult != jobs.Partial {
			t.Errorf("job = %+v", job)
		}
	})
}

func TestTheCatalogIsRenewedOnlyAfterUse(t *testing.T) {
	run(t, "jobs.catalog = '1h'", func(w *fixture) {
		w.pass(90 * time.Minute)
		w.want()
		_, err := w.set.Resolve(w.t.Context(), "p-m")
		w.must(err)
		w.want("p a models")
		w.fail("models", failure(providers.KindServer))
		w.pass(5 * time.Hour)
		w.want("p a models")
		if job := w.job(); job.Runs != 1 || job.Failures != 1 {
			t.Errorf("job = %+v", job)
		}
	})
}

func TestTheProbe(t *testing.T) {
	for name, c := range map[string]struct {
		remaining *float64
		failing   string
		calls     []string
		state     keypool.State
	}{
		"quota left":    {new(5.0), "nothing", []string{"p b quota"}, keypool.OK},
		"quota spent":   {new(0.0), "nothing", []string{"p b quota"}, keypool.Degraded},
		"quota unknown": {nil, "nothing", []string{"p b quota", "p b validate"}, keypool.OK},
		"quota refused": {new(5.0), "quota", []string{"p b quota", "p b validate"}, keypool.OK},
		"still dead":    {nil, "p b", []string{"p b quota", "p b validate"}, keypool.Degraded},
	} {
		run(t, "keys = ['a', 'b']; jobs.probe = '10m'", func(w *fixture) {
			w.remaining = c.remaining
			w.pass(90 * time.Second)
			w.fail("p b", failure(providers.KindAuth))
			w.do(jobs.Request{Capability: providers.CanValidate})
			w.fail(c.failing, failure(providers.KindAuth))
			w.pass(10 * time.Minute) // the first run falls in the cooldown
			w.want("p a validate", "p b validate")
			w.pass(time.Minute)
			w.want(c.calls...)
			if key := w.set.Entry("p").Keys.Keys()[1]; key.State != c.state {
				t.Errorf("%s: key = %+v", name, key)
			}
		})
	}
}

func TestAProviderThatHangsOrPanicsDelaysNothing(t *testing.T) {
	run(t, "", func(w *fixture) {
		w.configure(declare("p", "jobs.quota = '30s'") + declare("q", "jobs.quota = '30s'") + declare("r", "jobs.quota = '30s'"))
		w.on(func(ctx context.Context, call string) error {
			switch call[0] {
			case 'p':
				return hang(ctx, call)
			case 'r':
				panic(theirWords)
			}
			return nil
		})
		w.reload()
		w.pass(90 * time.Second)
		w.reload() // the fake fails the test if it is closed during its call
		w.pass(20 * time.Second)
		w.want(append(times(2, "q a quota", "r a quota"), "p a quota")...)
		w.pass(10 * time.Second)
		if job := w.job(); job.LastError.Code != "upstream_timeout" {
			t.Errorf("job = %+v", job)
		}
		before := time.Now()
		if w.stop(); !time.Now().Equal(before) {
			t.Error("the shutdown waited for a timer")
		}
		w.start()
	})
}

func TestAReloadThatTurnsAJobOffEndsItsRun(t *testing.T) {
	run(t, "jobs.tasks = '1h'", func(w *fixture) {
		w.fail("claim", failure(providers.KindRateLimit))
		w.pass(16*time.Minute + 40*time.Second)
		w.configure(declare("p", ""))
		w.reload()
		w.pass(day)
		w.want("p a tasks", "p a claim x")
	})
}

func TestDamagedFilesAreSetAside(t *testing.T) {
	run(t, "jobs.checkin = '24h'", func(w *fixture) {
		w.pass(time.Minute)
		w.stop()
		w.must(os.WriteFile(w.path("jobs.json"), []byte("{"), 0o600))
		w.start()
		w.pass(time.Hour)
		w.want("p a checkin")
		w.must(os.WriteFile(w.path("claims.json"), []byte("{"), 0o600))
		w.pass(day)
		w.want("p a checkin")
		if strings.Count(w.log(), "set aside") != 2 {
			t.Errorf("log:\n%s", w.log())
		}
	})
}
