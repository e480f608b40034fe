package gateway

import (
	"context"
	"iter"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/metrics"
	"github.com/xadapter/x-adapter/internal/sse"
	"github.com/xadapter/x-adapter/providers"
)

// streamer is a provider that can only stream.
type streamer struct {
	providers.Provider
	events iter.Seq2[providers.Event, error]
}

func (s streamer) Stream(context.Context, *providers.Request) iter.Seq2[providers.Event, error] {
	return s.events
}

// textOutput is an output that is not HTTP.
type textOutput struct {
	strings.Builder
	starts int
}

func (o *textOutput) startStream(wire.Dropped)              { o.starts++ }
func (o *textOutput) flush() error                          { return nil }
func (o *textOutput) sendWhole(body []byte, _ wire.Dropped) { o.Write(body) }
func (o *textOutput) write(events *sse.Buffer) error {
	_, err := events.WriteTo(o)
	return err
}

func TestAnAttemptThatFailsBeforeContentCanBeFollowedByAnother(t *testing.T) {
	for _, delay := range []time.Duration{time.Second, holdStatus + time.Second} {
		synctest.Test(t, func(t *testing.T) {
			failing := streamer{events: func(yield func(providers.Event, error) bool) {
				yield(providers.Event{Kind: providers.Dropped, Text: "top_k"}, nil)
				time.Sleep(delay)
				yield(providers.Event{}, &providers.Error{Kind: providers.KindQuota, Code: "spent"})
			}}
			working := streamer{events: func(yield func(providers.Event, error) bool) {
				yield(providers.Event{Kind: providers.Text, Text: "hello"}, nil)
				yield(providers.Event{Kind: providers.Finish, Reason: providers.Stop}, nil)
			}}

			g := New(slog.New(slog.DiscardHandler), metrics.New(), nil)
			req, err := g.messages.Decode([]byte(`{"stream":true,"messages":[{"role":"user","content":"hi"}]}`), nil)
			if err != nil {
				t.Fatal(err)
			}
			out := &textOutput{}
			s := &requestState{cfg: config.Defaults(), codec: g.messages, request: req}
			s.writer = &replyWriter{out: out, request: req, reply: &wire.Reply{}}

			err = g.attempt(t.Context(), s, catalog.Route{ID: "a-m", Provider: &catalog.Entry{ID: "a", Provider: failing}}, nil)
			if err == nil || providers.AsError(err).Code != "spent" || len(s.dropped) != 1 {
				t.Fatalf("the first attempt gave %v, and dropped %q", err, s.dropped)
			}
			if got, want := s.streamStarted(), delay > holdStatus; got != want {
				t.Errorf("after %v, the stream has started: %v, want %v", delay, got, want)
			}
			if err := g.attempt(t.Context(), s, catalog.Route{ID: "b-m", Provider: &catalog.Entry{ID: "b", Provider: working}}, nil); err != nil {
				t.Fatal(err)
			}
			if err := s.writer.finish(s.dropped); err != nil {
				t.Fatal(err)
			}
			if out.starts != 1 || len(s.dropped) != 0 {
				t.Errorf("the stream started %d times, and dropped %q", out.starts, s.dropped)
			}
			for _, once := range []string{"event: message_start", `"hello"`, "event: message_stop"} {
				if strings.Count(out.String(), once) != 1 {
					t.Errorf("want %s once in:\n%s", once, out)
				}
			}
		})
	}
}
