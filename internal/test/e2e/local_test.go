//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
)

// agentWindow is what the README advises.
const agentWindow = 65536

var (
	answerTokens = []string{"LOCAL_", "ANSWER_42"}
	// Each is a call to read_file in the form that one server's parser knows.
	jsonCallTokens = []string{`<tool_call>\n`, `{"name": "read_file", `, `"arguments": {"path": "README.md"}}`, `\n</tool_call>`}
	xmlCallTokens  = []string{`<tool_call>\n`, `<function=read_file>\n`, `<parameter=path>\nREADME.md\n</parameter>\n`, `</function>\n</tool_call>`}
)

var localServers = []struct {
	name       string
	start      func(t *testing.T, window int, tokens []string) localServer
	callTokens []string
	// refusal is the server's own answer to lateSystemRequest, which shows that it is strict.
	refusal string
}{
	{"llama-server, system first", func(t *testing.T, window int, tokens []string) localServer {
		return startLlamaServer(t, "system-first.jinja", window, tokens)
	}, jsonCallTokens, "must be at the beginning"},
	{"llama-server, alternating", func(t *testing.T, window int, tokens []string) localServer {
		return startLlamaServer(t, "alternating.jinja", window, tokens)
	}, jsonCallTokens, "must alternate"},
	{"ollama", startOllama, xmlCallTokens, "does not support thinking"},
}

const lateSystemRequest = `{"model":"tiny","reasoning_effort":"high","messages":[{"role":"user","content":"a"},{"role":"system","content":"b"}]}`

func TestLocalServersServeEachClient(t *testing.T) {
	for _, kind := range localServers {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			server := kind.start(t, agentWindow, answerTokens)
			_, reply := fetch(t, server.url+"/v1/chat/completions", lateSystemRequest)
			wantAll(t, "the server's own reply", reply, kind.refusal)

			for _, c := range clients {
				t.Run(c.program, func(t *testing.T) {
					program := c.locate(t)
					h, _ := server.declare(t) // a new gateway, which has learnt nothing from another client
					check(t, h.Write(note, noteBefore))
					wantNone(t, "connect's output", h.run(t, ".", h.Binary, "connect", c.program, "--model", server.model), "window is not known")
					output := h.run(t, filepath.Dir(note), program, append(settledClients[c.program].ask, "Say something")...)
					wantAll(t, "the client's output", output, strings.Join(answerTokens, ""))
					for _, line := range h.logLines(t) {
						if line.ErrorCode != "" && line.ErrorCode != "client_disconnected" { // a client need not wait for its title
							t.Errorf("the gateway logged a failure: %s", line.Raw)
						}
					}
				})
			}
		})
	}
}

// toolRequests are a tool turn, its result and a new question in each protocol, with the call that the reply must hold.
var toolRequests = []struct{ path, body, call string }{
	{
		"/v1/chat/completions",
		`"tools":[{"type":"function","function":{"name":"read_file","parameters":SCHEMA}}],"messages":[{"role":"user","content":"Read a.txt"},
		{"role":"assistant","tool_calls":[{"id":"call_1","type":"function","function":{"name":"read_file","arguments":"{\"path\":\"a.txt\"}"}}]},
		{"role":"tool","tool_call_id":"call_1","content":"See the README"},{"role":"user","content":"Go on"}]`,
		`"name":"read_file","arguments":"{\"path\":\"README.md\"}"`,
	},
	{
		"/v1/responses",
		`"tools":[{"type":"function","name":"read_file","parameters":SCHEMA}],"input":[{"role":"user","content":"Read a.txt"},
		{"type":"function_call","call_id":"call_1","name":"read_file","arguments":"{\"path\":\"a.txt\"}"},
		{"type":"function_call_output","call_id":"call_1","output":"See the README"},{"role":"developer","content":"Be brief"},{"role":"user","content":"Go on"}]`,
		`"name":"read_file","arguments":"{\"path\":\"README.md\"}"`,
	},
	{
		"/v1/messages",
		`"max_tokens":1000,"tools":[{"name":"read_file","input_schema":SCHEMA}],"messages":[{"role":"user","content":"Read a.txt"},
		{"role":"assistant","content":[{"type":"tool_use","id":"toolu_1","name":"read_file","input":{"path":"a.txt"}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_1","content":"See the README"},{"type":"text","text":"Go on"}]}]`,
		`"name":"read_file","input":{"path":"README.md"}`,
	},
}

func TestLocalServersParseAToolCall(t *testing.T) {
	const schema = `{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`
	for _, kind := range localServers {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			server := kind.start(t, agentWindow, kind.callTokens)
			// The gateway could find a call in text too, so the server must be seen to parse this one.
			_, own := fetch(t, server.url+"/v1/chat/completions",
				`{"model":"tiny","messages":[{"role":"user","content":"a"}],"tools":[{"type":"function","function":{"name":"read_file","parameters":`+schema+`}}]}`)
			wantAll(t, "the server's own reply", own, `"finish_reason":"tool_calls"`)

			h, gateway := server.declare(t)
			for _, request := range toolRequests {
				status, reply := fetch(t, gateway+request.path, fmt.Sprintf(`{"model":%q,%s}`, server.model, strings.Replace(request.body, "SCHEMA", schema, 1)))
				if status != http.StatusOK || !strings.Contains(strings.ReplaceAll(reply, " ", ""), request.call) || strings.Contains(reply, "tool_call>") {
					t.Errorf("%s answered %d %s", request.path, status, reply)
				}
			}
			wantAll(t, "doctor's output", h.run(t, ".", h.Binary, "doctor", "--chat"), server.model+" can serve a coding client")
		})
	}
}

func TestLocalServersTellTheirWindowAndCutNoPrompt(t *testing.T) {
	// Three quarters of the window. Of two, Ollama would drop the first and report only the second.
	text := strings.Repeat("hello there world ", 500)
	turn := fmt.Sprintf(`{"role":"user","content":%q},{"role":"assistant","content":"Yes"},`, text)
	for name, c := range map[string]struct {
		start  func(*testing.T) localServer
		remedy string
	}{
		"llama-server": {func(t *testing.T) localServer { return startLlamaServer(t, "system-first.jinja", 4096, answerTokens) }, "compact"},
		"ollama":       {func(t *testing.T) localServer { return startOllama(t, 4096, answerTokens) }, "OLLAMA_CONTEXT_LENGTH"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := c.start(t)
			_, gateway := server.declare(t)
			_, list := fetch(t, gateway+"/v1/models", "")
			wantAll(t, "the model list", list, ":4096")
			wantNone(t, "the model list", list, `"image"`)

			ask := func(history, question string) (int, string) {
				return fetch(t, gateway+"/v1/chat/completions", fmt.Sprintf(`{"model":%q,"messages":[%s{"role":"user","content":%q}]}`, server.model, history, question))
			}
			if status, reply := ask(turn, "Go on"); status != http.StatusOK {
				t.Errorf("a prompt that fits got %d %s", status, reply)
			}
			for history, question := range map[string]string{turn + turn: "Go on", "": text + text} {
				status, reply := ask(history, question)
				if status != http.StatusBadRequest {
					t.Errorf("a prompt that is too long got %d", status)
				}
				wantAll(t, "the reply", reply, "context_length_exceeded", "prompt is too long", "4096", c.remedy)
			}
		})
	}
}
