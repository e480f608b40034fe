package binary

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/doubaosim"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
	"github.com/xadapter/x-adapter/providers"
)

// quotedPrompt is in each of moodyEndpoint's errors, and must be in no state.
const quotedPrompt = "the secret plan"

// moodyEndpoint is a declared provider, "moody", whose behaviour a test changes as it goes.
type moodyEndpoint struct {
	*home
	t      *testing.T
	server *httptest.Server
	url    string

	mu     sync.Mutex
	routes map[string]http.HandlerFunc
	calls  map[string]int
	// publicList serves the model list without a key.
	publicList bool
}

func newMoodyEndpoint(t *testing.T, settings string) *moodyEndpoint {
	t.Helper()
	m := &moodyEndpoint{home: daemonHome(t), t: t, calls: map[string]int{}}
	m.routes = map[string]http.HandlerFunc{
		"models":           answering(http.StatusOK, `{"data":[{"id":"m"}]}`),
		"chat/completions": answering(http.StatusOK, `{"choices":[{"message":{"content":"ok"},"finish_reason":"stop"}]}`),
	}
	m.server = httptest.NewServer(m)
	t.Cleanup(m.server.Close)
	m.declare(settings)
	m.url = m.start(t).URL
	return m
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func refusing(status int) http.HandlerFunc {
	return answering(status, `{"error":{"message":"not with `+quotedPrompt+`"}}`)
}

func (m *moodyEndpoint) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	route := strings.TrimPrefix(req.URL.Path, "/v1/")
	m.mu.Lock()
	m.calls[route]++
	handler := m.routes[route]
	isPublic := m.publicList && route == "models"
	m.mu.Unlock()
	switch {
	case !isPublic && !strings.HasPrefix(req.Header.Get("Authorization"), "Bearer FAKE-live"):
		refusing(http.StatusUnauthorized)(w, req)
	case handler == nil:
		http.NotFound(w, req)
	default:
		handler(w, req)
	}
}

func (m *moodyEndpoint) on(route string, handler http.HandlerFunc) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.routes[route] = handler
}

func (m *moodyEndpoint) makeListPublic() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.publicList = true
}

func (m *moodyEndpoint) callsOf(route string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.calls[route]
}

func (m *moodyEndpoint) declare(settings string) {
	m.write(m.t, tomlFile, fmt.Sprintf("[providers.moody]\ntype = 'openai'\nbase_url = '%s/v1'\n%s\n", m.server.URL, settings))
}

func (m *moodyEndpoint) restart() {
	m.ok(m.t, "stop")
	m.url = m.start(m.t).URL
}

func (m *moodyEndpoint) post(path, body string) (status int, reply string) {
	m.t.Helper()
	resp, err := http.Post(m.url+path, "application/json", strings.NewReader(body))
	if err != nil {
		m.t.Fatal(err)
	}
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body) // the caller checks what arrived
	return resp.StatusCode, string(data)
}

// chat returns once the gateway has logged the request, which it does after noting its outcome.
func (m *moodyEndpoint) chat(wantStatus int) {
	m.t.Helper()
	logged := func() int { return strings.Count(m.ok(m.t, "logs", "-n", "all"), `"request_id"`) }
	before := logged()
	if status, reply := m.post("/v1/chat/completions", `{"model":"moody-m","messages":[{"role":"user","content":"hi"}]}`); status != wantStatus {
		m.t.Fatalf("status %d, want %d: %s", status, wantStatus, reply)
	}
	until(m.t, "the request is logged", func() bool { return logged() > before })
}

func (m *moodyEndpoint) providerStatus() catalog.Status {
	m.t.Helper()
	statuses := m.status(m.t).Daemon.Providers
	return statuses[len(statuses)-1]
}

