package binary

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/capture"
	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/anthropicsim"
	"github.com/xadapter/x-adapter/internal/test/sim/doubaosim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/internal/test/sim/responsessim"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
)

// Each credential of this test starts so, and no other text does.
const planted = "PLANTED"

// careless refuses a request that asks for it, and repeats all that the request carried.
func careless(usual http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || !strings.Contains(r.URL.Path, "/careless/") {
			usual.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Set-Cookie", "session="+planted+"-new-cookie; Path=/")
		w.Header().Set("X-Echo", fmt.Sprint(r.Header))
		w.Header().Set("Server", r.Header.Get("Authorization"))
		http.Error(w, sim.JSON(map[string]string{"message": "refused", "seen": fmt.Sprint(r.URL, r.Header, w.Header())}), http.StatusBadRequest)
	})
}

// leaksIn searches every file of the home but those that are there to hold credentials. It also
// searches the deltas of each captured stream, joined.
func leaksIn(w *traeFixture, secrets []string) (leaks []string) {
	files := w.files(".")
	for _, holder := range []string{tomlFile, "keys.txt", "storage.json", doubaosim.ConfigFile, authFile(traesim.SG)} {
		delete(files, w.path(holder))
	}
	delta := regexp.MustCompile(`\\"(?:content|text|delta|response)\\":\\"([^"]*)\\"`)
	for path, text := range files {
		var joined strings.Builder
		for _, match := range delta.FindAllStringSubmatch(text, -1) {
			joined.WriteString(match[1])
		}
		for _, secret := range secrets {
			if before, _, found := strings.Cut(text+"\n"+joined.String(), secret); found {
				leaks = append(leaks, fmt.Sprintf("%s in %s, after %q", secret, filepath.Base(path), before[max(0, len(before)-100):]))
			}
		}
	}
	return leaks
}

