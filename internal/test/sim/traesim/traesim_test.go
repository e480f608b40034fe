package traesim

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, data); err != nil {
		t.Fatal(err)
	}
	return compact.String()
}

func newServer() *Server {
	return New(sim.RoundTrip("get_weather", "{}"), NewAccount(SG), NewAccount(CN))
}

// request is what the official client of the SG account would send.
func request(s *Server, path, body string) *http.Request {
	req := httptest.NewRequest(http.MethodPost, "https://coresg-normal.trae.ai"+path, strings.NewReader(body))
	for name, value := range map[string]string{
		"authorization":      "Cloud-IDE-JWT FAKE-access-token-1",
		"x-cloudide-token":   "FAKE-access-token-1",
		"x-ide-token":        "FAKE-access-token-1",
		"x-uid":              "1000000000000001",
		"x-app-id":           "6eefa01c-1036-4c7e-9ca5-d891f63bfcd8",
		"x-device-id":        "2000000000000002",
		"x-machine-id":       strings.Repeat("ab", 32),
		"x-request-id":       fmt.Sprintf("00000000-0000-4000-8000-%012d", len(s.Requests(""))),
		"x-app-version":      "3.6.2",
		"x-ide-version":      "3.6.2",
		"x-app-version-code": "20260924",
		"x-ide-version-code": "20260924",
		"x-ide-version-type": "stable",
		"user-agent":         "Trae/3.6.2",
		"content-type":       "application/json",
		"accept":             "application/json",
	} {
		req.Header.Set(name, value)
	}
	if path == ChatPath {
		req.Header.Set("accept", "text/event-stream")
	}
	return req
}

func send(s *Server, req *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	s.Hosts()[req.Host].ServeHTTP(w, req)
	return w
}

func wantRefusal(t *testing.T, s *Server, w *httptest.ResponseRecorder, status, code int, reason string) {
	t.Helper()
	if w.Code != status || !strings.Contains(w.Body.String(), fmt.Sprintf(`"code":%d`, code)) {
		t.Errorf("reply = %d %s, want %d with code %d", w.Code, w.Body, status, code)
	}
	if got := s.Refusals(); len(got) != 1 || !strings.Contains(got[0], reason) {
		t.Errorf("refusals = %q, want one about %q", got, reason)
	}
}

func TestSampleRequestIsAnswered(t *testing.T) {
	s := newServer()
	stream := send(s, request(s, ChatPath, read(t, "chat-request.json"))).Body.String()
	if got := s.Refusals(); len(got) > 0 {
		t.Fatalf("refused: %q", got)
	}
	c := s.Conversations()[0]
	if c.Effort != "light" || !c.Offers("get_weather") || fmt.Sprint(c.Results()) != "[4 C, rain]" {
		t.Errorf("the model saw %+v", c)
	}
	if !strings.Contains(stream, `"response":"The too"`) || !strings.HasSuffix(stream, Event("done", `{"finish_reason":"stop"}`)) {
		t.Errorf("stream:\n%s", stream)
	}
}

func TestBrokenBodiesAreRefused(t *testing.T) {
	const property = `{\"type\":\"string\"}`
	for _, tt := range []struct {
		name, old, new string
		status, code   int
		reason         string
	}{
		{"extra field", `"stream":true`, `"stream":true,"temperature":1`, 400, 4001, "temperature"},
		{"developer", `"system"`, `"developer"`, 400, 4001, "role"},
		{"string content", `[{"type":"text","text":"Answer briefly."}]`, `"Answer briefly."`, 400, 4001, "content"},
		{"function for function_call", `"function_call"`, `"function"`, 400, 4001, `"function"`},
		{"parameters as an object", `"parameters":`, `"parameters":{},"description":`, 400, 4001, "parameters"},
		{"choice as an object", `"auto"`, `{"type":"function"}`, 400, 4001, "tool_choice"},
		{"choice none", `"auto"`, `"none"`, 200, 4001, "tool_choice"},
		{"not streamed", `"stream":true`, `"stream":false`, 200, 4001, "stream"},
		{"model in another case", `"Sample-Pro"`, `"sample-pro"`, 200, 4023, "catalog"},
		{"model outside the function", `"chat_v3"`, `"solo_work_lite"`, 200, 4001, "does not list"},
		{"wrong model_name", `__dev`, `__max`, 200, 4001, "model_name"},
		{"unlisted effort", `"light"`, `"low"`, 200, 4001, "reasoning_effort"},
		{"max_tokens over the limit", `32000`, `32001`, 200, 4001, "max_tokens"},
		{"bad tool name", `"get_weather","description"`, `"get.weather","description"`, 200, 4001, "does not match"},
		{"call without a name", `"get_weather"`, `""`, 200, 4001, "has the name"},
		{"result without a name", `"name":"get_weather","content"`, `"content"`, 200, 4001, "name is"},
		{"root is no object", `\"object\"`, `\"array\"`, 200, 4001, "needs"},
		{"boolean schema", property, `true`, 200, 4001, "properties.city is not an object"},
		{"open object", property, `{\"additionalProperties\":true}`, 200, 4001, "additionalProperties"},
		{"definitions", property, `{\"anyOf\":[{\"definitions\":{}}]}`, 200, 4001, "anyOf[0].definitions"},
		{"stray reference", property, `{\"$ref\":\"#/properties/a\"}`, 200, 4001, "outside $defs"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newServer()
			body := strings.Replace(read(t, "chat-request.json"), tt.old, tt.new, 1)
			wantRefusal(t, s, send(s, request(s, ChatPath, body)), tt.status, tt.code, tt.reason)
		})
	}
}

