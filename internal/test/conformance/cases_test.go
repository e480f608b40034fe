package conformance

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
)

// step is one exchange of a file in testdata/cases. The file is its own first step.
// An unknown key is an error, so that nothing in a case goes unchecked.
type step struct {
	Why, Client string
	Request     json.RawMessage
	Upstream    *script // by default, the text "ok"
	Sent        *sent
	Expect      expectation
	// HangUp is the text after which the client leaves, or true: once the upstream has the request.
	HangUp any
}

// expectation is what the client must see.
type expectation struct {
	Text, Reasoning    *string
	Finish             string
	Calls              []call
	Usage              map[string]int64
	Contains           []string
	NoEmptyChoices     bool
	InputTokensAtLeast int64
	Error              *expectedError
	// A refusal is a 4xx that never reaches the upstream.
	MayRefuse, MustRefuse bool
}

type expectedError struct {
	Status               json.RawMessage // one, or a list
	Mentions, Type, Code string
	RetryAfter           bool
}

func TestCases(t *testing.T) {
	files, err := filepath.Glob("testdata/cases/*.json")
	must(t, err == nil && len(files) > 0, "no cases: %v", err)
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".json"), func(t *testing.T) {
			t.Parallel()
			data, err := os.ReadFile(file)
			check(t, err)
			must(t, json.Valid(data) && gjson.GetBytes(data, "why").Str != "", "not JSON with a why")
			clients := append(slices.Clone(protocols), countAPI)
			client := slices.IndexFunc(clients, func(p protocol) bool { return p.name == gjson.GetBytes(data, "client").Str })
			must(t, client >= 0, "unknown client")

			first, _ := sjson.Delete(string(data), "then")
			upstream := openaisim.New(sim.Say("unscripted"), upstreamKey)
			g := before(t, upstream, "")
			var previous answer
			for i, raw := range append([]gjson.Result{{Raw: first}}, gjson.GetBytes(data, "then").Array()...) {
				t.Logf("step %d", i+1)
				var next step
				check(t, sim.DecodeStrictly([]byte(fill(raw.Raw, previous)), &next))
				previous = next.run(t, g, upstream, clients[client])
			}
		})
	}
}

var (
	bareInteger = regexp.MustCompile(`"\$int:(-?\d+)"`)
	repetition  = regexp.MustCompile(`\{\s*"\$repeat":\s*\[\s*"((?:[^"\\]|\\.)*)",\s*(\d+)\s*\]\s*\}`)
)

