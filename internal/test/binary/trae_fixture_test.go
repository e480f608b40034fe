package binary

import (
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/simnet"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
)

// traeAnswer has no character twice, so any cut in it can be told from another.
const traeAnswer = "一二三四五六七八九十甲乙丙丁戊己庚辛壬癸子"

// openedFile is where the stand-in for a browser writes its address.
const openedFile = "opened"

// transcript is text that several goroutines write.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *transcript) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *transcript) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// traeFixture is a home whose only network is a simulated Trae. When its test ends,
// Trae must have refused nothing, no other host was asked for, and no secret shows
// in anything that the program printed, answered or wrote.
type traeFixture struct {
	t       *testing.T
	home    *home
	trae    *traesim.Server
	network *simnet.Net
	shown   *transcript
}

// newTraeFixture has an account in each region, and is signed in to none.
func newTraeFixture(t *testing.T, regions ...traesim.Region) *traeFixture {
	t.Helper()
	w := &traeFixture{t: t, home: newHome(t), trae: traesim.New(sim.Say(traeAnswer)), shown: &transcript{}}
	for _, region := range regions {
		w.trae.SetAccount(traesim.NewAccount(region))
	}
	var err error
	if w.network, err = simnet.Start(w.trae.Hosts()); err != nil {
		t.Fatal(err)
	}
	// Neither the browser nor the Trae app of the machine may take part.
	for _, opener := range []string{"bin/xdg-open", "bin/open"} {
		if err := os.Chmod(w.home.write(t, opener, "#!/bin/sh\necho \"$1\" >>\"$HOME/"+openedFile+"\"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	w.home.Env = append(w.network.Env(), "PATH="+w.path("bin"), "X_ADAPTER_PORT="+unusedPort(t))
	for _, region := range []traesim.Region{traesim.SG, traesim.CN} {
		manifest := w.path("product-" + region.Realm() + ".json")
		mustWork(t, traesim.NewAccount(region).WriteManifest(manifest))
		w.home.Env = append(w.home.Env, "X_ADAPTER_TRAE_"+strings.ToUpper(region.Realm())+"_PRODUCT_PATH="+manifest)
	}
	t.Cleanup(func() {
		w.network.Close()
		if faults := slices.Concat(w.trae.Refusals(), w.network.Refused()); len(faults) > 0 {
			t.Errorf("refused:\n%s", strings.Join(faults, "\n"))
		}
		w.wantNoLeak()
	})
	return w
}

// signedInFixture has imported the account of each region.
func signedInFixture(t *testing.T, regions ...traesim.Region) *traeFixture {
	t.Helper()
	w := newTraeFixture(t)
	for _, region := range regions {
		w.importAccount(traesim.NewAccount(region))
	}
	return w
}

// with is the same fixture, for commands that get more variables.
func (w *traeFixture) with(env ...string) *traeFixture {
	other, h := *w, *w.home
	h.Env, other.home = slices.Concat(h.Env, env), &h
	return &other
}

// in is the same fixture, reporting to a subtest.
func (w *traeFixture) in(t *testing.T) *traeFixture {
	other := *w
	other.t = t
	return &other
}

func (w *traeFixture) path(name string) string { return filepath.Join(w.home.Dir, name) }

func (w *traeFixture) importAccount(account traesim.Account) {
	w.t.Helper()
	w.trae.SetAccount(account)
	if err := account.WriteStorage(w.path("storage.json")); err != nil {
		w.t.Fatal(err)
	}
	w.run("trae", "import", "--force", "--realm", account.Region.Realm(), "--storage", w.path("storage.json")).succeeds()
}

type savedSignIn struct {
	Source  string `json:"source"`
	Region  string `json:"region"`
	Account struct {
		UID      string `json:"uid"`
		Nickname string `json:"nickname"`
	} `json:"account"`
	Auth struct {
		AccessToken      string `json:"accessToken"`
		RefreshToken     string `json:"refreshToken"`
		ExpiresAt        int64  `json:"expiresAt"`
		RefreshExpiresAt int64  `json:"refreshExpiresAt"`
		BaseURL          string `json:"authBaseUrl"`
	} `json:"auth"`
	Product struct {
		AppVersion  string `json:"appVersion"`
		VersionCode string `json:"versionCode"`
	} `json:"product"`
	Device struct {
		MachineID  string `json:"machineId"`
		DeviceID   string `json:"deviceId"`
		PrivateKey string `json:"privateKey"`
	} `json:"device"`
}

func authFile(region traesim.Region) string {
	return ".x-adapter/trae/" + region.Realm() + "/auth.json"
}

func (w *traeFixture) saved(region traesim.Region) savedSignIn {
	w.t.Helper()
	return parse[savedSignIn](w.t, w.home.read(w.t, authFile(region)))
}

// holdsLiveTokens reports whether auth.json has the pair that Trae accepts now.
func (w *traeFixture) holdsLiveTokens(region traesim.Region) bool {
	w.t.Helper()
	got, want := w.saved(region).Auth, w.trae.Account(region)
	return got.AccessToken == want.AccessToken && got.ExpiresAt == want.ExpiresAt.UnixMilli() &&
		got.RefreshToken == want.RefreshToken && got.RefreshExpiresAt == want.RefreshExpiresAt.UnixMilli()
}

// wantExchanges checks that Trae was asked n times and issued n pairs, and that the last is saved.
func (w *traeFixture) wantExchanges(region traesim.Region, n int) {
	w.t.Helper()
	w.wantSent(traesim.ExchangePath, n)
	if got := w.trae.Exchanges(); got != n {
		w.t.Errorf("Trae issued %d pairs of tokens, want %d", got, n)
	}
	if !w.holdsLiveTokens(region) {
		w.t.Error("auth.json does not hold the live tokens")
	}
}

func (w *traeFixture) wantSent(path string, n int) {
	w.t.Helper()
	if got := len(w.trae.Requests(path)); got != n {
		w.t.Errorf("%d requests went to %s, want %d", got, path, n)
	}
}

// wantHosts checks which hosts got the requests for a path, or all requests if it is empty.
func (w *traeFixture) wantHosts(path string, want ...string) {
	w.t.Helper()
	var got []string
	for _, req := range w.trae.Requests(path) {
		if !slices.Contains(got, req.Host) {
			got = append(got, req.Host)
		}
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		w.t.Errorf("contacted %q, want %q", got, want)
	}
}

// files returns the content of each regular file under a directory of the home.
func (w *traeFixture) files(dir string) map[string]string {
	w.t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(w.path(dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			files[path] = string(data)
		}
		return err
	})
	if err != nil && !os.IsNotExist(err) {
		w.t.Fatal(err)
	}
	return files
}

// unchanged notes the realm's files now, and returns the check that they still are so.
func (w *traeFixture) unchanged(region traesim.Region) (check func()) {
	dir := filepath.Dir(authFile(region))
	before := w.files(dir)
	return func() {
		w.t.Helper()
		if after := w.files(dir); !maps.Equal(before, after) {
			w.t.Errorf("the files %q have changed, and are now %q", slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after)))
		}
	}
}

