//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
)

func TestClientsFinishATaskWhenAChainsFirstModelRunsOut(t *testing.T) {
	t.Parallel()
	cases := []struct {
		name   string
		second func(*testing.T, *home, sim.Script) upstream
		// delay is how long the first model takes to refuse.
		delay   time.Duration
		clients []client
	}{
		{"anthropic", declareAnthropic, 0, clients},
		{"doubao-bridge", storeDoubaoLoginWithBridge, 0, clients},
		// After 15 s the stream has started. Claude Code then gets pings before message_start.
		{"late", declareAnthropic, 16 * time.Second, clients[:1]},
	}
	for _, tc := range cases {
		for _, c := range tc.clients {
			t.Run(tc.name+"/"+c.program, func(t *testing.T) {
				t.Parallel()
				program := c.locate(t)
				server, user := newHome(t), newHome(t)
				check(t, user.Write(note, noteBefore+"\n"))
				script := editor(c, filepath.Join(user.Dir, note))
				second := tc.second(t, server, script)
				first := chainBefore(t, server, second.model, script, tc.delay)
				gateway := server.serve(t)

				args := append(c.connect(t, user, gateway.URL, "main"), "Change red to blue in note.txt")
				output := user.run(t, filepath.Dir(note), program, args...)

				if got := user.read(t, note); got != noteAfter+"\n" {
					t.Errorf("the file holds %q, want %q", got, noteAfter+"\n")
				}
				if !strings.Contains(output, lastWords) {
					t.Errorf("the client printed %q, want %q in it", output, lastWords)
				}
				wantReadEditRead(t, slices.Concat(first.Conversations(), second.Conversations()))
				check(t, gateway.Stop())
				var log strings.Builder
				for _, line := range server.logLines(t) {
					log.WriteString(line.Raw)
					if line.ErrorCode != "" {
						t.Errorf("the client got an error: %s", line.Raw)
					}
				}
				for _, want := range []string{`"fallback":"first-sim-model=quota"`, `"fallback":"first-sim-model=resting:quota"`} {
					if !strings.Contains(log.String(), want) {
						t.Errorf("the log lacks %s", want)
					}
				}
			})
		}
	}
}

// chainBefore adds the chain "main" to a home. Its first model runs out of quota after its first tool call.
func chainBefore(t *testing.T, h *home, second string, script sim.Script, delay time.Duration) upstream {
	t.Helper()
	const key = "sk-FAKE-first-key"
	var spent atomic.Bool
	endpoint := openaisim.New(func(conversation sim.Conversation) sim.Reply {
		if len(conversation.Tools) > 0 {
			spent.Store(true)
		}
		return script(conversation)
	}, key)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != openaisim.ChatPath || !spent.Load() {
			endpoint.ServeHTTP(w, r)
			return
		}
		time.Sleep(delay)
		openaisim.ErrorStatus(http.StatusTooManyRequests, "insufficient_quota", "You exceeded your current quota.")(w, r)
	}))
	t.Cleanup(server.Close)

	const file = ".x-adapter/config.toml"
	earlier, err := os.ReadFile(filepath.Join(h.Dir, file))
	if !os.IsNotExist(err) {
		check(t, err)
	}
	model := "first-" + openaisim.Model
	check(t, h.Write(file, fmt.Sprintf("%s\n[providers.first]\ntype = 'openai'\nbase_url = %q\napi_key = %q\n[aliases]\nmain = [%q, %q]\n",
		earlier, server.URL+"/v1", key, model, second)))
	return watch(t, upstream{Recorder: &endpoint.Recorder, model: model})
}
