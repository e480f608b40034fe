package anthropicsim

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

func TestRefusesWhatAnthropicRefuses(t *testing.T) {
	const (
		hello  = `{"role":"user","content":"Hello."}`
		call   = `{"type":"tool_use","id":"a","name":"f","input":{}}`
		result = `{"type":"tool_result","tool_use_id":"a"}`
		budget = `"thinking":{"type":"enabled","budget_tokens":1024},`
	)
	exchange := func(said, answered string) string {
		return `"messages":[` + hello + `,{"role":"assistant","content":[` + said + `]},{"role":"user","content":[` + answered + `]}]`
	}
	thought := func(signature string) string {
		return `{"type":"thinking","thinking":"Hm.","signature":"` + signature + `"},`
	}
	for name, c := range map[string]struct{ members, reason string }{
		"signed thinking":     {budget + exchange(thought(sign("Hm."))+call, result), ""},
		"forged signature":    {exchange(thought(sign("Other."))+call, result), "invalid signature"},
		"no signature":        {exchange(thought("")+call, result), "invalid signature"},
		"thinking left out":   {budget + exchange(call, result), "must start with a thinking block"},
		"result after text":   {exchange(call, `{"type":"text","text":"Go."},`+result), "must lead"},
		"unanswered call":     {exchange(call, `{"type":"text","text":"Go."}`), "before the result"},
		"odd call ID":         {exchange(strings.Replace(call, `"a"`, `"a:1"`, 1), result), "tool_use block"},
		"blank text":          {`"messages":[{"role":"user","content":" "}]`, "text block is empty"},
		"sampled thinking":    {budget + `"temperature":0.5,"messages":[` + hello + `]`, "sampling"},
		"budget over the cap": {`"thinking":{"type":"enabled","budget_tokens":2000},"messages":[` + hello + `]`, "less than max_tokens"},
		"unknown field":       {`"seed":1,"messages":[` + hello + `]`, "seed"},
	} {
		t.Run(name, func(t *testing.T) {
			body := `{"model":"` + Model + `","max_tokens":2000,` + c.members + `}`
			req := httptest.NewRequestWithContext(t.Context(), http.MethodPost, MessagesPath, strings.NewReader(body))
			req.Header = http.Header{"X-Api-Key": {"key"}, "Anthropic-Version": {"2023-06-01"}}
			got := httptest.NewRecorder()
			New(sim.Say("ok"), "key").ServeHTTP(got, req)
			if (got.Code == http.StatusOK) != (c.reason == "") || !strings.Contains(got.Body.String(), c.reason) {
				t.Errorf("HTTP %d %s, want the reason %q", got.Code, got.Body, c.reason)
			}
		})
	}
}
