// Package httpclient makes the HTTP client for upstreams, with the user's proxy and CA.
package httpclient

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/textfile"
)

const (
	// idleLimit outlasts a person's pause between two turns, which saves a TLS handshake.
	idleLimit = 5 * time.Minute

	// A connection that has been quiet for probeAfter is probed, with an HTTP/2 ping
	// and with TCP keep-alives. It is closed if no answer comes within probeLimit.
	probeAfter = 10 * time.Second
	probeLimit = 15 * time.Second
	tcpProbes  = 3
)

// New makes a client from the [network] settings.
func New(cfg *config.Config) (*http.Client, error) {
	dialer := &net.Dialer{
		Timeout:         30 * time.Second,
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: probeAfter, Interval: probeLimit / tcpProbes, Count: tcpProbes},
	}
	template := &http.Transport{
		DialContext:         dialer.DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: probeAfter, PingTimeout: probeLimit},
		IdleConnTimeout:     idleLimit,
		MaxIdleConns:        100,
		MaxIdleConnsPerHost: 16,
		DisableCompression:  true, // a compressing server holds deltas back
	}

	proxies := httpproxy.FromEnvironment()
	proxies.NoProxy = cmp.Or(cfg.Network.NoProxy, proxies.NoProxy)
	if proxy := cfg.Network.Proxy; proxy != "" {
		parsed, err := url.Parse(proxy)
		if err != nil || parsed.Host == "" || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, parsed.Scheme) {
			return nil, config.Invalid(cfg.File+": network.proxy is not a proxy URL", `write it as "http://127.0.0.1:7890" or "socks5://127.0.0.1:1080"`)
		}
		proxies.HTTPProxy, proxies.HTTPSProxy = proxy, proxy
	}
	proxyFor := proxies.ProxyFunc()
	template.Proxy = func(req *http.Request) (*url.URL, error) { return proxyFor(req.URL) }

	if cfg.Network.CAFile != "" {
		roots, err := rootsWith(cfg.Network.CAFile)
		if err != nil {
			return nil, config.Invalid(fmt.Sprintf("%s: network.ca_file: %v", cfg.File, err), "")
		}
		template.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return &http.Client{
		Transport: newTransport(template),
		// A redirect would carry a provider's own credential headers to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}

func rootsWith(path string) (*x509.CertPool, error) {
	pem, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no certificate in PEM form", path)
	}
	return roots, nil
}
