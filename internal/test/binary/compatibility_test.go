package binary

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/doubaosim"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
	"github.com/xadapter/x-adapter/internal/version"
)

// These tests hold what scripts for the Node tool rely on; docs/migrating.md has the exceptions.

func (h *home) wantFiles(t *testing.T, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if found, _ := filepath.Glob(filepath.Join(h.Dir, pattern)); len(found) == 0 {
			t.Errorf("no file matches %s", pattern)
		}
	}
}

func TestEachSpellingOfVersionPrintsItBare(t *testing.T) {
	h := newHome(t)
	for _, spelling := range []string{"version", "--version", "-v"} {
		if got := h.ok(t, spelling); got != version.Number+"\n" {
			t.Errorf("%s printed %q", spelling, got)
		}
	}
}

func TestWhatTheNodeToolLetPassIsRefusedByName(t *testing.T) {
	h := newHome(t)
	wantText(t, h.fails(t, "invalid_usage", "trae", "login", "--realm", "nowhere", "--solo"), "--solo")
	h.Env = []string{"X_ADAPTER_MAX_TOOLS=many"}
	wantText(t, h.fails(t, "invalid_config", "models"), "X_ADAPTER_MAX_TOOLS")
}

func TestTheGatewayLivesWhereItsVariablesSay(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	h.write(t, "data/config.toml", listing("a", "one", "two"))
	h.Env = append(h.Env, "X_ADAPTER_DATA_DIR=~/data", "X_ADAPTER_LOG_FILE=~/log/own.jsonl",
		"X_ADAPTER_CONFIG_PATH=~/hidden.json", "X_ADAPTER_DEFAULT_MODEL=a-two")
	running := h.start(t)
	h.ok(t, "models", "hide", "a-one")
	h.wantFiles(t, "hidden.json", "log/own-????-??-??.jsonl")
	if list := getText(running.URL + "/v1/models"); strings.Contains(list, "a-one") || !strings.Contains(list, `"is_default":true`) {
		t.Errorf("models = %s", list)
	}
	status := h.ok(t, "status")
	for key, path := range map[string]string{
		"dataDir": "data", "runtimeDir": "data/runtime", "cacheDir": "data/cache", "stateDir": "data/state", "logPath": "log/own", "stderrPath": "data/logs/x-adapter.stderr.log",
		"socketPath": "data/runtime/x-adapter.sock", "lockPath": "data/runtime/x-adapter.lock",
	} {
		wantText(t, status, `"`+key+`": "`+filepath.Join(h.Dir, path))
	}
}

func TestTheGatewayListensWhereItsHostSaysAndReportsThatAddress(t *testing.T) {
	t.Parallel()
	for host, bound := range map[string]string{"localhost": "127.0.0.1", "::1": "::1"} {
		t.Run(host, func(t *testing.T) {
			listener, err := net.Listen("tcp", net.JoinHostPort(bound, "0"))
			if err != nil {
				t.Skipf("this machine lacks the address: %v", err)
			}
			listener.Close()
			h := daemonHome(t)
			h.Env = append(h.Env, "X_ADAPTER_HOST="+host)
			running := h.start(t)
			if running.Host != bound || !strings.HasPrefix(running.URL, "http://"+net.JoinHostPort(bound, "")) {
				t.Errorf("the gateway is on %s, at %s; want %s", running.Host, running.URL, bound)
			}
			wantText(t, getText(running.URL+"/health"), `"ok":true`)
		})
	}
}

