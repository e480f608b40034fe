package binary

import (
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/doubaosim"
	"github.com/xadapter/x-adapter/internal/test/sim/rig"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
	"github.com/xadapter/x-adapter/internal/version"
)

const (
	// storedDir has a home for each release. That of a published release never changes.
	storedDir    = "testdata/stored"
	recordStored = "RECORD_STORED=1 go test -run Stored ./internal/test/binary ./internal/cli/install"

	// These stand in a fixture for what differs between machines.
	storedHome, storedBinary, storedRelay = "/home/user", "/usr/local/bin/x-adapter", "http://relay.example"

	unitDir  = "units" // not where systemd looks, so that only the check of the units meets a service
	unitPort = "10177"
)

// filesBeforeConnect are the user's own, which an undo must bring back.
func filesBeforeConnect() map[string]string {
	return map[string]string{".claude/settings.json": "{\n  \"theme\": \"dark\"\n}\n", ".codex/config.toml": "# mine\nmodel = \"mine\"\n"}
}

// storedFixture is a home with a simulator for each kind of provider.
type storedFixture struct {
	*traeFixture
	doubao   *doubaosim.Server
	relay    *relay
	relayURL string
	vendor   storedVendor
	// fixture is a release's files as they were put into the home.
	fixture map[string]string
}

func newStoredFixture(t *testing.T) *storedFixture {
	t.Helper()
	rig.AvoidMidnight()
	w := &storedFixture{traeFixture: newTraeFixture(t), doubao: doubaosim.New(sim.Say(traeAnswer))}
	w.relay = &relay{home: w.home, posts: map[string]int{}}
	doubao, relay := httptest.NewServer(w.doubao), httptest.NewServer(http.HandlerFunc(w.serveRelay))
	t.Cleanup(func() {
		w.home.cli(t, "stop")
		w.doubao.Close()
		doubao.Close()
		relay.Close()
		if refusals := w.doubao.Refusals(); len(refusals) > 0 {
			t.Errorf("Doubao refused: %q", refusals)
		}
	})
	w.relayURL = relay.URL
	w.home.Env = append(w.home.Env, "DOUBAO_BASE_URL="+doubao.URL, "HTTP_PROXY="+relay.URL, "X_ADAPTER_PORT="+unusedPort(t))
	return w
}

func (w *storedFixture) serveRelay(out http.ResponseWriter, req *http.Request) {
	if req.Host == vendorHost {
		w.vendor.ServeHTTP(out, req)
		return
	}
	w.relay.ServeHTTP(out, req)
}

func (w *storedFixture) ok(args ...string) string {
	w.t.Helper()
	return w.home.ok(w.t, args...)
}

// start runs the gateway in the usual runtime directory.
func (w *storedFixture) start() *traeGateway {
	w.t.Helper()
	w.home.start(w.t)
	return &traeGateway{traeFixture: w.traeFixture, url: parse[struct {
		URL string `json:"url"`
	}](w.t, w.ok("config", "client")).URL}
}

func (g *traeGateway) ask(model string) gatewayReply {
	return g.send(g.t.Context(), http.MethodPost, "/v1/chat/completions", `{"model":"`+model+`","messages":[{"role":"user","content":"hi"}]}`)
}

