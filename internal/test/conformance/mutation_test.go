package conformance

import (
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
)

// spans lists where each value inside a JSON text lies.
func spans(value gjson.Result) (found [][2]int) {
	if value.IsObject() || value.IsArray() {
		for _, inner := range value.ForEach {
			found = append(append(found, [2]int{inner.Index, inner.Index + len(inner.Raw)}), spans(inner)...)
		}
	}
	return found
}

// mutate mostly swaps one value for another, since broken syntax gets no further than the parser.
func mutate(r *rand.Rand, text string) string {
	values := spans(gjson.Parse(text))
	if !gjson.Valid(text) || len(values) == 0 || r.IntN(8) == 0 {
		at := r.IntN(len(text) + 1)
		return text[:at] + pick(r, "", `"`, `\`, "}", "\xff", "\n\n") + text[min(at+r.IntN(4), len(text)):]
	}
	target, donor := pick(r, values...), pick(r, values...)
	odd := pick(r, "null", "true", "0", "-1", "1.5", "1e999", "99999999999999999999", `""`, `"\ud83d"`, "\"\xff\"", "[]", "[null]", "[[]]", "{}", "[{}]",
		`"assistant"`, `"system"`, `"tool"`, `"thinking"`, `"image"`, `"custom"`, `"namespace"`, `"item_reference"`)
	return text[:target[0]] + pick(r, odd, odd, text[donor[0]:donor[1]]) + text[target[1]:]
}

func TestMutatedRequestsAreServedOrRefused(t *testing.T) {
	t.Parallel()
	upstream := &lenient{}
	g := before(t, upstream, "models = ['"+openaisim.Model+"']")
	for _, p := range protocols {
		files, err := filepath.Glob("testdata/cases/" + p.name + "-*.json")
		check(t, err)
		var bodies []string
		for _, file := range files {
			data, err := os.ReadFile(file)
			check(t, err)
			bodies = append(bodies, p.request(gjson.GetBytes(data, "request").Raw))
		}
		// The longest requests have the most kinds of field.
		slices.SortStableFunc(bodies, func(a, b string) int { return len(b) - len(a) })
		t.Run(p.name, func(t *testing.T) {
			eachSeed(t, 300, func(t *testing.T, r *rand.Rand) {
				body := bodies[r.IntN(1+r.IntN(len(bodies)))]
				for range 1 + r.IntN(2) {
					body = mutate(r, body)
				}
				t.Log(body)
				earlier := len(upstream.Requests(openaisim.ChatPath))
				got := g.post(t, p, body)
				requests := upstream.Requests(openaisim.ChatPath)[earlier:]
				if got.failure != nil {
					must(t, got.status/100 == 4 && len(requests) == 0, "HTTP %d after %d upstream requests: %s", got.status, len(requests), got.raw)
					return
				}
				must(t, got.text == "ok" && len(requests) == 1, "the reply is %s", got.raw)
				_, err := parse(requests[0].Body)
				must(t, err == nil && gjson.GetBytes(requests[0].Body, "messages.#").Int() > 0, "the upstream got %s", requests[0].Body)
			})
		})
	}
}

// The readers hold each reply to its grammar, so it is either whole or ends in an error.
func TestMutatedStreamsAreRelayedOrReported(t *testing.T) {
	t.Parallel()
	upstream := openaisim.New(sim.Say("unscripted"), upstreamKey)
	g := before(t, upstream, "")
	eachSeed(t, 300, func(t *testing.T, r *rand.Rand) {
		events, _ := randomReply(r)
		var payloads []string
		for _, next := range chatChunks(r, events) {
			payloads = append(payloads, next.event())
		}
		for range 1 + r.IntN(3) {
			i, j := r.IntN(len(payloads)), r.IntN(len(payloads))
			payloads[i] = pick(r, mutate(r, payloads[i]), mutate(r, payloads[i]), payloads[j], "")
		}
		stream := "data: " + strings.Join(payloads, "\n\ndata: ") + "\n\n" + pick(r, "data: [DONE]\n\n", "")
		t.Log(stream)
		upstream.Inject(openaisim.ChatPath, sim.Stream(stream))
		p := pick(r, protocols...)
		got := g.post(t, p, p.request(pick(r, `{"stream":false}`, `{"stream":true}`)))
		must(t, got.status == http.StatusOK || got.status == http.StatusBadGateway, "HTTP %d: %s", got.status, got.raw)
		must(t, got.failure == nil || strings.HasPrefix(got.failure.Code, "upstream_"), "the upstream is not blamed: %s", got.raw)
	})
}
