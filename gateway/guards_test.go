package gateway_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/providers"
)

func TestGuardsRefuseInTheClientsEnvelope(t *testing.T) {
	p := newFake("p")
	r := start(t, "[server]\nclient_token = 'sesame'", p)
	port := r.url[strings.LastIndex(r.url, ":"):]
	for _, c := range []struct {
		header, value string
		status        int
		code          string
	}{
		{"Host", "localhost", 400, "invalid_host_header"},
		{"Host", "rebound.example" + port, 403, "forbidden_host"},
		{"Host", "127.0.0.1:1", 403, "forbidden_host"},
		{"Origin", "null", 403, "forbidden_origin"},
		{"Origin", "http://localhost:1", 403, "forbidden_origin"},
		{"Origin", "http://localhost.example" + port, 403, "forbidden_origin"},
		{"Sec-Fetch-Site", "cross-site", 403, "cross_site_request_forbidden"},
		{"Content-Type", "text/plain", 415, "unsupported_content_type"},
		{"Content-Encoding", "zstd", 415, "unsupported_content_type"},
		{"Authorization", "Bearer sesam", 401, "invalid_api_key"},
		{"Authorization", "Basic sesame", 401, "invalid_api_key"},
		{"Authorization", "", 401, "invalid_api_key"},
	} {
		for _, path := range append(generationPaths, "/v1/messages/count_tokens") {
			got := r.post(path, hello(path, "p-m"), "Authorization", "Bearer sesame", c.header, c.value)
			got.wantError(t, c.status, c.code)
			if anthropic := at(t, got.body, "type") == "error"; anthropic != strings.HasPrefix(path, messagesPath) {
				t.Errorf("%s: wrong envelope %s", path, got.body)
			}
			if got.header.Get("X-Should-Retry") != "false" || got.header.Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%s with %s: headers %v", path, c.header, got.header)
			}
		}
	}
	if len(p.seen()) > 0 {
		t.Error("a refused request reached the provider")
	}

	for _, headers := range [][]string{
		{"Authorization", "bearer  sesame"},
		{"X-Api-Key", "sesame"},
		{"X-Api-Key", "sesame", "Authorization", "Bearer other"},
		{"X-Api-Key", "sesame", "Host", "LocalHost" + port, "Origin", "http://[::1]" + port},
		{"X-Api-Key", "sesame", "Content-Type", "Application/vnd.api+JSON; charset=utf-8"},
	} {
		r.post(chatPath, hello(chatPath, "p-m"), headers...).wantOK(t)
	}
}

func TestProbesNeedNoTokenButObeyTheOtherGuards(t *testing.T) {
	r := start(t, "[server]\nclient_token = 'sesame'", newFake("p"))
	for _, path := range []string{"/health", "/metrics", "/api/hello"} {
		r.get(path).wantOK(t)
		r.do(http.MethodHead, path, nil).wantOK(t)
		r.get(path, "Origin", "https://page.example").wantError(t, 403, "forbidden_origin")
	}
	if health := r.get("/health").body; at(t, health, "url") != r.url || at(t, health, "name") != "x-adapter" || at(t, health, "ok") != true {
		t.Errorf("health = %s", health)
	}
	if r.log.String() != "" {
		t.Errorf("probes were logged:\n%s", r.log.String())
	}
	r.get("/v1/models").wantError(t, 401, "invalid_api_key")
}

func TestOtherMachinesAreRefusedWhateverTheyClaim(t *testing.T) {
	req := httptest.NewRequest(http.MethodGet, "/health", nil) // from 192.0.2.1
	req.Header.Set("X-Forwarded-For", "127.0.0.1")
	got := httptest.NewRecorder()
	build(t, "").gateway.ServeHTTP(got, req)
	answer{status: got.Code, body: got.Body.String()}.wantError(t, 403, "forbidden_client")
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat(" ", len(p))), nil }

func TestBodyOverTheLimitIsRefusedWhileItIsRead(t *testing.T) {
	r := start(t, "[limits]\nmax_body_bytes = 1000", newFake("p"))
	exact := hello(chatPath, "p-m")
	exact += strings.Repeat(" ", 1000-len(exact))
	r.post(chatPath, exact).wantOK(t)
	r.post(chatPath, exact+" ").wantError(t, 413, "request_body_too_large")
	r.do(http.MethodPost, messagesPath, io.MultiReader(endless{})).wantError(t, 413, "request_body_too_large")
}

