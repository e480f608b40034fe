package trae

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/simnet"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/trae/internal/traeaccount"
)

// simulated returns a signed-out provider that reaches the strict simulator through
// real sockets. The test fails if the simulator refuses anything.
func simulated(t *testing.T, script sim.Script) (*provider, *traesim.Server) {
	t.Helper()
	server := traesim.New(script)
	network, err := simnet.Start(server.Hosts())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		network.Close()
		if refused := append(server.Refusals(), network.Refused()...); len(refused) > 0 {
			t.Errorf("refused: %q", refused)
		}
	})
	return openIn(t, t.TempDir(), network.Client()), server
}

// signIn imports the account, as the CLI would, and returns its models.
func signIn(t *testing.T, p *provider, server *traesim.Server, user traesim.Account) providers.Catalog {
	t.Helper()
	server.SetAccount(user)
	storage := filepath.Join(t.TempDir(), "storage.json")
	if err := user.WriteStorage(storage); err != nil {
		t.Fatal(err)
	}
	account, err := openIn(t, p.env.DataDir, nil, func(s *settings) {
		// Whichever Trae is installed on this machine, the simulator expects its own build.
		s.Global = traeaccount.Overrides{AppVersion: user.AppVersion, VersionCode: user.VersionCode, Quality: user.Quality}
		s.CN = s.Global
	}).Account(user.Region.Realm())
	if err != nil {
		t.Fatal(err)
	}
	if _, err := account.Import(t.Context(), traeaccount.ImportOptions{Storage: storage, Force: true}); err != nil {
		t.Fatal(err)
	}
	catalog, err := p.Models(t.Context(), providers.CatalogQuery{Realm: user.Region.Realm()})
	if err != nil {
		t.Fatal(err)
	}
	return catalog
}

func TestAToolRoundTripInEachRegion(t *testing.T) {
	for _, region := range []traesim.Region{traesim.SG, traesim.US, traesim.CN} {
		t.Run(string(region), func(t *testing.T) {
			p, server := simulated(t, sim.RoundTrip("weather", `{"city":"北京"}`))
			models := signIn(t, p, server, traesim.NewAccount(region)).Models
			if len(models) != len(traesim.DefaultModels()) {
				t.Fatalf("models = %+v", models)
			}
			for _, model := range models {
				req := hello(model)
				req.Effort, req.MaxOutputTokens, req.Temperature = "low", 1<<20, new(0.5)
				req.Tools = []providers.Tool{{Name: "weather", Schema: json.RawMessage(
					`{"properties":{"city":{"$ref":"#/definitions/city"},"more":true},"definitions":{"city":{"type":"string"}},"additionalProperties":true}`)}}
				first := collect(t, p.Stream(t.Context(), req))
				if first.finish != providers.ToolCalls || first.reasoning == "" || first.calls[0].Arguments != `{"city":"北京"}` {
					t.Fatalf("first turn = %+v", first)
				}
				made := first.calls[0]
				req.Messages = append(req.Messages, calls(made.ID, made.Name, made.Arguments), result(made.ID, providers.Part{Kind: providers.TextPart, Text: "rain"}))
				if second := collect(t, p.Stream(t.Context(), req)); second.text != "The tool said: rain" || second.usage == nil {
					t.Errorf("second turn = %+v", second)
				}
			}
			for _, req := range server.Requests("") {
				if req.Host != region.DataHost() {
					t.Errorf("%s was sent to %s", req.Path, req.Host)
				}
			}
		})
	}
}

func TestTheSimulatorTakesTheFallbackCatalogRequests(t *testing.T) {
	p, server := simulated(t, sim.Say("hi"))
	batch := signIn(t, p, server, traesim.NewAccount(traesim.SG))
	server.Inject(traesim.BatchCatalogPath, sim.Status(404, ""))
	single, err := p.Models(t.Context(), providers.CatalogQuery{Realm: "global", Refresh: true})
	if asked := len(server.Requests(traesim.FunctionCatalogPath)); ids(single) != ids(batch) || asked != 4 {
		t.Errorf("%d requests gave %q, %v; want %q", asked, ids(single), err, ids(batch))
	}
}

func TestANewImportTakesEffectAtOnce(t *testing.T) {
	p, server := simulated(t, sim.Say("hi"))
	user := traesim.NewAccount(traesim.SG)
	signIn(t, p, server, user)

	server.SetModels(traesim.Model{ConfigName: "other", ModelName: "other__dev", Functions: []string{"solo_agent_lite"}})
	user.UID, user.AccessToken, user.RefreshToken = "77", "FAKE-second-access", "FAKE-second-refresh"
	catalog := signIn(t, p, server, user)
	if ids(catalog) != "global-other" {
		t.Fatalf("models = %q", ids(catalog))
	}
	if got := collect(t, p.Stream(t.Context(), hello(catalog.Models[0]))); got.text != "hi" {
		t.Errorf("got %+v", got)
	}
}

