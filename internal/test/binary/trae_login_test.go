package binary

import (
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
)

var printedAuthorization = regexp.MustCompile(`(https://\S+/authorization\?\S+)\s`)

// beginLogin returns once the command waits for the browser, with the callback that
// would complete it.
func (w *traeFixture) beginLogin(region traesim.Region) (*traeProcess, traesim.Callback) {
	w.t.Helper()
	p := w.run("trae", "login", "--realm", region.Realm(), "--no-browser")
	until(w.t, "the address is printed", func() bool { return !p.running() || printedAuthorization.MatchString(p.stderr.String()) })
	match := printedAuthorization.FindStringSubmatch(p.stderr.String())
	if match == nil {
		w.t.Fatalf("no address in %q", &p.stderr)
	}
	callback, err := w.trae.Authorize(match[1], region)
	if err != nil {
		w.t.Fatal(err)
	}
	return p, callback
}

func (w *traeFixture) callBack(callback traesim.Callback, want int) {
	w.t.Helper()
	status, page, err := callback.Call(w.t.Context())
	if _, _ = w.shown.Write([]byte(page)); err != nil || status != want {
		w.t.Fatalf("the callback %s got %d %q, %v; want %d", callback.Query, status, page, err, want)
	}
}

// login plays the browser's part, and returns the command to see how it ends.
func (w *traeFixture) login(region traesim.Region) *traeProcess {
	w.t.Helper()
	p, callback := w.beginLogin(region)
	w.callBack(callback, http.StatusOK)
	return p
}

func TestTraeLoginPinsTheRegionAndCanBeRenewed(t *testing.T) {
	t.Parallel()
	for _, region := range []traesim.Region{traesim.SG, traesim.US, traesim.CN} {
		t.Run(string(region), func(t *testing.T) {
			w := newTraeFixture(t, traesim.SG, traesim.US, traesim.CN)
			if got := compact(w.login(region).succeeds()); !strings.HasPrefix(got, `{"login":"completed","provider":"trae","realm":"`+region.Realm()+`"`) {
				t.Errorf("output = %s", got)
			}
			w.wantExchanges(region, 1)
			saved, account := w.saved(region), w.trae.Account(region)
			if saved.Source != "oauth" || saved.Region != string(region) || saved.Auth.BaseURL != "https://"+region.AccountHost() ||
				saved.Account.UID != account.UID || saved.Account.Nickname != account.Nickname || saved.Device.DeviceID != "0" {
				t.Errorf("saved %+v", saved)
			}
			if info, err := os.Stat(w.path(authFile(region))); err != nil || info.Mode().Perm() != 0o600 {
				t.Errorf("auth.json is %v, %v; want the mode 0600", info, err)
			}
			if _, err := os.Stat(w.path(openedFile)); err == nil {
				t.Error("a browser was opened")
			}

			w.trae.ExpireAccessToken(region)
			w.serve().answers(region)
			w.wantExchanges(region, 2)
			w.wantHosts("", slices.Compact([]string{region.GuidanceHosts()[0], region.AccountHost(), region.DataHost()})...)
		})
	}
}

func TestAnyOneSignalPinsTheRegion(t *testing.T) {
	t.Parallel()
	w := newTraeFixture(t, traesim.SG)
	for _, tt := range [][3]string{
		{"userRegion", "US-East", "us"},
		{"userRegion", "australia", "sg"},
		{"userTag", "us", "us"},
		{"userInfo", `{"AIRegion":"US"}`, "us"},
		{"host", "api-us-east.trae.ai", "us"},
		{"dataHost", "https://coreva-normal.trae.ai", "us"},
	} {
		p, callback := w.beginLogin(traesim.SG)
		w.callBack(callback.With("userRegion", "").With("host", "").With(tt[0], tt[1]), http.StatusOK)
		if p.succeeds(); w.saved(traesim.SG).Region != tt[2] {
			t.Errorf("%s=%s gave the region %s", tt[0], tt[1], w.saved(traesim.SG).Region)
		}
	}
	w.wantHosts(traesim.ExchangePath, traesim.SG.AccountHost()) // a callback never chooses where its code goes
}