func TestConfiguredLimitsNameTheirKey(t *testing.T) {
	image := `"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAAAAAA"}}]}]`
	tools := `"tools":[{"type":"function","function":{"name":"a","parameters":{"type":"object"}}},{"type":"function","function":{"name":"b"}}]`
	for _, c := range []struct{ key, field, code string }{
		{"max_input_items", `"messages":[{"role":"user","content":"a"},{"role":"user","content":"b"}]`, "too_many_input_items"},
		{"max_context_bytes", `"seed":1`, "context_too_large"},
		{"max_image_bytes", image, "image_too_large"},
		{"max_tools", tools, "too_many_tools"},
		{"max_tool_schema_bytes", tools, "tool_schema_too_large"},
		{"max_metadata_bytes", `"metadata":{"a":"b"}`, "metadata_too_large"},
		{"max_output_tokens", `"max_tokens":2`, "max_output_tokens_too_large"},
	} {
		got := start(t, "[limits]\n"+c.key+" = 1", newFake("p")).post(chatPath, hello(chatPath, "p-m", c.field))
		got.wantError(t, 400, c.code)
		wantIn(t, got.body, "limits."+c.key)
	}
}

func TestToolOutputIsShortenedOnlyOnRequest(t *testing.T) {
	body := hello(chatPath, "p-m", `"messages":[{"role":"assistant","tool_calls":[{"id":"c","function":{"name":"f"}}]},
		{"role":"tool","tool_call_id":"c","content":"头头`+strings.Repeat("x", 50_000)+`尾尾"}]`)
	p := newFake("p")
	start(t, "", p).post(chatPath, body).wantOK(t)
	if got := len(p.last().Messages[1].Parts[0].Content[0].Text); got != 50_012 {
		t.Errorf("by default the result has %d bytes", got)
	}
	got := start(t, "[limits]\nmax_tool_output_chars = 4", p).post(chatPath, body).wantOK(t)
	if result := p.last().Messages[1].Parts[0].Content[0].Text; result != "头头\n...[truncated by x-adapter]\n尾尾" {
		t.Errorf("result = %q", result)
	}
	wantIn(t, got.header.Get("X-Adapter-Dropped"), "tool_output")
}

func TestWrongRoutesSayWhatToDo(t *testing.T) {
	r := start(t, "", newFake("p"))
	r.post("/v1/v1/messages", "{}").wantError(t, 404, "not_found")
	r.get(responsesPath, "Upgrade", "websocket").wantError(t, 426, "method_not_allowed")
	got := r.get(chatPath)
	if got.wantError(t, 405, "method_not_allowed"); got.header.Get("Allow") != "POST" {
		t.Errorf("Allow = %q", got.header.Get("Allow"))
	}
	r.post("/responses", hello(responsesPath, "p-m")).wantOK(t)
	r.post(chatPath+"/?beta=true", "\uFEFF"+hello(chatPath, "p-m")).wantOK(t)
}

func TestCountTokensIsLocal(t *testing.T) {
	r := start(t, "")
	for content, want := range map[string]float64{"hello world": 8, "你好世界": 8, "": 4} {
		got := r.post("/v1/messages/count_tokens", `{"model":"any","messages":[{"role":"user","content":"`+content+`"}]}`).wantOK(t)
		if at(t, got.body, "input_tokens") != want {
			t.Errorf("%q: %s, want %v", content, got.body, want)
		}
	}
}

func TestOutageAnswers503WithTheReason(t *testing.T) {
	r := start(t, "", newFake("p"))
	r.gateway.Refuse(&providers.Error{Kind: providers.KindBadRequest, Code: "invalid_config", Message: "line 3 is wrong"})
	for _, got := range []answer{r.get("/health"), r.get("/v1/models"), r.post(messagesPath, hello(messagesPath, "p-m"))} {
		got.wantError(t, 503, "invalid_config")
		wantIn(t, got.body, "line 3 is wrong")
	}
	r.get("/metrics").wantOK(t)
}