func TestEachRealmHasItsOwnLogin(t *testing.T) {
	p, server := simulated(t, sim.Say("hi"))
	_, err := p.Models(t.Context(), providers.CatalogQuery{Realm: "cn"})
	if got := asFailure(t, err); got.Code != "missing_trae_credentials" || got.Kind != providers.KindAuth || got.Hint != "run: x-adapter trae import --realm cn" {
		t.Errorf("signed out: %+v", got)
	}
	if login, err := p.Login("cn"); login.Configured || err == nil {
		t.Errorf("signed out: %+v, %v", login, err)
	}

	write(t, filepath.Join(p.env.DataDir, "trae/cn/auth.json"), "{")
	if login, err := p.Login("cn"); !login.Configured || asFailure(t, err).Code != "invalid_trae_credentials" {
		t.Errorf("damaged: %+v, %v", login, err)
	}
	user := traesim.NewAccount(traesim.SG)
	signIn(t, p, server, user)
	if login, err := p.Login("global"); !login.Configured || login.Expires.Unix() != user.RefreshExpiresAt.Unix() || err != nil {
		t.Errorf("signed in: %+v, %v", login, err)
	}
	if _, err := p.Login("eu"); asFailure(t, err).Code != "missing_trae_realm" {
		t.Errorf("no such realm: %v", err)
	}
}

func TestAFailedChatIsNotSentAgain(t *testing.T) {
	p, server := simulated(t, sim.Say("hi"))
	req := hello(signIn(t, p, server, traesim.NewAccount(traesim.SG)).Models[0])
	for i, c := range []struct {
		reply http.HandlerFunc
		code  string
	}{
		{traesim.ErrorStatus(429, 4011, "slow down"), "upstream_http_error"},
		{sim.Status(503, ""), "upstream_http_error"},
		{sim.Status(307, "", "Location", "https://"+traesim.US.DataHost()+traesim.ChatPath), "upstream_http_error"},
		{sim.Cut(event("output", `{"response":"a"}`)), "upstream_stream_truncated"},
	} {
		server.Inject(traesim.ChatPath, c.reply)
		got := collect(t, p.Stream(t.Context(), req))
		if sent := len(server.Requests(traesim.ChatPath)) - i; got.ending() != c.code || sent != 1 {
			t.Errorf("case %d: %s after %d requests, want %s", i, got.ending(), sent, c.code)
		}
	}
}

func TestTheRequestIsClosedWhenNoMoreIsWanted(t *testing.T) {
	p, server := simulated(t, sim.Say("hi"))
	req := hello(signIn(t, p, server, traesim.NewAccount(traesim.SG)).Models[0])
	for _, how := range []string{"stop", "cancel", "done"} {
		chunks := []string{event("output", `{"response":"a"}`)}
		if how == "done" {
			chunks = append(chunks, done)
		}
		closed := make(chan struct{})
		server.Inject(traesim.ChatPath, func(w http.ResponseWriter, r *http.Request) {
			defer close(closed)
			sim.Hang(chunks...)(w, r)
		})
		ctx, cancel := context.WithCancel(t.Context())
		var last error
		for _, last = range p.Stream(ctx, req) {
			if how == "stop" {
				break
			}
			if how == "cancel" {
				cancel()
			}
		}
		<-closed
		cancel()
		if (last != nil) != (how == "cancel") {
			t.Errorf("%s: error = %v", how, last)
		}
	}
}

func TestSettings(t *testing.T) {
	elsewhere := t.TempDir()
	p := openIn(t, t.TempDir(), nil, func(s *settings) { s.DataDir, s.IdleTimeout, s.MaxDuration = elsewhere, 0, 0 })
	want := providers.Timeouts{
		FirstEvent:  providers.Timeout{After: 2 * time.Minute, Setting: "first_event_timeout", Code: "trae_chat_first_event_timeout"},
		Idle:        providers.Timeout{Setting: "idle_timeout", Code: "trae_chat_idle_timeout"},
		MaxDuration: providers.Timeout{After: 10 * time.Minute, Setting: "max_duration", Code: "trae_chat_max_duration_timeout"},
	}
	if got := p.Describe().Timeouts; got != want {
		t.Errorf("timeouts = %+v", got)
	}
	if account, _ := p.Account("cn"); account.Path() != filepath.Join(elsewhere, "cn/auth.json") {
		t.Errorf("credentials are at %s", account.Path())
	}

	foreign := defaults()
	foreign.CN.DataBaseURL = "https://example.invalid"
	if _, err := open(p.env, foreign); asFailure(t, err).Code != "invalid_trae_host" {
		t.Errorf("a foreign host gives %v", err)
	}
}

func TestAModelFromElsewhereSendsNothing(t *testing.T) {
	p := signedIn(t, func(*http.Request) (*http.Response, error) {
		t.Error("a request was sent")
		return nil, io.EOF
	})
	if got := collect(t, p.Stream(t.Context(), hello(providers.Model{ID: "global-none"}))); got.ending() != "model_not_found" {
		t.Errorf("got %s", got.ending())
	}
}
