package gateway

import (
	"log/slog"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/keypool"
	"github.com/xadapter/x-adapter/internal/metrics"
	"github.com/xadapter/x-adapter/providers"
)

func TestTheWatchdogsDoNotCountTheWaitForOurOwnRateLimit(t *testing.T) {
	for delay, want := range map[time.Duration]string{69 * time.Second: "", 71 * time.Second: "upstream_first_event_timeout"} {
		synctest.Test(t, func(t *testing.T) {
			log := slog.New(slog.DiscardHandler)
			entry := &catalog.Entry{ID: "p", Provider: streamer{events: func(yield func(providers.Event, error) bool) {
				time.Sleep(delay)
				yield(providers.Event{}, &providers.Error{Kind: providers.KindBadRequest})
			}}}
			entry.Description.Timeouts.FirstEvent.After = 70 * time.Second
			entry.Description.Timeouts.MaxDuration.After = 80 * time.Second
			entry.Keys = keypool.NewStore(filepath.Join(t.TempDir(), "k"), log, true).Pool("p", nil, keypool.Policy{PerMinute: 1})
			if err := entry.Keys.Wait(t.Context(), 0); err != nil { // the next request waits a minute
				t.Fatal(err)
			}

			g := New(log, metrics.New(), nil)
			req, err := g.messages.Decode([]byte(`{"messages":[{"role":"user","content":"hi"}]}`), nil)
			if err != nil {
				t.Fatal(err)
			}
			s := &requestState{cfg: config.Defaults(), codec: g.messages, request: req}
			s.writer = &replyWriter{out: &textOutput{}, request: req, reply: &wire.Reply{}}
			err = g.attempt(t.Context(), s, catalog.Route{ID: "p-m", Provider: entry}, nil)
			if got := providers.AsError(err).Code; got != want {
				t.Errorf("an upstream that takes %v gave %q, want %q", delay, got, want)
			}
		})
	}
}
