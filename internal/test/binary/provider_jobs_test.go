package binary

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/internal/keypool"
	"github.com/xadapter/x-adapter/internal/test/sim/rig"
	"github.com/xadapter/x-adapter/providers"
)

const (
	relayKey = "sk-relay-rich-0123456789"
	// relayNarrowKey is refused at the quota path, and works elsewhere.
	relayNarrowKey = "sk-relay-narrow-0123456789"
	relayDeadKey   = "sk-relay-dead-0123456789"
)

// relay is an endpoint with an account, and a home in which it is declared.
type relay struct {
	*home
	declaration string

	mu      sync.Mutex
	posts   map[string]int // by path
	printed strings.Builder
}

// newRelay fails the test at its end if a key is in any output, or any file but the configuration.
func newRelay(t *testing.T, keys ...string) *relay {
	t.Helper()
	rig.AvoidMidnight()
	r := &relay{home: daemonHome(t), posts: map[string]int{}}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.declaration = fmt.Sprintf(`[providers.relay]
type = "openai"
base_url = "%s/v1"
api_keys = ["%s"]
quota_path = "quota"
checkin_path = "checkin"
tasks_path = "tasks"
task_claim_path = "claim/{taskId}"
task_status_path = "status/{taskId}"
`, server.URL, strings.Join(keys, `", "`))
	r.write(t, ".x-adapter/config.toml", r.declaration)
	t.Cleanup(func() {
		err := fs.WalkDir(os.DirFS(r.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && entry.Name() != "config.toml" {
				data, _ := os.ReadFile(filepath.Join(r.Dir, path)) // a file that is being written may be gone
				r.printed.Write(data)
			}
			return err
		})
		if err != nil || strings.Contains(r.printed.String(), "sk-relay") {
			t.Errorf("%v; a key may have leaked:\n%s", err, &r.printed)
		}
	})
	return r
}

func (r *relay) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	key := strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ")
	if req.Method == http.MethodPost {
		r.mu.Lock()
		r.posts[req.URL.Path]++
		r.mu.Unlock()
	}
	switch {
	case key == relayDeadKey:
		http.Error(w, `{"error":{"message":"invalid api key `+key+`"}}`, http.StatusUnauthorized)
	case key == relayNarrowKey && req.URL.Path == "/v1/quota":
		http.Error(w, `{"error":{"message":"not for `+key+`"}}`, http.StatusForbidden)
	default:
		_, _ = io.WriteString(w, map[string]string{
			"/v1/models":       `{"data":[{"id":"m"}]}`,
			"/v1/quota":        `{"remaining":12.5}`,
			"/v1/checkin":      `{"success":true,"credits":3,"message":"welcome, ` + key + `"}`,
			"/v1/tasks":        `[{"id":"share","title":"Share it"}]`,
			"/v1/claim/share":  `{"success":true}`,
			"/v1/status/share": `{"done":true}`,
		}[req.URL.Path])
	}
}

func (r *relay) wantPosts(t *testing.T, path string, want int) {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.posts[path] != want {
		t.Errorf("%s was sent %d times, want %d", path, r.posts[path], want)
	}
}

