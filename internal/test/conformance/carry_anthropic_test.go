package conformance

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	sdk "github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"
	"github.com/tidwall/gjson"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/anthropicsim"
	"github.com/xadapter/x-adapter/providers/anthropic"
)

// recorder is an upstream that gives every request the same reply, and keeps the latest request.
type recorder struct {
	reply http.HandlerFunc
	mu    sync.Mutex
	body  string
}

func (r *recorder) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if req.Method != http.MethodPost || !strings.HasPrefix(req.URL.Path, "/v1/") {
		http.NotFound(w, req)
		return
	}
	body, _ := io.ReadAll(req.Body)
	r.mu.Lock()
	r.body = string(body)
	r.mu.Unlock()
	r.reply(w, req)
}

// want compares a gjson path of the latest request with JSON. "" stands for no value.
func (r *recorder) want(t *testing.T, path, value string) {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	got := gjson.Get(r.body, path).Raw
	must(t, got == value || sameJSON([]byte(got), []byte(value)), "%s is %s, want %s, in %s", path, got, value, r.body)
}

func wantDropped(t *testing.T, got answer, names ...string) {
	t.Helper()
	must(t, got.failure == nil, "the request failed: %s", got.raw)
	dropped := strings.Split(got.header.Get("X-Adapter-Dropped"), ", ")
	for _, name := range names {
		must(t, slices.Contains(dropped, name), "%s is not among the dropped: %q", name, dropped)
	}
}

const claude = `{"model":"mock-claude-haiku-4-5"}`

func beforeClaude(t *testing.T, reply http.HandlerFunc) (*rig, *recorder) {
	t.Helper()
	upstream := &recorder{reply: reply}
	server := httptest.NewServer(upstream)
	t.Cleanup(server.Close)
	const table = "[providers.mock]\ntype = 'anthropic'\nbase_url = %q\nmodels = ['claude-haiku-4-5', 'sim-model']\n"
	return new(rig).start(t, fmt.Sprintf(table, server.URL), anthropic.Factory()), upstream
}

func claudeSaysOK() http.HandlerFunc {
	return sim.Status(http.StatusOK, `{"content":[{"type":"text","text":"ok"}],"stop_reason":"end_turn"}`)
}

const (
	citation   = `{"type":"web_search_result_location","url":"https://a.example","title":"A","encrypted_index":"aQ==","cited_text":"July."}`
	foundBlock = `{"type":"web_search_tool_result","tool_use_id":"srv","content":[{"type":"web_search_result","url":"https://a.example","title":"","encrypted_content":"cA=="}]}`
	ownBlocks  = `[{"type":"compaction","content":"So far: limes.","encrypted_content":"ZQ=="},` +
		`{"type":"server_tool_use","id":"srv","name":"web_search","input":{"query":"lime"}},` + foundBlock + `,` +
		`{"type":"text","text":"They flower "},{"type":"text","text":"in July","citations":[` + citation + `]},{"type":"text","text":"."}]`
	container = `{"id":"box","expires_at":"2027-01-01T00:00:00Z"}`
)

func ownBlockReplies() map[string]http.HandlerFunc {
	const text = `{"type":"text","text":""}`
	return map[string]http.HandlerFunc{
		"whole": sim.Status(http.StatusOK, `{"content":`+ownBlocks+`,"stop_reason":"pause_turn","container":`+container+`,"context_management":{"applied_edits":[]}}`),
		"stream": sim.Stream(slices.Concat(
			anthropicsim.Block(0, `{"type":"compaction","content":null}`,
				`{"type":"compaction_delta","content":"So far: "}`, `{"type":"compaction_delta","content":"limes.","encrypted_content":"ZQ=="}`),
			anthropicsim.Block(1, `{"type":"server_tool_use","id":"srv","name":"web_search","input":{}}`,
				`{"type":"input_json_delta","partial_json":"{\"query\":"}`, `{"type":"input_json_delta","partial_json":"\"lime\"}"}`),
			anthropicsim.Block(2, foundBlock),
			anthropicsim.Block(3, text, `{"type":"text_delta","text":"They flower "}`),
			anthropicsim.Block(4, text, `{"type":"citations_delta","citation":`+citation+`}`, `{"type":"text_delta","text":"in July"}`),
			anthropicsim.Block(5, text, `{"type":"text_delta","text":"."}`),
			[]string{
				anthropicsim.Event("message_delta", `"delta":{"stop_reason":"pause_turn","container":`+container+`},"context_management":{"applied_edits":[]}`),
				anthropicsim.Event("message_stop", ""),
			},
		)...),
	}
}