func TestTraesVariablesTakeEffect(t *testing.T) {
	t.Parallel()
	w := newTraeFixture(t).with("X_ADAPTER_TRAE_DATA_DIR=~/moved")
	w.importAccount(traesim.NewAccount(traesim.SG))
	wantText(t, w.run("trae", "models", "--json", "--all").succeeds(),
		`"upstreamId": "global-Sample-Pro"`, `"configName": "`, `"modelName": "`, `"contextWindowTokens": `, `"inputModalities": [`, `"hidden": false`)
	w.home.wantFiles(t, "moved/global/auth.json", "moved/cache/global/*.models.json")

	w.with("X_ADAPTER_TRAE_REFRESH_SKEW_MS=3153600000000").run("trae", "models", "refresh").succeeds() // a century
	w.wantSent(traesim.ExchangePath, 1)

	g := w.serve()
	g.send(t.Context(), http.MethodPost, "/v1/responses", traeRequest(traesim.SG, `,"tools":[{"type":"web_search"}]`)).
		want(t, http.StatusBadRequest, "unsupported_hosted_search")
	w.wantSent(traesim.ChatPath, 0)

	for ttl, want := range map[string]string{"3600000": `"fromCache": true`, "0": `"fromCache": false`} {
		wantText(t, w.with("X_ADAPTER_TRAE_MODEL_CACHE_TTL_MS="+ttl).run("trae", "models", "--json").succeeds(), want)
	}

	// The default of 30 seconds would wait for this refusal, and report it instead.
	slow := func(reply http.ResponseWriter, r *http.Request) {
		select {
		case <-r.Context().Done():
		case <-time.After(15 * time.Second):
			reply.WriteHeader(http.StatusBadRequest)
		}
	}
	w.trae.Inject(traesim.BatchCatalogPath, slow)
	w.trae.Inject(traesim.FunctionCatalogPath, slow, slow, slow, slow)
	wantText(t, w.with("X_ADAPTER_TRAE_MODEL_TIMEOUT_MS=300").run("trae", "models", "refresh").succeeds(), "raise model_timeout")

	if err := os.Remove(w.path("moved/global/auth.json")); err != nil { // or the search for secrets would find it
		t.Error(err)
	}
}

// The simulator refuses a login, a renewal or a chat that names another build than its account's.
func TestARealmsBuildComesFromItsVariablesThenItsProductFile(t *testing.T) {
	t.Parallel()
	for _, region := range []traesim.Region{traesim.SG, traesim.CN} {
		t.Run(string(region), func(t *testing.T) {
			prefix := "X_ADAPTER_TRAE_" + strings.ToUpper(region.Realm()) + "_"
			w := newTraeFixture(t).with(prefix + "PRODUCT_PATH=~/installed.json")
			w.home.write(t, "installed.json", `{"appVersion":"7.0.1","tronBuildVersion":"7.0.2","traeVersionCode":"20250325"}`)
			signsInAs := func(w *traeFixture, app, plugin, code string) {
				t.Helper()
				account := traesim.NewAccount(region)
				account.AppVersion, account.PluginVersion, account.VersionCode = app, plugin, code
				w.trae.SetAccount(account)
				w.login(region).succeeds()
				w.refresh(region).succeeds()
				w.serve().answers(region)
			}
			signsInAs(w, "7.0.1", "7.0.2", traesim.NewAccount(region).VersionCode)
			signsInAs(w.with(prefix+"APP_VERSION=8.0.1", prefix+"PLUGIN_VERSION=8.0.2", prefix+"VERSION_CODE=20800103"), "8.0.1", "8.0.2", "20800103")
		})
	}
}