// wantState checks `status`, and that `provider list` agrees.
func (m *moodyEndpoint) wantState(verdict catalog.Verdict, by catalog.Evidence, parts ...string) {
	m.t.Helper()
	state := m.providerStatus().State
	text := state.Code + " " + state.Cause + " " + state.Remedy
	if state.Verdict != verdict || state.Evidence != by || state.At.IsZero() != (by == "") || (state.Remedy == "") != (verdict == catalog.Ready) {
		m.t.Fatalf("the state is %+v, want %s by %q", state, verdict, by)
	}
	wantText(m.t, text, parts...)
	if strings.Contains(text, quotedPrompt) {
		m.t.Errorf("the state quotes the upstream: %s", text)
	}
	listed := parse[jobs.Listing](m.t, m.ok(m.t, "provider", "list")).Providers
	if got := listed[len(listed)-1].State; got != state {
		m.t.Errorf("provider list has %+v, and status %+v", got, state)
	}
}

const namedModel = "models = ['m']\n"

func TestAStateFollowsRepliesAndTests(t *testing.T) {
	t.Parallel()
	m := newMoodyEndpoint(t, namedModel+"api_key = 'FAKE-live'")
	m.ok(t, "models", "refresh")
	m.wantState(catalog.NotChecked, "", "x-adapter provider test moody")
	m.chat(http.StatusOK)
	m.wantState(catalog.Ready, catalog.ByGeneration)

	m.on("chat/completions", answering(http.StatusOK, "data: {\"choices\":[{\"delta\":{\"content\":\"half\"}}]}\n\n"))
	m.chat(http.StatusBadGateway)
	m.on("chat/completions", refusing(http.StatusBadRequest))
	m.chat(http.StatusBadRequest) // the client's mistake changes nothing
	m.wantState(catalog.Failing, catalog.ByGeneration, "upstream_stream_truncated")
	wantCheck(t, m.examine(t), "warning state moody", "failing, as of", "upstream_stream_truncated")

	m.ok(t, "provider", "test", "moody")
	m.chat(http.StatusBadRequest)
	m.wantState(catalog.Ready, catalog.ByTest)
	wantCheck(t, m.examine(t), "ok state moody", "ready, as of")
}

func TestAPassingTestClearsACutStream(t *testing.T) {
	t.Parallel()
	const half = "data: {\"choices\":[{\"delta\":{\"content\":\"half\"}}]}\n\n"
	m := newMoodyEndpoint(t, namedModel+"api_key = 'FAKE-live'")
	cutAndTest := func(cut http.HandlerFunc, want catalog.Verdict) {
		t.Helper()
		m.on("chat/completions", cut)
		m.chat(http.StatusBadGateway)
		m.wantState(catalog.Failing, catalog.ByGeneration)
		m.ok(t, "provider", "test", "moody")
		m.wantState(want, catalog.ByTest)
	}
	cutAndTest(sim.Cut(half), catalog.Ready)
	cutAndTest(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, catalog.Ready)

	m.makeListPublic()
	cutAndTest(sim.Cut(half), catalog.NotChecked)
}

func TestADoubaoStateFollowsTheEvidenceUntilANewLogin(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	wantState := func(verdict catalog.Verdict, by catalog.Evidence) {
		t.Helper()
		until(t, fmt.Sprintf("Doubao is %s by %q", verdict, by), func() bool {
			state := w.status(t).Daemon.Providers[1].State
			return state.Verdict == verdict && state.Evidence == by
		})
	}
	ask := func() {
		client := w.chatter("")
		client.ask(weatherQuestion)
	}
	failWith := func(reply http.HandlerFunc) {
		t.Helper()
		w.doubao.Inject(doubaosim.CompletionPath, reply)
		ask()
		wantState(catalog.Failing, catalog.ByGeneration)
	}
	wantState(catalog.NotChecked, "")
	w.ok(t, "provider", "test", "doubao")
	wantState(catalog.Ready, catalog.ByTest)

	failWith(doubaosim.PlanNotice(doubaosim.QuotaSpent, "no quota"))
	w.ok(t, "provider", "test", "doubao")
	wantState(catalog.NotChecked, catalog.ByTest)
	ask()
	wantState(catalog.Ready, catalog.ByGeneration)

	failWith(doubaosim.ErrorEvent(doubaosim.CodeLoginExpired, "expired"))
	w.signIn(w.doubao.Account())
	wantState(catalog.NotChecked, "")
}

