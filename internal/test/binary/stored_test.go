package binary

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/doubaosim"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
)

// Most of these files are set aside or fetched again when they cannot be read, so
// it shows nothing that a command succeeds. Each check looks for the content.
func TestStoredFilesOfEveryReleaseAreUsedWhole(t *testing.T) {
	t.Parallel()
	type check struct {
		name, files string
		check       func(*storedFixture, []string)
	}
	// Each release has these checks, and those of the releases before it.
	added := map[string][]check{"0.2.0": {
		{"Trae's sign-ins", `/auth\.json$`, (*storedFixture).usesTraeSignIns},
		{"Doubao's login", `/doubao-work/config\.json$`, (*storedFixture).usesDoubaoLogin},
		{"catalogs", `\.models\.json$`, (*storedFixture).usesCatalogs},
		{"settings", `^\.x-adapter/config\.(toml|json)$`, (*storedFixture).usesSettings},
		{"key health", `/state/keys\.json$`, (*storedFixture).usesKeyHealth},
		{"jobs", `/state/jobs\.json$`, (*storedFixture).usesJobs},
		{"claims", `/state/claims\.json(\.lock)?$`, (*storedFixture).usesClaims},
		{"connect", `/state/connect-|^\.(claude|codex|pi|config/opencode)/`, (*storedFixture).undoesConnect},
		{"log", `/logs/.*\.jsonl$`, (*storedFixture).usesLog},
		{"runtime", `/runtime/|/logs/.*\.log$`, (*storedFixture).startsOverLeftovers},
		{"units", `^` + unitDir, (*storedFixture).usesUnits},
	}, "0.3.0": {
		{"list, adjustments and signatures", `/cache/providers/|/state/(adjustments\.json|signatures-)`, (*storedFixture).usesWhatTheVendorTaught},
		{"prices", `/cache/prices/`, (*storedFixture).usesPrices},
		{"provider states", `/state/providers\.json$`, (*storedFixture).usesProviderStates},
		{"capture", `/captures/`, (*storedFixture).usesCapture},
		{"daily totals", `/state/usage\.jsonl`, (*storedFixture).usesDailyTotals},
		{"renewal pause", `/renewal-pause\.json$`, (*storedFixture).usesRenewalPause},
		{"added key", `/keys/.*\.key$`, (*storedFixture).usesAddedKey},
	}}
	var checks []check
	releases, err := os.ReadDir(storedDir)
	mustWork(t, err)
	for _, release := range releases {
		checks = append(checks, added[release.Name()]...)
		files := readRelease(t, release.Name())
		unchecked := maps.Clone(files)
		for _, c := range checks {
			pattern := regexp.MustCompile(c.files)
			maps.DeleteFunc(unchecked, func(name, _ string) bool { return pattern.MatchString(name) })
			t.Run(release.Name()+"/"+c.name, func(t *testing.T) {
				t.Parallel()
				w := newStoredFixture(t)
				w.restore(files)
				names := slices.DeleteFunc(slices.Sorted(maps.Keys(w.fixture)), func(name string) bool { return !pattern.MatchString(name) })
				if len(names) == 0 {
					t.Fatalf("no fixture matches %s", c.files)
				}
				c.check(w, names)
			})
		}
		for name := range unchecked {
			t.Errorf("nothing checks %s of %s", name, release.Name())
		}
	}
}

func readRelease(t *testing.T, release string) map[string]string {
	t.Helper()
	files, dir := map[string]string{}, os.DirFS(filepath.Join(storedDir, release))
	err := fs.WalkDir(dir, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = fs.ReadFile(dir, name)
			files[name] = string(data)
		}
		return err
	})
	if err != nil {
		t.Fatalf("%v; to record this release, run: %s", err, recordStored)
	}
	return files
}