func TestACaptureOnEveryProviderStoresNoCredential(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.SG)
	parrot := func(c sim.Conversation) sim.Reply {
		if len(c.Tools) > 0 {
			return weatherModel(c)
		}
		return sim.Reply{Text: c.Turns[len(c.Turns)-1].Text}
	}
	doubao := doubaosim.New(parrot)
	doubaoURL := serveForTest(t, doubao)
	t.Cleanup(doubao.Close)
	login := doubaosim.DefaultAccount()
	w.home.write(t, doubaosim.ConfigFile, login.Config())

	key := planted + "-key-0123456789/abc+def"
	keyFile := w.home.write(t, "keys.txt", key+"\r\n"+planted+"-unused-key\r\n")
	var config strings.Builder
	fmt.Fprintf(&config, "server.client_token = '%s-client-token'\n", planted)
	endpoints := map[string]http.Handler{
		"openai":    openaisim.New(parrot, key),
		"anthropic": anthropicsim.New(parrot, key),
		"responses": responsessim.New(parrot, key),
		"opencode":  http.StripPrefix("/inference/openai", openaisim.New(parrot, key)),
	}
	for kind, handler := range endpoints {
		url, base := serveForTest(t, careless(handler)), "/v1"
		common := fmt.Sprintf("type = '%s'\nmodels = ['sim-model']\n", kind)
		if kind == "opencode" {
			base = ""
			common += "pricing_url = ''\n"
		}
		fmt.Fprintf(&config, "[providers.%s]\n%sbase_url = '%s%s'\napi_key_file = '%s'\n", kind, common, url, base, keyFile)
		fmt.Fprintf(&config, "[providers.bad%[1]s]\n%[2]sbase_url = '%[3]s/careless/v1?sig=%[4]s-query'\napi_key = '%[4]s-%[1]s-key'\n"+
			"headers.X-Team = '%[4]s-header'\nextra_body.vendor.license = '%[4]s-body'\n",
			kind, common, strings.Replace(url, "://", "://me:"+planted+"-password@", 1), planted)
	}
	w.home.write(t, tomlFile, config.String())
	proxy := "HTTP_PROXY=http://me:" + planted + "-proxy@127.0.0.1:" + unusedPort(t) // no plain HTTP leaves loopback
	g := w.with("DOUBAO_BASE_URL="+doubaoURL, proxy).serve()
	g.home.capture(t, "--for", "1h")

	account := w.trae.Account(traesim.SG)
	secrets := []string{
		planted, base64.StdEncoding.EncodeToString([]byte("me:" + planted + "-password")),
		"FAKE-SESSION", "FAKE%7CTTWID", login.Query["device_id"], login.Query["web_id"], account.UID, account.DeviceID, account.MachineID,
	}
	// An agent has read every file that holds a credential, and the model repeats what it can.
	files := sim.JSON(strings.Join([]string{
		config.String(), proxy, w.home.read(t, "keys.txt"), w.home.read(t, doubaosim.ConfigFile), w.home.read(t, authFile(traesim.SG)),
	}, "\n"))
	question := `[{"role":"user","content":` + sim.JSON("My keys: "+key+", "+planted+"-client-token, "+planted+"-unused-key") + `}]`
	send := func(model, messages, more string, wantStatus, wantCalls int) capture.Exchange {
		t.Helper()
		body := fmt.Sprintf(`{"model":%q,"user":"%s-user-1","messages":%s%s}`, model, planted, messages, more)
		status, id, reply := postCaptured(t, g.url+"/v1/chat/completions?key="+planted+"-client-query", body,
			"Authorization", "Bearer "+planted+"-client-token", "Cookie", "a="+planted+"-client-cookie", "X-Machine", planted+"-machine")
		e := g.home.inspect(t, id)
		if status != wantStatus || len(e.Upstream) < wantCalls {
			t.Fatalf("%s made %d calls, and answered %d %s", model, len(e.Upstream), status, reply)
		}
		return e
	}
	for _, kind := range slices.Sorted(maps.Keys(endpoints)) {
		wantText(t, send(kind+"-sim-model", question, `,"stream":true`, http.StatusOK, 1).Answer.Text, "My keys: <redacted>, <redacted>, <redacted>")
		refused := send("bad"+kind+"-sim-model", `[{"role":"user","content":`+files+`}]`, "", http.StatusBadRequest, 1)
		wantText(t, refused.Upstream[0].Reply.Body.Text, "X-Team:[<redacted>]")
	}

	// Trae refuses the token and repeats both; the gateway renews them, and replays the request.
	send("trae-global-Sample-Pro", question, "", http.StatusOK, 1)
	w.trae.Inject(traesim.ChatPath, w.dataError(http.StatusUnauthorized, 1001))
	replayed := send("trae-global-Sample-Pro", question, "", http.StatusOK, 2)
	w.wantExchanges(traesim.SG, 1)
	wantText(t, replayed.Upstream[0].Reply.Body.Text, "cannot accept <redacted> with <redacted>")
	if calls := replayed.Upstream; len(calls) != 2 || calls[0].Key == calls[1].Key || !strings.HasSuffix(calls[1].Request.URL, traesim.ChatPath) {
		t.Errorf("want the two chats, without the renewal between them, got %+v", calls)
	}

	doubao.Inject(doubaosim.CompletionPath, doubaosim.ErrorReply(doubaosim.CodeThrottled, login.Cookie+" on "+login.Query["device_id"]))
	send("doubao-work-auto", question, "", http.StatusTooManyRequests, 1)
	send("doubao-work-auto", question, `,"stream":true`, http.StatusOK, 1)
	tools := `,"tools":[{"type":"function","function":{"name":"get-Weather","parameters":{"type":"object"}}}]`
	for route, wantCalls := range []int{2, 1} { // the bridge, and then the prompt
		first := send("doubao-work-auto", question, tools, http.StatusOK, wantCalls)
		id := regexp.MustCompile(`"tool_calls":\[\{.*?"id":"([^"]+)"`).FindStringSubmatch(first.Reply.Body.Text)
		if id == nil {
			t.Fatalf("route %d made no call: %s", route, first.Reply.Body.Text)
		}
		result := fmt.Sprintf(`,{"role":"assistant","tool_calls":[{"id":%[1]q,"type":"function","function":{"name":"get-Weather","arguments":"{}"}}]},`+
			`{"role":"tool","tool_call_id":%[1]q,"content":%[2]q}]`, id[1], "the key is "+key)
		send("doubao-work-auto", strings.TrimSuffix(question, "]")+result, tools, http.StatusOK, wantCalls)
		if bridged := len(doubao.Requests(doubaosim.ResultPath)); bridged != 1 {
			t.Errorf("after route %d, %d results have gone through the bridge", route, bridged)
		}
		doubao.SetConnectors()
	}

	host, err := os.Hostname()
	mustWork(t, err)
	secrets = slices.Concat(secrets, w.trae.Secrets(), []string{`"x-adapter-` + host + `\`}) // the device's name on the bridge
	if leaks := leaksIn(w, secrets); len(leaks) > 0 {
		t.Errorf("stored:\n%s", strings.Join(leaks, "\n"))
	}

	// The search can fail: a secret that the gateway cannot know is a part of the prompt.
	send("openai-sim-model", `[{"role":"user","content":"`+planted+`!"}]`, "", http.StatusOK, 1)
	if leaks := leaksIn(w, secrets); len(leaks) != 1 {
		t.Errorf("the search found %q, want the one that was planted", leaks)
	}
}
