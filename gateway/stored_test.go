package gateway_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/xadapter/x-adapter/providers"
)

func wantAt(t *testing.T, body, path, want string) {
	t.Helper()
	if got := gjson.Get(body, path).Raw; got != want {
		t.Errorf("%s = %s, want %s, in %s", path, got, want, body)
	}
}

// eventsOf returns the events of a stream as a JSON array.
func eventsOf(stream string) string {
	var events []string
	for line := range strings.Lines(stream) {
		if data, ok := strings.CutPrefix(line, "data: {"); ok {
			events = append(events, "{"+strings.TrimSpace(data))
		}
	}
	return "[" + strings.Join(events, ",") + "]"
}

func finalResponse(stream string) string {
	return gjson.Get(eventsOf(stream), "@reverse.0.response").Raw
}

func TestAResponseHasEveryRequiredField(t *testing.T) {
	r := start(t, "", newFake("p"))
	plain := r.follow("", "x", `"top_logprobs":"many"`).wantOK(t).body
	wantAt(t, plain, "[temperature,top_p,presence_penalty,frequency_penalty,top_logprobs,truncation,background,service_tier]", `[1,1,0,0,0,"disabled",false,"default"]`)
	wantAt(t, plain, "[max_tool_calls,safety_identifier,prompt_cache_key,text,reasoning]", `[null,null,null,{"format":{"type":"text"}},{"effort":null,"summary":null}]`)
	wantAt(t, plain, "[usage.input_tokens_details,usage.output_tokens_details,output.0.content.0.logprobs]", `[{"cached_tokens":0,"cache_write_tokens":0},{"reasoning_tokens":0},[]]`)
	if gjson.Get(plain, "completed_at").Int() < gjson.Get(plain, "created_at").Int() {
		t.Errorf("completed_at is missing in %s", plain)
	}

	full := r.follow("", "x", `"temperature":0,"presence_penalty":0.5,"truncation":"auto","prompt_cache_key":"k","reasoning":{"effort":"high","summary":"auto"}`,
		`"tools":[{"type":"function","name":"f"}],"tool_choice":{"type":"allowed_tools","tools":[{"type":"function","name":"f"}]}`,
		`"text":{"format":{"type":"json_schema","name":"n","schema":{}}}`).wantOK(t).body
	wantAt(t, full, "[temperature,presence_penalty,truncation,prompt_cache_key,reasoning,tool_choice.mode]", `[0,0.5,"auto","k",{"effort":"high","summary":"auto"},"auto"]`)
	wantAt(t, full, "tools", `[{"type":"function","name":"f","parameters":null,"description":null,"strict":null}]`)
	wantAt(t, full, "text.format", `{"type":"json_schema","name":"n","description":null,"schema":null,"strict":false}`)

	wantAt(t, r.post(chatPath, hello(chatPath, "p-m")).body, "choices.0.[logprobs,message.refusal]", "[null,null]")
	wantAt(t, r.get("/v1/nothing").body, "error.param", "null")
}

func TestAStoredResponseIsTheOneThatWasSent(t *testing.T) {
	r := start(t, "", newFake("p"))
	whole := r.follow("", "x", `"metadata":{"a":"b"}`).wantOK(t).body
	for _, sent := range []string{whole, finalResponse(r.follow("", "x", streamed).body)} {
		for _, base := range []string{"/v1/responses/", "/responses/"} {
			if got := r.get(base + gjson.Get(sent, "id").Str).body; got != sent {
				t.Errorf("got  %s\nwant %s", got, sent)
			}
		}
	}
	r.get(responsesPath+"/"+gjson.Get(whole, "id").Str+"?stream=true").wantError(t, 400, "invalid_query")
	r.get(responsesPath+"/"+r.follow("", "x", `"store":false`).id(t)).wantError(t, 404, "response_not_found")
	r.get(responsesPath+"/unknown/input_items").wantError(t, 404, "response_not_found")
}