// restore puts a release's files into the home as if they had been written here two
// minutes ago, since caches, tokens, claims and logs all lapse. A fixture holds no
// device key, so a new one goes in.
func (w *storedFixture) restore(files map[string]string) {
	recorded := parse[struct {
		At time.Time `json:"started_at"`
	}](w.t, files[lockFile]).At
	age := (time.Since(recorded) - 2*time.Minute).Truncate(time.Second)
	deviceKey := traesim.NewAccount(traesim.SG).DeviceKey
	inPEM := func(kind string, der []byte, err error) string {
		mustWork(w.t, err)
		text := pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
		return strings.ReplaceAll(strings.TrimSpace(string(text)), "\n", `\n`)
	}
	private, privateErr := x509.MarshalPKCS8PrivateKey(deviceKey)
	public, publicErr := x509.MarshalPKIXPublicKey(deviceKey.Public())
	local := strings.NewReplacer(storedHome, w.home.Dir, storedBinary, w.home.Binary, storedRelay, w.relayURL,
		"FAKE PRIVATE KEY", inPEM("PRIVATE KEY", private, privateErr), "FAKE PUBLIC KEY", inPEM("PUBLIC KEY", public, publicErr))
	times := regexp.MustCompile(`\b2\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d|At": \d{13}\b`)
	w.fixture = map[string]string{}
	// The log has its day in its name, which the daily totals hold too.
	logName := strings.NewReplacer(recorded.Format(time.DateOnly)+".jsonl", recorded.Add(age).Format(time.DateOnly)+".jsonl")
	for name, content := range files {
		name = logName.Replace(name)
		content = logName.Replace(content)
		w.fixture[name] = times.ReplaceAllStringFunc(local.Replace(content), func(old string) string {
			const layout, field = "2006-01-02T15:04:05", `At": `
			if at, err := time.Parse(layout, old); err == nil {
				return at.Add(age).Format(layout)
			}
			millis, err := strconv.ParseInt(strings.TrimPrefix(old, field), 10, 64)
			mustWork(w.t, err)
			return field + strconv.FormatInt(millis+age.Milliseconds(), 10)
		})
		w.home.write(w.t, name, w.fixture[name])
	}

	for _, region := range []traesim.Region{traesim.SG, traesim.CN} {
		saved, account := w.saved(region), traesim.NewAccount(region)
		account.AccessToken, account.RefreshToken, account.DeviceKey = saved.Auth.AccessToken, saved.Auth.RefreshToken, deviceKey
		account.AppVersion = saved.Product.AppVersion // but Trae wants today's version code, not the stored one
		w.trae.SetAccount(account)
	}
}

// leaves flattens JSON into its plain values, by JSON Pointer.
func leaves(t *testing.T, text string) map[string]string {
	t.Helper()
	values, decoder := map[string]string{}, jsontext.NewDecoder(strings.NewReader(text))
	for decoder.PeekKind() != 0 {
		parent, read := decoder.StackIndex(decoder.StackDepth())
		token, err := decoder.ReadToken()
		mustWork(t, err)
		if isName := parent == '{' && read%2 == 0; !isName && !strings.ContainsRune("{}[]", rune(token.Kind())) {
			values[string(decoder.StackPointer())] = token.String()
		}
	}
	if len(values) == 0 {
		t.Fatalf("there is no value in %q", text)
	}
	return values
}

// wantWhole checks that got has every value of stored, but for those whose pointer matches changed.
func wantWhole(t *testing.T, got, stored, changed string) {
	t.Helper()
	values, exempt := leaves(t, got), regexp.MustCompile("^("+changed+")$")
	for pointer, want := range leaves(t, stored) {
		if value, found := values[pointer]; (!found || value != want) && !exempt.MatchString(pointer) {
			t.Errorf("%s is %q, and was stored as %q", pointer, value, want)
		}
	}
}

// member returns the JSON under a path of keys.
func member(t *testing.T, text string, path ...string) string {
	t.Helper()
	for _, key := range path {
		text = string(parse[map[string]jsonx.Value](t, text)[key])
	}
	return text
}

// The simulator wants the stored access token for a reply, and the refresh token and the device's key for a renewal.
func (w *storedFixture) usesTraeSignIns([]string) {
	gateway := w.start()
	for i, region := range []traesim.Region{traesim.SG, traesim.CN} {
		gateway.answers(region)
		w.ok("trae", "refresh", "--realm", region.Realm())
		w.wantExchanges(region, i+1)
		wantWhole(w.t, w.home.read(w.t, authFile(region)), w.fixture[authFile(region)], `/updatedAt|/auth/.*(Token|xpiresAt)`)
	}
}

// Without the pause, the refusal would cause a renewal, and the replay would succeed.
func (w *storedFixture) usesRenewalPause([]string) {
	w.trae.Inject(traesim.ChatPath, w.dataError(401, 1001))
	w.start().chat(w.t.Context(), traesim.CN).want(w.t, http.StatusUnauthorized, "trae_auth_rejected")
	w.wantSent(traesim.ExchangePath, 0)
}

