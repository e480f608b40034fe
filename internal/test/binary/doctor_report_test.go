package binary

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
)

// hostile tries to leave a table, a fence and the terminal.
const hostile = "x | FAKE\n```\n<img src=x> @octocat [a](http://b) \x1b[2J\u202e"

// reportLine is every line that a report may have.
var reportLine = regexp.MustCompile("^(|#{3,4} [\\w ./-]+|```(text)?|(\\|---){5}\\||(\\| [\\w ,.:;/'*`…-]* ){5}\\||… stands for .*|[\\w ,.:/=?…-]+)$")

// publicReport runs doctor --report, and checks what holds for every one.
func (h *home) publicReport(t *testing.T, args ...string) string {
	t.Helper()
	stdout, stderr, exitCode := h.cli(t, append([]string{"doctor", "--report"}, args...)...)
	if faulty := strings.Contains(stdout, "| **fault** |"); (exitCode == 1) != faulty {
		t.Errorf("doctor exited with %d after:\n%s", exitCode, stdout)
	}
	for _, private := range []string{"fake", "example.com", "octocat", "127.0.0.1", "localhost", "say ok", "~", h.Dir} {
		if strings.Contains(strings.ToLower(stdout+stderr), private) {
			t.Errorf("%q shows in:\n%s%s", private, stdout, stderr)
		}
	}
	for line := range strings.SplitSeq(stdout, "\n") {
		if !reportLine.MatchString(line) {
			t.Errorf("the report has the line %q", line)
		}
	}
	if opened, closed := strings.Count(stdout, "\n```text\n"), strings.Count(stdout, "\n```\n"); opened != closed {
		t.Errorf("%d fences open and %d close in:\n%s", opened, closed, stdout)
	}
	return stdout
}

// plantLog writes today's log. A line that has no time is a minute old.
func (h *home) plantLog(t *testing.T, lines ...map[string]any) {
	t.Helper()
	var log strings.Builder
	for _, line := range lines {
		if line["ts"] == nil {
			line["ts"] = time.Now().Add(-time.Minute)
		}
		fmt.Fprintf(&log, "%s\n", jsonx.Marshal(line))
	}
	h.write(t, ".x-adapter/logs/x-adapter-"+time.Now().UTC().Format(time.DateOnly)+".jsonl", log.String())
}

func TestAReportHasThisRunsShapeAndLaterTheLogs(t *testing.T) {
	t.Parallel()
	p := newPatient(t)
	p.start(t)
	wantText(t, p.publicReport(t, "--chat"), "### x-adapter 0.", "| ok | provider openai 1 | 1 model |", "| ok | chat openai 1 | … answers |",
		"| note | provider trae cn | not set up |", "There is none")

	p.upstream.Inject(openaisim.ChatPath, sim.Stream("event: hello\ndata: {}\n\n", "event: FAKE-key\ndata: {}\n\n", "event: <b>@octocat|`\ndata: {}\n\n",
		`data: {"error":{"code":4999,"message":"ann@example.com may not Say OK."}}`+"\n\n"))
	const shape = "\n  status=200 content_type=text/event-stream events=hello:1,?:1,?:1,nameless:1 codes=4999\n"
	report := p.publicReport(t, "--chat")
	wantText(t, report, "| **fault** | chat openai 1 | a request to … failed | upstream_sse_error | 4999 |",
		"#### openai 1\n\n```text\nthis run, failed request, upstream_sse_error, 4999"+shape+"```")

	p.ok(t, "stop")
	wantText(t, p.publicReport(t), "| note | gateway | not running |", " UTC, failed request, upstream_sse_error, 4999"+shape)
	p.fails(t, "invalid_usage", "doctor", "--report", "--json")
}

