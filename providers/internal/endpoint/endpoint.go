// Package endpoint is what providers declared in the configuration have in
// common: an address, keys, a list of models, the limits on a stream, and the
// routes for quota, check-in and tasks.
package endpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/xadapter/x-adapter/internal/textfile"
	"github.com/xadapter/x-adapter/internal/version"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/adjust"
	"github.com/xadapter/x-adapter/providers/internal/pricelist"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// Settings are the keys of every declared provider. A change of a field tagged
// catalog:"ignore" keeps the model list; the gateway compares API keys by itself.
type Settings struct {
	BaseURL    string            `setting:"base_url"`
	APIKey     string            `setting:"api_key,secret" catalog:"ignore"`
	APIKeys    []string          `setting:"api_keys,secret" catalog:"ignore"`
	APIKeyFile string            `setting:"api_key_file,path" catalog:"ignore"`
	Headers    map[string]string `setting:"headers,secret"`

	Models        []string `setting:"models"`
	ModelSettings `setting:",squash"`
	Model         map[string]ModelSettings `setting:"model"`

	PricingURL string `setting:"pricing_url"`
	// PricingVendor is set by a type that depends on the price list. It stands in for a fragment that PricingURL lacks.
	PricingVendor string `setting:"-" catalog:"ignore"`

	Paths `setting:",squash" catalog:"ignore"`

	FirstEventTimeout time.Duration `setting:"first_event_timeout" catalog:"ignore"`
	IdleTimeout       time.Duration `setting:"idle_timeout" catalog:"ignore"`
	MaxDuration       time.Duration `setting:"max_duration" catalog:"ignore"`
	MaxSSEEventBytes  int           `setting:"max_sse_event_bytes" catalog:"ignore"`

	TextCalls bool `setting:"text_calls" catalog:"ignore"`
}

// Defaults keeps both silences under 300 s, where the coding clients give up
// with a message of their own.
func Defaults() Settings {
	return Settings{
		ModelSettings:     ModelSettings{Settings: adjust.DefaultSettings()},
		FirstEventTimeout: 4 * time.Minute,
		IdleTimeout:       90 * time.Second,
		MaxDuration:       30 * time.Minute,
		MaxSSEEventBytes:  16 << 20,
	}
}

// Endpoint is a checked Settings.
type Endpoint struct {
	upstream.Service
	// Protocol is that of the models, unless ProtocolOf names another.
	Protocol providers.Protocol
	// KeyHeader carries the key as it is. If it is empty, the key is a Bearer token.
	KeyHeader string
	// Reclassify, if it is set, corrects a failure by the service's own codes.
	Reclassify func(upstream.ErrorReply, *providers.Error)
	// BeforeSend, if it is set, sees the body of each request for a reply, and may refuse it.
	BeforeSend func(ctx context.Context, req *providers.Request, body []byte) error
	// AddHeaders, if it is set, completes the headers of each request for a reply.
	AddHeaders func(req *providers.Request, header http.Header)
	// ProtocolOf, if it is set, returns a model's protocol, or else why it cannot be called.
	// listed is nil for a model that the price list lacks.
	ProtocolOf func(id string, listed *pricelist.Model) (protocol providers.Protocol, unsupported string)

	keys     []string
	settings Settings
	base     *url.URL
	routes   routes
	adjuster adjuster
	log      *slog.Logger
	kept     *kept

	priceList     *pricelist.List
	signatureFile signatureFile
}

// Open checks the settings. A base_url that ends in route, as in the examples of
// a vendor's manual, is cut back to the base.
func Open(env providers.Env, s Settings, route string) (*Endpoint, error) {
	base, err := url.Parse(s.BaseURL)
	if err != nil || !IsHTTP(base) {
		return nil, errors.New(`base_url must be an http or https URL, such as "http://127.0.0.1:11434/v1"`)
	}
	base.Path, base.RawPath = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), route), ""
	if s.MaxSSEEventBytes == 0 {
		s.MaxSSEEventBytes = Defaults().MaxSSEEventBytes
	}

	e := &Endpoint{Service: upstream.Service{Name: env.ID, HTTP: env.HTTP}, settings: s, base: base, log: env.Log, kept: keptIn(env.State)}
	e.signatureFile = signatureFileOf(env)
	if e.keys, err = readKeys(s); err != nil {
		return nil, err
	}
	e.Secrets = append(s.secrets(), e.keys...)
	for name, value := range s.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("headers.%q is not a valid HTTP header", name)
		}
	}
	if len(e.keys) > 0 && isExposed(base) {
		env.Log.Warn("the API key travels in clear, since base_url is http and not on this machine")
	}
	if err := errors.Join(e.resolvePaths(env), s.checkModels(), e.adjuster.open(env, s)); err != nil {
		return nil, err
	}
	if e.priceList, err = openPriceList(env, s); err != nil {
		return nil, err
	}
	return e, nil
}

// IsHTTP reports whether address is a full http or https URL.
func IsHTTP(address *url.URL) bool {
	return address.Host != "" && (address.Scheme == "http" || address.Scheme == "https")
}

