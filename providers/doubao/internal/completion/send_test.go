package completion_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/completion"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount/accounttest"
)

// In the text of a stream, pause waits for a second, and stayOpen keeps the connection until the client closes it.
const (
	pause    = "\x00"
	stayOpen = "\x01"
)

// patience stands for the client's watchdog.
const patience = time.Minute

// script is what the service does with one message.
type script struct {
	first string
	// further has the stream of each fetch_key.
	further map[string]string
	// stored has the reply to each read-back. The last one repeats.
	stored       []string
	request      completion.Request
	afterResults bool
}

type outcome struct {
	text, reasoning string
	// code is empty for a success.
	code    string
	failure *providers.Error
	shape   string
	took    time.Duration
	// sent has the bodies by path.
	sent map[string][]string
}

func slowly(ctx context.Context, text string) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	text, open := strings.CutSuffix(text, stayOpen)
	go func() {
		for i, piece := range strings.Split(text, pause) {
			if i > 0 {
				select {
				case <-time.After(time.Second):
				case <-ctx.Done():
				}
			}
			_, _ = io.WriteString(writer, piece) // the client may have left
		}
		if !open {
			writer.Close()
		}
	}()
	return reader
}

func (s script) play(t *testing.T) (got outcome) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		got.sent = map[string][]string{}
		client := accounttest.On(t, func(req *http.Request) io.Reader {
			body, _ := io.ReadAll(req.Body)
			mu.Lock()
			defer mu.Unlock()
			got.sent[req.URL.Path] = append(got.sent[req.URL.Path], string(body))
			switch req.URL.Path {
			case "/chat/completion":
				return slowly(req.Context(), s.first)
			case "/chat/async/chunk_stream":
				var task struct {
					ID string `json:"task_id"`
				}
				_ = json.Unmarshal(body, &task)
				return slowly(req.Context(), s.further[task.ID])
			}
			if len(s.stored) == 0 {
				t.Errorf("%s was not expected", req.URL.Path)
				return http.NoBody
			}
			return strings.NewReader(s.stored[min(len(got.sent[req.URL.Path]), len(s.stored))-1])
		})

		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		began, recorder := time.Now(), client.NewShape()
		err := completion.Send(ctx, client, &s.request, completion.Listener{
			Accepted: func(string) {}, Log: slog.New(slog.DiscardHandler), MaxEventBytes: 1000, Shape: recorder,
			AfterResults: func() bool { return s.afterResults },
			Output: func(events []providers.Event) {
				for _, event := range events {
					switch event.Kind {
					case providers.Text:
						got.text += event.Text
					case providers.Reasoning:
						got.reasoning += event.Text
					}
				}
			},
		})
		got.took = time.Since(began)
		if err != nil {
			got.failure = providers.AsError(recorder.Attach(err))
			got.code, got.shape = got.failure.Code, got.failure.Shape
		}
	})
	return got
}

func (s script) want(t *testing.T, text, code string) outcome {
	t.Helper()
	got := s.play(t)
	if got.text != text || got.code != code {
		t.Errorf("got %q and %q (%v), want %q and %q", got.text, got.code, got.failure, text, code)
	}
	return got
}

