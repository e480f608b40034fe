// Package wiretest holds the properties that the fuzz targets of the client codecs share.
package wiretest

import (
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/sse"
	"github.com/xadapter/x-adapter/internal/test/fuzztest"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/anthropic"
	"github.com/xadapter/x-adapter/providers/openai"
	"github.com/xadapter/x-adapter/providers/responses"
)

// private marks the user's own words in a seed. A refusal is logged, and may not quote them.
const private = "PRIVATE"

// Decoder fuzzes the decoder of one client protocol. It must accept each seed.
func Decoder(f *testing.F, decode func(body []byte) (*wire.Request, error), seeds ...string) {
	for _, seed := range seeds {
		if _, err := decode([]byte(seed)); err != nil {
			f.Fatalf("%v: %s", err, seed)
		}
		f.Add(seed)
	}
	f.Add(`{"model":["` + private + `"]}`)
	f.Fuzz(func(t *testing.T, body string) {
		buffer := []byte(body)
		req, err := decode(buffer)
		if string(buffer) != body {
			t.Fatalf("the body was changed to %q", buffer)
		}
		clear(buffer) // as when the next request takes it
		if err != nil {
			if refusal := fuzztest.Failure(t, err); refusal.HTTPStatus()/100 != 4 || strings.Contains(refusal.Error()+refusal.Param, private) {
				t.Fatalf("the refusal is no 4xx in our own words: %#v", refusal)
			}
			return
		}
		if !json.Valid([]byte(body)) {
			t.Fatal("the body is not JSON, and was accepted")
		}
		again, err := decode([]byte(body))
		if err != nil || takeReply(t, req) != takeReply(t, again) || !reflect.DeepEqual(req, again) {
			t.Fatalf("the request depends on the body's buffer:\n%+v\n%+v, %v", req, again, err)
		}
		checkRequest(t, req)
		if len(req.Orphans) == 0 { // the gateway refuses those, or finds their calls in its history
			checkUpstreamBodies(t, &req.Request, jsonx.Value(body).IsValid())
		}
	})
}

// takeReply streams a reply, which may echo the request, and removes the encoder, which cannot be compared.
func takeReply(t *testing.T, req *wire.Request) string {
	var events sse.Buffer
	encoder := req.NewEncoder(&wire.Reply{Model: req.ModelName, Reason: providers.Stop}, &events)
	req.NewEncoder = nil
	req.ItemID = nil
	req.Summary = nil
	encoder.Start()
	encoder.Finish()
	var reply strings.Builder
	_, _ = events.WriteTo(&reply) // a Builder takes it all
	for line := range strings.Lines(reply.String()) {
		data, isData := strings.CutPrefix(line, "data: ")
		validData := isData && (data == "[DONE]\n" || isJSON([]byte(data)))
		if !validData && line != "\n" && !strings.HasPrefix(line, "event: ") {
			t.Fatalf("the reply has the line %q", line)
		}
	}
	return reply.String()
}

func isJSON(text []byte) bool { return json.Valid(text) && utf8.Valid(text) }

// checkRequest checks a request against the documentation of its fields.
func checkRequest(t *testing.T, req *wire.Request) {
	checkObjects(t, req.Extra, req.Thinking, req.Format.Schema)
	if req.MaxOutputTokens < 0 {
		t.Fatalf("the output limit is %d", req.MaxOutputTokens)
	}
	for _, name := range []string{"user", "safety_identifier", "client_metadata", "metadata"} {
		if slices.ContainsFunc(jsonx.Members(req.Extra), func(m jsonx.Member) bool { return m.Name == name }) {
			t.Fatalf("%s identifies the client, and would go upstream", name)
		}
	}
	chosen := req.ToolChoice.Name == ""
	for _, tool := range req.Tools {
		checkObjects(t, tool.Schema, tool.Extra)
		chosen = chosen || tool.Name == req.ToolChoice.Name
		if tool.Name == "" {
			t.Fatal("a tool has no name")
		}
	}
	if !chosen {
		t.Fatalf("the chosen tool %q is not on offer", req.ToolChoice.Name)
	}

	accounted := map[string]bool{}
	for _, orphan := range req.Orphans {
		accounted[orphan.CallID] = true
	}
	for _, message := range req.Messages {
		checkObjects(t, message.Extra)
		checkParts(t, message.Parts)
		for _, part := range message.Parts {
			switch {
			case part.Kind == providers.CallPart && (message.Role != providers.Assistant || part.CallID == "" || part.Name == "" || part.Text == ""):
				t.Fatalf("a message of %q has the call %+v", message.Role, part)
			case part.Kind == providers.CallPart:
				accounted[part.CallID] = true
			case part.Kind == providers.ResultPart && (message.Role != providers.User || !accounted[part.CallID]):
				t.Fatalf("a message of %q has the result %+v, which is misplaced or an unreported orphan", message.Role, part)
			}
		}
	}
}

func checkParts(t *testing.T, parts []providers.Part) {
	for _, part := range parts {
		checkObjects(t, part.Extra)
		checkParts(t, part.Content)
		isMedia := part.Kind == providers.ImagePart || part.Kind == providers.DocumentPart
		if part.Kind == 0 || isMedia != (part.Media != nil) {
			t.Fatalf("the part %+v does not match its kind", part)
		}
		if isMedia {
			if scheme, _, _ := strings.Cut(part.Media.Location(), ":"); !slices.Contains([]string{"http", "https", "data"}, strings.ToLower(scheme)) {
				t.Fatalf("an upstream would be asked to open %q", part.Media.Location())
			}
		}
	}
}

func checkObjects(t *testing.T, values ...json.RawMessage) {
	for _, value := range values {
		if value != nil && (!json.Valid(value) || value[0] != '{') {
			t.Fatalf("%q is not a JSON object", value)
		}
	}
}

// checkUpstreamBodies sends the request in each upstream protocol. In the client's own,
// unknown fields travel on, and must not repeat a name of ours if the client's were unique.
func checkUpstreamBodies(t *testing.T, req *providers.Request, unique bool) {
	var body bytes.Buffer
	network := fuzztest.Network(func(sent *http.Request) io.Reader {
		_, _ = body.ReadFrom(sent.Body) // it is in memory
		return http.NoBody
	})
	upstreams := map[providers.Protocol]providers.Factory{providers.ChatCompletions: openai.Factory(), providers.AnthropicMessages: anthropic.Factory(), providers.Responses: responses.Factory()}
	for protocol, factory := range upstreams {
		body.Reset()
		for range open(t, factory, network).Stream(t.Context(), req) { //nolint:revive // only what is sent matters
		}
		if !isJSON(body.Bytes()) || unique && protocol == req.Protocol && !jsonx.Value(body.Bytes()).IsValid() {
			t.Fatalf("the upstream gets %q in %s", body.Bytes(), protocol)
		}
	}
}

func open(t *testing.T, factory providers.Factory, network fuzztest.Network) providers.Provider {
	settings := factory.Defaults()
	reflect.ValueOf(settings).Elem().FieldByName("BaseURL").SetString("http://127.0.0.1/v1")
	env := providers.Env{ID: "mock", HTTP: &http.Client{Transport: network}, Log: slog.New(slog.DiscardHandler), State: &providers.State{}}
	provider, err := factory.Open(env, settings)
	if err != nil {
		t.Fatal(err)
	}
	return provider
}
