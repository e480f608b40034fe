package conformance

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/anthropicsim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/providers/anthropic"
	"github.com/xadapter/x-adapter/providers/openai"
)

func TestADeclaredProviderTakesCallsFromTextOnlyIfSetTo(t *testing.T) {
	const (
		written = "Looking.\n<tool_call>f<arg_key>n</arg_key><arg_value>7</arg_value></tool_call>"
		tools   = `{"stream":true,"tools":[{"name":"f","input_schema":{"type":"object","properties":{"n":{"type":"integer"}}}}]}`
	)
	for kind, upstream := range map[string]http.Handler{
		"openai":    openaisim.New(sim.Say(written), upstreamKey),
		"anthropic": anthropicsim.New(sim.Say(written), upstreamKey),
	} {
		server := httptest.NewServer(upstream)
		t.Cleanup(server.Close)
		ask := func(setting string) answer {
			table := fmt.Sprintf("[providers.mock]\ntype = %q\nbase_url = '%s/v1'\napi_key = %q\n%s", kind, server.URL, upstreamKey, setting)
			return new(rig).start(t, table, openai.Factory(), anthropic.Factory()).post(t, messagesAPI, messagesAPI.request(tools))
		}

		got := ask("")
		must(t, got.text == written && len(got.calls) == 0, "%s by default: %s", kind, got.raw)
		got = ask("text_calls = true")
		must(t, got.text == "Looking.\n" && len(got.calls) == 1 && got.calls[0].equal(call{Name: "f", Arguments: []byte(`{"n":7}`)}), "%s: %s", kind, got.raw)
	}
}
