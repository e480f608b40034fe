package adjust_test

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/chatapi"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
	"github.com/xadapter/x-adapter/providers/internal/messagesapi"
)

// rule refuses a request that matches is and not unless. Both see the beta header and the body.
type rule struct {
	is, unless string
	status     int
	// says is a message, or a whole body if it starts with a bracket or "data:".
	says string
}

// vendor is a strict upstream that speaks both protocols.
type vendor struct {
	*httptest.Server
	dataDir string
	mu      sync.Mutex
	got     []string
}

func newVendor(t *testing.T, rules ...rule) *vendor {
	v := &vendor{dataDir: t.TempDir()}
	v.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request := r.Header.Get("Anthropic-Beta") + string(body)
		v.mu.Lock()
		v.got = append(v.got, request)
		v.mu.Unlock()
		for _, rule := range rules {
			if matches(rule.is, request) && (rule.unless == "" || !matches(rule.unless, request)) {
				rule.refuse(w)
				return
			}
		}
		if strings.HasSuffix(r.URL.Path, "messages") {
			fmt.Fprint(w, `{"content":[{"type":"text","text":"ok"}],"stop_reason":"end_turn"}`)
		} else {
			fmt.Fprint(w, `{"choices":[{"message":{"content":"ok"},"finish_reason":"stop"}]}`)
		}
	}))
	t.Cleanup(v.Close)
	return v
}

func matches(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }

func (r rule) refuse(w http.ResponseWriter) {
	if r.status == 0 {
		r.status = http.StatusBadRequest
	}
	w.WriteHeader(r.status)
	if matches(`^(\{|\[|data:)`, r.says) {
		fmt.Fprint(w, r.says)
		return
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"error": map[string]string{"message": r.says}})
}

// open is a start of the gateway.
func (v *vendor) open(t *testing.T, changes ...func(*endpoint.Settings)) *endpoint.Endpoint {
	t.Helper()
	settings := endpoint.Defaults()
	settings.BaseURL = v.URL
	for _, change := range changes {
		change(&settings)
	}
	remote, err := endpoint.Open(providers.Env{ID: "v", DataDir: v.dataDir, HTTP: v.Client(), Log: slog.New(slog.DiscardHandler)}, settings, "")
	if err != nil {
		t.Fatal(err)
	}
	return remote
}

type outcome struct {
	sent    []string
	dropped []string
	err     error
}

func (o outcome) last() string { return o.sent[len(o.sent)-1] }

func protocolOf(remote *endpoint.Endpoint, req *providers.Request) endpoint.Protocol {
	if req.Model.Protocol == providers.AnthropicMessages {
		return messagesapi.New(remote, "messages")
	}
	return chatapi.New(remote, "chat")
}

func (v *vendor) ask(t *testing.T, remote *endpoint.Endpoint, req *providers.Request) (o outcome) {
	for event, err := range remote.Reply(t.Context(), protocolOf(remote, req), req) {
		o.err = err
		if event.Kind == providers.Dropped {
			o.dropped = append(o.dropped, event.Text)
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	o.sent, v.got = v.got, nil
	return o
}

func text(s string) providers.Part { return providers.Part{Kind: providers.TextPart, Text: s} }

func from(role providers.Role, parts ...providers.Part) providers.Message {
	return providers.Message{Role: role, Parts: parts}
}

const richSchema = `{"type":"object","properties":{"label":{"type":"string","pattern":"^[^\\p{Cc}]+$"},"pattern":{"type":"string","pattern":"^a$","format":"uri"},` +
	`"tag":{"$ref":"#/$defs/code","type":"string"},"kg":{"type":"number","exclusiveMinimum":0},"kind":{"const":"jar"}},"$defs":{"code":{"maxLength":7}}}`

const unionSchema = `{"oneOf":[{"properties":{"do":{"enum":["feed"]},"feed_at":{}},"required":["do","feed_at"]},{"properties":{"do":{"enum":["split"]},"split_at":{}},"required":["do"]}]}`

// agentRequest holds something for every row to change.
func agentRequest(changes ...func(*providers.Request)) *providers.Request {
	const id = "toolu_01HiveEastWeight"
	req := &providers.Request{
		Model: providers.Model{ID: "m", Protocol: providers.ChatCompletions}, Protocol: providers.ChatCompletions,
		Messages: []providers.Message{
			from(providers.System, text("You keep bees.")),
			from(providers.User, text("It is spring.")),
			from(providers.User, text("Weigh the hive.")),
			from(providers.Assistant, providers.Part{Kind: providers.CallPart, CallID: id, Name: "weigh", Text: "{}"}),
			from(providers.User, providers.Part{Kind: providers.ResultPart, CallID: id, Content: []providers.Part{
				text("41 kg"),
				{Kind: providers.ImagePart, Media: &providers.Media{URL: "https://hive.example/a.png"}},
				{Kind: providers.DocumentPart, Media: &providers.Media{Type: "application/pdf", Base64: "JVBE"}},
			}}),
			from(providers.Assistant, providers.Part{Kind: providers.ReasoningPart, Text: "Heavy.", Signature: "sig"}, text("It is full.")),
			from(providers.System, text("Use pounds.")),
			from(providers.User, text("And now?")),
		},
		Tools:           []providers.Tool{{Name: "weigh", Schema: []byte(richSchema), Strict: new(true)}, {Name: "plan", Schema: []byte(unionSchema)}},
		MaxOutputTokens: 32000, Temperature: new(0.2), TopP: new(0.9), Effort: "xhigh",
		Extra: []byte(`{"store":false,"seed":1}`),
	}
	for _, change := range changes {
		change(req)
	}
	return req
}

func toClaude(req *providers.Request) {
	req.Model.Protocol, req.Protocol = providers.AnthropicMessages, providers.AnthropicMessages
	req.Thinking = []byte(`{"type":"adaptive"}`)
	req.Beta = "one-2025,two-2026"
	req.Extra = []byte(`{"context_management":{"edits":[]}}`)
}
