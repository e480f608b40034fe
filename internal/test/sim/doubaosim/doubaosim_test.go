package doubaosim

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

const sampleSandbox = "sandbox-00000000-0000-4000-8000-000000000021"

type fixture struct {
	*Server
	t   *testing.T
	url string
}

func start(t *testing.T) fixture {
	s := New(sim.Say("A reply over all three carriers."))
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	t.Cleanup(s.Close)
	return fixture{s, t, server.URL}
}

// sample reads a request, and replaces each old text by the one that follows it.
func (f fixture) sample(name string, edits ...string) string {
	f.t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".json")
	if err != nil {
		f.t.Fatal(err)
	}
	return strings.NewReplacer(edits...).Replace(string(data))
}

func (f fixture) open(path, body string, changes ...func(*http.Request)) *bufio.Reader {
	f.t.Helper()
	query := url.Values{"web_tab_id": {"00000000-0000-4000-8000-000000000000"}}
	for key, value := range f.Account().fullQuery() {
		query.Set(key, value)
	}
	if path == ChannelPath {
		query.Set("sand_box_id", sampleSandbox)
		query.Set("client_version", "unspecified")
	}
	req, _ := http.NewRequestWithContext(f.t.Context(), http.MethodPost, f.url+path+"?"+query.Encode(), strings.NewReader(body))
	req.Header = http.Header{
		"Cookie": {f.Account().Cookie}, "User-Agent": {f.Account().UserAgent}, "Origin": {f.url}, "Referer": {f.url + "/chat/"},
		"Content-Type": {"application/json; encoding=utf-8"}, "Accept": {"application/json, text/plain, */*"}, "Agw-Js-Conv": {"str"},
	}
	if routes[path].stream {
		req.Header.Set("Accept", "text/event-stream")
	}
	if path == CompletionPath {
		req.Header.Set("Content-Type", "application/json")
	}
	if strings.Contains(body, OldConversation) {
		req.Header.Set("Referer", f.url+"/chat/"+OldConversation)
	}
	for _, change := range changes {
		change(req)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { resp.Body.Close() })
	return bufio.NewReader(resp.Body)
}

func (f fixture) post(path, body string, changes ...func(*http.Request)) string {
	f.t.Helper()
	reply, _ := io.ReadAll(f.open(path, body, changes...))
	return string(reply)
}

func (f fixture) readUntil(stream *bufio.Reader, text string) string {
	f.t.Helper()
	for {
		line, err := stream.ReadString('\n')
		if strings.Contains(line, text) {
			return line
		} else if err != nil {
			f.t.Fatalf("the stream ended without %q; refusals: %q", text, f.Refusals())
		}
	}
}

func (f fixture) wantRefusal(reason string) {
	f.t.Helper()
	if got := f.Refusals(); len(got) != min(1, len(reason)) || !strings.Contains(strings.Join(got, ""), reason) {
		f.t.Errorf("the refusals are %q, want %q", got, reason)
	}
}

func TestSampleRequestsAreAccepted(t *testing.T) {
	f := start(t)
	for _, name := range []string{"completion-first", "completion-next"} {
		reply := f.post(CompletionPath, f.sample(name))
		for _, part := range []string{"SSE_ACK", "STREAM_MSG_NOTIFY", "CHUNK_DELTA", "tts_content", `"end_type":3`} {
			if !strings.Contains(reply, part) {
				t.Fatalf("%s: %s is missing from %s%q", name, part, reply, f.Refusals())
			}
		}
	}
	f.post(CreateConnectorPath, f.sample("connector"))
	f.wantRefusal("")
	seen := f.Conversations()
	if want := []sim.Turn{{Role: sim.System, Text: "Be brief."}, {Role: sim.User, Text: "Say hello."}}; !reflect.DeepEqual(seen[0].Turns, want) {
		t.Errorf("the new conversation holds %+v", seen[0].Turns)
	}
	if turns := seen[1].Turns; len(turns) != 3 || turns[0].Text != OldQuestion || turns[2].Text != "Once more." {
		t.Errorf("the old conversation holds %+v", turns)
	}
}

