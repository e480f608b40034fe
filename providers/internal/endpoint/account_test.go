package endpoint_test

import (
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
)

const secondKey = "second-secret"

// site gives one answer to every request.
type site struct {
	*httptest.Server
	mu       sync.Mutex
	requests []string
}

func newSite(t *testing.T, status int, reply string) *site {
	s := &site{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); got != "Bearer "+secondKey {
			t.Errorf("Authorization = %q", got)
		}
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests = append(s.requests, strings.TrimSpace(r.Method+" "+r.RequestURI+" "+string(body)))
		w.WriteHeader(status)
		fmt.Fprint(w, reply)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *site) open(t *testing.T, paths endpoint.Paths) *endpoint.Endpoint {
	t.Helper()
	e, err := open(endpoint.Settings{BaseURL: s.URL + "/v1", APIKeys: []string{"first-secret", secondKey}, Paths: paths}, s.Client())
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func open(s endpoint.Settings, client *http.Client) (*endpoint.Endpoint, error) {
	return endpoint.Open(providers.Env{ID: "e", HTTP: client, Log: slog.New(slog.DiscardHandler)}, s, "")
}

func answering(t *testing.T, status int, reply string) *endpoint.Endpoint {
	t.Helper()
	return newSite(t, status, reply).open(t, endpoint.Paths{QuotaPath: "q", CheckInPath: "c", TasksPath: "t", TaskClaimPath: "tc", TaskStatusPath: "ts"})
}

// outcome is the result as JSON, or the kind of the error.
func outcome[T any](result T, err error) string {
	if err != nil {
		return "error: " + string(providers.AsError(err).Kind)
	}
	return string(jsonx.Marshal(result))
}

type exchange struct {
	status      int
	reply, want string
}

func check(t *testing.T, call func(*endpoint.Endpoint) string, exchanges []exchange) {
	t.Helper()
	for _, x := range exchanges {
		if got := call(answering(t, x.status, x.reply)); !strings.HasPrefix(got, x.want) {
			t.Errorf("%d %s\n got %s\nwant %s", x.status, x.reply, got, x.want)
		}
	}
}

func TestQuota(t *testing.T) {
	const unknown = `{"remaining":null,"used":null,"total":null,"unknown":"`
	check(t, func(e *endpoint.Endpoint) string { return outcome(e.Quota(t.Context(), 1)) }, []exchange{
		{200, `{"success":true,"quota":1,"data":{"balance":"7.5","used_quota":2.5}}`, `{"remaining":7.5,"used":2.5,"total":10}`},
		{200, `{"code":200,"remaining":1}`, `{"remaining":1,"used":null,"total":null}`},
		{200, "\uFEFF" + `{"code":0,"error":null,"remaining":0}`, `{"remaining":0,"used":null,"total":null}`},
		{200, `{"user":{"points":3}}`, `{"remaining":3,`},
		{200, `{"data":{"unlimited":true,"quota":0}}`, `{"remaining":null,"used":null,"total":null,"unlimited":true}`},
		{200, `{"balance":"NaN"}`, unknown + "the reply"},
		{200, `[]`, unknown + "the reply"},
		{403, `{"error":"invalid token"}`, unknown + "the key lacks permission"},
		{401, ``, "error: auth"},
		{200, `<html>`, "error: server"},
		{200, `{"success":false,"message":"invalid token","quota":0}`, "error: auth"},
	})
}

func TestCheckIn(t *testing.T) {
	check(t, func(e *endpoint.Endpoint) string { return outcome(e.CheckIn(t.Context(), 1)) }, []exchange{
		{200, `{"ok":true,"msg":"hello\n` + secondKey + `","data":{"reward":"5"}}`, `{"credits":5,"detail":"hello <redacted>"}`},
		{204, ``, `{"credits":null}`},
		{404, ``, "error: unsupported"},
		{429, ``, "error: rate_limit"},
		{200, "\n<!doctype html>", "error: server"},
		{200, `try later`, "error: server"},
		{200, `{"ok":false}`, "error: server"},
		{200, `{"code":"1001","credits":5}`, "error: server"},
		{200, `{"error":{"message":"insufficient balance"}}`, "error: quota"},
	})
}

func TestTasks(t *testing.T) {
	check(t, func(e *endpoint.Endpoint) string { return outcome(e.Tasks(t.Context(), 1)) }, []exchange{
		{200, `[{"id":7,"name":"Read","kind":"daily","reward":2}]`, `[{"id":"7","title":"Read","kind":"daily","reward":2}]`},
		{200, `{"data":{"list":[{"slug":"s"}]}}`, `[{"id":"s","title":"s","reward":null}]`},
		{200, `{"tasks":[]}`, `[]`},
		{200, `{"todo":[{"id":1}]}`, "error: server"},
		{200, `[{"title":"nameless"}]`, "error: server"},
		{200, ``, "error: server"},
	})
}

func TestTaskStatus(t *testing.T) {
	check(t, func(e *endpoint.Endpoint) string { return outcome(e.TaskStatus(t.Context(), 1, "a")) }, []exchange{
		{200, `{"data":{"status":"Completed"}}`, `{"done":true}`},
		{200, `{"success":true,"data":{"done":false}}`, `{"done":false}`},
		{200, `{"completed":true,"claimed":false}`, `{"done":false}`},
		{200, `{"state":"pending"}`, `{"done":false}`},
		{200, `{"success":true,"message":"not done"}`, `{"done":null,"unknown":"the reply`},
		{200, `{"success":false,"done":true}`, "error: server"},
	})
	listOnly := newSite(t, 200, `[{"id":"open"}]`).open(t, endpoint.Paths{TasksPath: "t"})
	for id, want := range map[string]string{"open": `{"done":false}`, "gone": `{"done":true}`} {
		if got := outcome(listOnly.TaskStatus(t.Context(), 1, id)); got != want {
			t.Errorf("%s by the list: %s, want %s", id, got, want)
		}
	}
}

func TestRequestsGoWhereThePathsSay(t *testing.T) {
	s := newSite(t, 200, `{"tasks":[{"id":"a/b ?&","params":{"task_id":"other","day":3}}]}`)
	e := s.open(t, endpoint.Paths{
		QuotaPath: "../api/self?unit=usd", CheckInPath: s.URL + "/in", TasksPath: "/tasks/",
		TaskClaimPath: "tasks/{taskId}/claim", TaskStatusPath: "tasks/{taskId}?id={taskId}",
	})
	tasks, err := e.Tasks(t.Context(), 1)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = e.ClaimTask(t.Context(), 1, tasks[0])
	_, _ = e.TaskStatus(t.Context(), 1, "..")
	_, _ = e.Quota(t.Context(), 1)
	_, _ = e.CheckIn(t.Context(), 1)
	want := []string{
		"GET /v1/tasks/", `POST /v1/tasks/a%2Fb%20%3F%26/claim {"task_id":"a/b ?&","day":3}`,
		"GET /v1/tasks/%2E%2E?id=%2E%2E", "GET /api/self?unit=usd", "POST /in {}",
	}
	if !slices.Equal(s.requests, want) {
		t.Errorf("requests = %q, want %q", s.requests, want)
	}
}

func TestNoPathIsGuessed(t *testing.T) {
	s := newSite(t, 200, `{}`)
	e := s.open(t, endpoint.Paths{QuotaPath: "q"})
	off := e.Description("").Off
	if len(off) != 2 || !strings.Contains(off[providers.CanCheckIn], "checkin_path") || !strings.Contains(off[providers.CanTasks], "tasks_path") {
		t.Errorf("off = %v", off)
	}
	if got := outcome(e.ClaimTask(t.Context(), 1, providers.Task{ID: "a"})); got != "error: unsupported" || len(s.requests) > 0 {
		t.Errorf("a claim gave %s after %q", got, s.requests)
	}
}

func TestAnUpstreamsWordsStayOutOfTheLoggedText(t *testing.T) {
	_, err := answering(t, 200, `{"success":false,"message":"no luck for `+secondKey+`"}`).CheckIn(t.Context(), 1)
	if failure := providers.AsError(err); strings.Contains(failure.Error(), "luck") || failure.Detail != "no luck for <redacted>" {
		t.Errorf("error %q, detail %q", failure, failure.Detail)
	}
}

func TestABadSettingIsNamed(t *testing.T) {
	for key, s := range map[string]endpoint.Settings{
		"quota_path":      {Paths: endpoint.Paths{QuotaPath: "ftp://127.0.0.1/q"}},
		"tasks_path":      {Paths: endpoint.Paths{TasksPath: "//127.0.0.1/t"}},
		"task_claim_path": {Paths: endpoint.Paths{TaskClaimPath: "http://{taskId}/claim"}},
		"cost_multiplier": {Model: map[string]endpoint.ModelSettings{"m": {CostMultiplier: new(math.NaN())}}},
	} {
		s.BaseURL = "http://127.0.0.1:1"
		if _, err := open(s, nil); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: %v", key, err)
		}
	}
}
