package gateway_test

import (
	"context"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/xadapter/x-adapter/providers"
)

const (
	statePath     = "/ui/api/state"
	usagePath     = "/ui/api/usage"
	pageToken     = "FAKE-page-token"
	pageTokenTOML = `server.client_token = "` + pageToken + `"`
	onProviderA   = `{"provider":"a","model":"a-m"}`
)

// countingFake counts the calls for its model list.
func countingFake(id string) (*fake, *atomic.Int32) {
	f, lists := newFake(id), &atomic.Int32{}
	list := f.list
	f.list = func(ctx context.Context) ([]providers.Model, error) {
		lists.Add(1)
		return list(ctx)
	}
	return f, lists
}

func TestThePagesFilesNeedNoTokenAndCarryThePolicy(t *testing.T) {
	r := start(t, pageTokenTOML, newFake("a"))
	r.gateway.Refuse(&providers.Error{Code: "invalid_config", Message: "a problem"})
	types := map[string]string{"": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
	reference := regexp.MustCompile(`(?:href=|src=|from )"([^"]+)"`)
	seen := map[string]bool{}
	for queue := []string{"/ui", "/ui/"}; len(queue) > 0; queue = queue[1:] {
		path := queue[0]
		if seen[path] {
			continue
		}
		seen[path] = true
		file := r.get(path).wantOK(t)
		_, extension, _ := strings.Cut(path, ".")
		wantIn(t, file.header.Get("Content-Type"), types[extension])
		wantIn(t, file.header.Get("X-Content-Type-Options"), "nosniff")
		policy := file.header.Get("Content-Security-Policy")
		wantIn(t, policy, "default-src 'none'", "script-src 'self';", "frame-ancestors 'none'", "form-action 'none'", "require-trusted-types-for")
		if strings.Contains(policy, "unsafe") || strings.ContainsAny(policy, "*:") {
			t.Errorf("%s has a loose policy: %s", path, policy)
		}
		for _, match := range reference.FindAllStringSubmatch(file.body, -1) {
			next := strings.Replace(match[1], "./", "/ui/", 1)
			if !strings.HasPrefix(next, "/ui/") {
				t.Fatalf("%s refers to %s", path, next)
			}
			queue = append(queue, next)
		}
	}
	if !seen["/ui/dom.js"] {
		t.Errorf("the scripts were not followed: %v", seen)
	}
	for _, path := range []string{"/ui/missing.js", "/ui/api", "/ui/..%2fpage.go", "/ui/."} {
		r.get(path).wantError(t, http.StatusNotFound, "not_found")
	}
	r.get(statePath).wantError(t, http.StatusServiceUnavailable, "invalid_config")
}

func TestThePagesDataAndButtonsNeedTheTokenInAHeader(t *testing.T) {
	a, lists := countingFake("a")
	r := start(t, pageTokenTOML, a)
	for _, query := range []string{"", "?token=" + pageToken, "?api_key=" + pageToken, "?access_token=" + pageToken} {
		for _, path := range []string{statePath, usagePath} {
			r.get(path+query, "Cookie", "token="+pageToken).wantError(t, http.StatusUnauthorized, "invalid_api_key")
		}
		for _, button := range []string{"validate", "models", "quota", "checkin", "tasks", "hide", "show", "show-provider"} {
			r.post("/ui/api/"+button+query, onProviderA, "Authorization", "Bearer wrong").wantError(t, http.StatusUnauthorized, "invalid_api_key")
		}
	}
	if lists.Load() != 0 || strings.Contains(r.log.String(), pageToken) {
		t.Errorf("refused requests made %d upstream calls, and logged:\n%s", lists.Load(), r.log.String())
	}
	r.post("/ui/api/models", onProviderA, "Authorization", "Bearer "+pageToken).wantOK(t)
	state := r.get(statePath, "Authorization", "Bearer "+pageToken).wantOK(t)
	wantIn(t, state.header.Get("Cache-Control"), "no-store")
	if strings.Contains(state.body, pageToken) {
		t.Errorf("the state holds the token: %s", state.body)
	}
}

func TestOtherPagesCannotUseThePage(t *testing.T) {
	a, lists := countingFake("a")
	r := start(t, "", a)
	for code, header := range map[string][]string{
		"forbidden_host":               {"Host", "rebound.example" + r.url[strings.LastIndex(r.url, ":"):]},
		"forbidden_origin":             {"Origin", "http://127.0.0.1:1"},
		"cross_site_request_forbidden": {"Sec-Fetch-Site", "cross-site"},
	} {
		for _, path := range []string{"/ui", "/ui/app.js", statePath, usagePath} {
			r.get(path, header...).wantError(t, http.StatusForbidden, code)
		}
		r.post("/ui/api/models", onProviderA, header...).wantError(t, http.StatusForbidden, code)
	}
	r.post("/ui/api/models", onProviderA, "Content-Type", "text/plain").wantError(t, http.StatusUnsupportedMediaType, "unsupported_content_type")
	r.get("/ui/api/models?provider=a").wantError(t, http.StatusMethodNotAllowed, "method_not_allowed")
	if lists.Load() != 0 {
		t.Errorf("refused requests made %d upstream calls", lists.Load())
	}
	r.post("/ui/api/models", onProviderA, "Origin", r.url, "Sec-Fetch-Site", "same-origin").wantOK(t)
}

func TestPollingCallsNoUpstreamAndLeavesNoTrace(t *testing.T) {
	a, lists := countingFake("a")
	r := start(t, "", a)
	logged := r.log.String()
	state := r.get(statePath).wantOK(t).body
	if at(t, state, "providers", 0, "listed") != false || lists.Load() != 0 || r.log.String() != logged {
		t.Errorf("%d upstream calls, the state %s, and the log:\n%s", lists.Load(), state, r.log.String())
	}
	r.post("/ui/api/models", onProviderA).wantOK(t)
	r.post("/ui/api/hide", onProviderA).wantOK(t)
	state = r.get(statePath).wantOK(t).body
	if at(t, state, "providers", 0, "models", 0, "hidden") != true || at(t, state, "requests", 0) != nil || lists.Load() != 1 {
		t.Errorf("%d upstream calls, and the state %s", lists.Load(), state)
	}
}

func TestThePageListsRequestsWithoutTheirContent(t *testing.T) {
	a := newFake("a")
	r := start(t, "", a)
	a.play(says(text("a private reply"), finish))
	for _, path := range generationPaths {
		r.post(path, hello(path, "a-m", streamed), "Authorization", "Bearer sk-private").wantOK(t)
	}
	a.play(fails(&providers.Error{Kind: providers.KindQuota, Code: "spent", Message: "the cause", Hint: "the remedy", Detail: "about hello world"}))
	failed := r.post(chatPath, hello(chatPath, "a-m"))

	state := r.get(statePath).wantOK(t).body
	for _, private := range []string{"hello world", "private"} {
		if strings.Contains(state, private) {
			t.Errorf("the state holds %q: %s", private, state)
		}
	}
	wantIn(t, state, `"error":{"code":"spent","message":"the cause","remedy":"the remedy"}`)
	if at(t, state, "requests", 0, "id") != failed.header.Get("X-Request-Id") || at(t, state, "requests", 0, "tokens") != nil {
		t.Errorf("the newest request is %v", at(t, state, "requests", 0))
	}
	for i := range generationPaths {
		field := func(name string) any { return at(t, state, "requests", i+1, name) }
		if field("model") != "a-m" || field("failed") != false || field("firstTokenMs") == nil || field("tokens") == nil {
			t.Errorf("a request that succeeded is %v", at(t, state, "requests", i+1))
		}
	}
}

func TestThePageNamesAMissingModelAndGivesARemedyOfItsOwn(t *testing.T) {
	a := newFake("a")
	r := start(t, "", a)
	a.play(fails(&providers.Error{Kind: providers.KindQuota, Code: "spent", Message: "the cause"}))
	r.post(chatPath, hello(chatPath, "a-m"))
	r.post(chatPath, hello(chatPath, "a-mistyped"))
	wantIn(t, r.get(statePath).wantOK(t).body, `"model":"a-mistyped"`, `"remedy":"wait for the quota`)
}

func TestAButtonSaysWhatItCannotDo(t *testing.T) {
	r := start(t, "", newFake("a"))
	for _, body := range []string{"", "{", "[]", "{}", `{"provider":1}`} {
		r.post("/ui/api/quota", body).wantError(t, http.StatusBadRequest, "invalid_input")
	}
	r.post("/ui/api/quota", `{"provider":"b"}`).wantError(t, http.StatusNotFound, "provider_not_found")
	r.post("/ui/api/launch", onProviderA).wantError(t, http.StatusNotFound, "not_found")
	r.post("/ui/api/hide", `{"provider":"a","model":"a-other"}`).wantError(t, http.StatusNotFound, "model_not_found")
	for _, button := range []string{"validate", "quota", "checkin", "tasks"} {
		wantIn(t, r.post("/ui/api/"+button, onProviderA).wantOK(t).body, `"supported":false`, "it is a fake")
	}

	r.post("/ui/api/models", onProviderA).wantOK(t)
	r.write("config.json", "{,}")
	if refused := r.post("/ui/api/hide", onProviderA); at(t, refused.body, "error", "code") != "invalid_visibility_file" {
		t.Errorf("hiding with a broken file answered %d %s", refused.status, refused.body)
	}
	wantIn(t, r.get(statePath).wantOK(t).body, "No model is hidden", "config.json")
}
