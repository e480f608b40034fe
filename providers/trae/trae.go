// Package trae serves the models of the user's own Trae accounts, one in each of
// the realms "global" and "cn". Trae's interface is private, and may change
// without notice; docs/trae.md has the details.
package trae

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/trae/internal/command"
	"github.com/xadapter/x-adapter/providers/trae/internal/traeaccount"
)

// Factory returns the factory of the one Trae provider.
func Factory() providers.Factory {
	factory := providers.NewFactory("trae", defaults, open)
	factory.Implicit = true
	factory.Commands = command.All()
	factory.Variables = variables()
	return factory
}

type settings struct {
	// DataDir is empty for "trae" in x-adapter's data directory.
	DataDir string `setting:"data_dir,path"`

	AuthTimeout   time.Duration `setting:"auth_timeout"`
	RefreshSkew   time.Duration `setting:"refresh_skew"`
	ModelTimeout  time.Duration `setting:"model_timeout"`
	ModelCacheTTL time.Duration `setting:"model_cache_ttl"`

	FirstEventTimeout time.Duration `setting:"first_event_timeout"`
	IdleTimeout       time.Duration `setting:"idle_timeout"`
	MaxDuration       time.Duration `setting:"max_duration"`
	MaxOutputEvents   int           `setting:"max_output_events"`
	MaxOutputBytes    int           `setting:"max_output_bytes"`
	MaxSSEEventBytes  int           `setting:"max_sse_event_bytes"`

	TextCalls bool `setting:"text_calls"`

	Global traeaccount.Overrides `setting:"global"`
	CN     traeaccount.Overrides `setting:"cn"`
}

func defaults() settings {
	return settings{
		AuthTimeout:       2 * time.Minute,
		RefreshSkew:       5 * time.Minute,
		ModelTimeout:      30 * time.Second,
		ModelCacheTTL:     time.Minute,
		FirstEventTimeout: 2 * time.Minute,
		IdleTimeout:       90 * time.Second,
		MaxDuration:       10 * time.Minute,
		MaxOutputBytes:    1 << 20,
		MaxSSEEventBytes:  1 << 20,
		TextCalls:         true,
	}
}

// bounded gives the limits that cannot be turned off their default in place of zero.
func (s settings) bounded() settings {
	standard := defaults()
	s.AuthTimeout = cmp.Or(max(s.AuthTimeout, 0), standard.AuthTimeout)
	s.ModelTimeout = cmp.Or(max(s.ModelTimeout, 0), standard.ModelTimeout)
	s.MaxDuration = cmp.Or(max(s.MaxDuration, 0), standard.MaxDuration)
	s.MaxOutputBytes = cmp.Or(max(s.MaxOutputBytes, 0), standard.MaxOutputBytes)
	s.MaxSSEEventBytes = cmp.Or(max(s.MaxSSEEventBytes, 0), standard.MaxSSEEventBytes)
	return s
}

// CloseTimeout covers an exchange that has just begun, and the saving of its result.
func (s settings) CloseTimeout() time.Duration {
	return s.bounded().AuthTimeout + traeaccount.LastSaveWait
}

type provider struct {
	env      providers.Env
	settings settings
	realms   map[traeaccount.Realm]*realm
	schemas  schemaCache
}

var (
	_ providers.Account  = (*provider)(nil)
	_ traeaccount.Holder = (*provider)(nil)
)

// realm shares nothing with the other one, so a problem in either stays there.
type realm struct {
	account  *traeaccount.Account
	cacheDir string
	// listRenewal is nil once a chat has taken it.
	listRenewal atomic.Pointer[listRenewal]
}

