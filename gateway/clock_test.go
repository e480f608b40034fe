package gateway_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

func limited(firstEvent, idle, duration time.Duration, s script) *fake {
	p := newFake("p")
	p.script = s
	p.description.Timeouts = providers.Timeouts{
		FirstEvent:  providers.Timeout{After: firstEvent, Setting: "first_event_timeout"},
		Idle:        providers.Timeout{After: idle},
		MaxDuration: providers.Timeout{After: duration},
	}
	return p
}

func every(interval time.Duration, event providers.Event) script {
	return func(ctx context.Context, emit func(providers.Event) bool) error {
		for emit(event) {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(interval):
			}
		}
		return nil
	}
}

func TestWatchdogsEndAStreamOnTime(t *testing.T) {
	const s = time.Second
	progress, dropped := providers.Event{Kind: providers.Progress}, providers.Event{Kind: providers.Dropped, Text: "stop"}
	for _, c := range []struct {
		name     string
		provider func() *fake
		after    time.Duration
		status   int
		kind     string
	}{
		{"no event, before the status", func() *fake { return limited(10*s, s, 0, hangs(dropped)) }, 10 * s, 504, "first_event"},
		{"no event, after the status", func() *fake { return limited(120*s, s, 0, hangs()) }, 120 * s, 200, "first_event"},
		{"keep-alives are not progress", func() *fake { return limited(600*s, 90*s, 0, hangs(text("a"))) }, 90 * s, 200, "idle"},
		{"idle is the shorter limit", func() *fake { return limited(600*s, 2*s, 0, hangs(progress)) }, 2 * s, 504, "idle"},
		{"progress holds off idle", func() *fake { return limited(10*s, 10*s, 100*s, every(7*s, progress)) }, 100 * s, 200, "max_duration"},
	} {
		for _, path := range generationPaths {
			t.Run(c.name+path, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r, began := startInMemory(t, "", c.provider()), time.Now()
					got := r.post(path, hello(path, "p-m", streamed))
					if took := time.Since(began); took != c.after || got.status != c.status {
						t.Errorf("got %d after %v, want %d after %v", got.status, took, c.status, c.after)
					}
					wantIn(t, got.body, `"code":"upstream_`+c.kind+`_timeout"`, "timed out")
					wantIn(t, r.log.String(), `"level":"warn"`, `"abort_source":"`+c.kind+`_timeout"`, got.header.Get("X-Request-Id"))
					wantIn(t, r.get("/metrics").body, `x_adapter_stream_timeouts_total{kind="`+c.kind+`",provider="p"} 1`, `code="504"`)
				})
			})
		}
	}
}

func TestAProviderNamesItsOwnTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := limited(time.Minute, 0, 0, hangs())
		p.description.Timeouts.FirstEvent.Code, p.description.Timeouts.FirstEvent.Status = "own_code", 502
		got := startInMemory(t, "", p).post(chatPath, hello(chatPath, "p-m"))
		got.wantError(t, 502, "own_code")
		wantIn(t, got.body, "first_event_timeout under [providers.p]")
	})
}

func TestStatusIsHeldThenKeepAlivesAreProtocolEvents(t *testing.T) {
	for path, keepAlive := range map[string]struct {
		marker string
		count  int
	}{
		chatPath:      {`"delta":{},"finish_reason":null`, 3},
		messagesPath:  {"event: ping", 3},
		responsesPath: {"event: response.in_progress", 4}, // one opens every response
	} {
		synctest.Test(t, func(t *testing.T) {
			r := startInMemory(t, "", limited(0, 0, 0, func(ctx context.Context, emit func(providers.Event) bool) error {
				time.Sleep(110 * time.Second)
				return says(text("late"), finish)(ctx, emit)
			}))
			began := time.Now()
			resp := r.open(http.MethodPost, path, strings.NewReader(hello(path, "p-m", streamed)))
			defer resp.Body.Close()
			if took := time.Since(began); took != 15*time.Second {
				t.Errorf("%s: the status came after %v", path, took)
			}
			body, _ := io.ReadAll(resp.Body)
			if got := strings.Count(string(body), keepAlive.marker); got != keepAlive.count || !strings.Contains(string(body), "late") {
				t.Errorf("%s: %d keep-alives in:\n%s", path, got, body)
			}
		})
	}
}

func TestAClientThatLeavesOrStopsReadingEndsTheUpstream(t *testing.T) {
	for name, c := range map[string]struct {
		script script
		act    func(*http.Response)
		after  time.Duration
	}{
		"hangs up":      {hangs(text("a")), func(resp *http.Response) { _ = resp.Body.Close() }, 0},
		"stops reading": {every(0, text(strings.Repeat("a", 10_000))), func(*http.Response) {}, 30 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, began := startInMemory(t, "", limited(0, 0, 0, c.script)), time.Now()
				resp := r.open(http.MethodPost, chatPath, strings.NewReader(hello(chatPath, "p-m", streamed)))
				defer resp.Body.Close()
				c.act(resp)
				r.running.Wait()
				if took := time.Since(began); took != c.after {
					t.Errorf("ended after %v, want %v", took, c.after)
				}
				wantIn(t, r.log.String(), `"level":"info"`, `"error_cause_code":"client_abort"`)
				wantIn(t, r.get("/metrics").body, "x_adapter_active_streams 0", `x_adapter_provider_up{provider="p",realm=""} 1`)
			})
		})
	}
}