func (w *traeFixture) wantNoLeak() {
	places, secrets := w.files("."), w.trae.Secrets()
	for _, region := range []traesim.Region{traesim.SG, traesim.CN} {
		if path := w.path(authFile(region)); places[path] != "" {
			// Trae never sees the key of a device that a login made.
			secrets = append(secrets, strings.Split(w.saved(region).Device.PrivateKey, "\n")[1:3]...)
			delete(places, path)
		}
	}
	places["the output and the replies"] = w.shown.String()
	for place, text := range places {
		for _, secret := range secrets {
			if before, _, found := strings.Cut(text, secret); found {
				w.t.Errorf("the secret %q is in %s, after %q", secret, place, before[max(0, len(before)-200):])
			}
		}
	}
}

// dataError, eventError and accountError are failures whose message repeats the request's secrets.
func (w *traeFixture) dataError(status, code int) http.HandlerFunc {
	return w.trae.Echo(func(message string) http.HandlerFunc { return traesim.ErrorStatus(status, code, message) })
}

func (w *traeFixture) eventError(code int, before ...string) http.HandlerFunc {
	return w.trae.Echo(func(message string) http.HandlerFunc {
		failure := traesim.Event("error", sim.JSON(map[string]any{"code": code, "message": message}))
		return sim.Stream(append(slices.Clone(before), failure)...)
	})
}

func (w *traeFixture) accountError(status int, code string) http.HandlerFunc {
	return w.trae.Echo(func(message string) http.HandlerFunc { return traesim.AccountError(status, code, message) })
}

// severed is the reply of a network that fails once the request has arrived.
func (w *traeFixture) severed(http.ResponseWriter, *http.Request) { w.network.Sever() }