func TestBrokenCompletionsAreRefused(t *testing.T) {
	for _, c := range []struct{ sample, from, to, reason string }{
		{"first", `"user_context": [],`, ``, "user_context is missing"},
		{"first", `"user_context": []`, `"user_context": [], "x": 1`, "body.x is unknown"},
		{"first", `"agent_mode": "1"`, `"agent_mode": 1`, "agent_mode is 1"},
		{"first", `\"action\":0`, `\"action\":1`, "ext.general_task_param.action"},
		{"first", `"last_message_index": null`, `"last_message_index": 0`, "last_message_index"},
		{"first", `"9"`, `"777"`, "no model"},
		{"first", `000000000003`, `000000000002`, "not a new UUID"},
		{"first", `Say hello.`, strings.Repeat("长", maxPrompt), "too long"},
		{"next", `"last_message_index": 2`, `"last_message_index": 1`, "the cursor"},
		{"first", `"need_deep_think": 9`, `"need_deep_think": 5`, "need_deep_think is 5"},
		{"first", `"9"`, `"4"`, `no model "4"`},
		{"first", `"reasoning_effort": 5`, `"reasoning_effort": 4`, "with the effort 4"},
		{"first", `Say hello.`, strings.Repeat("😀", maxPrompt/2), "blank or too long"},
		{"tools", `"os": "Linux"`, `"os": "Linux"`, "no channel was opened"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			f := start(t)
			if reply := f.post(CompletionPath, f.sample("completion-"+c.sample, c.from, c.to)); !strings.Contains(reply, "710020202") {
				t.Errorf("the reply is %.200s", reply)
			}
			f.wantRefusal(c.reason)
		})
	}
}

func TestAnotherEffortNeedsAModification(t *testing.T) {
	f := start(t)
	f.post(CompletionPath, f.sample("completion-next", `"reasoning_effort": 5`, `"reasoning_effort": 3`, `"reasoning_effort": "5"`, `"reasoning_effort": "3"`))
	f.wantRefusal("was not modified")
}

func TestQueryAndHeadersAreChecked(t *testing.T) {
	for reason, change := range map[string]func(*http.Request){
		"unknown key a_bogus": func(r *http.Request) { r.URL.RawQuery += "&a_bogus=x" },
		"has tea_uuid":        func(r *http.Request) { r.URL.RawQuery = strings.Replace(r.URL.RawQuery, "tea_uuid=", "tea_uuid=1", 1) },
		"Authorization":       func(r *http.Request) { r.Header.Set("Authorization", "Bearer x") },
		"Content-Type":        func(r *http.Request) { r.Header.Set("Content-Type", "application/json; charset=utf-8") },
		"Referer":             func(r *http.Request) { r.Header.Set("Referer", r.Referer()+"1") },
		"cookie":              func(r *http.Request) { r.Header.Set("Cookie", "sessionid=other") },
	} {
		f := start(t)
		f.post(CompletionPath, f.sample("completion-first"), change)
		f.wantRefusal(reason)
	}
}

func TestAConversationTakesOneTurnAtATime(t *testing.T) {
	f := start(t)
	f.Direct(func(turn *Turn) { <-turn.Done() })
	f.readUntil(f.open(CompletionPath, f.sample("completion-next")), "SSE_ACK")
	f.post(CompletionPath, f.sample("completion-next", "8000-", "9000-", "678_2", "678_3", `index": 2`, `index": 4`))
	f.wantRefusal("another turn")
}

func TestTheSampleToolTurn(t *testing.T) {
	f := start(t)
	commands := make(chan string, 1)
	f.Direct(func(turn *Turn) {
		command := turn.Command(applyWorkspace, `{"request_id":"req-1","operations":[{"path":"notes"},{"path":"notes/a.txt","sequence":1}]}`)
		commands <- command.ID
		turn.Await(command)
		result, _ := turn.Await(turn.Call(sim.Call{ID: "call-1", Name: "get_weather", Arguments: `{"city":"Sampletown"}`}))
		turn.Say(result.Text)
	})
	first := f.open(ChannelPath, f.sample("channel"))
	completion := f.open(CompletionPath, f.sample("completion-tools"))
	f.readUntil(completion, "SSE_ACK")
	f.readUntil(first, applyWorkspace)
	f.post(CommandResultPath, f.sample("command-result", "cmd-1", <-commands))
	f.readUntil(first, "call-1")

	// The unanswered call goes to a later channel, and comes back when that one closes.
	second := f.open(ChannelPath, f.sample("channel"))
	f.readUntil(second, "call-1")
	f.mu.Lock()
	f.channels[1].drop()
	f.mu.Unlock()
	f.readUntil(first, "call-1")

	f.post(ResultPath, f.sample("result"))
	f.readUntil(completion, "21 C, c")
	f.wantRefusal("")
	f.post(ResultPath, f.sample("result"))
	f.wantRefusal("has been answered")
}

func TestPastCallsAreReadFromAPrompt(t *testing.T) {
	got := readPrompt("助手历史回复:\nLooking.\n[tool_use id=\"c1\" name=\"read\"] {}\n\n工具结果:\n[tool_result id=\"c1\"]\na\n\nb")
	want := []sim.Turn{
		{Role: sim.Assistant, Text: "Looking.", Calls: []sim.Call{{ID: "c1", Name: "read", Arguments: "{}"}}},
		{Role: sim.Tool, CallID: "c1", Text: "a\n\nb"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
