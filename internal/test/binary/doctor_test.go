package binary

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/cli/doctor"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/doubaosim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
)

// patient is a home with one declared provider and a token. Each of its secrets starts with FAKE.
type patient struct {
	*home
	t        *testing.T
	port     string
	upstream *openaisim.Server
	server   *httptest.Server
}

func newPatient(t *testing.T) *patient {
	t.Helper()
	p := &patient{home: newHome(t), t: t, port: unusedPort(t), upstream: openaisim.New(sim.Say("OK"), "FAKE-key")}
	p.Env = []string{"X_ADAPTER_PORT=" + p.port}
	p.server = httptest.NewServer(p.upstream)
	t.Cleanup(p.server.Close)
	t.Cleanup(func() { p.cli(t, "stop") })
	p.configure("", `api_key = "FAKE-key"`)
	return p
}

func (p *patient) configure(top, provider string) {
	p.write(p.t, ".x-adapter/config.toml", fmt.Sprintf(
		"%s\n[server]\nclient_token = \"FAKE-token\"\n[providers.sim]\ntype = \"openai\"\nbase_url = %q\n%s\n", top, p.server.URL+"/v1", provider))
}

func (p *patient) pointCodex(port, model, token string) {
	p.write(p.t, ".codex/config.toml", fmt.Sprintf("model_provider = \"x-adapter\"\nmodel = %q\n[model_providers.x-adapter]\n"+
		"base_url = \"http://127.0.0.1:%s/v1\"\nexperimental_bearer_token = %q\n", model, port, token))
}

func (p *patient) chmod(name string, mode os.FileMode) {
	if err := os.Chmod(filepath.Join(p.Dir, name), mode); err != nil {
		p.t.Fatal(err)
	}
}

// examine runs doctor, and checks what holds for every report.
func (h *home) examine(t *testing.T, args ...string) doctor.Report {
	t.Helper()
	stdout, stderr, exitCode := h.cli(t, append([]string{"doctor"}, args...)...)
	report := parse[doctor.Report](t, stdout)
	faulty := report.Count(doctor.Fault) > 0
	if report.OK == faulty || (exitCode == 1) != faulty || strings.Contains(stderr, "faults_found") != faulty {
		t.Errorf("doctor exited with %d and %q after:\n%s", exitCode, stderr, stdout)
	}
	for _, private := range []string{"FAKE", "ann@example.com", h.Dir} {
		if strings.Contains(stdout+stderr, private) {
			t.Errorf("%q shows in:\n%s%s", private, stdout, stderr)
		}
	}
	return report
}

// wantCheck looks for a line that reads "VERDICT NAME: MESSAGE CODE FIX UPSTREAM_CODE SHAPE",
// by its start and some of its parts.
func wantCheck(t *testing.T, report doctor.Report, start string, parts ...string) {
	t.Helper()
	if !slices.ContainsFunc(report.Checks, func(c doctor.Check) bool {
		line := fmt.Sprintf("%s %s: %s %s %s %s %s", c.Verdict, c.Name, c.Message, c.Code, c.Fix, c.UpstreamCode, c.Shape)
		return strings.HasPrefix(line, start+":") && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
	}) {
		t.Errorf("no %q with %q in:\n%s", start, parts, jsonx.Indent(report))
	}
}

func TestDoctorPassesAHealthySetUpAndSpendsTokensOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	p := newPatient(t)
	p.configure("[aliases]\nfast = \"sim-sim-model\"", `api_key = "FAKE-key"`)
	p.pointCodex(p.port, "fast", "FAKE-token")
	p.start(t)
	report := p.examine(t)
	var lines []string
	for _, check := range report.Checks {
		lines = append(lines, string(check.Verdict)+" "+check.Name)
	}
	if want := "ok configuration, ok permissions, note service, ok gateway, ok port, note provider trae global, note provider trae cn, " +
		"note provider doubao, ok state sim, ok provider sim, ok client codex, ok recent errors"; strings.Join(lines, ", ") != want {
		t.Errorf("the report is %s", jsonx.Indent(report))
	}
	if sent := p.upstream.Requests(openaisim.ChatPath); len(sent) > 0 {
		t.Errorf("doctor asked for %d replies", len(sent))
	}
	wantCheck(t, p.examine(t, "--chat"), "ok chat sim", "sim-sim-model answers")

	p.upstream.Inject(openaisim.ChatPath, openaisim.ErrorStatus(http.StatusPaymentRequired, "no_credit", "ann@example.com has no credit"))
	wantCheck(t, p.examine(t, "--chat"), "fault chat sim",
		"insufficient_quota", "HTTP 402", "x-adapter logs --request xa_", "no_credit status=402 content_type=application/json")
	report = p.examine(t)
	if wantCheck(t, report, "warning recent errors", "1 of 3", "x-adapter logs --request xa_"); !report.OK {
		t.Error("a past error is a fault")
	}
}