func TestARealmsAddressesChooseAmongItsOwnHostsAlone(t *testing.T) {
	t.Parallel()
	for region, accountHost := range map[traesim.Region]string{traesim.SG: "grow-normal.trae.ai", traesim.CN: "api.trae.com.cn"} {
		t.Run(string(region), func(t *testing.T) {
			prefix := "X_ADAPTER_TRAE_" + strings.ToUpper(region.Realm()) + "_"
			w := newTraeFixture(t, region).with(prefix+"WEB_BASE_URL=https://"+region.WebHost(),
				prefix+"AUTH_BASE_URL=https://"+accountHost, prefix+"DATA_BASE_URL=https://"+region.DataHost())
			for role, host := range map[string]string{"WEB": region.WebHost(), "AUTH": accountHost, "DATA": region.DataHost()} {
				wantText(t, w.with(prefix+role+"_BASE_URL=http://"+host).refresh(region).fails("invalid_trae_host"),
					region.Realm()+"."+strings.ToLower(role)+"_base_url")
			}
			w.login(region).succeeds()
			w.wantHosts(traesim.ExchangePath, accountHost)
		})
	}

	t.Run("an account that has moved", func(t *testing.T) {
		w := signedInFixture(t, traesim.SG)
		moved := w.trae.Account(traesim.SG)
		moved.Region = traesim.US
		w.trae.SetAccount(moved)
		w.with("X_ADAPTER_TRAE_GLOBAL_DATA_BASE_URL=https://" + traesim.US.DataHost()).serve().answers(traesim.SG)
		w.wantHosts("", traesim.US.DataHost())
	})
}

func TestAllShowsAHiddenModelInEachList(t *testing.T) {
	t.Parallel()
	w := signedInFixture(t, traesim.SG)
	doubao := newBridgeFixture(t)
	w.home.write(t, "doubao.json", doubao.doubao.Account().Config())
	w = w.with(doubao.Env...).with("X_ADAPTER_DOUBAO_CONFIG_PATH=~/doubao.json")
	const traeModel, doubaoModel = "trae-global-Sample-Pro", "doubao-work-pro"
	w.home.ok(t, "models", "hide", traeModel, doubaoModel)
	for _, tt := range [][2]string{{"models", traeModel}, {"models", doubaoModel}, {"trae models", traeModel}, {"doubao models", doubaoModel}} {
		for command, form := range map[string]string{tt[0]: tt[1] + "\t", tt[0] + " --json": `"id": "` + tt[1] + `"`} {
			if list := w.home.ok(t, strings.Fields(command)...); strings.Contains(list, form) {
				t.Errorf("%s lists the hidden %s", command, tt[1])
			}
			wantText(t, w.home.ok(t, strings.Fields(command+" --all")...), form)
		}
	}
}

func TestDoubaosVariablesTakeEffect(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	with := func(env ...string) *home {
		h := newHome(t)
		h.Env = slices.Concat(env, w.Env)
		return h
	}
	for variable, file := range map[string]string{"X_ADAPTER_DOUBAO_DATA_DIR=~/moved": "moved/config.json", "X_ADAPTER_DOUBAO_CONFIG_PATH=~/own/login.json": "own/login.json"} {
		h := with(variable, "X_ADAPTER_DOUBAO_CACHE_DIR=~/lists", "X_ADAPTER_DOUBAO_MODEL=work-pro")
		h.write(t, file, w.doubao.Account().Config())
		for _, model := range parse[modelList](t, h.ok(t, "doubao", "models", "--json")).Models {
			if model.IsDefault != (model.ID == "doubao-work-pro") {
				t.Errorf("%s: isDefault = %v", model.ID, model.IsDefault)
			}
		}
		h.wantFiles(t, "lists/*.json")
	}

	for ttl, want := range map[string]string{"3600000": `"fromCache": true`, "0": `"fromCache": false`} {
		h := with("X_ADAPTER_DOUBAO_MODEL_CACHE_TTL_MS=" + ttl)
		h.write(t, doubaosim.ConfigFile, w.doubao.Account().Config())
		h.ok(t, "doubao", "models")
		wantText(t, h.ok(t, "doubao", "models", "--json", "--all"), want, `"available": true`, `"upstream_provider_id"`, `"local_runtime"`)
	}

	h := with("X_ADAPTER_DOUBAO_TIMEOUT_MS=300")
	h.write(t, doubaosim.ConfigFile, w.doubao.Account().Config())
	w.doubao.Inject(doubaosim.RecentPath, sim.Hang())
	wantText(t, h.fails(t, "doubao_request_timeout", "doubao", "refresh"), "300ms")
}