func TestAReportHoldsNothingOfTheUsersSettings(t *testing.T) {
	t.Parallel()
	quoted := string(jsonx.Marshal(hostile))
	for name, c := range map[string]struct {
		plant func(*patient)
		want  string
	}{
		"a provider's name and host": {
			func(p *patient) {
				p.configure("[providers.fakecorp]\ntype = 'anthropic'\nbase_url = 'http://ann:FAKE-pw@localhost:"+unusedPort(p.t)+"/FAKE'", "")
			},
			"| **fault** | provider anthropic ",
		},
		"a proxy": {
			func(p *patient) { p.configure("[network]\nproxy = 'ftp://ann:FAKE-pw@localhost:1'", "") },
			"| **fault** | configuration | … | invalid_",
		},
		"a key's name": {
			func(p *patient) { p.configure(quoted+" = 1", "") },
			"| **fault** | configuration | … | invalid_",
		},
		"a default model": {
			func(p *patient) { p.configure("default_model = "+quoted, `api_key = "FAKE-key"`) },
			"| **fault** | default model | default_model is … |",
		},
		"a client's model": {
			func(p *patient) { p.pointCodex(p.port, "FAKE | <b> @octocat", "FAKE-token") },
			"| **fault** | client codex | its model is … |",
		},
		"a client's address": {
			func(p *patient) { p.pointCodex("1/FAKE", "sim-sim-model", "FAKE-token") },
			"| **fault** | client codex | it points at …, ",
		},
		"a path outside the home": {
			func(p *patient) {
				other := newHome(p.t)
				p.Env = append(p.Env, "X_ADAPTER_DATA_DIR="+other.write(p.t, "FAKE-ann", ""))
			},
			"| **fault** |",
		},
		"an upstream's code and text": {
			func(p *patient) {
				refusal := openaisim.ErrorStatus(http.StatusForbidden, "FAKE-ann", "ann@example.com "+hostile)
				p.upstream.Inject(openaisim.ModelsPath, refusal, refusal)
			},
			"| **fault** | provider openai 1 | … | upstream_http_error | … |",
		},
		"a list that is refused": {
			func(p *patient) { p.configure("", `api_key = "FAKE-old"`) },
			"this run, failed model list, upstream_http_error, …\n  status=401\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPatient(t)
			c.plant(p)
			wantText(t, p.publicReport(t), c.want)
		})
	}
}

func TestAReportDoesNotTrustTheLog(t *testing.T) {
	t.Parallel()
	p := newPatient(t)
	const failed = "chat.request_failed"
	p.plantLog(t,
		map[string]any{"message": failed, "provider": "trae", "shape": "host=api.trae.test " + hostile + " a=ann@example.com b=" + p.Dir +
			" c=http://localhost d=" + strings.Repeat("FAKE", 20) + " function=chat_v3 path=/api/chat"},
		map[string]any{"message": "catalog.fetched", "provider": "trae", "realm": hostile, "shape": "rows=3"},
		map[string]any{"message": failed, "provider": "sim", "shape": "host=llm.example.com status=500"},
		map[string]any{"message": hostile + "_failed", "provider": hostile, "realm": "fake", "shape": "account=FAKE status=501"},
		map[string]any{"message": failed, "provider": "doubao", "shape": "codes=7", "error_cause_code": hostile, "upstream_error_code": "FAKE-ann",
			"error": hostile, "request_id": hostile, "model": hostile},
	)
	wantText(t, p.publicReport(t), "\n  host=api.trae.test … function=chat_v3 path=/api/chat\n", "model list, …\n  rows=3\n", "\n  … status=500\n",
		"#### other 2\n", "\n  … status=501\n", "failed request, …, …\n  codes=7\n", "| warning | recent errors | 3 of 3 logged requests failed")
}

func TestAReportKeepsTheLatestDifferentShapesOfEachProvider(t *testing.T) {
	t.Parallel()
	p := newPatient(t)
	line := func(message, provider, shape string, age time.Duration) map[string]any {
		return map[string]any{"message": message, "provider": provider, "shape": shape, "ts": time.Now().Add(-age)}
	}
	lines := []map[string]any{
		line("chat.request_failed", "doubao", "n=expired", 8*24*time.Hour),
		line("messages.stream_failed", "doubao", "n=doubao", 6*24*time.Hour),
		{"message": "a part was not understood", "provider": "doubao", "reply_shape": "n=part"},
		line("catalog.fallback_used", "trae", "n=list", time.Hour),
		{"message": "chat.request_failed", "provider": "trae", "shape": "n=interrupted", "error_kind": "aborted"},
	}
	for i, shape := range []string{"n=1", "n=2", "n=3", "n=4", "n=4", "n=4", "n=2"} {
		lines = append(lines, line("chat.request_failed", "trae", shape, time.Duration(30-i)*time.Minute))
	}
	p.plantLog(t, lines...)
	shown := regexp.MustCompile(`n=\w+`).FindAllString(p.publicReport(t), -1)
	if got := strings.Join(shown, " "); got != "n=part n=doubao n=2 n=4 n=3 n=list" {
		t.Errorf("the shapes are %s", got)
	}

	lines = nil
	for i := range 100 {
		lines = append(lines, line("chat.request_failed", fmt.Sprint("p", i), strings.Repeat("codes=1 codes=2 ", 1000), time.Minute))
	}
	p.plantLog(t, lines...)
	if report := p.publicReport(t); len(report) > 60_000 || !strings.Contains(report, "Older shapes are left out") {
		t.Errorf("the report has %d bytes", len(report))
	}
}
