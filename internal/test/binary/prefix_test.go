package binary

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/anthropicsim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/internal/test/sim/simnet"
	"github.com/xadapter/x-adapter/internal/test/sim/traesim"
)

const (
	prefixKey    = "sk-prefix"
	prefixPixel  = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
	prefixSchema = `{"type":"object","$defs":{"p":{"type":"string"},"n":{"type":"integer"}},"required":["z"],"properties":{` +
		`"z":{"$ref":"#/$defs/p"},"a":{"$ref":"#/$defs/n"},"m":{"anyOf":[{"type":"string"},{"type":"null"}]},"b":{"enum":["y","x"]}}}`
)

// agentClient is how a protocol writes the parts of a session. Each field is a format.
type agentClient struct {
	path string
	// request takes the model, the history and the turn's number.
	request string
	// result and imageResult take a call's ID and a text; reminder is an instruction in mid-session.
	result, imageResult, reminder string
	// reply and callIDs are paths in an answer.
	reply, callIDs  string
	keepsSignatures bool
}

var agentClients = map[string]agentClient{
	"chat": {
		path: "/v1/chat/completions",
		request: `{"model":%q,"reasoning_effort":"low","messages":[{"role":"system","content":"Be brief."},%s],"user":"%d","tools":[` +
			`{"type":"function","function":{"name":"write","parameters":` + prefixSchema + `}},{"type":"function","function":{"name":"read"}}]}`,
		result:      `{"role":"tool","tool_call_id":%q,"content":%q}`,
		imageResult: `{"role":"tool","tool_call_id":%q,"content":[{"type":"text","text":%q},{"type":"image_url","image_url":{"url":"data:image/png;base64,` + prefixPixel + `"}}]}`,
		reminder:    `{"role":"system","content":"Mind the tests."}`,
		reply:       "choices.#.message",
		callIDs:     "choices.0.message.tool_calls.#.id",
	},
	"responses": {
		path: "/v1/responses",
		request: `{"model":%q,"store":false,"reasoning":{"effort":"low"},"include":["reasoning.encrypted_content"],"instructions":"Be brief.","input":[%s],"user":"%d","tools":[` +
			`{"type":"function","name":"write","parameters":` + prefixSchema + `},{"type":"function","name":"read"}]}`,
		result:      `{"type":"function_call_output","call_id":%q,"output":%q}`,
		imageResult: `{"type":"function_call_output","call_id":%q,"output":[{"type":"input_text","text":%q},{"type":"input_image","image_url":"data:image/png;base64,` + prefixPixel + `"}]}`,
		reminder:    `{"role":"developer","content":"Mind the tests."}`,
		reply:       "output",
		callIDs:     `output.#(type=="function_call")#.call_id`,

		keepsSignatures: true,
	},
	"messages": {
		path: "/v1/messages",
		// Claude Code's first block of instructions differs from one request to the next.
		request: `{"model":%q,"max_tokens":4096,"thinking":{"type":"enabled","budget_tokens":1024},"messages":[%s],` +
			`"system":[{"type":"text","text":"x-anthropic-billing-header: cch=%d;"},{"type":"text","text":"Be brief."}],"tools":[` +
			`{"name":"write","input_schema":` + prefixSchema + `},{"name":"read","input_schema":{"type":"object"}}]}`,
		result: `{"role":"user","content":[{"type":"tool_result","tool_use_id":%q,"content":%q}]}`,
		imageResult: `{"role":"user","content":[{"type":"tool_result","tool_use_id":%q,"content":[{"type":"text","text":%q},` +
			`{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + prefixPixel + `"}}]}]}`,
		reminder: `{"role":"system","content":"Mind the tests."}`,
		reply:    `[{"role":!"assistant","content":content}]`,
		callIDs:  `content.#(type=="tool_use")#.id`,

		keepsSignatures: true,
	},
}

// agentModel makes one call, then three at once, and then answers. It starts again with each question.
func agentModel(c sim.Conversation) sim.Reply {
	reply := sim.Reply{Reasoning: "Let me think.", Text: "Here goes. \n"}
	write := sim.Call{Name: "write", Arguments: `{"z": "<é>", "a": 1}`}
	switch len(c.Results()) % 4 {
	case 1:
		reply.Calls = []sim.Call{write, {Name: "read", Arguments: "{}"}, write}
	case 0:
		if strings.HasSuffix(c.Turns[len(c.Turns)-1].Text, "Go on.") {
			reply.Calls = []sim.Call{write}
		}
	}
	return reply
}

// withoutMarkers also writes a text that was a list of one part, as only such a text can carry a marker, as a string.
func withoutMarkers(body string) string {
	body = regexp.MustCompile(`,"cache_control":\{[^{}]*\}`).ReplaceAllString(body, "")
	if gjson.Get(body, "tools.0.function.parameters").IsObject() { // Chat Completions
		body = regexp.MustCompile(`"content":\[\{"type":"text","text":("(?:[^"\\]|\\.)*")\}\]`).ReplaceAllString(body, `"content":$1`)
	}
	return body
}

