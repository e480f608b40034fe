package conformance

import (
	"net/http"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
)

// failing returns a function that has the upstream answer with a status and a body, once for each protocol.
func failing(t *testing.T) func(t *testing.T, status int, body string, verify func(answer)) {
	upstream := openaisim.New(sim.Say("unscripted"), upstreamKey)
	g := before(t, upstream, "")
	return func(t *testing.T, status int, body string, verify func(answer)) {
		for _, p := range protocols {
			upstream.Inject(openaisim.ChatPath, sim.Status(status, body))
			got := g.post(t, p, p.request(`{"stream":true}`))
			must(t, got.failure != nil, "%s: the reply is %s", p.name, got.raw)
			verify(got)
		}
	}
}

func TestOverflowIsRecognisedInEachServersWords(t *testing.T) {
	fail := failing(t)
	const figures = ": 9001 tokens > 8192 maximum"
	for server, c := range map[string]struct{ words, figures string }{
		"OpenAI":           {"This model's maximum context length is 8192 tokens. However, your messages resulted in 9001 tokens.", figures},
		"DeepSeek":         {"This model's maximum context length is 8192 tokens. However, you requested 9001 tokens (8001 in the messages, 1000 in the completion).", figures},
		"OpenRouter":       {"This endpoint's maximum context length is 8192 tokens. However, you requested about 9001 tokens (9001 of text input).", figures},
		"vLLM":             {"This model's maximum context length is 8192 tokens. However, you requested 1000 output tokens and your prompt contains at least 8001 input tokens, for a total of at least 9001 tokens.", figures},
		"vLLM engine":      {"The decoder prompt (length 9001) is longer than the maximum model length of 8192.", figures},
		"SGLang":           {"The input (9001 tokens) is longer than the model's context length (8192 tokens).", figures},
		"llama.cpp":        {"request (9001 tokens) exceeds the available context size (8192 tokens), try increasing it", figures},
		"Gemini":           {"The input token count (9001) exceeds the maximum number of tokens allowed (8192).", figures},
		"Mistral":          {"Prompt contains 9001 tokens and 0 draft tokens, too large for model with 8192 maximum context length", figures},
		"GLM":              {"Input length 9001 exceeds the maximum allowed input length of 8192 tokens", figures},
		"Kimi":             {"Your request exceeded model token limit: 8192 (requested: 9001)", figures},
		"LM Studio":        {"Trying to keep the first 9001 tokens when context the overflows. However, the model is loaded with context length of only 8192 tokens, which is not enough.", figures},
		"LM Studio on MLX": {"Context size has been exceeded.", ""},
		"Ollama":           {"the input length exceeds the context length", ""},
		"Groq":             {"Please reduce the length of the messages or completion.", ""},
		"TGI":              {"Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8192.", ""},
	} {
		t.Run(server, func(t *testing.T) {
			for _, status := range []int{http.StatusBadRequest, http.StatusInternalServerError, http.StatusOK} {
				fail(t, status, `{"error":{"message":`+sim.JSON(c.words)+`}}`, func(got answer) {
					must(t, got.status == http.StatusBadRequest && got.failure.Code == "context_length_exceeded", "HTTP %d became %d: %s", status, got.status, got.raw)
					must(t, strings.HasPrefix(got.failure.Message, "prompt is too long"+c.figures), "the message is %q", got.failure.Message)
				})
			}
		})
	}
}

func TestErrorBodiesOfAnyShapeKeepTheirMeaning(t *testing.T) {
	fail := failing(t)
	for name, c := range map[string]struct {
		sent           int
		body           string
		status         int
		mentions, wait string
		retry          bool
	}{
		"string":        {400, `{"error":"bad grammar"}`, 400, "bad grammar", "", false},
		"at the root":   {400, `{"object":"error","message":"bad grammar","code":400}`, 400, "bad grammar", "", false},
		"in an array":   {400, `[{"error":{"code":400,"message":"bad grammar"}}]`, 400, "bad grammar", "", false},
		"array in 200":  {200, `[{"error":{"code":400,"message":"bad grammar"}}]`, 400, "bad grammar", "", false},
		"detail":        {400, `{"detail":"bad grammar"}`, 400, "bad grammar", "", false},
		"plain text":    {503, "model is loading", 502, "model is loading", "", true},
		"empty":         {500, "", 502, "HTTP 500", "", true},
		"nested deeply": {500, strings.Repeat(`{"error":`, 1000) + "1" + strings.Repeat("}", 1000), 502, "HTTP 500", "", true},
		"no such model": {404, `{"error":{"message":"model not found, try pulling it first"}}`, 502, "try pulling it", "", false},
		"key echoed":    {401, `{"error":{"message":"Incorrect key: ` + upstreamKey + `"}}`, 401, "Incorrect key: <redacted>", "", false},
		"key as a 400":  {400, `[{"error":{"code":400,"message":"API key not valid. Please pass a valid API key."}}]`, 401, "check api_key", "", false},
		"no credit":     {402, `{"error":{"message":"Insufficient Balance"}}`, 429, "Insufficient Balance", "", false},
		"plain 429":     {429, "", 429, "HTTP 429; wait, or send fewer requests", "", true},
		"quota by the minute": {
			429, `[{"error":{"code":429,"message":"You exceeded your current quota. Please retry in 34.5s."}}]`, 429, "current quota", "35", true,
		},
		"passed on by a router": {
			400, `{"error":{"message":"Provider returned error","code":400,"metadata":{"raw":"{\"error\":{\"message\":\"Input is too long.\"}}"}}}`,
			400, "prompt is too long", "", false,
		},
		"list of fields": {
			422, `{"object":"error","message":{"detail":[{"loc":["body","messages",1,"reasoning_content"],"msg":"Extra inputs are not permitted"}]}}`,
			400, "send_reasoning = false", "", false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			fail(t, c.sent, c.body, func(got answer) {
				must(t, got.status == c.status && strings.Contains(got.failure.Message, c.mentions), "HTTP %d: %s", got.status, got.raw)
				must(t, got.header.Get("Retry-After") == c.wait && (got.header.Get("X-Should-Retry") != "false") == c.retry, "the headers are %v", got.header)
			})
		})
	}
}
