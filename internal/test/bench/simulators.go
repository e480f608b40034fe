package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/anthropicsim"
	"github.com/xadapter/x-adapter/internal/test/sim/doubaosim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/internal/test/sim/rig"
	"github.com/xadapter/x-adapter/internal/test/sim/simnet"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
)

const (
	upstreamKey = "sk-simulated"
	secureHost  = "openai.test"
	http1Host   = "http1.test"
)

// The gateway's names for the simulators' models.
const (
	openaiModel    = "plain-" + openaisim.Model
	secureModel    = "secure-" + openaisim.Model // behind TLS and HTTP/2, as Trae is
	http1Model     = "http1-" + openaisim.Model  // behind TLS, without HTTP/2
	anthropicModel = "anthropic-" + anthropicsim.Model
	opencodeModel  = "oc-" + openaisim.Model
	traeModel      = "trae-global-Sample-Pro"
	doubaoModel    = "doubao-work-auto"
)

// simulators are the strict upstreams of every provider, with one script behind them.
type simulators struct {
	trae       *traesim.Server
	doubao     *doubaosim.Server
	recorders  []*sim.Recorder
	network    *simnet.Net
	server     *httptest.Server // Doubao at the root, and two declared endpoints under prefixes
	plain      *httptest.Server // the endpoint "plain", alone so that its connections can be broken
	plainLinks simnet.Links
}

// startSimulators passes each upstream's handler through wrap.
func startSimulators(model sim.Script, wrap func(http.Handler) http.Handler) (*simulators, error) {
	openai, anthropic := openaisim.New(model, upstreamKey), anthropicsim.New(model, upstreamKey)
	s := &simulators{trae: traesim.New(model, traesim.NewAccount(traesim.SG)), doubao: doubaosim.New(model)}
	s.recorders = []*sim.Recorder{&openai.Recorder, &anthropic.Recorder, &s.trae.Recorder, &s.doubao.Recorder}

	hosts := s.trae.Hosts()
	hosts[secureHost] = openai
	hosts[http1Host] = openai
	for name, handler := range hosts {
		hosts[name] = wrap(handler)
	}
	var err error
	if s.network, err = simnet.Start(hosts); err != nil {
		return nil, err
	}
	s.network.DisableHTTP2(http1Host)
	s.plain = httptest.NewUnstartedServer(wrap(openai))
	s.plain.Listener = s.plainLinks.Listen(s.plain.Listener)
	s.plain.Start()

	mux := http.NewServeMux()
	mux.Handle("/", wrap(s.doubao))
	for prefix, handler := range map[string]http.Handler{"/anthropic": anthropic, "/inference/openai": openai} {
		mux.Handle(prefix+"/", http.StripPrefix(prefix, wrap(handler)))
	}
	// OpenCode serves chat as the OpenAI simulator does, and these beside it.
	mux.Handle("/console/api/v2/config", sim.Status(http.StatusOK, `{"providers":{}}`))
	mux.Handle("/console/api/v1/budgets/members", sim.Status(http.StatusOK, `[{"limit_micro_cents":"1000000000","spent_micro_cents":"0"}]`))
	s.server = httptest.NewServer(mux)
	return s, nil
}

func (s *simulators) close() {
	s.doubao.Close()
	s.network.Close()
	s.server.CloseClientConnections()
	s.server.Close()
	s.plainLinks.Sever()
	s.plain.Close()
}

// signIn makes the simulators the home's only network, with a Trae and a Doubao login.
func (s *simulators) signIn(ctx context.Context, home *rig.Home) error {
	// The Trae app of the machine must take no part.
	product, storage := filepath.Join(home.Dir, "product.json"), filepath.Join(home.Dir, "storage.json")
	home.Env = slices.Concat(s.network.Env(), s.doubao.Account().Env(s.server.URL),
		[]string{"X_ADAPTER_TRAE_GLOBAL_PRODUCT_PATH=" + product, "X_ADAPTER_TRAE_CN_PRODUCT_PATH=" + product})
	if err := home.Write("product.json", "{}"); err != nil {
		return err
	}
	if err := s.trae.Account(traesim.SG).WriteStorage(storage); err != nil {
		return err
	}
	if out, err := home.Command(ctx, home.Binary, "trae", "import", "--realm", "global", "--storage", storage).CombinedOutput(); err != nil {
		return fmt.Errorf("trae import: %w: %s", err, out)
	}
	return nil
}

// declarations configure the declared endpoints, each with the extra keys.
func (s *simulators) declarations(extra string) string {
	return declare("plain", "openai", s.plain.URL+"/v1") + extra +
		declare("http1", "openai", "https://"+http1Host+"/v1") + extra +
		declare("secure", "openai", "https://"+secureHost+"/v1") + extra +
		declare("anthropic", "anthropic", s.server.URL+"/anthropic") + extra +
		declare("oc", "opencode", s.server.URL) + extra + fmt.Sprintf("pricing_url = \"\"\nmodels = [%q]\n", openaisim.Model)
}

// refusals says why the simulators turned requests down. A correct gateway gives no cause.
func (s *simulators) refusals() []string {
	all := s.network.Refused()
	for _, r := range s.recorders {
		all = append(all, r.Refusals()...)
	}
	return all
}
