package conformance

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/xadapter/x-adapter/providers/anthropic"
	"github.com/xadapter/x-adapter/providers/openai"
)

// cacheRig is a gateway in front of an upstream that keeps the bodies which it gets.
type cacheRig struct {
	*rig
	mu     sync.Mutex
	bodies []string
}

// newCacheRig refuses each body that holds refused, unless that is empty.
func newCacheRig(t *testing.T, kind, settings, refused string) *cacheRig {
	c := &cacheRig{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Method != http.MethodPost || !strings.HasPrefix(r.URL.Path, "/v1/") {
			http.NotFound(w, r)
			return
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.bodies = append(c.bodies, string(body))
		switch {
		case refused != "" && strings.Contains(string(body), refused):
			http.Error(w, `{"error":{"message":"messages.0.content.0.`+refused+`: Extra inputs are not permitted"}}`, http.StatusBadRequest)
		case kind == "openai":
			fmt.Fprint(w, `{"choices":[{"message":{"content":"ok"},"finish_reason":"stop"}]}`)
		default:
			fmt.Fprint(w, `{"type":"message","content":[{"type":"text","text":"ok"}],"stop_reason":"end_turn"}`)
		}
	}))
	t.Cleanup(server.Close)
	table := fmt.Sprintf("[providers.mock]\ntype = %q\nbase_url = '%s/v1'\nmodels = ['claude-x', 'gpt-5', 'other']\n%s", kind, server.URL, settings)
	c.rig = new(rig).start(t, table, openai.Factory(), anthropic.Factory())
	return c
}

// send returns what the upstream got last, and what was named as dropped.
func (c *cacheRig) send(t *testing.T, p protocol, model, members string) (body, dropped string) {
	t.Helper()
	got := c.post(t, p, p.request(members, `{"model":"mock-`+model+`"}`))
	must(t, got.text == "ok", "the reply is %s", got.raw)
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bodies[len(c.bodies)-1], got.header.Get("X-Adapter-Dropped")
}

// markedWords lists the last word in capitals before each marker.
func markedWords(body string) string {
	var words []string
	pieces := strings.Split(body, `"cache_control"`)
	for _, piece := range pieces[:len(pieces)-1] {
		found := regexp.MustCompile(`[A-Z]{3,}`).FindAllString(piece, -1)
		words = append(words, found[len(found)-1])
	}
	return strings.Join(words, " ")
}

const (
	chatToolTurn = `{"messages":[{"role":"system","content":"RULES"},{"role":"user","content":"QUESTION"},
		{"role":"assistant","tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{}"}},{"id":"b","type":"function","function":{"name":"f","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"a","content":"FIRST"},{"role":"tool","tool_call_id":"b","content":"LAST"}]}`
	responsesToolTurn = `{"instructions":"RULES","input":[{"role":"user","content":"QUESTION"},
		{"type":"function_call","call_id":"a","name":"f","arguments":"{}"},{"type":"function_call_output","call_id":"a","output":"LAST"}]}`
	markedToolTurn = `{"system":[{"type":"text","text":"RULES","cache_control":{"type":"ephemeral","ttl":"1h"}},{"type":"text","text":"MORE"}],
		"messages":[{"role":"user","content":"QUESTION"},{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"LAST","cache_control":{"type":"ephemeral"}}]}]}`
)

func TestClaudeGetsCacheMarkers(t *testing.T) {
	for _, kind := range []string{"openai", "anthropic"} {
		c := newCacheRig(t, kind, "", "")
		for _, turn := range []struct {
			protocol
			members, want string
		}{
			{chatAPI, chatToolTurn, "RULES QUESTION LAST"},
			{responsesAPI, responsesToolTurn, "RULES QUESTION LAST"},
			{messagesAPI, markedToolTurn, "RULES LAST"},
		} {
			body, dropped := c.send(t, turn.protocol, "claude-x", turn.members)
			must(t, markedWords(body) == turn.want && dropped == "", "%s to %s, dropping %q: %s", turn.name, kind, dropped, body)
			must(t, strings.Contains(body, `"ttl":"1h"`) == strings.Contains(turn.members, "1h"), "%s to %s: %s", turn.name, kind, body)
		}
		body, _ := c.send(t, chatAPI, "other", chatToolTurn)
		must(t, markedWords(body) == "", "another model got markers: %s", body)
	}
}

func TestCacheMarkersFollowTheSetting(t *testing.T) {
	for _, kind := range []string{"openai", "anthropic"} {
		c := newCacheRig(t, kind, "cache_markers = false\nmodel.other.cache_markers = true", "")
		body, dropped := c.send(t, messagesAPI, "claude-x", markedToolTurn)
		must(t, markedWords(body) == "" && dropped == "cache_control", "%s, dropping %q: %s", kind, dropped, body)
		body, _ = c.send(t, chatAPI, "other", chatToolTurn)
		must(t, markedWords(body) == "RULES QUESTION LAST", "%s: %s", kind, body)
	}
}

func TestARefusalOfCacheMarkersIsLearnt(t *testing.T) {
	for _, kind := range []string{"openai", "anthropic"} {
		c := newCacheRig(t, kind, "", "cache_control")
		c.send(t, responsesAPI, "claude-x", responsesToolTurn)
		_, dropped := c.send(t, messagesAPI, "claude-x", markedToolTurn)
		must(t, len(c.bodies) == 3 && dropped == "cache_control", "%s: %d requests, dropping %q", kind, len(c.bodies), dropped)
	}
}

func TestThePromptCacheKeyGoesWhereItIsUnderstood(t *testing.T) {
	const withKey = `{"prompt_cache_key":"thread-1"}`
	c := newCacheRig(t, "openai", "", "")
	for _, p := range []protocol{chatAPI, responsesAPI} {
		body, dropped := c.send(t, p, "gpt-5", withKey)
		must(t, strings.Count(body, `"prompt_cache_key":"thread-1"`) == 1 && dropped == "", "%s, dropping %q: %s", p.name, dropped, body)
	}
	body, dropped := c.send(t, responsesAPI, "other", withKey)
	must(t, !strings.Contains(body, "thread-1") && dropped == "field:prompt_cache_key", "dropping %q: %s", dropped, body)

	body, _ = c.send(t, messagesAPI, "gpt-5", `{"metadata":{"session_id":"PRIVATE"}}`)
	must(t, strings.Contains(body, `"prompt_cache_key":"`) && !strings.Contains(body, "PRIVATE"), "a session's key: %s", body)

	_, dropped = newCacheRig(t, "openai", "", "prompt_cache_key").send(t, responsesAPI, "gpt-5", withKey)
	must(t, dropped == "field:prompt_cache_key", "after a refusal, dropping %q", dropped)
}