// fill resolves placeholders in the text, which keeps the order of keys and every digit.
func fill(text string, previous answer) string {
	text = repetition.ReplaceAllStringFunc(bareInteger.ReplaceAllString(text, "$1"), func(match string) string {
		parts := repetition.FindStringSubmatch(match)
		count, _ := strconv.Atoi(parts[2])
		return `"` + strings.Repeat(parts[1], count) + `"`
	})
	pairs := []string{`"$reply"`, previous.replay, `"$responseId"`, sim.JSON(previous.id)}
	for i, made := range previous.calls {
		pairs = append(pairs, `"$callId:`+strconv.Itoa(i)+`"`, sim.JSON(made.id))
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func (s *step) run(t *testing.T, g *rig, upstream *openaisim.Server, p protocol) answer {
	ctx, hangUp := context.WithTimeout(t.Context(), patience)
	defer hangUp()
	playing := cmp.Or(s.Upstream, &script{Chunks: []chunk{{Delta: []byte(`{"role":"assistant","content":"ok"}`)}, {Finish: "stop"}}})
	if g.readSize.Store(0); playing.SSE.SplitUTF8 {
		g.readSize.Store(1)
	}
	received, upstreamDone := &transcript{changed: make(chan struct{}, 1)}, make(chan struct{})
	upstream.Inject(openaisim.ChatPath, func(w http.ResponseWriter, r *http.Request) {
		defer close(upstreamDone)
		if s.HangUp == true {
			hangUp()
		}
		playing.play(t, w, r, last(upstream.Conversations()), received)
	})

	earlier := len(upstream.Requests(openaisim.ChatPath))
	body, _ := sjson.Set(string(s.Request), "model", model)
	resp, err := g.open(ctx, p, body)
	if err == nil {
		defer resp.Body.Close()
		received.onWrite = func(text string) {
			if mark, ok := s.HangUp.(string); ok && strings.Contains(text, mark) {
				hangUp()
			}
		}
		_, err = io.Copy(received, resp.Body)
	}
	must(t, len(upstream.Refusals()) == 0, "the upstream refused: %v", upstream.Refusals())
	if s.HangUp != nil {
		must(t, errors.Is(err, context.Canceled), "the reply ended (%v) while the upstream was working: %s", err, received)
		limit, stop := context.WithTimeout(t.Context(), patience)
		defer stop()
		select {
		case <-upstreamDone:
		case <-limit.Done():
			t.Fatal("the upstream request outlives the client")
		}
		return answer{}
	}
	must(t, err == nil, "%v after %s", err, received)

	got := p.read(t, resp, []byte(received.String()))
	requests := upstream.Requests(openaisim.ChatPath)[earlier:]
	refused := got.status/100 == 4 && len(requests) == 0
	must(t, refused || !s.Expect.MustRefuse, "not refused: %s", got.raw)
	if refused && (s.Expect.MustRefuse || s.Expect.MayRefuse) {
		upstream.NextReply(openaisim.ChatPath, nil) // so that the next step does not get this script
		return got
	}
	must(t, len(requests) == 1 || p.stream == nil, "the upstream got %d requests: %s", len(requests), got.raw)
	if got.status == http.StatusOK {
		streamed := strings.HasPrefix(got.header.Get("Content-Type"), "text/event-stream")
		must(t, streamed == gjson.Get(body, "stream").Bool(), "the reply has the type %s", got.header.Get("Content-Type"))
	}
	if s.Sent != nil {
		check(t, s.Sent.check(string(requests[0].Body), last(upstream.Conversations())))
	}
	s.Expect.check(t, got)
	return got
}

func last[T any](list []T) T { return list[len(list)-1] }

func (want *expectation) check(t *testing.T, got answer) {
	t.Helper()
	must(t, (got.failure != nil) == (want.Error != nil), "the reply is HTTP %d: %s", got.status, got.raw)
	if want.Error != nil {
		want.Error.check(t, got)
		return
	}
	must(t, want.Text == nil || got.text == *want.Text, "the text is %q", got.text)
	must(t, want.Reasoning == nil || got.reasoning == *want.Reasoning, "the reasoning is %q", got.reasoning)
	must(t, want.Finish == "" || got.finish == want.Finish, "the finish is %s, want %s", got.finish, want.Finish)
	if got.finish != "length" || want.Calls != nil { // what is left of a cut call is free
		must(t, slices.EqualFunc(got.calls, want.Calls, call.equal), "the calls are %v, want %v", got.calls, want.Calls)
	}
	for name, count := range want.Usage {
		counted, known := got.usage[name]
		must(t, known && counted == count, "the usage is %v, want %v", got.usage, want.Usage)
	}
	for _, text := range want.Contains {
		inCall := slices.ContainsFunc(got.calls, func(c call) bool { return strings.Contains(string(c.Arguments), text) })
		must(t, inCall || strings.Contains(got.raw, text), "%q is not in %s", text, got.raw)
	}
	must(t, !want.NoEmptyChoices || !got.emptyChoices, "a chunk has no choices: %s", got.raw)
	must(t, got.usage["input"] >= want.InputTokensAtLeast, "the input counts as %d tokens", got.usage["input"])
}

func (want *expectedError) check(t *testing.T, got answer) {
	t.Helper()
	allowed := slices.ContainsFunc(gjson.ParseBytes(want.Status).Array(), func(status gjson.Result) bool { return status.Int() == int64(got.status) })
	must(t, want.Status == nil || allowed, "the status is %d, want %s: %s", got.status, want.Status, got.raw)
	must(t, strings.Contains(got.failure.Message, want.Mentions), "%q does not mention %q", got.failure.Message, want.Mentions)
	must(t, want.Type == "" || got.failure.Type == want.Type, "the type is not %s: %s", want.Type, got.raw)
	must(t, want.Code == "" || got.failure.Code == want.Code, "the code is not %s: %s", want.Code, got.raw)
	must(t, !want.RetryAfter || got.header.Get("Retry-After") != "", "Retry-After is missing")
}
