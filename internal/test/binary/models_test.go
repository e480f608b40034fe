package binary

import (
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
)

const hiddenFile = ".x-adapter/config.json"

// listing declares a provider whose models are known without asking it.
func listing(id string, models ...string) string {
	return fmt.Sprintf("[providers.%s]\ntype = 'openai'\nbase_url = 'http://127.0.0.1:1/v1'\nmodels = ['%s']\n", id, strings.Join(models, "', '"))
}

// declareSimulator gives the home one provider, "sim", which is asked for its models.
func (h *home) declareSimulator(t *testing.T) *openaisim.Server {
	t.Helper()
	upstream := openaisim.New(sim.Say("hello"), "key")
	server := httptest.NewServer(upstream)
	t.Cleanup(server.Close)
	if err := h.Declare("sim", server.URL+"/v1", "key"); err != nil {
		t.Fatal(err)
	}
	return upstream
}

// wantModels runs a command that lists models, and checks their IDs.
func (h *home) wantModels(t *testing.T, command string, want ...string) {
	t.Helper()
	var got []string
	for line := range strings.Lines(h.ok(t, strings.Fields(command)...)) {
		id, _, _ := strings.Cut(line, "\t")
		got = append(got, id)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s lists %q, want %q", command, got, want)
	}
}

func TestEachProviderHasAModelsCommand(t *testing.T) {
	h := newHome(t)
	h.write(t, tomlFile, listing("a", "one")+listing("b", "two")+listing("version", "x")+listing("help", "x"))
	h.wantModels(t, "models", "a-one", "b-two", "help-x", "version-x")
	h.wantModels(t, "b models --all", "b-two")
	h.wantModels(t, "trae models")
	if list := parse[modelList](t, h.ok(t, "--json", "a", "models")); len(list.Models) != 1 || len(list.Providers) != 1 {
		t.Errorf("a models --json = %+v, want one model of one provider", list)
	}
	h.fails(t, "invalid_usage", "version", "models")
	wantText(t, h.ok(t, "help"), "Work with the provider a")

	h.write(t, "other.toml", listing("c", "six"))
	h.wantModels(t, "--config other.toml c models", "c-six")
	h.wantModels(t, "c models --all --config=other.toml", "c-six")

	h.write(t, tomlFile, "[providers.a")
	h.fails(t, "invalid_config", "a", "models", "--all")
}

func TestModelsByCost(t *testing.T) {
	h := newHome(t)
	h.write(t, tomlFile, listing("p", "a", "b", "c", "d")+"model.b.cost_multiplier = 2\nmodel.c.cost_multiplier = 0.42\nmodel.d.cost_multiplier = 0\n")
	h.wantModels(t, "models --sort cost", "p-d", "p-c", "p-b", "p-a")
	h.wantModels(t, "p models --max-cost 0.42", "p-c", "p-d")
	if got := h.ok(t, "models", "--free"); got != "p-d\td\n" {
		t.Errorf("models --free = %q", got)
	}
	h.fails(t, "invalid_usage", "models", "--sort", "name")
	h.fails(t, "invalid_usage", "models", "--max-cost", "cheap")

	list := parse[modelList](t, h.ok(t, "--json", "models"))
	var costs []string
	for _, model := range list.Models {
		costs = append(costs, model.Cost.Label+" "+model.Cost.Source)
	}
	wantText(t, strings.Join(costs, ","), "unknown ,×2 configuration,×0.42 configuration,free configuration")
}

func TestAnUpstreamsNameCannotDriveTheTerminal(t *testing.T) {
	h := newHome(t)
	h.declareSimulator(t).Inject(openaisim.ModelsPath, sim.Status(200, `{"data":[{"id":"m","name":"a\u001b[2J\tb\nc"}]}`))
	if got, want := h.ok(t, "models"), "sim-m\ta\uFFFD[2J b c\n"; got != want {
		t.Errorf("output = %q, want %q", got, want)
	}
}

func TestRefreshWithoutAGateway(t *testing.T) {
	h := daemonHome(t)
	upstream := h.declareSimulator(t)
	all := parse[refreshResult](t, h.ok(t, "models", "refresh"))
	if !all.Refreshed.Refreshed || all.Daemon != "not_running" || len(all.Providers) < 2 || all.Providers[len(all.Providers)-1].ModelCount != 1 {
		t.Errorf("models refresh = %+v", all)
	}
	upstream.Inject(openaisim.ModelsPath, openaisim.ErrorStatus(401, "invalid_api_key", "no"))
	one := parse[refreshResult](t, h.ok(t, "sim", "models", "refresh"))
	if one.Daemon != "" || len(one.Providers) != 1 || one.Providers[0].LastError == nil {
		t.Errorf("sim models refresh = %+v, want one provider with its fault", one)
	}
}

func TestRefreshReachesTheGateway(t *testing.T) {
	h := newHome(t)
	upstream := h.declareSimulator(t)
	gateway, err := h.Serve(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := gateway.Stop(); err != nil {
			t.Error(err)
		}
	}()
	if result := parse[refreshResult](t, h.ok(t, "models", "refresh")); result.Daemon != "" || !result.Refreshed.Refreshed {
		t.Errorf("models refresh = %+v", result)
	}
	upstream.Inject(openaisim.ModelsPath, sim.Status(200, `{"data":[{"id":"a"},{"id":"b"},{"id":"c"}]}`))
	h.ok(t, "sim", "models", "refresh")
	wantText(t, h.ok(t, "status"), `"modelCount": 3`)
}
