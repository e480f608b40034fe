package gateway

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// localAddress returns where the client connected to.
func (x *exchange) localAddress() (host, port string) {
	if addr, ok := x.r.Context().Value(http.LocalAddrContextKey).(net.Addr); ok {
		host, port, _ = net.SplitHostPort(addr.String())
	}
	return host, port
}

// guardOrigin keeps out other machines, and web pages: a page can make the
// user's browser call loopback, directly or by rebinding its own name.
func guardOrigin(x *exchange) error {
	if peer, err := netip.ParseAddrPort(x.r.RemoteAddr); err != nil || !peer.Addr().Unmap().IsLoopback() {
		return refuse(http.StatusForbidden, "forbidden_client", "only programs on this machine may connect", "")
	}
	_, ownPort := x.localAddress()
	if err := x.checkHost(ownPort); err != nil {
		return err
	}
	if x.hasAllowedOrigin() {
		x.shareReply()
		return nil
	}
	if origins, sent := x.r.Header["Origin"]; sent && !x.isOwnOrigin(origins[0], ownPort) {
		return refuse(http.StatusForbidden, "forbidden_origin", "web pages of other origins may not call the gateway",
			"if it is your own editor or page, add its origin to server.allowed_origins")
	}
	if strings.EqualFold(x.r.Header.Get("Sec-Fetch-Site"), "cross-site") {
		return refuse(http.StatusForbidden, "cross_site_request_forbidden", "web pages of other sites may not call the gateway", "")
	}
	return nil
}

// guardSocketOrigin is stricter than guardOrigin, since browsers let a page read from any WebSocket.
// It allows the very address that was called, which some client libraries send as their origin.
func guardSocketOrigin(x *exchange) error {
	origins, sent := x.r.Header["Origin"]
	if sent && !strings.EqualFold(origins[0], "http://"+x.r.Host) && !x.hasAllowedOrigin() {
		return refuse(http.StatusForbidden, "forbidden_origin", "web pages may not open a WebSocket to the gateway", "")
	}
	return nil
}

func (x *exchange) checkHost(ownPort string) error {
	if x.r.Host == "" || x.hasAllowedHost(ownPort) {
		return nil
	}
	host, port, err := net.SplitHostPort(x.r.Host)
	if err == nil && port == ownPort && isLoopbackName(host) {
		return nil
	}
	hint := "use http://127.0.0.1:" + ownPort + ", or for a container add the address to server.allowed_hosts"
	if err != nil || port == "" {
		return refuse(http.StatusBadRequest, "invalid_host_header", "the Host header lacks a port", hint)
	}
	return refuse(http.StatusForbidden, "forbidden_host", "the Host header is not this gateway's address", hint)
}

func isLoopbackName(host string) bool {
	return host == "127.0.0.1" || host == "::1" || strings.EqualFold(host, "localhost")
}

// hasAllowedHost lets an entry that has no port stand for the gateway's own port too.
func (x *exchange) hasAllowedHost(ownPort string) bool {
	return slices.ContainsFunc(x.cfg.Server.AllowedHosts, func(allowed string) bool {
		return strings.EqualFold(x.r.Host, allowed) || strings.EqualFold(x.r.Host, allowed+":"+ownPort)
	})
}

func (x *exchange) hasAllowedOrigin() bool {
	return slices.Contains(x.cfg.Server.AllowedOrigins, strings.ToLower(x.r.Header.Get("Origin")))
}

// isOwnOrigin reports whether origin is the status page's. The Host has been checked.
func (x *exchange) isOwnOrigin(origin, ownPort string) bool {
	page, err := url.Parse(origin)
	if err != nil || page.Host == "" {
		return false
	}
	return strings.EqualFold(page.Host, x.r.Host) || page.Port() == ownPort && isLoopbackName(page.Hostname())
}

// shareReply lets the calling page read the reply.
func (x *exchange) shareReply() {
	header := x.w.Header()
	header.Set("Access-Control-Allow-Origin", x.r.Header.Get("Origin"))
	header.Set("Access-Control-Expose-Headers", "*")
	header.Set("Vary", "Origin")
}

// orPreflight answers a browser that asks whether its page may call, and leaves other requests to next.
// A preflight never carries the token.
func (g *Gateway) orPreflight(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodOptions || r.Header.Get("Access-Control-Request-Method") == "" {
			next(w, r)
			return
		}
		x, leave := g.begin(w, r)
		defer leave()
		if failure := g.run(x, guardOrigin, answerPreflight); failure != nil {
			g.report(r.Context(), &x.requestState, failure)
		}
	}
}

func answerPreflight(x *exchange) error {
	header := x.w.Header()
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header.Set("Access-Control-Allow-Headers", x.r.Header.Get("Access-Control-Request-Headers")) // * would not cover Authorization
	header.Set("Access-Control-Allow-Private-Network", "true")
	x.w.WriteHeader(http.StatusNoContent)
	return nil
}
