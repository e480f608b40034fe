package traeaccount

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// The page drops the query from the address bar, and so from the browser's history.
const signedInPage = `<!doctype html><meta charset="utf-8"><title>x-adapter</title>
<script>history.replaceState(null, "", "/authorize")</script>
<p>x-adapter has Trae's answer. You can close this tab; the terminal shows the result.`

// callback is what the browser brings back: a code, or in an older form the tokens themselves.
type callback struct {
	grant
	code string
}

// receiver takes the one callback of a login. A refused request does not end the
// wait, or any page that can reach loopback could cancel a sign-in.
type receiver struct {
	*login
	accepted chan callback

	mu      sync.Mutex
	taken   bool
	refusal error // of the last callback that did belong to this login
}

func (l *login) awaitCallback(ctx context.Context, visit func(address string)) (callback, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return callback{}, &providers.Error{Kind: providers.KindUnknown, Code: "listen_failed", Message: "cannot listen for the browser: " + err.Error()}
	}
	r := &receiver{login: l, accepted: make(chan callback, 1)}
	server := &http.Server{Handler: r, ReadHeaderTimeout: 10 * time.Second, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(listener) }() // a failure shows as the timeout
	defer func() {
		lastPage, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
		defer cancel()
		_ = errors.Join(server.Shutdown(lastPage), server.Close(), listener.Close()) // closed either way
	}()
	visit(l.authorizationURL("http://" + listener.Addr().String() + "/authorize"))

	select {
	case answer := <-r.accepted:
		return answer, nil
	case <-ctx.Done():
		return callback{}, cancelled()
	case <-time.After(l.options.Timeout):
	}
	timeout := authError("trae_oauth_timeout", fmt.Sprintf("the browser did not finish the sign-in within %v", l.options.Timeout),
		"try again in a browser on this machine, or raise auth_timeout under [providers.trae]")
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.refusal != nil {
		timeout.Detail = "its answer was refused, since " + r.refusal.Error()
	}
	return callback{}, timeout
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", r.webURL)
	header.Set("Access-Control-Allow-Methods", "GET, OPTIONS")
	header.Set("Cache-Control", "no-store")
	if req.Method == http.MethodOptions {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	if req.Method != http.MethodGet || req.URL.Path != "/authorize" {
		http.NotFound(w, req)
		return
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	query := req.URL.Query()
	if r.taken {
		http.Error(w, "x-adapter has had its answer already.", http.StatusConflict)
		return
	}
	if !r.isOurs(query) {
		http.Error(w, "This answer belongs to another sign-in.", http.StatusBadRequest)
		return
	}
	answer, err := r.read(query)
	if err != nil {
		r.refusal = err
		http.Error(w, "x-adapter refused this answer, since "+err.Error(), http.StatusBadRequest)
		return
	}
	r.taken = true
	header.Set("Content-Type", "text/html; charset=utf-8")
	fmt.Fprint(w, signedInPage)
	r.accepted <- answer
}

// isOurs goes by the trace ID, since Trae does not send the state back.
func (r *receiver) isOurs(query url.Values) bool {
	same := func(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
	if query.Has("state") && !same(query.Get("state"), r.state) {
		return false
	}
	return same(First(query.Get("login_trace_id"), query.Get("loginTraceID")), r.trace)
}

// read takes hosts as signs of the region only. Its errors repeat nothing of the query.
func (r *receiver) read(query url.Values) (callback, error) {
	if First(query.Get("error")) != "" {
		return callback{}, errors.New("it reports that the sign-in failed or was declined")
	}
	codeInfo := fieldsOf(jsonx.Value(query.Get("authCodeInfo")))
	userInfo := fieldsOf(jsonx.Value(query.Get("userInfo")))
	answer := callback{code: First(query.Get("authCode"), codeInfo.text("AuthCode", "Code"))}
	if answer.code == "" {
		answer.grant = olderGrant(query)
		if answer.accessToken == "" || answer.refreshToken == "" {
			return callback{}, errors.New("it holds neither a code nor tokens")
		}
	}
	user := userOf(userInfo)
	answer.user = User{
		UID:          First(query.Get("userId"), user.UID, answer.user.UID),
		Nickname:     First(user.Nickname, answer.user.Nickname),
		EnterpriseID: First(user.EnterpriseID, answer.user.EnterpriseID),
	}
	tags := append([]string{query.Get("userRegion"), query.Get("userTag"), query.Get("region")}, tagsOf(userInfo)...)
	answer.regionSignals = append(answer.regionSignals, First(tags...))
	answer.tags = append(answer.tags, tags...)

	hosts := []struct {
		role role
		host string
	}{
		{loginRole, First(query.Get("host"))},
		{accountRole, First(query.Get("apiHost"), codeInfo.text("APIHost"))},
		{dataRole, First(query.Get("dataHost"), userInfo.text("Host"))},
	}
	for _, named := range hosts {
		answer.regionSignals = append(answer.regionSignals, named.host)
	}
	if isUnsupported(checkSupported(slices.Concat(answer.regionSignals, answer.tags)...)) {
		return answer, nil // the login ends, and says why; no other callback will come
	}
	for _, named := range hosts {
		if _, ok := r.realm.baseURL(named.role, withScheme(named.host)); !ok && named.host != "" {
			return callback{}, fmt.Errorf("invalid_trae_host: %w", r.realm.invalidHost("a host that it names", named.role))
		}
	}
	return answer, nil
}

func olderGrant(query url.Values) grant {
	token := First(query.Get("userJwt"), query.Get("accessToken"))
	given := fieldsOf(jsonx.Value(token))
	if given == nil {
		given = fields{{Name: "Token", Value: jsonx.AppendString(nil, token)}}
	}
	g := grantOf(given)
	g.refreshToken = First(g.refreshToken, query.Get("refreshToken"))
	g.expiresAt = cmp.Or(g.expiresAt, timestamp(jsonx.AppendString(nil, query.Get("expiresAt"))))
	return g
}