// The simulator refuses any other cookie, query or user agent.
func (w *storedFixture) usesDoubaoLogin([]string) {
	w.start().ask("doubao-work-auto").want(w.t, http.StatusOK, "")
}

func (w *storedFixture) usesCatalogs(names []string) {
	var traeFiles []string
	for _, name := range names {
		if strings.Contains(name, "/doubao/") {
			w.usesDoubaoCatalog(name)
		} else {
			traeFiles = append(traeFiles, name)
		}
	}

	list := func() string { return member(w.t, w.ok("models", "--all", "--json"), "models") }
	cached := list()
	if asked := len(w.trae.Requests("")); asked > 0 {
		w.t.Errorf("%d requests went upstream in spite of the caches", asked)
	}
	for _, name := range traeFiles {
		for _, model := range parse[[]jsonx.Value](w.t, member(w.t, w.fixture[name], "models")) {
			wantText(w.t, cached, strings.TrimPrefix(member(w.t, string(model), "id"), `"`))
		}
		mustWork(w.t, os.Remove(w.path(name)))
	}
	wantWhole(w.t, cached, list(), `.*/created`)
}

// A file without a version lists the same models for every account, so it serves only while the menu fails.
func (w *storedFixture) usesDoubaoCatalog(name string) {
	w.doubao.Inject(doubaosim.CatalogPath, sim.Status(http.StatusServiceUnavailable, "{}"))
	listed := parse[[]jsonx.Value](w.t, member(w.t, w.ok("doubao", "models", "--all", "--json"), "models"))
	for _, stored := range parse[[]jsonx.Value](w.t, member(w.t, w.fixture[name], "models")) {
		id := `"doubao-` + strings.TrimPrefix(member(w.t, string(stored), "id"), `"`)
		at := slices.IndexFunc(listed, func(model jsonx.Value) bool { return member(w.t, string(model), "id") == id })
		if at < 0 {
			w.t.Fatalf("%s is not listed", id)
		}
		for _, field := range []string{"displayName", "supportedReasoningLevels", "defaultReasoningLevel"} {
			wantWhole(w.t, `{"v":`+member(w.t, string(listed[at]), field)+`}`, `{"v":`+member(w.t, string(stored), field)+`}`, "")
		}
	}
	if w.home.read(w.t, name) != w.fixture[name] {
		w.t.Errorf("a menu that failed has changed %s", name)
	}
}

func (w *storedFixture) usesSettings([]string) {
	all, shown := w.ok("models", "--all"), w.ok("models")
	for _, id := range []string{"doubao-work-pro\t", "relay-m\t"} {
		if !strings.Contains(all, id) || strings.Contains(shown, id) {
			w.t.Errorf("%s is not both known and hidden:\n%s\n%s", id, all, shown)
		}
	}
	if got, want := strings.Count(w.ok("config", "show"), `"source": "`+w.path(".x-adapter/config.toml")), strings.Count(w.fixture[".x-adapter/config.toml"], " = "); got != want {
		w.t.Errorf("%d settings come from config.toml, which has %d", got, want)
	}
}

func (w *storedFixture) usesKeyHealth(names []string) {
	shown := map[string]jsonx.Value{}
	for _, key := range w.relay.keys(w.t) {
		shown[key.Fingerprint] = jsonx.Marshal(key)
	}
	wantWhole(w.t, string(jsonx.Marshal(shown)), member(w.t, w.fixture[names[0]], "state", "relay"), "")
}

func (w *storedFixture) usesJobs(names []string) {
	shown, stored := map[string]jsonx.Value{}, w.fixture[names[0]]
	for _, job := range parse[[]jsonx.Value](w.t, member(w.t, w.ok("provider", "jobs"), "jobs")) {
		shown[parse[string](w.t, member(w.t, string(job), "key"))] = job
	}
	wantWhole(w.t, string(jsonx.Marshal(shown)), member(w.t, stored, "state"), `.*/(since|retryAt|failuresInARow|keyFailures/.*)`)

	// What is not shown must come through a save.
	w.home.write(w.t, names[0], stored+"\n\n")
	w.ok("provider", "jobs", "--resume", "relay/probe")
	saved := w.home.read(w.t, names[0])
	if wantWhole(w.t, saved, stored, "/version"); saved == stored+"\n\n" {
		w.t.Error("the file was not saved")
	}
}