// underAnyName lets a simulator play models of other names, and keeps the requests as they came.
func underAnyName(upstream http.Handler, seen *sim.Recorder) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		req, err := seen.Receive(r)
		if err != nil {
			return
		}
		body := regexp.MustCompile(`"model":"[^"]*"`).ReplaceAllString(withoutMarkers(string(req.Body)), `"model":"`+openaisim.Model+`"`)
		r.Body = io.NopCloser(bytes.NewReader([]byte(body)))
		_, route, _ := strings.Cut(r.URL.Path, "/v1/")
		r.URL.Path = "/v1/" + route
		upstream.ServeHTTP(w, r)
	})
}

// An upstream's prompt cache serves a request only as far as it repeats the one before.
func TestEachTurnStartsWithTheBytesOfTheLast(t *testing.T) {
	t.Parallel()
	w := newTraeFixture(t)
	w.trae = traesim.New(agentModel)
	network, err := simnet.Start(w.trae.Hosts())
	mustWork(t, err)
	w.network.Close()
	w.network = network
	w.home.Env = append(w.home.Env, network.Env()...)
	w.importAccount(traesim.NewAccount(traesim.SG))

	var seen sim.Recorder
	chat, messages := underAnyName(openaisim.New(agentModel, prefixKey), &seen), underAnyName(anthropicsim.New(agentModel, prefixKey), &seen)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/messages") {
			messages.ServeHTTP(w, r)
		} else {
			chat.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	const table = "[providers.%[1]s]\ntype = %[1]q\nbase_url = %[2]q\napi_key = %[3]q\nmodels = ['plain', 'deepseek-chat', 'claude-sonnet-4-5']\n"
	w.home.write(t, tomlFile, fmt.Sprintf(table, "openai", server.URL+"/v1", prefixKey)+
		fmt.Sprintf(table, "anthropic", server.URL, prefixKey)+
		fmt.Sprintf(table, "opencode", server.URL, prefixKey)+"pricing_url = ''\n")
	gateway := &traeGateway{traeFixture: w, url: w.home.start(t).URL}
	t.Cleanup(func() { w.home.cli(t, "stop") })

	for model, recorder := range map[string]*sim.Recorder{
		"openai-plain": &seen, "openai-deepseek-chat": &seen, "openai-claude-sonnet-4-5": &seen,
		"anthropic-plain": &seen, "anthropic-claude-sonnet-4-5": &seen,
		"opencode-plain": &seen, "opencode-claude-sonnet-4-5": &seen,
		"trae-global-Sample-Pro": &w.trae.Recorder,
	} {
		for name, client := range agentClients {
			t.Run(model+"/"+name, func(t *testing.T) { client.play(t, gateway, model, recorder) })
		}
	}
}

// play runs two tasks of three turns each, and puts each reply into the history as it came.
func (c agentClient) play(t *testing.T, gateway *traeGateway, model string, upstream *sim.Recorder) {
	const question = `{"role":"user","content":"Go on."}`
	history := []string{question}
	var last string
	for turn, wantCalls := range []int{1, 3, 0, 1, 3, 0} {
		reply := gateway.send(t.Context(), http.MethodPost, c.path, fmt.Sprintf(c.request, model, strings.Join(history, ","), turn))
		ids := gjson.Get(reply.body, c.callIDs).Array()
		if reply.status != http.StatusOK || len(ids) != wantCalls {
			t.Fatalf("turn %d: want %d calls, got %d %s", turn, wantCalls, reply.status, reply.body)
		}
		requests := upstream.Requests("")
		sent := withoutMarkers(string(requests[len(requests)-1].Body))
		if turn > 0 {
			c.wantPrefix(t, turn, last, sent)
		}
		last = sent

		for _, item := range gjson.Get(reply.body, c.reply).Array() {
			history = append(history, item.Raw)
		}
		for i, id := range ids {
			format := c.result
			if i == 1 {
				format = c.imageResult
			}
			history = append(history, fmt.Sprintf(format, id.Str, "<done> é\n"))
		}
		if len(ids) == 0 {
			history = append(history, c.reminder, question)
		}
	}
}

func (c agentClient) wantPrefix(t *testing.T, turn int, last, sent string) {
	t.Helper()
	if !strings.Contains(sent, "Be brief.") || len(gjson.Get(sent, "tools").Array()) != 2 {
		t.Fatalf("turn %d lacks the instructions or tools: %s", turn, sent)
	}
	// A change of tool_choice or thinking voids Claude's cache of the messages too.
	fields := []string{"tools", "system", "tool_choice"}
	if c.keepsSignatures { // otherwise a budget of thinking has to be left out after a call
		fields = append(fields, "thinking")
	}
	for _, field := range fields {
		if was, is := gjson.Get(last, field).Raw, gjson.Get(sent, field).Raw; was != is {
			t.Errorf("turn %d changed %s from\n%s to\n%s", turn, field, was, is)
		}
	}
	was, is := gjson.Get(last, "messages").Raw, gjson.Get(sent, "messages").Raw
	if !strings.HasPrefix(is, strings.TrimSuffix(was, "]")+",") {
		t.Errorf("turn %d changed the messages from\n%s to\n%s", turn, was, is)
	}
}