// useEverything has the program write each file that it stores, and returns them by their place in the home.
func (w *storedFixture) useEverything() map[string]string {
	t := w.t
	w.home.write(t, ".x-adapter/config.toml", `[providers.trae]
model_cache_ttl = "1h"

[providers.doubao]
model_cache_ttl = "1h"

[providers.relay]
type = "openai"
base_url = "`+w.relayURL+`/v1"
api_keys = ["`+relayKey+`", "`+relayDeadKey+`"]
quota_path = "quota"
checkin_path = "checkin"
tasks_path = "tasks"
task_claim_path = "claim/{taskId}"

[providers.relay.jobs]
tasks = "6h"

[providers.vendor]
type = "openai"
base_url = "http://`+vendorHost+`/v1"
pricing_url = "http://`+vendorHost+`/api.json#vendor"
`)
	w.importAccount(traesim.NewAccount(traesim.SG))
	cn := traesim.NewAccount(traesim.CN)
	cn.AppVersion = "3.4.2" // that of the first recording, since it is in the name of a cache file
	mustWork(t, cn.WriteManifest(w.path("product-cn.json")))
	w.importAccount(cn)
	w.ok("trae", "refresh", "--realm", "cn")
	w.saveDoubaoLogin()

	w.relay.overdue(t, "quota", "checkin", "tasks")
	gateway := w.start()
	for _, job := range []string{"quota", "checkin", "tasks"} {
		w.relay.awaitRun(t, job)
	}
	w.relay.provider(t, 1, "test", "relay")
	gateway.answers(traesim.SG)
	gateway.answers(traesim.CN)
	gateway.ask("doubao-work-auto").want(t, http.StatusOK, "")
	w.trae.Inject(traesim.ChatPath, w.dataError(401, 1001), w.dataError(401, 1001))
	gateway.chat(t.Context(), traesim.CN).want(t, http.StatusUnauthorized, "trae_auth_rejected")
	w.ok("capture", "--for", "1h")
	if reply := gateway.ask("vendor-m"); reply.status != http.StatusOK {
		t.Errorf("the vendor's chat gave %+v", reply)
	}
	w.ok("capture", "--stop")
	gateway.ask("relay-missing").want(t, http.StatusNotFound, "model_not_found")
	for name, content := range filesBeforeConnect() {
		w.home.write(t, name, content)
	}
	for _, client := range []string{"claude", "codex", "pi", "opencode"} {
		w.ok("connect", client, "--model", "relay-m")
	}
	w.ok("models", "hide", "doubao-work-pro")
	w.ok("provider", "hide", "relay")
	lock := w.home.read(t, lockFile) // only a crash leaves it behind
	w.ok("stop")
	w.home.add(t, relayKey, "openai-compatible", "--name", "added", "--base-url", w.relayURL+"/v1", "--no-test")
	w.ok("install-service", "--port", unitPort, "--output", w.path(unitDir+"/x-adapter.service"))

	neutral := strings.NewReplacer(w.home.Dir, storedHome, w.home.Binary, storedBinary, w.relayURL, storedRelay)
	pemKey := regexp.MustCompile(`-----BEGIN (PUBLIC|PRIVATE) KEY-----[^"]*`)
	files := map[string]string{lockFile: lock}
	for path, content := range w.files(".") {
		// The others are the test's own props.
		if name := strings.TrimPrefix(path, w.home.Dir+"/"); strings.HasPrefix(name, ".") || strings.HasPrefix(name, unitDir) {
			files[name] = pemKey.ReplaceAllString(neutral.Replace(content), "FAKE $1 KEY")
		}
	}
	return files
}

// saveDoubaoLogin makes the call with which `doubao login` ends. The command itself needs a browser.
func (w *storedFixture) saveDoubaoLogin() {
	signedIn := w.doubao.Account()
	program := filepath.Join(w.t.TempDir(), "savelogin")
	mustWork(w.t, rig.Build{Package: "../../../providers/doubao/internal/doubaoaccount/accounttest/savelogin"}.To(program))
	save := exec.Command(program, w.path(".x-adapter"), signedIn.Cookie, string(jsonx.Marshal(signedIn.Query)), signedIn.UserAgent)
	if out, err := save.CombinedOutput(); err != nil {
		w.t.Fatalf("%v: %s", err, out)
	}
}

// wantPrivateDataDir checks the modes where they are made, since git does not keep a fixture's.
func (w *storedFixture) wantPrivateDataDir() {
	mustWork(w.t, filepath.Walk(w.path(".x-adapter"), func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode()&0o077 != 0 {
			w.t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestStoredFilesOfThisReleaseAreKept(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the fixtures are recorded on Linux")
	}
	t.Parallel()
	w := newStoredFixture(t)
	written, dir := w.useEverything(), filepath.Join(storedDir, version.Number)
	w.wantPrivateDataDir()
	if os.Getenv("RECORD_STORED") != "" {
		mustWork(t, os.Mkdir(dir, 0o755)) // fails for a release that has been recorded
		for name, content := range written {
			mustWork(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
			mustWork(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
		}
	}
	varying := regexp.MustCompile(`\d{4}-\d\d-\d\d|[0-9a-f]{8}\.key$|/xa_\w+`)
	kinds := func(files map[string]string) (names []string) {
		for name := range maps.Keys(files) {
			names = append(names, varying.ReplaceAllString(name, "*"))
		}
		slices.Sort(names)
		return slices.Compact(names)
	}
	if got, want := kinds(readRelease(t, version.Number)), kinds(written); !slices.Equal(got, want) {
		t.Errorf("%s has\n%q, and this build stores\n%q\nto record a release that has no directory, run: %s", dir, got, want, recordStored)
	}
}

func mustWork(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
