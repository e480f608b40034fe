package binary

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/ledger"
	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/internal/test/sim/rig"
)

// pricedHome has the providers "paid", on which a request costs $0.0066, and "plain", which has no prices.
func pricedHome(t *testing.T) *home {
	t.Helper()
	upstream := httptest.NewServer(openaisim.New(func(sim.Conversation) sim.Reply {
		return sim.Reply{Text: "hi", Usage: sim.Usage{Input: 3000, Cached: 2000, Output: 200}}
	}, "FAKE-key"))
	t.Cleanup(upstream.Close)
	h := daemonHome(t)
	endpoint := fmt.Sprintf("type = 'openai'\nbase_url = '%s/v1'\napi_key = 'FAKE-key'\n", upstream.URL)
	h.write(t, tomlFile, "[providers.plain]\n"+endpoint+"[providers.paid]\n"+endpoint+"input_price = 3\noutput_price = 15\ncache_read_price = 0.3\n")
	return h
}

func requestReplies(t *testing.T, gateway *control.Daemon, models ...string) {
	t.Helper()
	for _, model := range models {
		body := `{"model":"` + model + `","messages":[{"role":"user","content":"hello"}]}`
		resp, err := http.Post(gateway.URL+"/v1/chat/completions", "application/json", strings.NewReader(body))
		mustWork(t, err)
		resp.Body.Close()
	}
}

// awaitUsage waits, since a request is counted just after its reply has been sent.
func (h *home) awaitUsage(t *testing.T, requests int, args ...string) (report ledger.Report) {
	t.Helper()
	until(t, fmt.Sprint("usage counts ", requests), func() bool {
		report = parse[ledger.Report](t, h.ok(t, append([]string{"usage"}, args...)...))
		return report.Total.Requests >= requests
	})
	if report.Total.Requests != requests {
		t.Fatalf("want %d requests: %+v", requests, report)
	}
	return report
}

func (h *home) deleteLogs(t *testing.T) {
	t.Helper()
	mustWork(t, os.RemoveAll(filepath.Join(h.Dir, ".x-adapter/logs")))
}

func TestUsageKeepsCostThroughAKillAndWithoutTheLog(t *testing.T) {
	t.Parallel()
	for _, logging := range []string{"true", "false"} {
		t.Run("log.requests="+logging, func(t *testing.T) {
			t.Parallel()
			h := pricedHome(t)
			h.Env = append(h.Env, "X_ADAPTER_REQUEST_LOGGING="+logging)
			killed := h.start(t)
			requestReplies(t, killed, "paid-sim-model", "paid-sim-model", "plain-sim-model", "paid-invented")
			h.awaitUsage(t, 4)
			if logged := strings.Contains(h.ok(t, "logs"), `"cost_usd":0.0066`); fmt.Sprint(logged) != logging {
				t.Errorf("the log has the cost: %v", logged)
			}
			mustWork(t, syscall.Kill(killed.PID, syscall.SIGKILL))
			until(t, "the gateway is gone", func() bool { return !h.status(t).Running })
			requestReplies(t, h.start(t), "paid-sim-model")
			h.ok(t, "stop")
			h.deleteLogs(t)

			report := h.awaitUsage(t, 5, "--since", "1h")
			want := ledger.Counts{
				Requests: 5, Errors: 1, InputTokens: 12000, CachedTokens: 8000, OutputTokens: 800,
				CostUSD: ledger.Dollars{Amount: 0.0198, Known: true}, CostUnknown: 1,
			}
			if report.Total.Counts != want || *report.Total.CachedShare != 0.6667 {
				t.Errorf("the total is %+v", report.Total)
			}
			for _, row := range report.Rows {
				if strings.Contains(row.Model, "invented") || row.CostUSD.Known != (row.Model == "paid-sim-model") {
					t.Errorf("a row is %+v", row)
				}
			}
			wantText(t, h.ok(t, "usage"), `"costUSD": null`, "The cost of 1 of 5 requests is unknown")
		})
	}
}

func TestUsageStartsFromOldLogsBeforeTheyArePruned(t *testing.T) {
	t.Parallel()
	h := pricedHome(t)
	rig.AvoidMidnight()
	h.Env = append(h.Env, "TZ=UTC")
	lastMonth := ledger.Month(time.Now().UTC()).AddDate(0, -1, 10)
	earlier := lastMonth.AddDate(0, -2, 0)
	stored := readRelease(t, "0.2.0")[".x-adapter/logs/x-adapter-2026-12-25.jsonl"]
	nodeLines := `{"ts":"2026-12-25T10:00:00.000Z","level":"error","message":"chat.request_failed","model":"trae-cn-x","provider":"trae","error_code":"trae_upstream_error"}
{"ts":"2026-12-25T10:01:00.000Z","level":"error","message":"chat.request_failed","model":"invented","error_code":"model_not_found"}
`
	var oldFiles []string
	for at, lines := range map[time.Time]string{lastMonth: stored, earlier: nodeLines} {
		day := at.Format(time.DateOnly)
		oldFiles = append(oldFiles, h.write(t, ".x-adapter/logs/x-adapter-"+day+".jsonl", strings.ReplaceAll(lines, "2026-12-25", day)))
	}
	before := h.awaitUsage(t, 6)
	if before.Total.CostUSD.Known || slices.ContainsFunc(before.Rows, func(row ledger.Row) bool { return row.Model == "invented" }) {
		t.Errorf("before the first start: %+v", before)
	}

	h.Env = append(h.Env, "X_ADAPTER_LOG_RETENTION_DAYS=1")
	gateway := h.start(t)
	for _, path := range oldFiles {
		until(t, "the old log is pruned", func() bool {
			_, err := os.Stat(path)
			return err != nil
		})
	}
	requestReplies(t, gateway, "paid-sim-model")
	h.awaitUsage(t, 7)
	h.awaitUsage(t, 4, "--month", lastMonth.Format("2006-01"))
	h.awaitUsage(t, 2, "--month="+earlier.Format("2006-01"))
	if month := h.awaitUsage(t, 1, "--month"); month.Total.CostUSD.Amount != 0.0066 {
		t.Errorf("this month: %+v", month)
	}
	for _, args := range []string{"--month 2026-13", "--month --since 1d", "--month this last", "last"} {
		h.fails(t, "invalid_usage", strings.Fields("usage "+args)...)
	}
}

func TestUsageCountsTwoGatewaysOfOneDataDirectory(t *testing.T) {
	t.Parallel()
	h := pricedHome(t)
	other := &home{h.Home}
	other.Env = append(slices.Clone(h.Env), "X_ADAPTER_PORT="+unusedPort(t), "X_ADAPTER_RUNTIME_DIR="+filepath.Join(h.Dir, "other"), "TZ=Pacific/Kiritimati")
	t.Cleanup(func() { other.cli(t, "stop") })
	first, second := h.start(t), other.start(t)
	for range 10 {
		requestReplies(t, first, "paid-sim-model")
		requestReplies(t, second, "paid-sim-model")
	}
	h.ok(t, "stop")
	requestReplies(t, second, "paid-sim-model")
	h.awaitUsage(t, 21)
	other.ok(t, "stop")
	h.deleteLogs(t)
	if report := other.awaitUsage(t, 21); report.Total.CostUSD.Amount != 0.1386 {
		t.Errorf("the total is %+v", report.Total)
	}
}