func TestDoctorGivesUpOnAReplyThatHangs(t *testing.T) {
	t.Parallel()
	p := newPatient(t)
	p.start(t)
	p.upstream.Inject(openaisim.ChatPath, sim.Hang())
	wantCheck(t, p.examine(t, "--chat"), "fault chat sim", "sent nothing within 8s")
}

func TestDoctorShowsWhatCameInPlaceOfContent(t *testing.T) {
	t.Parallel()
	p := newPatient(t)
	p.start(t)
	p.upstream.Inject(openaisim.ChatPath, sim.Hang("event: queued\ndata: {}\n\n"))
	wantCheck(t, p.examine(t, "--chat"), "fault chat sim", "sent nothing within 8s", "events=queued:1")
}

func TestDoctorPassesOnlyAReplyWithContent(t *testing.T) {
	t.Parallel()
	p := newPatient(t)
	p.start(t)
	reply := func(delta, finish string) http.HandlerFunc {
		return sim.Stream(`data: {"choices":[{"delta":{` + delta + `},"finish_reason":"` + finish + `"}]}` + "\n\ndata: [DONE]\n\n")
	}
	for _, c := range []struct {
		replies []http.HandlerFunc
		verdict string
		words   string
	}{
		{[]http.HandlerFunc{reply("", "stop")}, "fault", "no text, reasoning or call"},
		{[]http.HandlerFunc{reply(`"reasoning_content":"hm"`, "length")}, "ok", "answers"},
		{[]http.HandlerFunc{reply("", "length"), reply(`"content":"OK"`, "stop")}, "ok", "answers"},
		{[]http.HandlerFunc{reply("", "length"), reply("", "length")}, "fault", "no text, reasoning or call"},
		{[]http.HandlerFunc{sim.Stream(`data: {"choices":[{"delta":{"content":"O"}}]}` + "\n\n")}, "fault", "events=nameless:1"},
	} {
		before := len(p.upstream.Requests(openaisim.ChatPath))
		p.upstream.Inject(openaisim.ChatPath, c.replies...)
		wantCheck(t, p.examine(t, "--chat"), c.verdict+" chat sim", c.words)
		want := len(c.replies)
		if c.verdict == "ok" {
			want++ // an agent's request follows
		}
		if sent := len(p.upstream.Requests(openaisim.ChatPath)) - before; sent != want {
			t.Errorf("doctor asked for %d replies, want %d", sent, want)
		}
	}
}

func TestDoctorLeavesAnEmptyHomeEmpty(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.Env = []string{"X_ADAPTER_PORT=" + unusedPort(t)}
	report := h.examine(t)
	if left, err := os.ReadDir(h.Dir); !report.OK || err != nil || len(left) > 0 {
		t.Errorf("doctor left %v (%v) after %s", left, err, jsonx.Indent(report))
	}
	wantText(t, string(jsonx.Marshal(report)), `"not running"`, `"run: x-adapter start"`)
}

