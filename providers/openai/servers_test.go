package openai_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/providers"
)

// fakeServer answers each path with a fixed reply, and records what it was asked.
type fakeServer struct {
	url    string
	mu     sync.Mutex
	paths  []string
	bodies map[string]string
}

// serveReplies takes replies by path, or by "path model". One that starts with {"error" has status 400.
func serveReplies(t *testing.T, replies map[string]string) *fakeServer {
	t.Helper()
	s := &fakeServer{bodies: map[string]string{}}
	s.url = serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var asked struct{ Model string }
		_ = json.Unmarshal(body, &asked)
		s.mu.Lock()
		s.paths = append(s.paths, r.URL.Path)
		s.bodies[r.URL.Path] = string(body)
		s.mu.Unlock()
		reply, ok := replies[r.URL.Path+" "+asked.Model]
		if !ok {
			reply, ok = replies[r.URL.Path]
		}
		if !ok {
			w.WriteHeader(http.StatusNotFound)
		} else if strings.HasPrefix(reply, `{"error"`) {
			w.WriteHeader(http.StatusBadRequest)
		}
		fmt.Fprint(w, reply)
	})
	return s
}

func (s *fakeServer) count(path string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(s.paths), func(asked string) bool { return asked != path }))
}

func TestServersAreAskedForWindowsAndMedia(t *testing.T) {
	const liteLLMRow = `"object":"model","created":1677610602,"owned_by":"openai"`
	for name, c := range map[string]struct {
		replies  map[string]string
		settings string
		want     string
		requests int
	}{
		"ollama": {
			replies: map[string]string{
				"/p/v1/models": `{"data":[{"id":"a:8b","owned_by":"library"},{"id":"hf.co/ann/b:Q4","owned_by":"ann"},{"id":"c:latest","owned_by":"library"},
					{"id":"d:cloud","owned_by":"library"},{"id":"e:1b","owned_by":"library"},{"id":"f:1b","owned_by":"library"}]}`,
				"/p/api/ps":                  `{"models":[{"name":"a:8b","context_length":4096},{"name":"f:1b","context_length":4096}]}`,
				"/p/api/show a:8b":           `{"capabilities":["completion"],"model_info":{"general.architecture":"x","x.context_length":131072}}`,
				"/p/api/show hf.co/ann/b:Q4": `{"capabilities":["vision"],"parameters":"stop \"x\"\nnum_ctx   65536","model_info":{"general.architecture":"x","x.context_length":32768}}`,
				"/p/api/show c:latest":       `{"capabilities":["completion"],"model_info":{"general.architecture":"x","x.context_length":131072}}`,
				"/p/api/show d:cloud":        `{"capabilities":["completion"],"model_info":{"general.architecture":"x","x.context_length":200000}}`,
			},
			settings: "model.'f:1b'.context_window = 7",
			want:     "a:8b [text] 4096 0, c:latest [text] 0 0, d:cloud [text] 200000 0, e:1b [text image] 0 0, f:1b [text image] 7 0, hf.co/ann/b:Q4 [text image] 32768 0",
			requests: 8,
		},
		"llama-server": {
			replies: map[string]string{
				"/p/v1/models": `{"data":[{"id":"m","owned_by":"llamacpp","meta":{"n_ctx_train":131072}}]}`,
				"/p/props":     `{"default_generation_settings":{"n_ctx":8192},"modalities":{"vision":false}}`,
			},
			want: "m [text] 8192 0", requests: 2,
		},
		"llama-server as a router": {
			replies: map[string]string{
				"/p/v1/models": `{"data":[{"id":"a","owned_by":"llamacpp","status":{"args":["--ctx-size","5000"]},"architecture":{"input_modalities":["text"]}},
					{"id":"b","owned_by":"llamacpp","status":{"args":["--ctx-size","8192","--parallel","2"]}},{"id":"c","owned_by":"llamacpp","status":{"args":["--ctx-size"]}}]}`,
				"/p/props": `{"role":"router","default_generation_settings":{"params":null,"n_ctx":0}}`,
			},
			want: "a [text] 5000 0, b [text image] 4096 0, c [text image] 0 0", requests: 2,
		},
		"LiteLLM": {
			replies: map[string]string{
				"/p/v1/models": `{"data":[{"id":"a",` + liteLLMRow + `},{"id":"b",` + liteLLMRow + `}]}`,
				"/p/model/info": `{"data":[{"model_name":"a","model_info":{"max_input_tokens":9000,"max_output_tokens":100,"supports_vision":false}},
					{"model_name":"a","model_info":{"max_input_tokens":8000,"supports_vision":true}},{"model_name":"b","model_info":{"max_input_tokens":null,"supports_vision":null}}]}`,
			},
			want: "a [text] 8000 100, b [text image] 0 0", requests: 2,
		},
		"LiteLLM that hides its facts": {
			replies: map[string]string{"/p/v1/models": `{"data":[{"id":"a",` + liteLLMRow + `}]}`},
			want:    "a [text image] 0 0", requests: 2,
		},
		"a vendor is asked nothing more": {
			replies: map[string]string{"/p/v1/models": `{"data":[{"id":"a",` + liteLLMRow + `},{"id":"b:free","owned_by":"system","status":1}]}`},
			want:    "a [text image] 0 0, b:free [text image] 0 0", requests: 1,
		},
	} {
		server := serveReplies(t, c.replies)
		var got []string
		for _, route := range mustDeclare(t, "base_url = '"+server.url+"/p/v1'\n"+c.settings).List(t.Context(), catalog.ListOptions{}).Routes {
			got = append(got, fmt.Sprintf("%s %v %d %d", route.Model.ID, route.Inputs(), route.Model.ContextWindow, route.Model.MaxOutputTokens))
		}
		if strings.Join(got, ", ") != c.want || len(server.paths) != c.requests {
			t.Errorf("%s, after %q:\ngot  %s\nwant %s", name, server.paths, strings.Join(got, ", "), c.want)
		}
	}
}

