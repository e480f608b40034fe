package update

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/httpclient"
	"github.com/xadapter/x-adapter/internal/redact"
	"github.com/xadapter/x-adapter/providers"
)

const (
	stallLimit = 30 * time.Second
	// transferLimit ends a reply that is very slow but never stalls.
	transferLimit = 30 * time.Minute
	maxRedirects  = 5
)

// registry is an npm registry. Its errors show no more of an address than the host,
// since a user, a path and a query can each hold a token.
type registry struct {
	base          *url.URL
	authorization string
	transport     http.RoundTripper
}

func openRegistry(cfg *config.Config) (*registry, error) {
	npm, err := readNpmConfig()
	named := npmSetting{cfg.Update.Registry, "update.registry"}
	if named.value == "" { // otherwise npm's files matter only for credentials
		if err != nil {
			return nil, err
		}
		named = npm.registry()
	}
	if named.value == "" {
		return nil, &providers.Error{
			Code: "no_registry", Message: "neither update.registry nor your npm configuration names a registry",
			Hint: "set update.registry in " + cfg.File + " to the address of an npm registry, which `npm config get registry` prints",
		}
	}
	base, err := parseRegistry(named)
	if err != nil {
		return nil, err
	}
	client, err := httpclient.New(cfg)
	if err != nil {
		return nil, err
	}
	r := &registry{base: base, authorization: npm.authorization(base), transport: client.Transport}
	if user := base.User; user != nil {
		password, _ := user.Password()
		r.authorization = basic(user.Username(), password)
		base.User = nil
	}
	return r, nil
}

func parseRegistry(named npmSetting) (*url.URL, error) {
	invalid := func(problem, hint string) error {
		return &providers.Error{Code: "invalid_registry", Message: "the registry in " + named.source + " " + problem, Hint: hint}
	}
	if strings.Contains(named.value, "${") {
		return nil, invalid("names a variable that is not set", "set it, or write the address out")
	}
	base, err := url.Parse(strings.TrimSpace(named.value))
	if err != nil || !isRegistryAddress(base) || strings.ContainsAny(named.value, "?#") {
		return nil, invalid("is not a registry's address", "write it as https://HOST/PATH, and percent-encode any password")
	}
	base.Host = strings.ToLower(base.Host)
	if base.Scheme == "http" && !onLoopback(base) {
		return nil, invalid("uses plain http, on which anyone could swap the program", "use https")
	}
	return base, nil
}

func isRegistryAddress(address *url.URL) bool {
	isHTTP := address.Scheme == "https" || address.Scheme == "http"
	// An @ after the host is the rest of a password, whose start would be shown as the host.
	// Only a scope, as in /@name, may have one.
	hasStrayAt := strings.Contains(strings.ReplaceAll(address.Path, "/@", "/"), "@")
	return isHTTP && address.Hostname() != "" && !hasStrayAt
}

func onLoopback(address *url.URL) bool {
	ip, err := netip.ParseAddr(address.Hostname())
	return (err == nil && ip.IsLoopback()) || address.Hostname() == "localhost"
}

// hostOf leaves out the default port, as npm does.
func hostOf(address *url.URL) string {
	if address.Scheme == "https" {
		return strings.TrimSuffix(strings.ToLower(address.Host), ":443")
	}
	return strings.TrimSuffix(strings.ToLower(address.Host), ":80")
}

// RoundTrip applies the rules to each request, redirected or not. net/http's own would
// pass credentials on to a subdomain or another port.
func (r *registry) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != "https" && (!onLoopback(req.URL) || !onLoopback(r.base)) {
		return nil, &providers.Error{
			Code: "invalid_registry", Message: "the registry points to an address without https, on " + r.quote(req.URL.Host), Hint: "use another registry",
		}
	}
	req = req.Clone(req.Context())
	req.Header.Del("Referer")
	if r.authorization != "" && req.URL.Scheme == r.base.Scheme && hostOf(req.URL) == hostOf(r.base) {
		req.Header.Set("Authorization", r.authorization)
	}
	return r.transport.RoundTrip(req)
}

// get returns a whole reply of at most limit bytes. progress may be nil.
func (r *registry) get(ctx context.Context, address *url.URL, accept string, limit int64, progress func(done, total int64)) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, transferLimit, fmt.Errorf("not done after %v", transferLimit))
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	stall := time.AfterFunc(stallLimit, func() { abort(fmt.Errorf("nothing came for %v", stallLimit)) })
	defer stall.Stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, r.transferError(ctx, address, err)
	}
	req.Header.Set("Accept", accept)
	resp, err := (&http.Client{Transport: r, CheckRedirect: limitRedirects}).Do(req)
	if err != nil {
		return nil, r.transferError(ctx, address, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, r.refusal(resp)
	}
	total := resp.ContentLength
	tooLarge := invalidReply(fmt.Sprintf("sent more than %d MiB", limit>>20))
	if total > limit {
		return nil, tooLarge
	}
	body, err := io.ReadAll(&meter{Reader: io.LimitReader(resp.Body, limit+1), report: func(done int64) {
		stall.Reset(stallLimit)
		if progress != nil {
			progress(done, total)
		}
	}})
	if err != nil {
		return nil, r.transferError(ctx, address, err)
	}
	if int64(len(body)) > limit {
		return nil, tooLarge
	}
	return body, nil
}

func limitRedirects(_ *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return errors.New("too many redirects")
	}
	return nil
}

// meter reports how much has been read.
type meter struct {
	io.Reader
	report func(done int64)
	done   int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	if n > 0 {
		m.done += int64(n)
		m.report(m.done)
	}
	return n, err
}

func (r *registry) transferError(ctx context.Context, address *url.URL, cause error) error {
	if coded, ok := errors.AsType[*providers.Error](cause); ok {
		return coded
	}
	if ctx.Err() != nil {
		cause = context.Cause(ctx)
	} else if request, ok := errors.AsType[*url.Error](cause); ok {
		cause = request.Err
	}
	return &providers.Error{
		Code: "registry_unreachable", Message: fmt.Sprintf("the transfer from %s failed (%s)", r.quote(address.Host), r.quote(cause.Error())),
		Hint: "try again, or check the registry's address and the [network] settings",
	}
}

// refusal leaves the body out, since it may repeat the credentials.
func (r *registry) refusal(resp *http.Response) error {
	hint := "try again later, or set update.registry to another registry"
	switch resp.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		hint = "check the credentials that ~/.npmrc has for it, and any variable that they name"
	case http.StatusNotFound:
		hint = "it may not carry the package; set update.registry to one that does"
	}
	return &providers.Error{
		Code: "registry_refused", Message: fmt.Sprintf("%s answered HTTP %d for %s", r.quote(resp.Request.URL.Host), resp.StatusCode, platformPackage()), Hint: hint,
	}
}

func invalidReply(problem string) error {
	return &providers.Error{Code: "invalid_registry_reply", Message: "the registry " + problem, Hint: "check that its address is that of an npm registry"}
}

func (r *registry) quote(text string) string {
	_, secret, _ := strings.Cut(r.authorization, " ")
	return redact.Quote(text, secret)
}