func open(env providers.Env, set settings) (providers.Provider, error) {
	p := &provider{env: env, settings: set.bounded(), realms: map[traeaccount.Realm]*realm{}}
	dir := cmp.Or(set.DataDir, filepath.Join(env.DataDir, "trae"))
	vault := providers.Keep(env.State, traeaccount.NewVault)
	add := func(name traeaccount.Realm, overrides traeaccount.Overrides) error {
		account, err := traeaccount.New(name, dir, overrides, traeaccount.Options{
			HTTP: env.HTTP, Timeout: p.settings.AuthTimeout, Skew: set.RefreshSkew, Transient: env.Transient,
			Log: env.Log.With("realm", name), Vault: vault,
			Exchanged: func(err error) {
				env.Observe(providers.Observation{Kind: providers.TokenRefreshed, Realm: string(name), Err: err})
			},
		})
		p.realms[name] = &realm{
			account:  account,
			cacheDir: filepath.Join(dir, "cache", string(name)),
		}
		return err
	}
	if err := cmp.Or(add(traeaccount.Global, set.Global), add(traeaccount.CN, set.CN)); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *provider) Describe() providers.Description {
	limit := func(after time.Duration, setting, code string) providers.Timeout {
		return providers.Timeout{After: max(after, 0), Setting: setting, Code: code}
	}
	return providers.Description{
		Name:           "Trae",
		DocURL:         "https://github.com/xadapter/x-adapter/blob/main/docs/trae.md",
		CredentialHint: "sign in to the Trae app, then run: " + traeaccount.Global.ImportCommand() + " (or --realm cn)",
		Realms:         []string{string(traeaccount.Global), string(traeaccount.CN)},
		Off:            providers.OffBut("x-adapter uses this account for replies only, and leaves its billing and rewards to the Trae app", providers.CanValidate),
		HostedToolCode: "unsupported_hosted_search",
		Timeouts: providers.Timeouts{
			FirstEvent:  limit(p.settings.FirstEventTimeout, "first_event_timeout", "trae_chat_first_event_timeout"),
			Idle:        limit(p.settings.IdleTimeout, "idle_timeout", "trae_chat_idle_timeout"),
			MaxDuration: limit(p.settings.MaxDuration, "max_duration", "trae_chat_max_duration_timeout"),
		},
	}
}

func (p *provider) Login(name string) (providers.Login, error) {
	account, err := p.Account(name)
	if err != nil {
		return providers.Login{}, err
	}
	stored, err := account.LoadUsable()
	login := providers.Login{Configured: !traeaccount.IsSignedOut(err), Expires: stored.Tokens.RefreshExpiresAt.Time()}
	login.Stored, _ = time.Parse(time.RFC3339, stored.UpdatedAt) // zero if the file does not say
	return login, err
}

// SignedInAt is when a login began whose token has been renewed since, or else zero.
func (p *provider) SignedInAt(name string) time.Time {
	account, err := p.Account(name)
	if err != nil {
		return time.Time{}
	}
	stored, _ := account.LoadUsable()                       // Login reports the failure
	began, _ := time.Parse(time.RFC3339, stored.SignedInAt) // zero if the file does not say
	return began
}

// Validate lists the models of each realm that is signed in, which renews a token that is due.
func (p *provider) Validate(ctx context.Context, _ int) error {
	var signedOut error
	validated := false
	for _, name := range p.Describe().Realms {
		_, err := p.Models(ctx, providers.CatalogQuery{Realm: name, Refresh: true})
		if err != nil && !traeaccount.IsSignedOut(err) {
			return err
		}
		if err == nil {
			validated = true
		}
		signedOut = cmp.Or(signedOut, err)
	}
	if validated {
		return nil
	}
	return signedOut
}

func (p *provider) Account(name string) (*traeaccount.Account, error) {
	found, err := p.realm(name)
	if err != nil {
		return nil, err
	}
	return found.account, nil
}

func (p *provider) realm(name string) (*realm, error) {
	if found, ok := p.realms[traeaccount.Realm(name)]; ok {
		return found, nil
	}
	return nil, &providers.Error{
		Kind:    providers.KindBadRequest,
		Code:    "missing_trae_realm",
		Message: "the realm of Trae is not given, or not known",
		Hint:    fmt.Sprintf("pass --realm %s (trae.ai) or --realm %s (trae.cn)", traeaccount.Global, traeaccount.CN),
	}
}

func (p *provider) Close() error { return nil }