func ollamaReplies(trial string, promptTokens int) map[string]string {
	replies := map[string]string{
		"/v1/models":           `{"data":[{"id":"m:latest","owned_by":"library"},{"id":"m:cloud","owned_by":"library"}]}`,
		"/api/ps":              `{"models":[{"name":"m:latest","context_length":4096}]}`,
		"/v1/chat/completions": fmt.Sprintf(`{"choices":[{"message":{"content":"hi"},"finish_reason":"stop"}],"usage":{"prompt_tokens":%d,"completion_tokens":1}}`, promptTokens),
	}
	if trial != "" {
		replies["/api/chat"] = trial
	}
	return replies
}

func ask(t *testing.T, set *catalog.Set, model string, req providers.Request) error {
	t.Helper()
	route, err := set.Resolve(t.Context(), "e-"+model)
	if err != nil {
		t.Fatal(err)
	}
	req.Model = route.Model
	for _, err := range route.Provider.Provider.Stream(t.Context(), &req) {
		if err != nil {
			return err
		}
	}
	return nil
}

func says(role providers.Role, text string) providers.Message {
	return providers.Message{Role: role, Parts: []providers.Part{{Kind: providers.TextPart, Text: text}}}
}

func TestOllamaNeverCutsAPromptUnnoticed(t *testing.T) {
	const tooLong, fits = `{"error":"the input length exceeds the context length"}`, `{"done":true}`
	long := strings.Repeat("word ", 1000)
	for name, c := range map[string]struct {
		settings, model, prompt, trial string
		promptTokens                   int
		overflows                      bool
		trials, replies                int
	}{
		"too long":                 {model: "m:latest", prompt: long, trial: tooLong, overflows: true, trials: 1},
		"too long, named by user":  {settings: "models = ['M']", model: "M", prompt: long, trial: tooLong, overflows: true, trials: 1},
		"fits":                     {model: "m:latest", prompt: long, trial: fits, promptTokens: 4095, trials: 1, replies: 1},
		"small":                    {model: "m:latest", prompt: "hi", trial: tooLong, promptTokens: 9, replies: 1},
		"in Ollama's cloud":        {model: "m:cloud", prompt: long, trial: tooLong, promptTokens: 4096, replies: 1},
		"no trial, and it was cut": {model: "m:latest", prompt: long, promptTokens: 4096, overflows: true, trials: 1, replies: 1},
	} {
		server := serveReplies(t, ollamaReplies(c.trial, c.promptTokens))
		set := mustDeclare(t, "base_url = '"+server.url+"/v1'\n"+c.settings)
		err := ask(t, set, c.model, providers.Request{Messages: []providers.Message{says(providers.User, c.prompt)}})
		if (err != nil) != c.overflows || server.count("/api/chat") != c.trials || server.count("/v1/chat/completions") != c.replies {
			t.Errorf("%s: %v, after %q", name, err, server.paths)
		}
		if err == nil {
			continue
		}
		if failure := providers.AsError(err); failure.Code != "context_length_exceeded" ||
			!strings.Contains(failure.Error(), "4096 tokens") || !strings.Contains(failure.Error(), "OLLAMA_CONTEXT_LENGTH") {
			t.Errorf("%s: %s: %v", name, failure.Code, failure)
		}
	}
}

