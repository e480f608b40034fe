package gateway_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

func TestAFailureIsLoggedWithItsShapeOnOneBoundedLine(t *testing.T) {
	for shape, want := range map[string]any{
		"":                                nil,
		"host=a.example events=done:1":    "host=a.example events=done:1",
		"a=1\nb=2\x1b[2J\u202ec=3\u2028":  "a=1 b=2 [2J c=3",
		strings.Repeat("é", 1<<20) + "=1": strings.Repeat("é", 2048) + "...",
	} {
		p := newFake("p")
		p.script = fails(&providers.Error{Kind: providers.KindServer, Code: "drift", Message: "it failed", Shape: shape})
		r := start(t, "", p)
		r.post(chatPath, hello(chatPath, "p-m")).wantError(t, 502, "drift")
		if got := at(t, r.log.String(), "shape"); got != want {
			t.Errorf("shape = %.100q, want %.100q", got, want)
		}
	}
}

func TestATimeoutKeepsTheShapeAndSaysWhatItWaitedFor(t *testing.T) {
	progress := func(status string) providers.Event { return providers.Event{Kind: providers.Progress, Text: status} }
	const timedOut = "the request timed out: P went silent for 1s"
	for name, c := range map[string]struct {
		events []providers.Event
		status string
	}{
		"the last status":  {[]providers.Event{progress("queued at 9"), progress("queued at 3"), progress("")}, " (last status: queued at 3)"},
		"no status":        {[]providers.Event{progress("")}, ""},
		"after content":    {[]providers.Event{progress("queued"), text("a"), progress("searching")}, ""},
		"hidden reasoning": {[]providers.Event{progress("queued"), {Kind: providers.Reasoning, Text: "hm"}}, ""},
		"a long status":    {[]providers.Event{progress("a\n" + strings.Repeat("b", 999))}, " (last status: a " + strings.Repeat("b", 198) + "...)"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := limited(0, time.Second, 0, func(ctx context.Context, emit func(providers.Event) bool) error {
					return &providers.Error{Code: "cancelled", Shape: "events=queue:2", Err: hangs(c.events...)(ctx, emit)}
				})
				r := startInMemory(t, "reasoning_projection = 'summary'", p)
				got := r.post(chatPath, hello(chatPath, "p-m"))
				got.wantError(t, 504, "upstream_idle_timeout")
				wantIn(t, got.body, timedOut+c.status+"; try again")
				wantIn(t, r.log.String(), `"shape":"events=queue:2"`, timedOut+c.status+"; try again")
			})
		})
	}
}