func TestDoctorNamesEachFaultWithItsCommand(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		plant func(*patient)
		want  []string
	}{
		"broken TOML": {
			func(p *patient) { p.configure("", `api_key = FAKE-key`) },
			[]string{"fault configuration", "~/.x-adapter/config.toml:7", "x-adapter config check"},
		},
		"misspelt key under a running gateway": {
			func(p *patient) { p.start(p.t); p.configure("", `api_kye = "FAKE-key"`) },
			[]string{"fault configuration", "api_kye", "x-adapter config check"},
		},
		"bad variable": {
			func(p *patient) { p.Env = append(p.Env, "X_ADAPTER_MAX_TOOLS=many") },
			[]string{"fault configuration", "X_ADAPTER_MAX_TOOLS", "x-adapter config check"},
		},
		"bad proxy with a password": {
			func(p *patient) { p.configure("[network]\nproxy = \"ftp://ann:FAKE-pw@127.0.0.1:1\"", "") },
			[]string{"fault configuration", "network.proxy", "x-adapter config check"},
		},
		"broken config.json": {
			func(p *patient) { p.write(p.t, ".x-adapter/config.json", "{") },
			[]string{"fault configuration", "invalid_visibility_file", "x-adapter config check"},
		},
		"readable secret": {
			func(p *patient) { p.chmod(".x-adapter", 0o755); p.chmod(".x-adapter/config.toml", 0o644) },
			[]string{"fault permissions", "run: chmod 600 ~/.x-adapter/config.toml"},
		},
		"writable directory": {
			func(p *patient) { p.chmod(".x-adapter", 0o777) },
			[]string{"fault permissions", "run: chmod 700 ~/.x-adapter"},
		},
		"file in place of the logs": {
			func(p *patient) { p.write(p.t, ".x-adapter/logs", "") },
			[]string{"fault permissions", "run: mv ~/.x-adapter/logs ~/.x-adapter/logs.old"},
		},
		"port taken": {
			func(p *patient) {
				listener, err := net.Listen("tcp", "127.0.0.1:"+p.port)
				if err != nil {
					p.t.Fatal(err)
				}
				p.t.Cleanup(func() { listener.Close() })
			},
			[]string{"fault port", "port_in_use", "server.port", "x-adapter start"},
		},
		"gateway stopped under a client": {
			func(p *patient) { p.pointCodex(p.port, "sim-sim-model", "FAKE-token") },
			[]string{"fault gateway", "run: x-adapter start"},
		},
		"wrong key behind a list in the settings": {
			func(p *patient) { p.configure("", "api_key = \"FAKE-old\"\nmodels = [\"sim-model\"]") },
			[]string{"fault provider sim", "401", "x-adapter provider test sim"},
		},
		"refusal that names the account": {
			func(p *patient) {
				refusal := openaisim.ErrorStatus(http.StatusForbidden, "suspended", "ann@example.com is suspended")
				p.upstream.Inject(openaisim.ModelsPath, refusal, refusal)
			},
			[]string{"fault provider sim", "403", "x-adapter provider test sim"},
		},
		"upstream down": {
			func(p *patient) { p.server.Close() },
			[]string{"fault provider sim", "provider_request_failed", "x-adapter provider test sim"},
		},
		"upstream hangs": {
			func(p *patient) {
				p.upstream.Inject(openaisim.ModelsPath, sim.Hang(), sim.Hang())
				p.pointCodex(p.port, "sim-sim-model", "FAKE-token")
			},
			[]string{"fault provider sim", "did not answer within 8s", "x-adapter provider test sim"},
		},
		"damaged login": {
			func(p *patient) { p.write(p.t, authFile(traesim.CN), "{") },
			[]string{"fault provider trae cn", "invalid_trae_credentials", "x-adapter trae import --realm cn --force"},
		},
		"missing default model": {
			func(p *patient) { p.configure(`default_model = "sim-gone"`, `api_key = "FAKE-key"`) },
			[]string{"fault default model", "sim-gone", "x-adapter models"},
		},
		"client on a wrong port": {
			func(p *patient) { p.pointCodex("1", "sim-sim-model", "FAKE-token") },
			[]string{"fault client codex", "127.0.0.1:1,", "run: x-adapter connect codex"},
		},
		"client with a missing model": {
			func(p *patient) { p.pointCodex(p.port, "sim-gone", "FAKE-token") },
			[]string{"fault client codex", "sim-gone", "x-adapter connect codex --model"},
		},
		"client with a signed-out provider": {
			func(p *patient) { p.pointCodex(p.port, "doubao-work-auto", "FAKE-token") },
			[]string{"fault client codex", "not signed in", "x-adapter connect codex --model"},
		},
		"client with an old token": {
			func(p *patient) { p.pointCodex(p.port, "sim-sim-model", "FAKE-old") },
			[]string{"fault client codex", "server.client_token", "run: x-adapter connect codex"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPatient(t)
			c.plant(p)
			wantCheck(t, p.examine(t), c.want[0], c.want[1:]...)
		})
	}
}

func TestDoctorWritesNoFileAndRenewsNoToken(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.SG, traesim.CN)
	w.trae.ExpireAccessToken(traesim.CN)
	doubao := doubaosim.New(sim.Say("OK"))
	server := httptest.NewServer(doubao)
	defer server.Close()
	defer doubao.Close()
	w.home.write(t, doubaosim.ConfigFile, doubao.Account().Config())
	// With this skew, any other command would renew the global token too.
	w = w.with("X_ADAPTER_PORT="+unusedPort(t), "DOUBAO_BASE_URL="+server.URL, "X_ADAPTER_TRAE_REFRESH_SKEW_MS=100000000000")

	before := w.files(".")
	report := w.home.examine(t)
	fmt.Fprintf(w.shown, "%s", jsonx.Marshal(report))
	wantCheck(t, report, "ok provider trae global", "model")
	wantCheck(t, report, "note provider trae cn", "x-adapter trae refresh --realm cn")
	wantCheck(t, report, "ok provider doubao", "model")
	w.wantSent(traesim.ExchangePath, 0)
	if after := w.files("."); !maps.Equal(before, after) {
		t.Errorf("the files have changed, and are now %q", slices.Sorted(maps.Keys(after)))
	}
}