func TestAFailureOutlivesARestartButNotNewSettings(t *testing.T) {
	t.Parallel()
	m := newMoodyEndpoint(t, namedModel+"api_key = 'FAKE-dead'")
	m.cli(t, "provider", "test", "moody")
	m.ok(t, "reload")
	m.restart()
	m.ok(t, "models", "refresh")
	m.wantState(catalog.Failing, catalog.ByTest, "HTTP 401", "check api_key")
	if stored := m.read(t, ".x-adapter/state/providers.json"); strings.Contains(stored, "FAKE") || strings.Contains(stored, quotedPrompt) {
		t.Errorf("the file holds a key or the upstream's words:\n%s", stored)
	}

	m.declare(namedModel + "api_key = 'FAKE-live'")
	m.ok(t, "reload")
	m.wantState(catalog.NotChecked, "")

	m.server.Close()
	m.ok(t, "stop")
	m.cli(t, "provider", "test", "moody") // without a gateway
	m.start(t)
	m.wantState(catalog.Failing, catalog.ByTest, "cannot reach moody")
}

func TestAPublicModelListProvesNothingAboutTheKey(t *testing.T) {
	t.Parallel()
	m := newMoodyEndpoint(t, "api_key = 'FAKE-dead'")
	m.makeListPublic()
	m.ok(t, "models", "refresh")
	m.wantState(catalog.NotChecked, catalog.ByModelList)
	m.ok(t, "provider", "test", "moody")
	m.wantState(catalog.NotChecked, catalog.ByTest, "public", "doctor --chat")

	m.chat(http.StatusUnauthorized)
	wantCheck(t, m.examine(t), "warning key moody", "api_key", "refused it")
	m.ok(t, "models", "refresh")
	m.ok(t, "provider", "test", "moody")
	m.wantState(catalog.Failing, catalog.ByGeneration, "HTTP 401")
	if keys := m.providerStatus().FailedKeys; len(keys) != 1 {
		t.Errorf("after a test that proves nothing, the failed keys are %+v", keys)
	}

	m.declare("")
	m.ok(t, "reload")
	m.ok(t, "models", "refresh")
	m.wantState(catalog.Ready, catalog.ByModelList) // no key is left to prove
}

func TestOnlyQuotaOrAReplyShowsThatQuotaIsBack(t *testing.T) {
	t.Parallel()
	m := newMoodyEndpoint(t, "api_key = 'FAKE-live'\nquota_path = 'quota'")
	m.on("chat/completions", refusing(http.StatusPaymentRequired))
	m.chat(http.StatusTooManyRequests)
	m.ok(t, "models", "refresh")
	m.wantState(catalog.Failing, catalog.ByGeneration, "insufficient_quota", "add credit")
	m.ok(t, "provider", "test", "moody")
	m.ok(t, "provider", "test", "moody")
	m.wantState(catalog.NotChecked, catalog.ByTest, "quota")

	m.on("quota", answering(http.StatusOK, `{"remaining":0}`))
	m.ok(t, "provider", "quota", "moody")
	m.wantState(catalog.Failing, catalog.ByQuota, "quota_spent")
	m.on("quota", answering(http.StatusOK, `{"remaining":5}`))
	m.ok(t, "provider", "quota", "moody")
	m.wantState(catalog.Ready, catalog.ByQuota)

	m.ok(t, "provider", "test", "moody")
	m.on("quota", refusing(http.StatusUnauthorized)) // as for a key that is barred from billing
	m.cli(t, "provider", "quota", "moody")
	m.wantState(catalog.Ready, catalog.ByTest)
}