// provider runs `x-adapter provider …`, and returns its stdout and stderr.
func (r *relay) provider(t *testing.T, wantExit int, args ...string) (stdout, stderr string) {
	t.Helper()
	stdout, stderr, exitCode := r.cli(t, append([]string{"provider"}, args...)...)
	if exitCode != wantExit {
		t.Errorf("provider %q exited with %d: %s%s", args, exitCode, stdout, stderr)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.printed.WriteString(stdout + stderr)
	return stdout, stderr
}

func (r *relay) output(t *testing.T, args ...string) string {
	t.Helper()
	stdout, _ := r.provider(t, 0, args...)
	return stdout
}

func (r *relay) keys(t *testing.T) []keypool.Key {
	t.Helper()
	listed := parse[jobs.Listing](t, r.output(t, "list")).Providers
	for _, summary := range listed {
		if summary.Provider == "relay" {
			return summary.Keys
		}
	}
	t.Fatal("the relay is not listed")
	return nil
}

// overdue stops the gateway, and dates the last run of these jobs far back.
func (r *relay) overdue(t *testing.T, jobs ...string) {
	t.Helper()
	r.ok(t, "stop")
	for i, job := range jobs {
		jobs[i] = `"relay/` + job + `":{"lastRun":"2020-01-01T00:00:00Z"}`
	}
	r.write(t, ".x-adapter/state/jobs.json", `{"version":1,"state":{`+strings.Join(jobs, ",")+`}}`)
}

func (r *relay) awaitRun(t *testing.T, name string) {
	t.Helper()
	until(t, name+" has run", func() bool {
		for _, job := range parse[jobs.Agenda](t, r.output(t, "jobs")).Jobs {
			if job.Job == name {
				return job.LastRun.Year() > 2020
			}
		}
		return false
	})
}

func TestEachProviderCommandWithAndWithoutAGateway(t *testing.T) {
	t.Parallel()
	for _, where := range []string{"here", "gateway"} {
		t.Run(where, func(t *testing.T) {
			t.Parallel()
			r := newRelay(t, relayKey, relayNarrowKey)
			if where == "gateway" {
				r.start(t)
			}
			for _, step := range [][2]string{
				{"list", `{"name":"checkin","supported":false,"reason":"`},
				{"test relay", `{"key":"` + providers.Fingerprint(relayNarrowKey) + `","place":"entry2ofapi_keys","outcome":"ok"}`},
				{"quota relay", `"remaining":12.5,"used":null`},
				{"quota relay", `"remaining":null`},
				{"checkin relay", `"credits":3`},
				{"checkin relay", `"outcome":"skipped"`},
				{"checkin relay --force", `"credits":3`},
				{"tasks relay", `"id":"share"`},
				{"tasks relay --claim share", `"reward":{"credits":null}`},
				{"tasks relay --claim share", `"outcome":"skipped"`},
				{"tasks relay --status share", `"done":true`},
				{"jobs --resume relay/quota", `"key":"relay/checkin"`},
				{"jobs", `"task":"share","verdict":"accepted"`},
				{"checkin trae", `"supported":false,"message":"unsupported,because`},
				{"quota doubao", `"supported":false,"message":"unsupported,because`},
			} {
				wantText(t, compact(r.output(t, strings.Fields(step[0])...)), step[1])
			}
			r.wantPosts(t, "/v1/checkin", 4)
			r.wantPosts(t, "/v1/claim/share", 2)
			if keys := r.keys(t); *keys[0].Quota.Remaining != 12.5 || keys[1].State != keypool.OK || keys[1].Failures != 0 {
				t.Errorf("after a 403 on the quota path, the keys are %+v", keys)
			}
			r.fails(t, "provider_not_found", "provider", "test", "other")
			r.fails(t, "task_not_found", "provider", "tasks", "relay", "--claim", "other")
			r.fails(t, "job_not_found", "provider", "jobs", "--resume", "trae/catalog")
			r.provider(t, 1, "tasks", "relay", "--claim", "share", "--status", "share")
		})
	}
}

func TestOnlyATestDemotesADeadKey(t *testing.T) {
	t.Parallel()
	r := newRelay(t, relayKey, relayDeadKey)
	r.start(t)
	for _, command := range []string{"quota", "checkin", "tasks", "test"} {
		stdout, stderr := r.provider(t, 1, command, "relay")
		results := parse[jobs.Report](t, stdout).Keys
		if results[0].Outcome != jobs.OK || results[1].Outcome != jobs.Failed {
			t.Fatalf("%s printed %s", command, stdout)
		}
		wantText(t, stderr, "x-adapter: "+results[1].Error.Code+": ", providers.Fingerprint(relayDeadKey), "HTTP 401", "; ")
		if state := r.keys(t)[1].State; (state == keypool.Degraded) != (command == "test") {
			t.Errorf("after %s, the key is %s", command, state)
		}
	}
}

func TestNeitherRestartsNorCommandsAtOnceRepeatACheckIn(t *testing.T) {
	t.Parallel()
	r := newRelay(t, relayKey)
	for range 2 {
		r.overdue(t, "checkin")
		r.start(t)
		r.awaitRun(t, "checkin")
		r.wantPosts(t, "/v1/checkin", 1)
	}

	local := newRelay(t, relayKey)
	var commands sync.WaitGroup
	for range 6 {
		commands.Go(func() { local.output(t, "checkin", "relay") })
	}
	commands.Wait()
	local.wantPosts(t, "/v1/checkin", 1)
}

func TestDamagedJobsFilesAreSetAsideWithAWarning(t *testing.T) {
	t.Parallel()
	r := newRelay(t, relayKey)
	r.write(t, ".x-adapter/state/jobs.json", `{"version":1,"state":[`)
	r.write(t, ".x-adapter/state/claims.json", `{"version":99}`)
	r.start(t)
	r.output(t, "checkin", "relay")
	r.output(t, "jobs")
	wantText(t, r.ok(t, "logs"), "jobs.json.damaged-", "claims.json.damaged-", "set aside")
}

func TestAReloadTakesASoundScheduleAndRefusesABadOne(t *testing.T) {
	t.Parallel()
	r := newRelay(t, relayKey)
	r.overdue(t, "tasks")
	r.start(t)
	file := r.write(t, ".x-adapter/config.toml", r.declaration+`jobs.tasks = "every day"`)
	wantText(t, r.fails(t, "invalid_config", "reload"), file, "providers.relay.jobs.tasks")
	wantText(t, r.fails(t, "invalid_config", "config", "check"), file, "providers.relay.jobs.tasks")
	r.write(t, ".x-adapter/config.toml", r.declaration+`jobs.tasks = "0 9 * * *"`)
	r.ok(t, "reload")
	r.awaitRun(t, "tasks")
	r.wantPosts(t, "/v1/claim/share", 1)
}

func TestMetricsOfKeysQuotaAndJobs(t *testing.T) {
	t.Parallel()
	r := newRelay(t, relayKey, relayNarrowKey)
	r.overdue(t, "quota")
	running := r.start(t)
	r.awaitRun(t, "quota")
	resp, err := http.Get(running.URL + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	metrics, narrow := string(body), providers.Fingerprint(relayNarrowKey)
	r.printed.Write(body)
	wantText(t, metrics,
		`x_adapter_quota_remaining{key="`+providers.Fingerprint(relayKey)+`",provider="relay",unit=""} 12.5`,
		`x_adapter_key_state{key="`+narrow+`",provider="relay",state="ok"} 1`,
		`x_adapter_key_state{key="`+narrow+`",provider="relay",state="invalid"} 0`,
		`x_adapter_job_runs_total{name="quota",provider="relay",result="success"} 1`,
		`x_adapter_job_runs_total{name="checkin",provider="relay",result="error"} 0`)
	for _, unknown := range []string{`quota_remaining{key="` + narrow, "quota_used{", `name="catalog",provider="trae"`} {
		if strings.Contains(metrics, unknown) {
			t.Errorf("there is a series %s", unknown)
		}
	}
	if promtool, err := exec.LookPath("promtool"); err == nil {
		lint := exec.Command(promtool, "check", "metrics")
		lint.Stdin = strings.NewReader(metrics)
		if out, err := lint.CombinedOutput(); err != nil {
			t.Errorf("promtool check metrics: %v\n%s", err, out)
		}
	}
}