func TestOllamasTrialHoldsTheWholePrompt(t *testing.T) {
	server := serveReplies(t, ollamaReplies(`{}`, 1))
	long := strings.Repeat("x", 2000)
	err := ask(t, mustDeclare(t, "base_url = '"+server.url+"/v1'"), "m:latest", providers.Request{
		Effort: "none",
		Tools:  []providers.Tool{{Name: "read", Schema: []byte(`{"type":"object","properties":{}}`)}},
		Messages: []providers.Message{
			says(providers.System, long),
			{Role: providers.User, Parts: []providers.Part{{Kind: providers.TextPart, Text: "look"}, {Kind: providers.ImagePart, Media: &providers.Media{Type: "image/png", Base64: "AAAA"}}}},
			{Role: providers.Assistant, Parts: []providers.Part{{Kind: providers.CallPart, CallID: "c1", Name: "read", Text: `{"b":1,"a":2}`}}},
			{Role: providers.User, Parts: []providers.Part{{Kind: providers.ResultPart, CallID: "c1", Content: says(providers.User, "done").Parts}}},
		},
	})
	want := `{"model":"m:latest","messages":[{"role":"system","content":"LONG"},{"role":"user","content":"look"},{"role":"user","content":"","images":["AAAA"]},` +
		`{"role":"assistant","content":"","tool_calls":[{"id":"c1","function":{"name":"read","arguments":{"b":1,"a":2}}}]},` +
		`{"role":"tool","content":"done","tool_call_id":"c1","tool_name":"read"}],` +
		`"tools":[{"type":"function","function":{"name":"read","parameters":{"type":"object","properties":{}}}}],` +
		`"think":false,"stream":false,"truncate":false,"options":{"num_predict":1}}`
	if got := strings.Replace(server.bodies["/api/chat"], long, "LONG", 1); err != nil || got != want {
		t.Errorf("%v\ngot  %s\nwant %s", err, got, want)
	}
}

func TestALocalServerMayBeSilentForLongerUnlessTheUserSaysOtherwise(t *testing.T) {
	const local, remote = "15m0s 15m0s", "4m0s 1m30s"
	for keys, want := range map[string]string{
		"base_url = 'http://127.0.0.1:11434/v1'":                       local,
		"base_url = 'http://[::1]:8080'":                               local,
		"base_url = 'http://192.168.1.9/v1'":                           local,
		"base_url = 'http://100.101.1.9/v1'":                           local,
		"base_url = 'http://gpubox:8080/v1'":                           local,
		"base_url = 'http://Studio.LOCAL./v1'":                         local,
		"base_url = 'https://api.example.com/v1'":                      remote,
		"base_url = 'https://local.example/v1'":                        remote,
		"base_url = 'http://203.0.113.9/v1'":                           remote,
		"base_url = 'http://localhost/v1'\nIDLE_TIMEOUT = '90s'":       "15m0s 1m30s",
		"base_url = 'http://localhost/v1'\nfirst_event_timeout = '4m'": "4m0s 15m0s",
	} {
		limits := mustDeclare(t, keys).Entries[0].Description.Timeouts // opening a provider calls nothing
		if got := fmt.Sprint(limits.FirstEvent.After, limits.Idle.After); got != want || limits.MaxDuration.After != 30*time.Minute {
			t.Errorf("%s: %s, want %s", keys, got, want)
		}
	}
}

func TestAKeyTestOnAPublicListSaysThatItProvesNothing(t *testing.T) {
	public := serveReplies(t, map[string]string{"/models": `{"data":[{"id":"m"}]}`}).url
	private := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `{"data":[{"id":"m"}]}`)
	})
	for keys, want := range map[string]bool{
		"base_url = '" + public + "'\napi_key = 'sk-any'":  true,
		"base_url = '" + public + "'":                      false,
		"base_url = '" + private + "'\napi_key = 'sk-any'": false,
	} {
		if caveat := mustDeclare(t, keys).Entries[0].KeyTestCaveat(t.Context()); strings.Contains(caveat, "proves nothing") != want {
			t.Errorf("%s: %q", keys, caveat)
		}
	}
}

// Claude Code's first request ends with a system message. As user text, it must also be merged.
func TestOneRefusalOfATemplateCanNeedTwoAdjustments(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Messages []struct{ Role string } }
		_ = json.NewDecoder(r.Body).Decode(&request)
		if fmt.Sprint(request.Messages) != "[{system} {user}]" {
			http.Error(w, `{"error":{"message":"Jinja Exception: After the optional system message, conversation roles must alternate"}}`, http.StatusInternalServerError)
			return
		}
		fmt.Fprint(w, `{"choices":[{"message":{"content":"hi"},"finish_reason":"stop"}]}`)
	})
	messages := []providers.Message{says(providers.System, "a"), says(providers.User, "b"), says(providers.System, "c")}
	if err := ask(t, mustDeclare(t, "base_url = '"+url+"'\nmodels = ['m']"), "m", providers.Request{Messages: messages}); err != nil {
		t.Error(err)
	}
}
