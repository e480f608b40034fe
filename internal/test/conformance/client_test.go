package conformance

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// patience only ends a test that would otherwise hang.
const patience = time.Minute

// protocol is one kind of client. Its readers fail the test if a reply breaks the grammar.
type protocol struct {
	name, path string
	// hello is the least that a request holds, besides the model.
	hello  string
	whole  func(t *testing.T, body []byte) answer
	stream func(t *testing.T, events []ssestream.Event) answer
}

var (
	chatAPI      = protocol{"chat", "/v1/chat/completions", `{"messages":[{"role":"user","content":"Hello."}]}`, readChat, readChatStream}
	responsesAPI = protocol{"responses", "/v1/responses", `{"input":"Hello."}`, readResponse, readResponseStream}
	messagesAPI  = protocol{"anthropic", "/v1/messages", `{"max_tokens":64,"messages":[{"role":"user","content":"Hello."}]}`, readMessage, readMessageStream}
	countAPI     = protocol{"count_tokens", "/v1/messages/count_tokens", messagesAPI.hello, readCount, nil}

	protocols = []protocol{chatAPI, responsesAPI, messagesAPI}
)

// answer is a reply in terms that fit every protocol.
type answer struct {
	id, text, reasoning, finish string
	calls                       []call
	usage                       map[string]int64 // input includes cached
	emptyChoices                bool
	// replay is the reply as a client puts it in its next request: array elements, without the brackets.
	replay  string
	failure *failure

	status int
	header http.Header
	raw    string
}

type call struct {
	id              string
	Name, Namespace string
	Arguments       json.RawMessage
	Input           *string
}

type failure struct{ Message, Type, Code, Param string }

// request returns the protocol's hello with the members of each object laid over it.
func (p protocol) request(objects ...string) string {
	body, _ := sjson.Set(p.hello, "model", model)
	for _, object := range objects {
		for name, value := range gjson.Parse(object).ForEach {
			body, _ = sjson.SetRaw(body, name.Str, value.Raw)
		}
	}
	return body
}

func (g *rig) open(ctx context.Context, p protocol, body string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, g.URL+p.path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	return g.Client().Do(req)
}

func (g *rig) post(t *testing.T, p protocol, body string) answer {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	resp, err := g.open(ctx, p, body)
	check(t, err)
	defer resp.Body.Close()
	raw, err := io.ReadAll(resp.Body)
	check(t, err)
	return p.read(t, resp, raw)
}

func (p protocol) read(t *testing.T, resp *http.Response, raw []byte) (got answer) {
	t.Helper()
	switch contentType := resp.Header.Get("Content-Type"); {
	case resp.StatusCode == http.StatusOK && strings.HasPrefix(contentType, "text/event-stream"):
		var events []ssestream.Event
		decoder := ssestream.NewDecoder(&http.Response{Header: resp.Header, Body: io.NopCloser(bytes.NewReader(raw))})
		for decoder.Next() {
			events = append(events, ssestream.Event{Type: decoder.Event().Type, Data: bytes.Clone(bytes.TrimSpace(decoder.Event().Data))})
		}
		check(t, decoder.Err())
		must(t, len(events) > 0, "the stream is empty")
		got = p.stream(t, events)
	case contentType != "application/json":
		t.Fatalf("HTTP %d has the type %q: %s", resp.StatusCode, contentType, raw)
	case resp.StatusCode == http.StatusOK:
		got = p.whole(t, raw)
	default:
		isAnthropic := gjson.GetBytes(raw, "type").Str == "error"
		must(t, isAnthropic == strings.HasPrefix(p.path, messagesAPI.path), "the envelope is another protocol's: %s", raw)
		got = readFailure(t, raw)
	}
	ids := map[string]bool{"": true}
	for _, made := range got.calls {
		must(t, !ids[made.id] && made.Name != "", "a call lacks a name, or an ID of its own: %s", raw)
		ids[made.id] = true
	}
	got.status, got.header, got.raw = resp.StatusCode, resp.Header, string(raw)
	return got
}

func readFailure(t *testing.T, envelope []byte) answer {
	t.Helper()
	found := decode[struct{ Error failure }](t, envelope).Error
	must(t, found.Message != "" && found.Type != "" && found.Code != "", "the error lacks a message, a type or a code: %s", envelope)
	return answer{failure: &found}
}

// withoutDone takes off the event that ends a stream in OpenAI's protocols.
func withoutDone(t *testing.T, events []ssestream.Event) []ssestream.Event {
	t.Helper()
	last := len(events) - 1
	must(t, last > 0 && string(events[last].Data) == "[DONE]", "the stream ends with %s", events[last].Data)
	return events[:last]
}

func decode[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	err := json.Unmarshal(data, &value)
	must(t, err == nil, "%v in %s", err, data)
	return value
}

// require fails unless each path holds a value. The SDKs take a missing field for a zero.
func require(t *testing.T, object string, paths ...string) {
	t.Helper()
	for _, path := range paths {
		must(t, gjson.Get(object, path).Type != gjson.Null, "%s is missing in %s", path, object)
	}
}

// parse keeps every digit of a number.
func parse(data []byte) (value any, err error) {
	if !json.Valid(data) {
		return nil, errors.New("not JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

func sameJSON(a, b []byte) bool {
	first, errFirst := parse(a)
	second, errSecond := parse(b)
	return errFirst == nil && errSecond == nil && reflect.DeepEqual(first, second)
}

func (c call) equal(other call) bool {
	return c.Name == other.Name && c.Namespace == other.Namespace && reflect.DeepEqual(c.Input, other.Input) &&
		(c.Input != nil || sameJSON(c.Arguments, other.Arguments))
}

func (c call) String() string {
	if c.Input != nil {
		return c.Namespace + "/" + c.Name + " " + *c.Input
	}
	return c.Namespace + "/" + c.Name + string(c.Arguments)
}
