package gateway

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/gateway/internal/wire/chat"
	"github.com/xadapter/x-adapter/gateway/internal/wire/messages"
	"github.com/xadapter/x-adapter/gateway/internal/wire/responses"
	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/providers"
)

func decoded(t *testing.T, codec *wire.Codec, body string) *wire.Request {
	t.Helper()
	req, err := codec.Decode([]byte(body), nil)
	if err != nil {
		t.Fatal(err)
	}
	req.Beta = "beta"
	req.NewEncoder = nil // functions cannot be compared
	req.ItemID = nil
	return req
}

func routeTo(provider string, model providers.Model) catalog.Route {
	entry := &catalog.Entry{ID: provider, Description: providers.Description{HostedTools: true}}
	return catalog.Route{ID: provider + "-m", Model: model, Provider: entry}
}

func TestAdaptingLeavesTheRequestForAnotherModel(t *testing.T) {
	const image = `{"type":"image","source":{"type":"url","url":"https://example.com/a.png"}}`
	cfg := config.Defaults()
	cfg.Limits.ToolOutputChars = 4
	for _, c := range []struct {
		codec *wire.Codec
		body  string
		drops wire.Dropped
	}{
		{
			chat.Codec(),
			`{"user":"u","audio":1,"logprobs":true,"seed":1,"tool_choice":{"type":"function","function":{"name":"a.b"}},
			"tools":[{"type":"web_search"},{"type":"function","function":{"name":"a.b"},"t":1}],"messages":[
			{"role":"user","content":[{"type":"text","text":"hi","p":1}],"m":1},
			{"role":"assistant","content":[{"type":"odd"}],"tool_calls":[{"id":"c","function":{"name":"a.b"}}]},
			{"role":"tool","tool_call_id":"c","content":"long output"}]}`,
			wire.Dropped{"field:user", "field:audio", "field:logprobs", "field:seed", "hosted_tool:web_search", "field:t", "field:m", "field:p", "content:odd", "tool_output"},
		},
		{
			messages.Codec(),
			`{"tools":[{"name":"plain"},{"type":"web_search_1","name":"s"},{"name":"a.b"}],"messages":[{"role":"user","content":"hi"},
			{"role":"assistant","content":[{"type":"thinking","thinking":"t","signature":"xa1:native:sig"},` + image + `,{"type":"tool_use","id":"c","name":"a.b"}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":[{"type":"text","text":"ok"},` + image + `]}]}]}`,
			wire.Dropped{"hosted_tool:web_search_1", "signature", "image"},
		},
		{
			responses.Codec(),
			`{"tools":[{"type":"web_search"}],"tool_choice":"none","parallel_tool_calls":true,"input":[{"role":"user","content":"hi"},
			{"type":"reasoning","encrypted_content":"xa1:native:sig"},{"type":"function_call","call_id":"c","name":"a.b"},
			{"type":"function_call_output","call_id":"c","output":[{"type":"input_file","file_data":"AAAA"}]}]}`,
			wire.Dropped{"hosted_tool:web_search", "signature", "document"},
		},
	} {
		t.Run(c.codec.LogName, func(t *testing.T) {
			mustAdapt := func(req *wire.Request, route catalog.Route) adaptation {
				adapted, err := adapt(req, c.codec, route, cfg)
				if err != nil {
					t.Fatal(err)
				}
				return adapted
			}
			textOnly := routeTo("other", providers.Model{ID: "m"})
			native := routeTo("native", providers.Model{ID: "m", Protocol: c.codec.Protocol, Images: true, Documents: true})

			req := decoded(t, c.codec, c.body)
			first := mustAdapt(req, textOnly)
			second := mustAdapt(req, native)
			if fresh := decoded(t, c.codec, c.body); !reflect.DeepEqual(req, fresh) {
				t.Errorf("the request was changed:\ngot  %+v\nwant %+v", req, fresh)
			}
			if want := mustAdapt(decoded(t, c.codec, c.body), native); !reflect.DeepEqual(second, want) {
				t.Errorf("for the second model:\ngot  %+v\nwant %+v", second.request, want.request)
			}
			if !slices.Equal(first.dropped, c.drops) {
				t.Errorf("the first model's drops are %q, want %q", first.dropped, c.drops)
			}
		})
	}
}

func TestAdaptingCopiesOnlyWhatChanges(t *testing.T) {
	codec, cfg, route := chat.Codec(), config.Defaults(), routeTo("p", providers.Model{ID: "m"})
	conversation := func(turns int) *wire.Request {
		const turn = `{"role":"assistant","tool_calls":[{"id":"c","function":{"name":"f"}}]},{"role":"tool","tool_call_id":"c","content":"ok"},`
		return decoded(t, codec, `{"tools":[{"function":{"name":"f"}}],"messages":[`+strings.Repeat(turn, turns)+
			`{"role":"user","content":[{"type":"text","text":"hi","unknown":1}]}]}`)
	}
	req := conversation(1)
	adapted, err := adapt(req, codec, route, cfg)
	if err != nil {
		t.Fatal(err)
	}
	for i, wantShared := range []bool{true, true, false} {
		if shared := &adapted.request.Messages[i].Parts[0] == &req.Messages[i].Parts[0]; shared != wantShared {
			t.Errorf("message %d shares its parts: %v, want %v", i, shared, wantShared)
		}
	}
	if &adapted.request.Tools[0] != &req.Tools[0] {
		t.Error("the tools were copied, though none changed")
	}

	long := conversation(500)
	if got := testing.AllocsPerRun(10, func() { _, _ = adapt(long, codec, route, cfg) }); got > 50 {
		t.Errorf("adapting 1,001 messages, of which one changes, made %v allocations", got)
	}
}