func quoted(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

func text(id, words string) string {
	return fmt.Sprintf(`{"block_id":%q,"content":{"text_block":{"text":%q}}}`, id, words)
}

func wrapped(id, blocks string) string {
	return `{"meta":{"message_id":"` + id + `","user_type":2},"content":{"content_block":[` + blocks + `]}}`
}

func opening(id, blocks string) string { return event("STREAM_MSG_NOTIFY", wrapped(id, blocks)) }

func snapshot(id, blocks string) string {
	return event("ASYNC_CHUNK_SNAPSHOT", `{"message_snapshots":[`+wrapped(id, blocks)+`]}`)
}

func operation(object int, value string) string {
	return event("STREAM_CHUNK", fmt.Sprintf(`{"message_id":"2","patch_op":[{"patch_object":%d,"patch_value":%s}]}`, object, value))
}

func delta(words string) string { return event("CHUNK_DELTA", `{"text":"`+words+`"}`) }

func fetch(key, more string) string {
	return event("FETCH_STREAM", `{"fetch_type":2,"fetch_key":"`+key+`"`+more+`}`)
}

func conversation(messages ...string) string {
	return `{"downlink_body":{"batch_get_conv_info_downlink_body":{"conversation_info_list":[{"messages":[` + strings.Join(messages, ",") + `]}]}}}`
}

// kept is a finished answer to the question of ack. A field in more replaces the usual one.
func kept(id, blocks, more string) string {
	return `{"message_id":` + id + `,"index_in_conv":` + id + `,"user_type":2,"bot_reply_message_id":"1","ext":{"is_finish":"1"},"content_block":[` + blocks + `]` + more + `}`
}

const (
	ack  = "event: SSE_ACK\ndata: {\"query_list\":[{\"question_id\":1}],\"ack_client_meta\":{\"conversation_id\":7}}\n\n"
	end  = "event: SSE_REPLY_END\ndata: {\"end_type\":3}\n\n"
	card = `{"block_id":"c","content":{"task_card_block":{}}}`
	mark = `"not_in_chat_context":"commerce_intake_block"`
)

func TestTheSampleHandOver(t *testing.T) {
	sample := func(name string) string {
		data, err := os.ReadFile("../../testdata/handover/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	got := script{
		first:   sample("01-completion.sse"),
		further: map[string]string{"20000000000000002": sample("02-task.sse"), "20000000000000003": sample("03-subtask.sse")},
		stored:  []string{sample("04-batch-get.response.json")},
	}.want(t, "Starting now. All done.", "")
	if want := `{"task_id":"20000000000000002","seq_start":0,"append_scene":1,"ext":{}} {"task_id":"20000000000000003","seq_start":0,"append_scene":7,"ext":{}}`; strings.Join(got.sent["/chat/async/chunk_stream"], " ") != want {
		t.Errorf("sent %q", got.sent["/chat/async/chunk_stream"])
	}
}

func TestTextComesOnceAndInOrderAcrossStreams(t *testing.T) {
	begun := ack + opening("2", text("a", "ha")) + delta("ha") + fetch("k", "")
	const thought = `{"block_id":"t","parent_id":"p","content":{"text_block":{"text":"hm"}}}`
	for name, c := range map[string]struct{ first, k, l, want string }{
		"it goes on":                 {begun, delta("ha") + end, "", "hahaha"},
		"it starts again":            {begun, opening("2", text("a", "h")) + delta("aha") + delta("ha") + end, "", "hahaha"},
		"a longer snapshot":          {begun, snapshot("2", thought+","+text("x", "haha!")) + delta("!") + end, "", "haha!!"},
		"a shorter snapshot":         {begun, snapshot("2", text("a", "h")) + delta("ah") + delta("a!") + end, "", "haha!"},
		"a snapshot that differs":    {begun, snapshot("2", text("a", "other")) + delta("!") + end, "", "haha!"},
		"a snapshot of unnamed text": {ack + delta("ha") + fetch("k", ""), snapshot("2", text("a", "ha!")) + end, "", "ha!"},
		"both streams carry it":      {begun + pause + delta("1") + pause + delta("23") + end, snapshot("2", text("a", "haha12")) + pause + pause + pause + delta("34") + end, "", "haha1234"},
		"two at once":                {begun + fetch("l", "") + fetch("k", ""), pause + delta("1") + pause + delta("2") + end, opening("3", text("a", "3")) + end, "haha123"},
		"a chain of open streams":    {begun + stayOpen, delta("1") + fetch("l", "") + stayOpen, delta("2") + end + stayOpen, "haha12"},
		"a sub-task by its scene":    {begun + fetch("l", `,"append_scene":"6"`), pause + delta("!") + end, delta("notes") + end, "haha!"},
		"a sub-task that breaks":     {begun + fetch("l", `,"thread_id":5`), delta("!") + end, opening("3", text("a", "notes")), "haha!"},
		"a message of a sub-task":    {begun + end, event("STREAM_MSG_NOTIFY", `{"meta":{"message_id":3,"thread_id":5},"content":{"content_block":[`+text("a", "no")+`]}}`) + delta("tes") + end, "", "haha"},
	} {
		t.Run(name, func(t *testing.T) {
			got := script{first: c.first, further: map[string]string{"k": c.k, "l": c.l}}.want(t, c.want, "")
			if got.took > 5*time.Second {
				t.Errorf("it took %s", got.took)
			}
		})
	}
}

func TestTheFirstStreamIsReadBesideAHandOver(t *testing.T) {
	further := map[string]string{"k": delta("a") + pause + pause + pause + pause + delta("b") + end}
	script{first: ack + fetch("k", "") + pause + pause + pause + event("STREAM_ERROR", `{"error_code":710022002}`), further: further}.want(t, "a", "upstream_rate_limited")

	got := script{first: ack + fetch("k", "") + stayOpen, further: further}.want(t, "ab", "")
	if got.took.Round(time.Second) != 6*time.Second {
		t.Errorf("it was closed after %s, and not two seconds after the hand-over's end", got.took)
	}
}

func TestEndlessHandOversFail(t *testing.T) {
	further := map[string]string{}
	for i := range 100 {
		further[fmt.Sprint(i)] = fetch(fmt.Sprint(i+1), "")
	}
	script{first: ack + fetch("0", ""), further: further}.want(t, "", "upstream_invalid_response")
}

func TestReadBack(t *testing.T) {
	announced := opening("2", text("a", "On it. ")+","+card) + end
	done := text("a", "Done.")
	for name, c := range map[string]struct {
		stream     string
		stored     []string
		text, code string
	}{
		"an empty hand-over": {end, []string{conversation(kept("2", done, ""))}, "Done.", ""},
		"a cut hand-over":    {opening("2", text("a", "Do")), []string{conversation(kept("2", done, ""))}, "Done.", ""},
		"it waits for the summary": {announced, []string{
			conversation(),
			conversation(kept("2", text("a", "On it. ")+","+card, "")),
			conversation(kept("10", text("a", "Draft"), `,"ext":{"is_finish":"0"}`), kept("9", text("a", "Older"), "")),
			conversation(kept("9", text("a", "Older"), ""), kept("10", done, ""), kept("11", text("a", "Another's"), `,"bot_reply_message_id":"8"`), kept("12", text("a", "Notes"), `,"thread_id":"5"`)),
		}, "On it. Done.", ""},
		"the store lags": {
			opening("2", text("a", "One. ")) + opening("3", text("a", "Do")),
			[]string{conversation(kept("2", text("a", "One. "), "")), conversation(kept("3", done, ""))}, "One. Done.", "",
		},
		"newer fields": {end, []string{conversation(kept("2", text("a", "Old"), `,"bot_reply_message_id":"0","ext":{"is_finish":"1","chat_id":"1"},`+
			`"content_blocks_v2":[{"parent_id":"p","content":{"text_block":{"text":"Hm."}}},`+done+`]`))}, "Done.", ""},
		"failed":       {end, []string{conversation(kept("2", done, `,"content_status":500`))}, "", "upstream_response_error"},
		"cancelled":    {end, []string{conversation(kept("2", done, `,"content_status":120`))}, "", "upstream_response_error"},
		"withheld":     {end, []string{conversation(kept("2", done, `,"status":11`))}, "", "upstream_response_error"},
		"a cause":      {end, []string{conversation(kept("2", "", `,"ext":{"error_details":"{\"code\":710022002}"}`))}, "", "upstream_rate_limited"},
		"a notice":     {end, []string{conversation(kept("2", done, `,"ext":{"is_finish":"1",`+mark+`}`))}, "", "doubao_plan_limit"},
		"a new format": {end, []string{`{"downlink_body":{"other":{}}}`}, "", "upstream_invalid_response"},
		"never":        {announced, []string{conversation()}, "On it. ", "upstream_stream_truncated"},
	} {
		t.Run(name, func(t *testing.T) {
			got := script{first: ack + fetch("k", ""), further: map[string]string{"k": c.stream}, stored: c.stored}.want(t, c.text, c.code)
			if want := time.Duration(len(c.stored)-1) * time.Second; c.code == "" && got.took != want {
				t.Errorf("it took %s, want %s", got.took, want)
			}
		})
	}
}

func TestOtherCarriers(t *testing.T) {
	plain := func(words string) string { return `{"content":` + quoted(`{"text":"`+words+`"}`) + `}` }
	for name, c := range map[string][2]string{
		"text without blocks":    {event("STREAM_MSG_NOTIFY", `{"meta":{"message_id":2},"content":`+plain("a")+`}`) + operation(102, plain("a")) + delta("b"), "aab"},
		"its copy beside blocks": {opening("2", text("a", "a")) + operation(102, plain("a")), "a"},
		"its snapshot":           {operation(102, plain("a")) + event("FULL_MSG_NOTIFY", `{"message":{"user_type":2,"content":"{\"text\":\"ab\"}"}}`), "ab"},
		"a patch of the echo":    {event("STREAM_MSG_NOTIFY", `{"meta":{"message_id":2,"user_type":1}}`) + operation(1, `{"content_block":[`+text("a", "echo")+`]}`) + delta("a"), "a"},
		"a code of zero":         {event("CHUNK_DELTA", `{"text":"error_code","error_code":0}`), "error_code"},
	} {
		t.Run(name, func(t *testing.T) { script{first: ack + c[0] + end}.want(t, c[1], "") })
	}
}

func TestFailuresInAnyEvent(t *testing.T) {
	spent := `"inner_paywall_cta_param":` + quoted(`{"snapshot":`+quoted(`{"unavailable_reason":{"type":2}}`)+`}`)
	for stream, want := range map[string]int{
		event("SSE_HEARTBEAT", `{"error_code":"710012004"}`):                        429,
		event("NEW_EVENT", `{"error_code":7}`):                                      502,
		event("STREAM_MSG_ERROR", `{"code":710012001}`):                             401,
		`data: {"event_type":2005,"event_data":"{\"code\":710022004}"}` + "\n\n":    403,
		opening("2", text("a", "Upgrade.")) + operation(50, `{"ext":{`+mark+`}}`):   403,
		operation(50, `{"ext":`+quoted(`{`+mark+`,`+spent+`}`)+`}`):                 429,
		event("FULL_MSG_NOTIFY", `{"message":{"user_type":2,"ext":{`+mark+`}}}`):    403,
		event("STREAM_MSG_NOTIFY", `{"content":{"ext":{`+mark+`,`+spent+`}}}`):      429,
		snapshot("2", `{"content":{"interaction_ask_block":{"status":1}}}`) + pause: 409,
	} {
		if got := (script{first: ack + stream + delta("a") + end}).play(t); got.failure == nil || got.failure.HTTPStatus() != want || got.text != "" {
			t.Errorf("%s gave %q and %v, want HTTP %d", stream, got.text, got.failure, want)
		}
	}
}

func TestADriftedReplyIsAnErrorThatNamesTheDrift(t *testing.T) {
	for stream, want := range map[string]string{
		event("CHUNK_TEXT", `{"words":"PRIVATE","code":12}`):                                "events=SSE_ACK:1,CHUNK_TEXT:1,SSE_REPLY_END:1 unknown=CHUNK_TEXT.words:string,CHUNK_TEXT.code:number codes=12",
		event("CHUNK_DELTA", `{"delta":"PRIVATE"}`):                                         "CHUNK_DELTA.delta:string",
		event("CHUNK_DELTA", `{"text":{"value":"PRIVATE"}}`):                                "CHUNK_DELTA.text:object",
		event("CHUNK_DELTA", `PRIVATE`):                                                     "CHUNK_DELTA.value:invalid",
		event("STREAM_CHUNK", `{"ops":["PRIVATE"]}`):                                        "STREAM_CHUNK.ops:array",
		event("STREAM_MSG_NOTIFY", `{"content":{"blocks":["PRIVATE"]}}`):                    "content.blocks:array",
		event("FULL_MSG_NOTIFY", `{"message":{"user_type":2,"blocks":["PRIVATE"]}}`):        "message.blocks:array",
		operation(1, `{"blocks":["PRIVATE"]}`):                                              "patch_1.blocks:array",
		operation(3, `{"content_block":[`+text("a", "PRIVATE")+`]}`):                        "patch_3.content_block:array",
		opening("2", `{"block_id":"a","body":{"text":"PRIVATE"}}`):                          "block.body:object",
		opening("2", `{"content":{"text_block":{"markdown":"PRIVATE"}}}`):                   "text_block.markdown:string",
		opening("2", `{"content":{"text_block":{"text":["PRIVATE"]}}}`):                     "text_block.text:array",
		opening("2", `{"content":{"text_block":"PRIVATE"}}`):                                "content.text_block:string",
		opening("2", `{"block_type":10000,"content":{"rich_block":{"text":"PRIVATE"}}}`):    "content.rich_block:object",
		opening("2", `{"block_type":10001,"content":{"PRIVATE words":{"text":"PRIVATE"}}}`): "block_types=10001",
	} {
		for _, afterResults := range []bool{false, true} {
			got := script{first: ack + stream + end, afterResults: afterResults}.want(t, "", "upstream_invalid_response")
			if !strings.Contains(got.shape, want) || strings.Contains(got.shape+fmt.Sprint(got.failure), "PRIVATE") {
				t.Errorf("%s has the shape %q, want %q in it", stream, got.shape, want)
			}
		}
	}
}

func TestAnEmptyReplyIsAnAnswerOnlyToToolResults(t *testing.T) {
	empty := ack + opening("2", "") + operation(111, `{"tts_content":"x"}`) + operation(50, `{"ext":{"a":"b"}}`) +
		operation(1, `{"content_block":[{"block_id":"a","content":{"text_block":{}},"is_finish":true}]}`) + end
	script{first: empty}.want(t, "", "upstream_invalid_response")
	script{first: empty, afterResults: true}.want(t, "", "")
}

func TestSizeRules(t *testing.T) {
	refusal := event("STREAM_ERROR", `{"error_code":710020202}`)
	for _, c := range []struct {
		prompt, code string
		sent         int
	}{
		{strings.Repeat("长", 250_000), "upstream_sse_error", 1},
		{strings.Repeat("x", 250_001), "context_length_exceeded", 1},
		{strings.Repeat("😀", 131_072), "context_length_exceeded", 1},
		{strings.Repeat("😀", 131_072) + "x", "context_length_exceeded", 0},
	} {
		got := script{first: refusal, request: completion.Request{Prompt: c.prompt}}.want(t, "", c.code)
		if len(got.sent["/chat/completion"]) != c.sent || strings.HasPrefix(got.failure.Message, "prompt is too long") != (c.code == "context_length_exceeded") {
			t.Errorf("%d bytes were sent %d times: %v", len(c.prompt), len(got.sent["/chat/completion"]), got.failure)
		}
	}
}

func TestTheDeepThinkFieldsNameTheMenuItem(t *testing.T) {
	const standard = `{"total_window_size":"256000"}`
	for model, want := range map[completion.Model][2]string{
		{Key: "5"}:                              {"5", standard},
		{Key: "77"}:                             {"10001", standard},
		{Key: "x", ProviderID: "p"}:             {"10001", `{"total_window_size":"256000","model_type":"custom","provider_id":"p"}`},
		{Key: "5", ItemID: 8, Extra: `{"a":1}`}: {"8", `{"a":1}`},
	} {
		got := script{first: delta("a") + end, request: completion.Request{Model: model}}.want(t, "a", "")
		for _, part := range []string{`"need_deep_think":` + want[0] + `,`, `"use_deep_think":"` + want[0] + `"`, `"model_extra_params":` + want[1]} {
			if body := got.sent["/chat/completion"][0]; !strings.Contains(body, part) {
				t.Errorf("%s is missing from %s", part, body)
			}
		}
	}
}