func TestEveryHeaderIsRequired(t *testing.T) {
	for name := range request(newServer(), ChatPath, "").Header {
		t.Run(name, func(t *testing.T) {
			s := newServer()
			req := request(s, ChatPath, read(t, "chat-request.json"))
			status, code := 400, 4001
			if strings.Contains(req.Header.Get(name), "access-token") {
				status, code = 401, 1001
			}
			req.Header.Del(name)
			wantRefusal(t, s, send(s, req), status, code, strings.ToLower(name))
		})
	}
}

func TestALocalClientsHeaderIsRefused(t *testing.T) {
	s := newServer()
	req := request(s, ChatPath, read(t, "chat-request.json"))
	req.Header.Set("anthropic-beta", "x")
	wantRefusal(t, s, send(s, req), 400, 4001, "Anthropic-Beta")
}

func TestTokensWorkInTheirOwnRegionOnly(t *testing.T) {
	for region, reason := range map[Region]string{US: "no account", CN: "token"} {
		s := newServer()
		req := request(s, ChatPath, read(t, "chat-request.json"))
		req.Host = region.DataHost()
		wantRefusal(t, s, send(s, req), 401, 1001, reason)
	}
}

func TestCatalogListsModelsByFunction(t *testing.T) {
	for _, tt := range []struct {
		path, body string
		lite       bool
	}{
		{BatchCatalogPath, `{"functions":["chat_v3"]}`, false},
		{BatchCatalogPath, `{"functions":["chat_v3","solo_agent"]}`, true},
		{FunctionCatalogPath, `{"function":"chat_v3","config_names":null}`, false},
		{FunctionCatalogPath, `{"function":"solo_agent"}`, true},
	} {
		s := newServer()
		got := send(s, request(s, tt.path, tt.body)).Body.String()
		if !strings.Contains(got, "Sample-Pro__dev") || strings.Contains(got, "sample-lite") != tt.lite {
			t.Errorf("%s gave %s", tt.body, got)
		}
	}
}

func TestInjectedRepliesComeFirstAndOnce(t *testing.T) {
	s := newServer()
	s.Inject(ChatPath, ErrorStatus(429, 4011, "slow down"), ErrorEvent(4008, "quota"))
	for _, want := range []string{"slow down", "event:error", "event:done"} {
		if got := send(s, request(s, ChatPath, read(t, "chat-request.json"))).Body.String(); !strings.Contains(got, want) {
			t.Errorf("reply = %q, want %q in it", got, want)
		}
	}
	if got := s.Refusals(); len(got) > 0 {
		t.Errorf("refusals = %q, want none", got)
	}
}

func TestTheManifestsVersionCodeGetsNoModels(t *testing.T) {
	s := newServer()
	req := request(s, BatchCatalogPath, `{"functions":["chat_v3"]}`)
	req.Header.Set("x-app-version-code", StaleVersionCode)
	req.Header.Set("x-ide-version-code", StaleVersionCode)
	if w := send(s, req); w.Code != http.StatusOK || strings.Contains(w.Body.String(), "config_name") {
		t.Errorf("reply = %d %s", w.Code, w.Body)
	}
	if got := s.Refusals(); len(got) != 1 || !strings.Contains(got[0], StaleVersionCode) {
		t.Errorf("refusals = %q", got)
	}
}
