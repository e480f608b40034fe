package opencode_test

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/opencode"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	chatRoute      = "POST /inference/openai/v1/chat/completions"
	messagesRoute  = "POST /inference/anthropic/v1/messages"
	responsesRoute = "POST /inference/openai/v1/responses"
	modelsRoute    = "GET /inference/v1/models"
	configRoute    = "GET /console/api/v2/config"
	budgetsRoute   = "GET /console/api/v1/budgets/members"
	pricesRoute    = "GET /api.json"
)

// The keys, in the order in which they are declared.
const (
	fullKey = iota
	inferenceKey
	revokedKey
)

var replies = map[string]string{
	modelsRoute: `{"object":"list","data":[{"id":"claude-x"},{"id":"glm-5"},{"id":"gpt-5"},{"id":"grok-4"},{"id":"qwen3-free"},{"id":"qwen3.8"},{"id":"muse"},{"id":"gemini-3"},{"id":"novel"}]}`,
	pricesRoute: `{"other":{"models":{"qwen3-free":{"cost":{"input":0,"output":0}}}},"opencode":{"models":{
		"claude-x":{"name":"Claude X","provider":{"npm":"@ai-sdk/anthropic"},"cost":{"input":3,"output":15},"modalities":{"input":["text","image"]}},
		"glm-5":{"name":"GLM 5","cost":{"input":0.15,"output":0.5},"limit":{"context":200000,"output":8000},"modalities":{"input":["text"]}},
		"gpt-5":{"cost":"varies","provider":{"npm":"@ai-sdk/openai"}},
		"qwen3.8":{"provider":{"npm":"@ai-sdk/openai-compatible"}},
		"muse":{"provider":{"npm":"@ai-sdk/openai"}},
		"gemini-3":{"provider":{"npm":"@ai-sdk/google"}},
		"novel":{"provider":{"npm":"@ai-sdk/novel"}},
		"grok-4":{"provider":{"npm":"@ai-sdk/openai"},"cost":{"input":0,"output":0}}}}}`,
	configRoute:    `{"providers":{}}`,
	budgetsRoute:   `[{"limit_micro_cents":"1000000000","spent_micro_cents":"250000000"},{"limit_micro_cents":"500000000","spent_micro_cents":"0"}]`,
	chatRoute:      `data: {"choices":[{"delta":{"content":"by chat"},"finish_reason":"stop"}]}` + "\n\ndata: [DONE]\n\n",
	responsesRoute: event("response.output_text.delta", `,"delta":"by responses"`) + event("response.completed", `,"response":{"status":"completed"}`),
	messagesRoute: event("message_start", `,"message":{"usage":{"input_tokens":1}}`) +
		event("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`) +
		event("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":"by messages"}`) +
		event("content_block_stop", `,"index":0`) +
		event("message_delta", `,"delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":2}`) +
		event("message_stop", ""),
}

func event(name, members string) string {
	return fmt.Sprintf("event: %s\ndata: {\"type\":%[1]q%s}\n\n", name, members)
}

func refusal(typ, message string) string {
	return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%q}}`, typ, message)
}

type answer struct {
	status int
	body   string
}

// simulator is OpenCode and its price list. It fails the test for an unknown route,
// a credential on a public one, and a model on the route of another protocol.
type simulator struct {
	t *testing.T

	mu       sync.Mutex
	injected map[string]answer
	calls    map[string]int
	sessions []string
	lastBody string
}

func (s *simulator) inject(route string, status int, body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.injected[route] = answer{status, body}
}

func (s *simulator) count(route string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[route]
}

func (s *simulator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.answer(r.Method+" "+r.RequestURI, r)
	w.WriteHeader(a.status)
	fmt.Fprint(w, a.body)
}

func (s *simulator) answer(route string, r *http.Request) answer {
	s.calls[route]++
	switch key := r.Header.Get("Authorization"); {
	case replies[route] == "":
		s.t.Errorf("there is no route %s", route)
		return answer{http.StatusOK, "<html>"}
	case route == modelsRoute, route == pricesRoute:
		if key != "" || r.Header.Get("X-Private") != "" {
			s.t.Errorf("%s got the user's headers: %v", route, r.Header)
		}
	case key == "Bearer oc_sk_inference" && route == budgetsRoute:
		return answer{http.StatusForbidden, refusal("Forbidden", "no access")}
	case key != "Bearer oc_sk_inference" && key != "Bearer oc_sk_full":
		return answer{http.StatusUnauthorized, refusal("AuthError", "Invalid credential")}
	case r.Method == http.MethodPost:
		var request struct {
			Model string `json:"model"`
		}
		if r.Header.Get("X-Opencode-Session") == "" {
			s.t.Errorf("%s got no session", route)
		}
		s.sessions = append(s.sessions, r.Header.Get("X-Opencode-Session"))
		body, _ := io.ReadAll(r.Body)
		s.lastBody = string(body)
		err := jsonx.Unmarshal(body, &request)
		if served := map[string]string{"glm-5": chatRoute, "claude-x": messagesRoute, "qwen3-free": messagesRoute, "qwen3.8": chatRoute, "gpt-5": responsesRoute, "muse": responsesRoute}; err != nil || served[request.Model] != route {
			s.t.Errorf("%s got %s", route, body)
		}
	}
	if a, ok := s.injected[route]; ok {
		return a
	}
	return answer{http.StatusOK, replies[route]}
}

type provider interface {
	providers.Provider
	providers.Validator
	providers.QuotaReporter
}

// declare opens a provider that knows no address but the simulator's.
func declare(t *testing.T, keys string) (providers.Provider, *simulator, error) {
	t.Helper()
	s := &simulator{t: t, injected: map[string]answer{}, calls: map[string]int{}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	if !strings.Contains(keys, "pricing_url") {
		keys += "\npricing_url = '" + server.URL + "/api.json'"
	}
	dir := t.TempDir()
	text := fmt.Sprintf(`[providers.oc]
		type = "opencode"
		base_url = %q
		api_keys = ["oc_sk_full", "oc_sk_inference", "oc_sk_revoked"]
		headers.X-Private = "of the user"
		%s`, server.URL, keys)
	if err := os.WriteFile(filepath.Join(dir, "config.toml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	env := map[string]string{"X_ADAPTER_DATA_DIR": dir}
	cfg, err := config.Load(config.Sources{Getenv: func(name string) string { return env[name] }, Factories: []providers.Factory{opencode.Factory()}})
	if err != nil {
		t.Fatal(err)
	}
	set, err := (&catalog.Host{Log: slog.New(slog.DiscardHandler)}).Open(cfg)
	if err != nil {
		return nil, s, err
	}
	t.Cleanup(func() { _ = set.Close() })
	return set.Entries[0].Provider, s, nil
}

func start(t *testing.T, keys string) (provider, *simulator) {
	t.Helper()
	p, s, err := declare(t, keys)
	if err != nil {
		t.Fatal(err)
	}
	return p.(provider), s
}
