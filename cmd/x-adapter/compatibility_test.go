package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/sim"
	"github.com/xadapter/x-adapter/internal/sim/doubaosim"
	"github.com/xadapter/x-adapter/internal/sim/traesim"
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
	h.Env = append(h.Env, "X_ADAPTER_HOST=localhost", "X_ADAPTER_DATA_DIR=~/data", "X_ADAPTER_LOG_FILE=~/log/own.jsonl",
		"X_ADAPTER_CONFIG_PATH=~/hidden.json", "X_ADAPTER_DEFAULT_MODEL=a-two")
	running := h.start(t)
	h.ok(t, "models", "hide", "a-one")
	h.wantFiles(t, "hidden.json", "log/own-????-??-??.jsonl")
	if list := getText(running.URL + "/v1/models"); strings.Contains(list, "a-one") || !strings.Contains(list, `"is_default":true`) {
		t.Errorf("models = %s", list)
	}
	status := h.ok(t, "status")
	wantText(t, status, `"host": "localhost"`)
	for key, path := range map[string]string{
		"dataDir": "data", "runtimeDir": "data/runtime", "cacheDir": "data/cache", "stateDir": "data/state", "logPath": "log/own", "stderrPath": "data/logs/x-adapter.stderr.log",
		"socketPath": "data/runtime/x-adapter.sock", "lockPath": "data/runtime/x-adapter.lock",
	} {
		wantText(t, status, `"`+key+`": "`+filepath.Join(h.Dir, path))
	}
}

func TestTraesVariablesTakeEffect(t *testing.T) {
	t.Parallel()
	w := newTraeWorld(t).with("X_ADAPTER_TRAE_DATA_DIR=~/moved")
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

	w.trae.Inject(traesim.BatchCatalogPath, sim.Hang())
	w.trae.Inject(traesim.FunctionCatalogPath, sim.Hang(), sim.Hang(), sim.Hang(), sim.Hang())
	wantText(t, w.with("X_ADAPTER_TRAE_MODEL_TIMEOUT_MS=300").run("trae", "models", "refresh").succeeds(), "300ms", "raise model_timeout")

	if err := os.Remove(w.path("moved/global/auth.json")); err != nil { // or the search for secrets would find it
		t.Error(err)
	}
}

func TestDoubaosVariablesTakeEffect(t *testing.T) {
	t.Parallel()
	w := newBridgeWorld(t)
	with := func(env ...string) *home {
		h := newHome(t)
		h.Env = append(env, w.Env...)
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