func isExposed(address *url.URL) bool {
	return address.Scheme == "http" && address.Hostname() != "localhost" && !net.ParseIP(address.Hostname()).IsLoopback()
}

// readKeys takes the keys from whichever one of the three settings is given. A file holds one a line.
func readKeys(s Settings) (keys []string, err error) {
	given := slices.DeleteFunc([]bool{s.APIKey != "", len(s.APIKeys) > 0, s.APIKeyFile != ""}, func(set bool) bool { return !set })
	if len(given) > 1 {
		return nil, errors.New("more than one of api_key, api_keys and api_key_file is set; keep one")
	}
	listed := append([]string{s.APIKey}, s.APIKeys...)
	if s.APIKeyFile != "" {
		data, err := textfile.Read(s.APIKeyFile)
		if err != nil {
			return nil, fmt.Errorf("api_key_file: %w", err)
		}
		listed = strings.Split(string(data), "\n")
	}
	for _, key := range listed {
		key = strings.TrimSpace(key)
		if isVariable(key) {
			return nil, errors.New("an API key is written as a variable, and variables are not expanded; put the key in a file, and name that file with api_key_file")
		}
		if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return nil, errors.New("an API key holds a space, a line break or a character outside ASCII; give the key alone")
		}
		if key != "" && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 && len(given) > 0 {
		return nil, errors.New("api_keys or api_key_file holds no key")
	}
	return keys, nil
}

// isVariable recognises ${NAME} and $NAME, and the forms of other tools' configurations.
// A bare name counts only in capitals, since a password may start with a dollar sign.
func isVariable(key string) bool {
	if !strings.ContainsAny(key, "${/") {
		return false
	}
	return regexp.MustCompile(`\$\{[A-Za-z_].*\}|^\$\(.+\)$|^\$[A-Z_][A-Z0-9_]*$|^\$[a-z0-9]+(_[a-z0-9]+)*_(key|token)$|^\{env:.+\}$|^os\.environ/`).MatchString(key)
}

// Host returns the endpoint's host name.
func (e *Endpoint) Host() string { return e.base.Hostname() }

// URL returns the address of a path under base_url.
func (e *Endpoint) URL(path string) string { return e.base.JoinPath(path).String() }

// MaxEventBytes is the limit on one event of a stream.
func (e *Endpoint) MaxEventBytes() int { return e.settings.MaxSSEEventBytes }

// PublicHeader returns the headers of a request that carries nothing of the user's.
func PublicHeader(accept string) http.Header {
	return http.Header{"Accept": {accept}, "User-Agent": {"x-adapter/" + version.Number}}
}

// Header returns the headers of a request with the key of this index.
func (e *Endpoint) Header(accept string, key int) http.Header {
	header := PublicHeader(accept)
	header.Set("Content-Type", "application/json")
	header.Set("Accept-Encoding", "identity") // without it any encoding is allowed, and a compressing server holds deltas back
	if key < len(e.keys) {
		if e.KeyHeader != "" {
			header.Set(e.KeyHeader, e.keys[key])
		} else {
			header.Set("Authorization", "Bearer "+e.keys[key])
		}
	}
	for name, value := range e.settings.Headers {
		header.Set(name, value)
	}
	return header
}

// Description describes a declared provider, which must implement providers.Validator itself.
func (e *Endpoint) Description(docURL string) providers.Description {
	var fingerprints []string
	for _, key := range e.keys {
		fingerprints = append(fingerprints, providers.Fingerprint(key))
	}
	return providers.Description{
		Keys:           fingerprints,
		Off:            e.off(),
		Name:           e.Name,
		DocURL:         docURL,
		CredentialHint: "set api_key or api_key_file under [providers." + e.Name + "]",
		Timeouts: providers.Timeouts{
			FirstEvent:  providers.Timeout{After: e.settings.FirstEventTimeout, Setting: "first_event_timeout"},
			Idle:        providers.Timeout{After: e.settings.IdleTimeout, Setting: "idle_timeout"},
			MaxDuration: providers.Timeout{After: e.settings.MaxDuration, Setting: "max_duration"},
		},
	}
}

// Refusal classifies an error reply, and names the setting that may fix it.
func (e *Endpoint) Refusal(reply upstream.ErrorReply) *providers.Error {
	failure := e.Failure(reply)
	if e.Reclassify != nil {
		e.Reclassify(reply, failure)
	}
	section := "[providers." + e.Name + "]"
	switch {
	case failure.Kind == providers.KindAuth:
		failure.Hint = "check " + e.keySetting() + " under " + section
	case failure.Kind == providers.KindQuota:
		failure.Code = "insufficient_quota" // Codex and Pi stop retrying at this code
		failure.Hint = cmp.Or(failure.Hint, "add credit, raise the spending limit, or wait for it to renew")
	case failure.Kind == providers.KindNotFound:
		// To a client, a 404 means that the gateway lacks the model, and some hide its message.
		failure.Status = http.StatusBadGateway
		failure.Hint = cmp.Or(failure.Hint, "check base_url, which usually ends in /v1, and models under "+section)
	case reply.Status/100 == 3:
		failure.Hint = "redirects are not followed: set base_url under " + section + " to the final address"
	}
	return failure
}
