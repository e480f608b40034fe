//go:build e2e

package e2e

import (
	"fmt"
	"net/http/httptest"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/anthropicsim"
	"github.com/xadapter/x-adapter/internal/test/sim/doubaosim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/internal/test/sim/responsessim"
	"github.com/xadapter/x-adapter/internal/test/sim/simnet"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
)

// upstream is a simulator that a home has been set up to use.
type upstream struct {
	*sim.Recorder
	model   string   // the id that clients ask for
	secrets []string // what must never be shown
	// wantOneExchange, for a provider that keeps state, checks that the tool calls
	// did not make it start over.
	wantOneExchange func(*testing.T)
}

// providers are the ways to give a home a model, each as a user would.
var providers = []struct {
	name  string
	setUp func(*testing.T, *home, sim.Script) upstream
}{
	{"declared", declareEndpoint},
	{"anthropic", declareAnthropic},
	{"responses", declareResponses},
	{"trae", importTrae},
	{"doubao-prompt", storeDoubaoLogin},
	{"doubao-bridge", storeDoubaoLoginWithBridge},
}

func declareEndpoint(t *testing.T, h *home, script sim.Script) upstream {
	t.Helper()
	const key = "sk-FAKE-upstream-key"
	endpoint := openaisim.New(script, key)
	server := httptest.NewServer(endpoint)
	t.Cleanup(server.Close)
	check(t, h.Declare("mock", server.URL+"/v1", key))
	return watch(t, upstream{&endpoint.Recorder, "mock-" + openaisim.Model, []string{key}, nil})
}

func declareAnthropic(t *testing.T, h *home, script sim.Script) upstream {
	t.Helper()
	const key = "sk-ant-FAKE-upstream-key"
	endpoint := anthropicsim.New(script, key)
	server := httptest.NewServer(endpoint)
	t.Cleanup(server.Close)
	check(t, h.Write(".x-adapter/config.toml", fmt.Sprintf("[providers.mock]\ntype = 'anthropic'\nbase_url = %q\napi_key = %q\n", server.URL, key)))
	return watch(t, upstream{&endpoint.Recorder, "mock-" + anthropicsim.Model, []string{key}, nil})
}

func declareResponses(t *testing.T, h *home, script sim.Script) upstream {
	t.Helper()
	const key = "sk-FAKE-upstream-key"
	endpoint := responsessim.New(script, key)
	server := httptest.NewServer(endpoint)
	t.Cleanup(server.Close)
	check(t, h.Write(".x-adapter/config.toml", fmt.Sprintf("[providers.mock]\ntype = 'responses'\nbase_url = %q\napi_key = %q\n", server.URL+"/v1", key)))
	return watch(t, upstream{&endpoint.Recorder, "mock-" + responsessim.Model, []string{key}, nil})
}

func importTrae(t *testing.T, h *home, script sim.Script) upstream {
	t.Helper()
	account := traesim.NewAccount(traesim.SG)
	trae := traesim.New(script, account)
	network, err := simnet.Start(trae.Hosts())
	check(t, err)
	t.Cleanup(func() {
		network.Close()
		if refused := network.Refused(); len(refused) > 0 {
			t.Errorf("the gateway tried hosts that are not Trae's: %q", refused)
		}
	})
	h.Env = append(h.Env, network.Env()...)

	manifest, err := account.Install(h.Dir)
	check(t, err)
	h.Env = append(h.Env, manifest)
	h.run(t, ".", h.Binary, "trae", "import", "--realm", "global")
	model := "trae-global-" + traesim.DefaultModels()[0].ConfigName
	return watch(t, upstream{&trae.Recorder, model, []string{account.AccessToken, account.RefreshToken}, nil})
}

// storeDoubaoLogin gives an account with a plain login. Each of the model's four steps is a message of its own.
func storeDoubaoLogin(t *testing.T, h *home, script sim.Script) upstream {
	t.Helper()
	doubao := doubaosim.New(script)
	doubao.SetConnectors()
	return useDoubao(t, h, doubao, 4)
}

// storeDoubaoLoginWithBridge gives an account that has the connector. All steps belong to one message.
func storeDoubaoLoginWithBridge(t *testing.T, h *home, script sim.Script) upstream {
	t.Helper()
	return useDoubao(t, h, doubaosim.New(script), 1)
}

func useDoubao(t *testing.T, h *home, doubao *doubaosim.Server, wantMessages int) upstream {
	t.Helper()
	server := httptest.NewServer(doubao)
	t.Cleanup(server.Close)
	t.Cleanup(doubao.Close)
	h.Env = append(h.Env, "DOUBAO_BASE_URL="+server.URL)
	check(t, h.Write(doubaosim.ConfigFile, doubao.Account().Config()))

	return watch(t, upstream{&doubao.Recorder, "doubao-work-auto", []string{"FAKE-SESSION", "calls_"}, func(t *testing.T) {
		t.Helper()
		var withTools int
		for _, completion := range doubao.Completions() {
			if len(completion.Tools) > 0 {
				withTools++
			}
			if continuesTask := len(completion.Tools) > 0 && withTools > 1; completion.First == continuesTask {
				t.Errorf("message %d of the task: First = %t in the conversation %s", withTools, completion.First, completion.Conversation)
			}
		}
		if withTools != wantMessages {
			t.Errorf("the tool exchange took %d completions, want %d", withTools, wantMessages)
		}
	}})
}

// watch fails the test for each request that the simulator refused, even if
// the client found a way round it.
func watch(t *testing.T, u upstream) upstream {
	t.Cleanup(func() {
		for _, refusal := range u.Refusals() {
			t.Errorf("the upstream refused %s", refusal)
		}
	})
	return u
}