func TestLoginRefusesAnUnsupportedAccountBeforeItTakesADeviceSlot(t *testing.T) {
	t.Parallel()
	w := newTraeFixture(t, traesim.SG, traesim.CN)
	defer w.unchanged(traesim.SG)()
	defer w.unchanged(traesim.CN)()
	for _, tt := range []struct {
		region             traesim.Region
		name, value, words string
	}{
		{traesim.SG, "userTag", "usttp", "US cluster"},
		{traesim.SG, "apiHost", "https://grow-normal.traeapi.us", "US cluster (grow-normal.traeapi.us)"},
		{traesim.SG, "dataHost", "core-normal.traeapi.us", "US cluster (core-normal.traeapi.us)"},
		{traesim.CN, "host", "https://console.enterprise.trae.cn", "enterprise account (console.enterprise.trae.cn)"},
	} {
		p, callback := w.beginLogin(tt.region)
		w.callBack(callback.With(tt.name, tt.value), http.StatusOK)
		wantText(t, p.fails("unsupported_trae_account"), tt.words)
	}
	w.trae.Inject(traesim.GuidancePath, sim.Status(200, `{"Result":{"LoginHost":"www.trae.ai","AuthHost":"grow-normal.traeapi.us"}}`))
	w.run("trae", "login", "--realm", "global", "--no-browser").fails("unsupported_trae_account")
	w.wantSent(traesim.ExchangePath, 0)
}

func TestTraeLoginReusesTheDeviceAndStopsAtTheLimit(t *testing.T) {
	t.Parallel()
	w := newTraeFixture(t, traesim.SG)
	w.trae.SetDeviceLimit(true)
	unchanged := w.unchanged(traesim.SG)
	wantText(t, w.login(traesim.SG).fails("trae_device_limit_reached"), "sign out", "trae import")
	w.wantSent(traesim.ExchangePath, 1)
	unchanged()

	w.importAccount(w.trae.Account(traesim.SG))
	device := w.saved(traesim.SG).Device
	w.login(traesim.SG).succeeds()
	if w.saved(traesim.SG).Device != device || w.trae.Exchanges() != 1 || !w.holdsLiveTokens(traesim.SG) {
		t.Errorf("saved %+v", w.saved(traesim.SG))
	}
}

func TestARefusedCallbackDoesNotEndTheWait(t *testing.T) {
	t.Parallel()
	w := newTraeFixture(t, traesim.SG)
	p, callback := w.beginLogin(traesim.SG)
	for _, wrong := range [][2]string{
		{"loginTraceID", "00000000-0000-4000-8000-000000000000"},
		{"loginTraceID", ""},
		{"state", strings.Repeat("0", 48)},
		{"error", "access_denied"},
		{"authCodeInfo", ""},
		{"host", "https://login.example.test"},
		{"host", "http://api-sg-central.trae.ai"},
		{"apiHost", "https://growsg-normal.trae.ai.example.test"},
		{"apiHost", "https://api.trae.cn"},
		{"dataHost", "https://coresg-normal.trae.ai:8443"},
	} {
		w.callBack(callback.With(wrong[0], wrong[1]), http.StatusBadRequest)
	}
	elsewhere := callback
	elsewhere.URL += "/more"
	w.callBack(elsewhere, http.StatusNotFound)
	if status, _, err := callback.Send(t.Context(), http.MethodPost); status != http.StatusNotFound {
		t.Errorf("POST got %d, %v", status, err)
	}
	w.wantSent(traesim.ExchangePath, 0)

	spent, release := w.trae.HoldExchange()
	w.callBack(callback, http.StatusOK)
	awaitValue(t, "the code is spent", spent)
	if status, _, err := callback.Send(t.Context(), http.MethodGet); err == nil && status != http.StatusConflict {
		t.Errorf("a second callback got %d, want 409 or a closed port", status)
	}
	release()
	p.succeeds()
	w.wantExchanges(traesim.SG, 1)
}