func TestStoredResponsesNeedTheToken(t *testing.T) {
	r := start(t, "[server]\nclient_token = 'FAKE-token-0123456789'", newFake("p"))
	path := responsesPath + "/" + r.post(responsesPath, hello(responsesPath, "p-m"), "X-Api-Key", "FAKE-token-0123456789").id(t)
	for _, got := range []answer{r.get(path), r.get(path + "/input_items"), r.do(http.MethodDelete, path, nil)} {
		if got.status != http.StatusUnauthorized {
			t.Errorf("got %d %s, want 401", got.status, got.body)
		}
	}
}

func TestADeletedResponseIsGoneButItsFollowersStayWhole(t *testing.T) {
	p := newFake("p")
	r := start(t, "", p)
	created := r.follow("", "one")
	first := created.id(t)
	second := r.follow(first, "two").id(t)
	path := responsesPath + "/" + first
	wantAt(t, r.do(http.MethodDelete, path, nil).wantOK(t).body, "[id,deleted]", `["`+first+`",true]`)

	r.get(path).wantError(t, 404, "response_not_found")
	r.do(http.MethodDelete, path, nil).wantError(t, 404, "response_not_found")
	r.follow(first, "x").wantError(t, 409, "previous_response_unavailable")
	r.post(responsesPath, `{"model":"p-m","input":[{"id":`+gjson.Get(created.body, "output.0.id").Raw+`}]}`).wantError(t, 409, "previous_response_unavailable")
	r.follow(second, "three").wantOK(t)
	if got, want := transcript(p.last()), "user:one assistant:ok user:two assistant:ok user:three"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestInputItemsListTheConversationInPages(t *testing.T) {
	r := start(t, "", newFake("p"))
	other := gjson.Get(r.follow("", "elsewhere").body, "output.0.id").Raw
	first := r.follow("", "one", `"instructions":"not an item"`).id(t)
	second := r.post(responsesPath, `{"model":"p-m","previous_response_id":"`+first+`","input":[
		{"id":"mine","role":"developer","content":"two"},{"id":"mine","role":"developer","content":"two"},{"id":`+other+`},
		{"type":"function_call","call_id":"c","name":"f","arguments":"{}"},{"type":"function_call_output","call_id":"c","output":""}]}`).id(t)
	path := responsesPath + "/" + second + "/input_items"

	all := r.get(path + "?order=asc").wantOK(t).body
	wantAt(t, all, "data.#.type", `["message","message","message","message","function_call","function_call_output"]`)
	wantAt(t, all, "data.#.content.0.text", `["one","ok","two","ok"]`)
	wantAt(t, all, "[data.2.id,data.2.role,data.3.id,data.4.arguments,data.5.output,has_more]", `["mine","developer",`+other+`,"{}","",false]`)

	var ids []string
	for after, more := "", true; more; {
		page := r.get(path + "?limit=4&after=" + after).wantOK(t).body
		for _, id := range gjson.Get(page, "data.#.id").Array() {
			ids = append(ids, id.Raw)
		}
		after = gjson.Get(page, "last_id").Str
		more = gjson.Get(page, "has_more").Bool()
	}
	wantAt(t, all, "data.#.id|@reverse", "["+strings.Join(ids, ",")+"]")
	for _, query := range []string{"limit=0", "limit=101", "limit=x", "order=up", "after=unknown"} {
		r.get(path+"?"+query).wantError(t, 400, "invalid_query")
	}
}

func TestInputTokensCountTheHistoryAndCallNoModel(t *testing.T) {
	p := newFake("p")
	r := start(t, "", p)
	const path = responsesPath + "/input_tokens"
	first := r.follow("", "hello world")
	alone := r.post(path, hello(responsesPath, "p-m")).wantOK(t).body
	wantAt(t, alone, "[object,input_tokens]", `["response.input_tokens",`+gjson.Get(first.body, "usage.input_tokens").Raw+"]")
	followed := r.post(path, hello(responsesPath, "p-m", `"previous_response_id":"`+first.id(t)+`"`)).wantOK(t).body
	if len(p.seen()) != 1 {
		t.Errorf("the model got %d requests, want 1", len(p.seen()))
	}
	wantAt(t, followed, "input_tokens", gjson.Get(r.follow(first.id(t), "hello world").body, "usage.input_tokens").Raw)
	r.post(path, hello(responsesPath, "p-m", `"previous_response_id":"resp_x"`)).wantError(t, 409, "previous_response_unavailable")
	r.post(path, `{"input":3}`).wantError(t, 400, "invalid_input")
}

const (
	compactPath = responsesPath + "/compact"
	// versionOne is a compaction as clients have stored it. It must stay readable.
	versionOne = "xa-compaction.1.b2b66611.6ZeoIGlzIHJlZC4"
)

func compaction(content string) string {
	return fmt.Sprintf(`{"type":"compaction","encrypted_content":%q}`, content)
}

func TestACompactionServesAnotherModelAfterARestart(t *testing.T) {
	p := newFake("p")
	p.play(says(providers.Event{Kind: providers.Reasoning, Text: "hm"}, text("门 is "), text("red."), finish))
	long, _ := json.Marshal(strings.Repeat("long ", 10_000))
	compacted := start(t, "", p).post(compactPath, `{"model":"p-m","tools":[{"type":"function","name":"f"}],"tool_choice":"required","input":[
		{"role":"developer","content":"rules"},{"role":"user","content":`+string(long)+`},{"role":"assistant","content":"answer"},{"role":"user","content":"newest"}]}`).wantOK(t).body
	wantAt(t, compacted, "[object,output.#.content.0.text,output.2.type,output.2.encrypted_content]", `["response.compaction",["rules","newest"],"compaction","`+versionOne+`"]`)
	wantIn(t, transcript(p.last()), "assistant:answer user:newest user:Stop the work here, and write a summary")
	if len(p.last().Tools) > 0 {
		t.Error("the model was offered tools in place of a summary")
	}

	q := newFake("q")
	start(t, "", q).post(responsesPath, `{"model":"q-m","input":`+gjson.Get(compacted, "output").Raw+`}`).wantOK(t)
	if got, want := transcript(q.last()), "system:rules user:newest user:The conversation so far was replaced by this summary. Continue from it.\n\n门 is red."; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestATriggerGivesExactlyOneItemAndReplacesTheHistory(t *testing.T) {
	p := newFake("p")
	r := start(t, "", p)
	first := r.post(responsesPath, `{"model":"p-m","input":[{"role":"developer","content":"rules"},{"role":"user","content":"forgotten"}]}`).id(t)
	p.play(says(text("门 is red."), finish))
	trigger := `{"model":"p-m","previous_response_id":"` + first + `","input":[{"type":"compaction_trigger"}]`
	wantAt(t, r.post(responsesPath, trigger+"}").wantOK(t).body, "output.#.encrypted_content", `["`+versionOne+`"]`)
	stream := r.post(responsesPath, trigger+`,"stream":true}`).wantOK(t).body
	wantIn(t, transcript(p.last()), "user:forgotten")
	wantAt(t, eventsOf(stream), "#.type", `["response.created","response.in_progress","response.output_item.added","response.output_item.done","response.completed"]`)
	wantAt(t, finalResponse(stream), "output", "["+gjson.Get(eventsOf(stream), "3.item").Raw+"]")

	next := r.follow(gjson.Get(finalResponse(stream), "id").Str, "go on").id(t)
	if got, want := transcript(p.last()), "system:rules user:The conversation so far was replaced by this summary. Continue from it.\n\n门 is red. user:go on"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	wantAt(t, r.get(responsesPath+"/"+next+"/input_items").body, "data.#.type", `["message","compaction"]`)
}

func TestACompactionWithoutAWholeSummaryFails(t *testing.T) {
	p := newFake("p")
	r := start(t, "", p)
	for _, reply := range []script{
		says(text(" \n"), finish),
		says(text("half"), providers.Event{Kind: providers.Finish, Reason: providers.Length}),
		says(text("Let me look."), providers.Event{Kind: providers.Call, Name: "f"}, finish),
	} {
		p.play(reply)
		r.post(compactPath, hello(responsesPath, "p-m")).wantError(t, 502, "compaction_failed")
		stream := r.post(responsesPath, `{"model":"p-m","stream":true,"input":[{"role":"user","content":"x"},{"type":"compaction_trigger"}]}`).body
		wantAt(t, finalResponse(stream), "[status,error.code,output]", `["failed","compaction_failed",[]]`)
	}
}

func TestBadCompactionsAreRefusedWithTheReason(t *testing.T) {
	p := newFake("p")
	r := start(t, "", p)
	for content, reason := range map[string]string{
		"gAAAAABforeign":               "not a compaction that x-adapter made",
		"":                             "not a compaction that x-adapter made",
		"xa-compaction.2.anything":     "newer x-adapter",
		versionOne[:len(versionOne)-2]: "damaged",
		versionOne + "!":               "damaged",
	} {
		got := r.post(responsesPath, `{"model":"p-m","input":[`+compaction(content)+`]}`)
		got.wantError(t, 400, "invalid_input")
		wantIn(t, got.body, reason, `"input[0].encrypted_content"`)
	}
	r.post(compactPath, `{"input":"x"}`).wantError(t, 400, "invalid_input")
	r.post(compactPath, `{"model":"p-m"}`).wantError(t, 400, "invalid_input")
	r.post(compactPath, hello(responsesPath, "p-m", streamed)).wantError(t, 400, "invalid_input")
	r.post(responsesPath, `{"model":"p-m","input":[{"type":"compaction_trigger"}]}`).wantError(t, 400, "invalid_input")
	if len(p.seen()) > 0 {
		t.Error("a refused request reached the model")
	}
}

func TestOnlyAWrongBaseURLIsBlamed(t *testing.T) {
	r := start(t, "", newFake("p"))
	for path, want := range map[string]string{
		"/v1/embeddings": "does not serve embeddings", "/embeddings": "does not serve embeddings", "/v1/audio/speech": "does not serve speech",
		"/v1/messages/batches": "does not serve batches", "/v1/responses/resp_1/cancel": "does not serve this route",
		"/chat/completions": "base URL", "/v1/v1/messages": "base URL", "/v1/chat/completions/chat/completions": "base URL",
	} {
		got := r.post(path, "{}")
		if got.status != 404 || !strings.Contains(got.body, want) || strings.Contains(got.body, "base URL") != (want == "base URL") {
			t.Errorf("%s: got %d %s, want 404 with %q", path, got.status, got.body, want)
		}
	}
	for allowed, got := range map[string]answer{"POST": r.get(compactPath), "GET, DELETE": r.post(responsesPath+"/resp_1", "{}")} {
		got.wantError(t, 405, "method_not_allowed")
		if got.header.Get("Allow") != allowed {
			t.Errorf("Allow = %q, want %q", got.header.Get("Allow"), allowed)
		}
	}
}

func TestASocketGoesOnFromItsCompaction(t *testing.T) {
	p := newFake("p")
	s := start(t, "", p).dial()
	previous := s.complete(create(`[{"role":"developer","content":"rules"},{"role":"user","content":"forgotten"}]`, unstored))
	previous = s.complete(create(`[{"type":"compaction_trigger"}]`, unstored, previous))
	wantIn(t, transcript(p.last()), "user:forgotten", "write a summary")
	s.complete(create(`"go on"`, unstored, previous))
	if got, want := transcript(p.last()), "system:rules user:The conversation so far was replaced by this summary. Continue from it.\n\nok user:go on"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
