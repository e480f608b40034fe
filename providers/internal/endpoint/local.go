package endpoint

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

// localSilence is how long a server on the user's own machine or network may send nothing.
// Ollama is silent while it loads a model, reads the prompt and writes a tool call: at
// 5 tokens a second, this is a call of 4,500 tokens.
const localSilence = 15 * time.Minute

// AdaptDefaults gives a local server longer time limits, except for those that the user has set.
// The configuration calls it once the settings are filled in.
func (s *Settings) AdaptDefaults(isSet func(key string) bool) {
	base, err := url.Parse(s.BaseURL)
	if err != nil || !isLocalHost(base.Hostname()) {
		return
	}
	if !isSet("first_event_timeout") {
		s.FirstEventTimeout = localSilence
	}
	if !isSet("idle_timeout") {
		s.IdleTimeout = localSilence
	}
}

// IsLocal reports whether the endpoint is on this machine or on a private network.
func (e *Endpoint) IsLocal() bool { return isLocalHost(e.Host()) }

// sharedAddresses is the range that Tailscale gives to a user's machines.
var sharedAddresses = netip.MustParsePrefix("100.64.0.0/10")

var localSuffixes = []string{".localhost", ".local", ".lan", ".internal", ".home.arpa", ".ts.net"}

// isLocalHost goes by how the host is written, and resolves no name.
func isLocalHost(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		address = address.Unmap()
		return address.IsLoopback() || address.IsPrivate() || address.IsUnspecified() || address.IsLinkLocalUnicast() || sharedAddresses.Contains(address)
	}
	name := strings.TrimSuffix(strings.ToLower(host), ".")
	if !strings.Contains(name, ".") {
		return name != ""
	}
	return slices.ContainsFunc(localSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// RootURL returns the address of one of the server's own routes, which are beside /v1.
func (e *Endpoint) RootURL(path string) string {
	root := *e.base
	root.Path = strings.TrimSuffix(root.Path, "/v1")
	return root.JoinPath(path).String()
}

// send posts a request for a reply, unless BeforeSend refuses it.
func (e *Endpoint) send(ctx context.Context, req *providers.Request, out Outgoing) (*http.Response, error) {
	if e.BeforeSend != nil {
		if err := e.BeforeSend(ctx, req, out.Body); err != nil {
			return nil, err
		}
	}
	if e.AddHeaders != nil {
		e.AddHeaders(req, out.Header)
	}
	return e.Do(ctx, out.URL, out.Header, out.Body)
}
