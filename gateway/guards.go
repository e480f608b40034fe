package gateway

import (
	"crypto/sha256"
	"crypto/subtle"
	"mime"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/xadapter/x-adapter/providers"
)

func refuse(status int, code, message, hint string) error {
	return &providers.Error{Kind: providers.KindBadRequest, Status: status, Code: code, Message: message, Hint: hint}
}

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
	isOwn := func(host, port string) bool {
		return port == ownPort && (host == "127.0.0.1" || host == "::1" || strings.EqualFold(host, "localhost"))
	}
	if x.r.Host != "" {
		host, port, err := net.SplitHostPort(x.r.Host)
		if err != nil || port == "" {
			return refuse(http.StatusBadRequest, "invalid_host_header", "the Host header lacks a port", "use http://127.0.0.1:"+ownPort)
		}
		if !isOwn(host, port) {
			return refuse(http.StatusForbidden, "forbidden_host", "the Host header is not this gateway's address", "use http://127.0.0.1:"+ownPort)
		}
	}
	if origins, sent := x.r.Header["Origin"]; sent {
		if origin, err := url.Parse(origins[0]); err != nil || !isOwn(origin.Hostname(), origin.Port()) {
			return refuse(http.StatusForbidden, "forbidden_origin", "web pages of other origins may not call the gateway", "")
		}
	}
	if strings.EqualFold(x.r.Header.Get("Sec-Fetch-Site"), "cross-site") {
		return refuse(http.StatusForbidden, "cross_site_request_forbidden", "web pages of other sites may not call the gateway", "")
	}
	return nil
}

func guardOutage(x *exchange) error {
	if x.outage != nil {
		return x.outage
	}
	return nil
}

func guardToken(x *exchange) error { return checkToken(x.r.Header, x.cfg.Server.ClientToken) }

func checkToken(header http.Header, token string) error {
	if token == "" {
		return nil
	}
	want := sha256.Sum256([]byte(token))
	matches := func(given string) bool {
		got := sha256.Sum256([]byte(strings.TrimSpace(given))) // hashed, so that not even the length shows
		return subtle.ConstantTimeCompare(got[:], want[:]) == 1
	}
	scheme, bearer, _ := strings.Cut(header.Get("Authorization"), " ")
	if (strings.EqualFold(scheme, "Bearer") && matches(bearer)) || matches(header.Get("X-Api-Key")) {
		return nil
	}
	return refuse(http.StatusUnauthorized, "invalid_api_key", "the API key is missing or wrong",
		"send the value of server.client_token as a Bearer token or as x-api-key")
}

// guardJSON also keeps out HTML forms, which cannot send this type.
func guardJSON(x *exchange) error {
	mediaType, _, _ := mime.ParseMediaType(x.r.Header.Get("Content-Type"))
	isJSON := mediaType == "application/json" || (strings.HasPrefix(mediaType, "application/") && strings.HasSuffix(mediaType, "+json"))
	encoding := x.r.Header.Get("Content-Encoding")
	compressed := encoding != "" && encoding != "identity"
	if !isJSON || compressed {
		return refuse(http.StatusUnsupportedMediaType, "unsupported_content_type", "the body must be uncompressed JSON", "send Content-Type: application/json")
	}
	return nil
}
