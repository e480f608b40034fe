package adjust_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/adjust"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomRequest numbers every text, call and result as w1, w2 and so on.
func randomRequest(r *rand.Rand) (req *providers.Request, words int) {
	req = agentRequest(pick(r, toClaude, withEffort("none"), withEffort("minimal")), pick(r, forced, withSchema, withEffort("max")))
	req.Tools[1].Schema = []byte(pick(r, unionSchema, `{"properties":{"next":{"$ref":"#","type":"object"}}}`,
		`{"anyOf":[{"$ref":"#/$defs/a"},{"$ref":"#/$defs/b"}],"$defs":{"a":{"properties":{"b":{"$ref":"#/$defs/b","title":"B"}}},"b":{"properties":{"a":{"$ref":"#/$defs/a","title":"A"}}}}}`))
	req.Messages = nil
	word := func() string {
		words++
		return fmt.Sprintf("<w%d>", words)
	}
	image := providers.Part{Kind: providers.ImagePart, Media: &providers.Media{Type: "image/png", Base64: "AAAA"}}
	for range 1 + r.IntN(8) {
		role := pick(r, providers.System, providers.User, providers.Assistant)
		message := from(role, text(word()))
		if role == providers.User && r.IntN(3) == 0 {
			message.Parts = append(message.Parts, image)
		}
		var results []providers.Part
		for role == providers.Assistant && r.IntN(2) == 0 {
			id := fmt.Sprintf(pick(r, "call_%d", "%09d"), words)
			message.Parts = append(message.Parts, providers.Part{Kind: providers.CallPart, CallID: id, Name: "weigh", Text: `{"a":"` + word() + `"}`})
			results = append(results, providers.Part{Kind: providers.ResultPart, CallID: id})
		}
		for i := range results {
			results[i].Content = []providers.Part{text(word()), image}[:1+r.IntN(2)]
		}
		req.Messages = append(req.Messages, message)
		if results != nil {
			req.Messages = append(req.Messages, from(providers.User, results...))
		}
	}
	return req, words
}

func randomAdjustments(r *rand.Rand) (chosen []adjust.Adjustment) {
	values := map[string][]string{
		"effort_level": {"low,medium,high", "none"}, "thinking_type": {"adaptive", "enabled"}, "sampling": {"top_p", "all"}, "beta": {"one-2025"},
		"field":            {"store", "temperature", "strict", "reasoning_content", "messages", "content", "tool_calls", "tools", "text"},
		"max_tokens_field": {"max_completion_tokens"}, "max_tokens_above_model_limit": {"8192"}, "context_window": {"16384"}, "max_tokens_above_window": {"5000"},
		"response_format": {"json_schema", "json_object", "text"}, "system_role": {"", "all"}, "schema_ref": {"siblings", "all"}, "schema_keyword": {"const", "exclusiveMinimum", "pattern", "properties"},
	}
	for _, name := range adjust.Names() {
		if r.IntN(2) == 0 {
			continue
		}
		adjustment := adjust.Adjustment{Name: name}
		if values[name] != nil {
			adjustment.Value = pick(r, values[name]...)
		}
		chosen = append(chosen, adjustment)
	}
	return chosen
}

func TestAdjustmentsAreIdempotentAndKeepTheConversation(t *testing.T) {
	remote := newVendor(t).open(t)
	wordPattern := regexp.MustCompile(`<w\d+>`)
	callPattern, resultPattern := regexp.MustCompile(`"id":("\w+")`), regexp.MustCompile(`"tool_(?:call|use)_id":("\w+")`)
	idsIn := func(pattern *regexp.Regexp, body string) (ids []string) {
		for _, match := range pattern.FindAllStringSubmatch(body, -1) {
			ids = append(ids, match[1])
		}
		return ids
	}
	for seed := range uint64(1000) {
		r := rand.New(rand.NewPCG(seed, 0))
		req, words := randomRequest(r)
		adjustments := randomAdjustments(r)
		encode := func(draft *adjust.Draft) string { return string(protocolOf(remote, req).Encode(draft).Body) }
		before, _ := json.Marshal(req)

		draft := adjust.NewDraft(req, adjustments)
		once := encode(draft)
		if twice := encode(adjust.NewDraft(&draft.Request, adjustments)); twice != once {
			t.Fatalf("seed %d, %v: adjusted once\n%s\nand twice\n%s", seed, adjustments, once, twice)
		}
		if after, _ := json.Marshal(req); string(after) != string(before) {
			t.Fatalf("seed %d, %v: the client's request was changed", seed, adjustments)
		}
		var want strings.Builder
		for i := range words {
			fmt.Fprintf(&want, "<w%d>", i+1)
		}
		if got := strings.Join(wordPattern.FindAllString(once, -1), ""); got != want.String() || !json.Valid([]byte(once)) {
			t.Fatalf("seed %d, %v: %d texts, calls and results became %s in %s", seed, adjustments, words, got, once)
		}
		if calls, results := idsIn(callPattern, once), idsIn(resultPattern, once); fmt.Sprint(calls) != fmt.Sprint(results) || strings.Contains(once, "no result") {
			t.Fatalf("seed %d, %v: the calls %v have the results %v", seed, adjustments, calls, results)
		}
	}
}