func TestAnthropicsOwnBlocksReachAMessagesClientAndGoBack(t *testing.T) {
	for name, reply := range ownBlockReplies() {
		for _, stream := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/stream=%t", name, stream), func(t *testing.T) {
				g, upstream := beforeClaude(t, reply)
				client := sdk.NewClient(option.WithBaseURL(g.URL), option.WithHTTPClient(g.Client()), option.WithAPIKey("none"))
				params := sdk.BetaMessageNewParams{
					Model: "mock-claude-haiku-4-5", MaxTokens: 64,
					Messages: []sdk.BetaMessageParam{sdk.NewBetaUserMessage(sdk.NewBetaTextBlock("When?"))},
				}
				ask := func() *sdk.BetaMessage {
					if !stream {
						message, err := client.Beta.Messages.New(t.Context(), params)
						check(t, err)
						return message
					}
					var message sdk.BetaMessage
					events := client.Beta.Messages.NewStreaming(t.Context(), params)
					defer events.Close()
					for events.Next() {
						check(t, message.Accumulate(events.Current()))
					}
					check(t, events.Err())
					return &message
				}
				got := ask()
				must(t, got.StopReason == "pause_turn" && got.Container.ID == "box" && gjson.Get(got.RawJSON(), "context_management").Exists(), "the reply is %s", got.RawJSON())
				params.Messages = append(params.Messages, got.ToParam())
				ask()
				upstream.want(t, "messages.1.content", ownBlocks)
				upstream.want(t, "messages.#", "2")
			})
		}
	}
}

func TestAnthropicsOwnBlocksAreNamedToOtherClients(t *testing.T) {
	for _, p := range []protocol{chatAPI, responsesAPI} {
		g, _ := beforeClaude(t, ownBlockReplies()["stream"])
		got := g.post(t, p, p.request())
		must(t, got.text == "They flower in July." && got.finish == "length", "the reply is %s", got.raw)
		wantDropped(t, got, "reply:compaction", "reply:server_tool_use", "reply:web_search_tool_result", "reply:annotations")
	}
}

func TestDeferredToolsStayDeferredForClaudeOnly(t *testing.T) {
	request := func(found string) string {
		return `{"tools":[{"name":"search"},{"name":"DeferredToolPlaceholder","defer_loading":true},{"name":"a.b","defer_loading":true}],
		"messages":[{"role":"user","content":"Go."},{"role":"assistant","content":[{"type":"tool_use","id":"c","name":"search"}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":[{"type":"tool_reference","tool_name":"` + found + `"}]}]}]}`
	}
	const result = "messages.2.content.0.content"
	g, upstream := beforeClaude(t, claudeSaysOK())

	wantDropped(t, g.post(t, messagesAPI, messagesAPI.request(request("a.b"), claude)))
	upstream.want(t, "tools.#.defer_loading", "[true,true]")
	upstream.want(t, "tools.2.name", `"a_b_2e7336dc"`)
	upstream.want(t, result, `[{"type":"tool_reference","tool_name":"a_b_2e7336dc"}]`)

	wantDropped(t, g.post(t, messagesAPI, messagesAPI.request(request("gone"), claude)), "content:tool_reference")
	upstream.want(t, result+".0.type", `"text"`)

	wantDropped(t, g.post(t, messagesAPI, messagesAPI.request(request("a.b"))), "field:defer_loading", "content:tool_reference")
	upstream.want(t, "[tools.#,tools.#.defer_loading]", "[2,[]]")
	upstream.want(t, result, `[{"type":"text","text":"The tool a_b_2e7336dc is now available."}]`)
}

func TestClearThinkingGoesWithThinking(t *testing.T) {
	const (
		edit     = `{"type":"clear_thinking_20251015"}`
		other    = `{"type":"clear_tool_uses_20250919"}`
		thinking = `{"max_tokens":4000,"thinking":{"type":"enabled","budget_tokens":2000}}`
		unsigned = `{"messages":[{"role":"user","content":"Go."},{"role":"assistant","content":[{"type":"redacted_thinking","data":"Zm9yZWlnbg=="},
		{"type":"tool_use","id":"c","name":"f"}]},{"role":"user","content":[{"type":"tool_result","tool_use_id":"c"}]}]}`
	)
	edits := func(list string) string { return `{"context_management":{"edits":[` + list + `]}}` }
	g, upstream := beforeClaude(t, claudeSaysOK())

	wantDropped(t, g.post(t, messagesAPI, messagesAPI.request(claude, thinking, edits(edit))))
	upstream.want(t, "context_management.edits", "["+edit+"]")
	wantDropped(t, g.post(t, messagesAPI, messagesAPI.request(claude, thinking, unsigned, edits(edit+","+other))), "signature", "thinking", "clear_thinking")
	upstream.want(t, "[context_management.edits,messages.1.content.#.type]", `[[`+other+`],["tool_use"]]`)
	wantDropped(t, g.post(t, messagesAPI, messagesAPI.request(claude, thinking, unsigned, edits(edit))), "clear_thinking")
	upstream.want(t, "context_management", "")
}

func TestClaudeIsToldThatThinkingIsOff(t *testing.T) {
	g, upstream := beforeClaude(t, claudeSaysOK())
	wantDropped(t, g.post(t, chatAPI, chatAPI.request(claude, `{"reasoning_effort":"none"}`)))
	upstream.want(t, "[thinking,output_config]", `[{"type":"disabled"}]`)
	wantDropped(t, g.post(t, messagesAPI, messagesAPI.request(claude, `{"thinking":{"type":"disabled"},"output_config":{"effort":"low"}}`)))
	upstream.want(t, "[thinking,output_config]", `[{"type":"disabled"},{"effort":"low"}]`)
}