func (w *storedFixture) usesClaims(names []string) {
	stored := member(w.t, w.fixture[names[0]], "state")
	wantWhole(w.t, member(w.t, w.ok("provider", "jobs"), "claims"), stored, "")
	w.relay.provider(w.t, 1, "checkin", "relay")
	if first := parse[[]jobs.Claim](w.t, stored)[0]; first.At.UTC().Day() == time.Now().UTC().Day() { // midnight lifts the bar
		w.relay.wantPosts(w.t, "/v1/checkin", 1) // for the key that was refused, and not for the other
	}
}

func (w *storedFixture) undoesConnect(names []string) {
	for _, name := range names {
		if _, client, isRecord := strings.Cut(strings.TrimSuffix(name, ".json"), "/connect-"); isRecord {
			w.ok("connect", client, "--undo")
		}
	}
	for _, name := range names {
		got, err := os.ReadFile(w.path(name))
		if want, existed := filesBeforeConnect()[name]; string(got) != want || existed == os.IsNotExist(err) {
			w.t.Errorf("after the undo, %s is %q (%v), want %q", name, got, err, want)
		}
	}

	// A file that was edited since is restored key by key, from another part of the record.
	for _, name := range names {
		w.home.write(w.t, name, w.fixture[name])
	}
	const codex, note = ".codex/config.toml", "# later\n"
	w.home.write(w.t, codex, note+w.fixture[codex])
	w.ok("connect", "codex", "--undo")
	if got, want := w.home.read(w.t, codex), note+filesBeforeConnect()[codex]; compact(got) != compact(want) {
		w.t.Errorf("after an edit and the undo, %s is %q, want %q", codex, got, want)
	}
}

func (w *storedFixture) usesLog(names []string) {
	stored := w.fixture[names[0]]
	if got := w.ok("logs", "-n", "all"); got != stored {
		w.t.Errorf("logs printed\n%s\nwant\n%s", got, stored)
	}
	wantWhole(w.t, member(w.t, w.ok("usage"), "total"), w.sumOfLog(stored), "")
}

// sumOfLog returns the total that `usage` must give for a log.
func (w *storedFixture) sumOfLog(log string) string {
	var requests, failures, input, output int
	for line := range strings.Lines(log) {
		if fields := leaves(w.t, line); fields["/protocol"] != "" {
			if requests++; fields["/status"] != "200" {
				failures++
				continue
			}
			input, output = input+parse[int](w.t, fields["/input_tokens"]), output+parse[int](w.t, fields["/output_tokens"])
		}
	}
	return fmt.Sprintf(`{"requests":%d,"errors":%d,"inputTokens":%d,"outputTokens":%d}`, requests, failures, input, output)
}

// What a crash leaves must not pass for a running gateway, nor keep a new one out.
func (w *storedFixture) startsOverLeftovers([]string) {
	wantText(w.t, w.ok("status"), `"running": false`)
	running := w.home.start(w.t)
	if got := member(w.t, w.home.read(w.t, lockFile), "pid"); got != strconv.Itoa(running.PID) {
		w.t.Errorf("the lock names %s, want %d", got, running.PID)
	}
}

// The home's PATH has no systemctl, so only files are read and written.
func (w *storedFixture) usesUnits(names []string) {
	if runtime.GOOS != "linux" {
		w.t.Skip("these are systemd's; internal/cli/install reads the plist")
	}
	for _, name := range names {
		w.home.write(w.t, ".config/systemd/user/"+filepath.Base(name), w.fixture[name])
	}
	next := w.with("X_ADAPTER_PORT=").run("install-service", "--output", w.path("next/x-adapter.service"))
	if next.succeeds(); strings.Contains(next.stderr.String(), "changes from") {
		w.t.Errorf("a new install would change the service: %s", &next.stderr)
	}
	wantText(w.t, w.home.read(w.t, "next/x-adapter.socket"), "ListenStream=127.0.0.1:"+unitPort)

	w.ok("uninstall-service", "--path", w.path(unitDir+"/x-adapter.service")) // refuses a unit that it does not know as its own
	if left := w.files(unitDir); len(left) > 0 {
		w.t.Errorf("the uninstall left %q", slices.Collect(maps.Keys(left)))
	}
}