func TestADeadKeyIsNamedByItsPlace(t *testing.T) {
	t.Parallel()
	m := newMoodyEndpoint(t, "api_keys = ['FAKE-live', 'FAKE-live', 'FAKE-dead']")
	wantNamed := func(place string) {
		t.Helper()
		stdout, stderr, _ := m.cli(t, "provider", "test", "moody")
		wantText(t, stdout, place)
		wantText(t, stderr, place)
		wantText(t, m.ok(t, "provider", "list"), "replace or remove "+place)
		m.wantState(catalog.Ready, catalog.ByTest) // the other key works
		keys := m.providerStatus().FailedKeys
		if len(keys) != 1 || keys[0].Fingerprint != providers.Fingerprint("FAKE-dead") || keys[0].Place != place {
			t.Errorf("the failed keys are %+v", keys)
		}
	}
	wantNamed("entry 3 of api_keys")
	wantCheck(t, m.examine(t), "warning provider moody", "replace or remove entry 3 of api_keys")

	file := m.write(t, "keys.txt", "\uFEFFFAKE-live\r\n\r\n\r\n  FAKE-dead\r\n")
	m.declare("api_key_file = '" + file + "'")
	m.ok(t, "reload")
	wantNamed("line 4 of " + file)
}

func TestThePageKnowsTheModelsAfterARestart(t *testing.T) {
	t.Parallel()
	m := newMoodyEndpoint(t, "api_key = 'FAKE-live'")
	m.ok(t, "models", "refresh")
	m.restart()
	wantText(t, getText(m.url+"/ui/api/state"), `"moody-m"`)

	m.declare("models = ['big-x']\n[providers.moody-big]\ntype = 'anthropic'\nmodels = ['x']\nbase_url = '" + m.server.URL + "'")
	m.restart()
	wantText(t, getText(m.url+"/ui/api/state"), `"moody-big-x"`)
	wantText(t, m.ok(t, "status"), "model_id_clash")
	if calls := m.callsOf("models"); calls != 1 {
		t.Errorf("the list was fetched %d times", calls)
	}
}

func TestSetupIsAdvisedUntilAProviderIsSetUp(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	running := h.start(t)
	wantText(t, getText(running.URL+"/v1/models"), "all_providers_unavailable", "none is set up; run: x-adapter setup")
	wantText(t, h.ok(t, "logs"), "x-adapter setup")
	wantCheck(t, h.examine(t), "note providers", "x-adapter setup")

	m := newMoodyEndpoint(t, "api_key = 'FAKE-live'")
	output := m.ok(t, "doctor")
	for _, advice := range []string{"x-adapter setup", "trae import", "doubao login"} {
		if strings.Contains(output, advice) {
			t.Errorf("%q is advised in:\n%s", advice, output)
		}
	}
}

func (w *traeFixture) wantVerdicts(want string) {
	w.t.Helper()
	var got []string
	for _, realm := range parse[jobs.Listing](w.t, w.home.ok(w.t, "provider", "list")).Providers[0].Realms {
		got = append(got, realm.Realm+" "+string(realm.State.Verdict))
	}
	if strings.Join(got, ", ") != want {
		w.t.Errorf("the states are %q, want %q", got, want)
	}
}

func TestEachTraeRealmHasItsOwnStateUntilANewLogin(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.SG, traesim.CN)
	w.wantVerdicts("global not_checked, cn not_checked")
	w.home.ok(t, "provider", "test", "trae")
	w.wantVerdicts("global ready, cn ready")

	w.trae.ExpireAccessToken(traesim.CN)
	w.trae.Inject(traesim.ExchangePath, w.accountError(http.StatusUnauthorized, "20101"), w.accountError(http.StatusUnauthorized, "20101"))
	w.home.cli(t, "provider", "test", "trae")
	w.wantVerdicts("global ready, cn failing")
	again := traesim.NewAccount(traesim.CN)
	again.AccessToken += "-again"
	again.RefreshToken += "-again"
	w.importAccount(again)
	w.wantVerdicts("global ready, cn not_checked")
}

func TestARefusedKeysRemedyNamesTheSettingInUse(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "key")
	mustWork(t, os.WriteFile(file, []byte("FAKE-dead\n"), 0o600))
	for setting, value := range map[string]string{"api_key": "'FAKE-dead'", "api_keys": "['FAKE-dead']", "api_key_file": "'" + file + "'"} {
		m := newMoodyEndpoint(t, namedModel+setting+" = "+value)
		m.cli(t, "provider", "test", "moody")
		m.wantState(catalog.Failing, catalog.ByTest, "check "+setting+" under")
	}
}
