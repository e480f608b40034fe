package responsessim

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

func TestItRefusesWhatAStrictEndpointRefuses(t *testing.T) {
	server := New(sim.RoundTrip("f", "{}"), "key")
	post := func(body string) *httptest.ResponseRecorder {
		req := httptest.NewRequest(http.MethodPost, ResponsesPath, strings.NewReader(body))
		req.Header.Set("Authorization", "Bearer key")
		req.Header.Set("Content-Type", "application/json")
		reply := httptest.NewRecorder()
		server.ServeHTTP(reply, req)
		return reply
	}
	const start = `{"model":"sim-model","store":false,"tools":[{"type":"function","name":"f","parameters":{"type":"object"}}],` +
		`"input":[{"type":"message","role":"user","content":[{"type":"input_text","text":"hi"}]}`
	post(start + `]}`)

	reasoning := `,{"type":"reasoning","id":"rs_sim1","summary":[],"encrypted_content":"` + encrypt("rs_sim1", "hm") + `"}`
	const call = `,{"type":"function_call","call_id":"call_sim_1_0_1","name":"f","arguments":"{}"}`
	const output = `,{"type":"function_call_output","call_id":"call_sim_1_0_1","output":"done"}`
	valid := start + reasoning + call + output + `]}`
	if reply := post(valid); reply.Code != http.StatusOK {
		t.Fatalf("a valid request: %s", reply.Body)
	}
	for _, c := range []struct{ old, new, want string }{
		{reasoning, "", "without its required reasoning"},
		{call + output, "", "without its required following item"},
		{output, "", "has no result"},
		{`"id":"rs_sim1"`, `"id":"rs_other"`, "its own encrypted_content"},
		{"function_call_output", "custom_tool_call_output", "no call of this type"},
		{"input_text", "output_text", "not valid for the role"},
		{`"store":false,`, "", "store must be false"},
		{`"store"`, `"max_output_tokens":1,"store"`, "below the minimum"},
		{`"store"`, `"stop":["x"],"store"`, "unknown field"},
		{`"store"`, `"tool_choice":{"type":"custom","name":"f"},"store"`, "names none"},
	} {
		reply := post(strings.Replace(valid, c.old, c.new, 1))
		if reply.Code != http.StatusBadRequest || !strings.Contains(reply.Body.String(), c.want) {
			t.Errorf("%s in place of %s: %d %s", c.new, c.old, reply.Code, reply.Body)
		}
	}
}
