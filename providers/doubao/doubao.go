// Package doubao serves the models of the user's own Doubao Work account, through
// the private interface of its web page; docs/doubao.md has the details.
//
// Unlike other upstreams it is stateful. The service keeps each conversation, so a
// request is matched to one and sends only what is new. And on the tool bridge a reply
// goes on across a tool call, so one turn can span several of the client's requests.
package doubao

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/command"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
)

// Factory returns the factory of the one Doubao Work provider.
func Factory() providers.Factory {
	factory := providers.NewFactory("doubao", defaults, open)
	factory.Implicit = true
	factory.Commands = command.All()
	factory.Variables = variables()
	return factory
}

type settings struct {
	doubaoaccount.Settings `setting:",squash"`

	// CacheDir is empty for cache/doubao in x-adapter's data directory.
	CacheDir      string        `setting:"cache_dir,path"`
	ModelCacheTTL time.Duration `setting:"model_cache_ttl"`

	IdleTimeout      time.Duration `setting:"idle_timeout"`
	MaxSSEEventBytes int           `setting:"max_sse_event_bytes"`
	SessionTTL       time.Duration `setting:"session_ttl"`
	MaxSessions      int           `setting:"max_sessions"`

	ToolRoute         string        `setting:"tool_route" oneof:"auto prompt bridge"`
	BuiltInToolBridge bool          `setting:"builtin_tool_bridge"`
	ToolWait          time.Duration `setting:"tool_wait"`
	ToolLimit         time.Duration `setting:"tool_limit"`
	MaxToolTurns      int           `setting:"max_tool_turns"`
	MaxBufferedBytes  int           `setting:"max_buffered_bytes"`
}

func defaults() settings {
	return settings{
		Settings:          doubaoaccount.Defaults(),
		ModelCacheTTL:     time.Minute,
		IdleTimeout:       3 * time.Minute,
		MaxSSEEventBytes:  1 << 20,
		SessionTTL:        6 * time.Hour,
		MaxSessions:       200,
		ToolRoute:         routeAuto,
		BuiltInToolBridge: true,
		ToolWait:          40 * time.Second,
		ToolLimit:         10 * time.Minute,
		MaxToolTurns:      200,
		MaxBufferedBytes:  4 << 20,
	}
}

// bounded gives the limits that cannot be turned off their default in place of zero.
func (s settings) bounded() settings {
	standard := defaults()
	s.MaxSSEEventBytes = cmp.Or(s.MaxSSEEventBytes, standard.MaxSSEEventBytes)
	s.MaxSessions = cmp.Or(s.MaxSessions, standard.MaxSessions)
	s.ToolWait = cmp.Or(s.ToolWait, standard.ToolWait)
	s.ToolLimit = cmp.Or(s.ToolLimit, standard.ToolLimit)
	s.MaxBufferedBytes = cmp.Or(s.MaxBufferedBytes, standard.MaxBufferedBytes)
	return s
}

type provider struct {
	env      providers.Env
	settings settings
	account  *doubaoaccount.Account
	state    *state
}

var (
	_ providers.Account    = (*provider)(nil)
	_ doubaoaccount.Holder = (*provider)(nil)
)

func open(env providers.Env, s settings) (providers.Provider, error) {
	account, err := doubaoaccount.New(s.Settings, env.DataDir, env.HTTP)
	if err != nil {
		return nil, err
	}
	return &provider{
		env: env, settings: s.bounded(), account: account, state: providers.Keep(env.State, newState),
	}, nil
}

// Describe sets no limit on a whole reply, since a healthy one can take many minutes.
func (p *provider) Describe() providers.Description {
	idle := providers.Timeout{After: p.settings.IdleTimeout, Setting: "idle_timeout", Code: "upstream_stream_truncated", Status: http.StatusBadGateway}
	return providers.Description{
		Name:           "Doubao Work",
		DocURL:         "https://github.com/xadapter/x-adapter/blob/main/docs/doubao.md",
		CredentialHint: "run: x-adapter doubao login",
		Off:            providers.OffBut("x-adapter uses this account for replies only, and leaves its billing and rewards to Doubao's own site", providers.CanValidate),
		SerialCalls:    p.settings.ToolRoute == routeBridge,
		Timeouts:       providers.Timeouts{FirstEvent: idle, Idle: idle},
	}
}

func (p *provider) Validate(ctx context.Context, _ int) error {
	client, err := p.account.Client()
	if err != nil {
		return err
	}
	return client.Check(ctx)
}

func (p *provider) Login(string) (providers.Login, error) { return p.account.Login() }

func (p *provider) Account() *doubaoaccount.Account { return p.account }

// Secrets lists what a capture must not hold of the login.
func (p *provider) Secrets() []string {
	credential, _ := p.account.Credential() // an account that is signed out has none
	return credential.Private()
}

func (p *provider) Close() error { return nil }