func TestGuidanceIsAskedInOrderAndHeldToTheAllowlist(t *testing.T) {
	t.Parallel()
	w := newTraeFixture(t, traesim.SG)
	w.trae.Inject(traesim.GuidancePath,
		sim.Status(200, `{"Result":{"LoginHost":"www.example.test"}}`),
		sim.Status(200, `{"Result":{"LoginHost":"www.trae.ai","AuthHost":"account.example.test"}}`),
		sim.Status(200, `{"Result":{"LoginHost":"www.trae.cn"}}`))
	if stderr := w.run("trae", "login", "--realm", "global").fails("trae_login_guidance_failed"); printedAuthorization.MatchString(stderr) {
		t.Errorf("the user was sent somewhere: %s", stderr)
	}
	w.wantSent("", 3)
	for i, req := range w.trae.Requests(traesim.GuidancePath) {
		if want := traesim.SG.GuidanceHosts()[i]; req.Host != want {
			t.Errorf("attempt %d went to %s, want %s", i, req.Host, want)
		}
	}

	w.trae.Inject(traesim.GuidancePath, sim.Status(500, ""), sim.Status(200, `{"data":{"hosts":{"loginUrl":"https://www.trae.ai/","apiHost":"grow-normal.trae.ai"}}}`))
	w.login(traesim.SG).succeeds()
	w.refresh(traesim.SG).succeeds()
	w.wantHosts(traesim.ExchangePath, "grow-normal.trae.ai")
}

func TestASettingCannotAddAHost(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.SG)
	for _, role := range []string{"WEB", "AUTH", "DATA"} {
		w.with("X_ADAPTER_TRAE_GLOBAL_"+role+"_BASE_URL=https://trae.example.test").
			run("trae", "login", "--realm", "global", "--no-browser").fails("invalid_trae_host")
	}
	w.wantSent("", 0)
}

func TestAFailedLoginKeepsTheStoredSignIn(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.SG)
	defer w.unchanged(traesim.SG)()
	for i, tt := range []struct {
		code  string
		reply http.HandlerFunc
	}{
		{"trae_device_limit_reached", w.accountError(403, "20401")},
		{"trae_oauth_exchange_failed", w.accountError(403, "20403")},
		{"trae_oauth_exchange_failed", w.accountError(500, "20401")},
		{"trae_oauth_exchange_failed", w.severed},
		{"trae_oauth_token_missing", sim.Status(200, `{"Result":{"RefreshToken":"FAKE-half"}}`)},
		{"trae_oauth_refresh_missing", sim.Status(200, `{"Result":{"Token":"FAKE-half"}}`)},
	} {
		w.trae.Inject(traesim.ExchangePath, tt.reply)
		w.login(traesim.SG).fails(tt.code)
		w.wantSent(traesim.ExchangePath, i+1)
	}
}

func TestALoginEndsOnTheTimeoutAndOnCtrlC(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.SG)
	defer w.unchanged(traesim.SG)()
	withRisingLimit(t, func(limit time.Duration) bool {
		p := w.with(inMillis("X_ADAPTER_TRAE_AUTH_TIMEOUT_MS", limit)).run("trae", "login", "--realm", "global", "--no-browser")
		p.exitCode()
		if !printedAuthorization.MatchString(p.stderr.String()) {
			return false
		}
		p.fails("trae_oauth_timeout")
		return true
	})

	p, _ := w.beginLogin(traesim.SG)
	p.signal(syscall.SIGINT)
	if code := p.exitCode(); code <= 0 || p.stdout.String() != "" {
		t.Errorf("exited with %d and %q, want an orderly failure", code, &p.stdout)
	}
	w.wantSent(traesim.ExchangePath, 0)
}

func TestCtrlCAfterTheCodeIsSpentKeepsTheNewSignIn(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.SG)
	spent, release := w.trae.HoldExchange()
	p := w.login(traesim.SG)
	awaitValue(t, "the code is spent", spent)
	p.signal(syscall.SIGINT)
	time.Sleep(grace)
	release()
	p.exitCode()
	w.wantExchanges(traesim.SG, 1)
}

func TestTraeLoginOpensTheBrowser(t *testing.T) {
	t.Parallel()
	w := newTraeFixture(t, traesim.CN)
	p := w.run("trae", "login", "--realm", "cn")
	var opened []byte
	until(t, "the browser is opened", func() bool {
		opened, _ = os.ReadFile(w.path(openedFile))
		return strings.HasSuffix(string(opened), "\n") || !p.running()
	})
	if err := w.trae.Browse(t.Context(), strings.TrimSpace(string(opened)), traesim.CN); err != nil {
		t.Fatalf("%v\n%s", err, &p.stderr)
	}
	p.succeeds()
	w.wantExchanges(traesim.CN, 1)
}

func TestWithoutATerminalTheRealmMustBeNamed(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.SG)
	for _, command := range []string{"login", "refresh", "import"} {
		wantText(t, w.run("trae", command).fails("missing_trae_realm"), "--realm")
	}
	w.wantSent("", 0)
}
