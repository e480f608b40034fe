package doctor

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

const (
	// agentPromptTokens is about the size of agentRequest. A client's first request has 9,000 to 25,000.
	agentPromptTokens = 12_000
	// agentWindow holds the largest first request, and a little work after it.
	agentWindow = 32_000
	// agentWait is long because a model on a CPU reads that prompt for minutes.
	agentWait = 5 * time.Minute

	agentTool = "read_file"
	agentTask = "Call the tool " + agentTool + " with the path README.md. Do not answer in words."
	// agentRule has about 20 tokens.
	agentRule       = "Read a file before you change it, keep each change small, and run the tests when you are done.\n"
	agentRuleTokens = 20
)

// ChatNotice says what Options.Chat spends. It is for showing before Run.
func ChatNotice() string {
	return fmt.Sprintf("Asking one model of each provider for a short reply, and then with a coding client's prompt of about %d tokens. "+
		"A local model may take minutes.", agentPromptTokens)
}

// agentRequest has what servers refuse of a coding client: tools, an effort, a later system message and the size.
func agentRequest(model string) []byte {
	instructions := "You are a coding agent.\n" + strings.Repeat(agentRule, agentPromptTokens/agentRuleTokens)
	return fmt.Appendf(nil, `{"model":%s,"stream":true,"max_tokens":%d,"reasoning_effort":"medium",
"tools":[{"type":"function","function":{"name":%q,"description":"Read a file of the project.",
"parameters":{"type":"object","properties":{"path":{"type":"string"}},"required":["path"],"additionalProperties":false}}}],
"messages":[{"role":"system","content":%s},{"role":"user","content":%q},{"role":"system","content":"The working directory is the project's root."}]}`,
		jsonx.Marshal(model), longReplyTokens, agentTool, jsonx.Marshal(instructions), agentTask)
}

// checkAgent says whether a model that answers can also serve a coding client.
func (e *checker) checkAgent(ctx context.Context, s *source, id string, model providers.Model) Check {
	name := s.name("agent")
	ctx, cancel := e.waitLonger(ctx, agentWait)
	defer cancel()
	result := e.askForReply(ctx, id, agentRequest(id))
	if result.failed() {
		failure := Fault.of(name, "%s cannot serve a coding client: a request with tools and about %d tokens failed", id, agentPromptTokens)
		return e.explained(ctx, failure, result)
	}
	if isLocalModel(model) {
		model = s.reread(ctx, model)
	}
	window := model.ContextWindow
	const tryAnother = "try it in your client, or choose another model"
	switch {
	case !result.hasCall && result.finish == "":
		return Warning.of(name, "%s may be too slow for a coding client: it did not finish a reply to about %d tokens within %v", id, agentPromptTokens, agentWait).
			withFix(tryAnother)
	case window > 0 && window < agentWindow:
		return Warning.of(name, "%s has a window of %d tokens, and a coding client needs %d or more", id, window, agentWindow).
			withFix("give it a larger one (OLLAMA_CONTEXT_LENGTH, or llama-server's --ctx-size), or choose another model")
	case !result.hasCall:
		return Warning.of(name, "%s takes a coding client's request of about %d tokens, but did not call the tool that it was told to", id, agentPromptTokens).
			withFix(tryAnother)
	default:
		return OK.of(name, "%s can serve a coding client: it took about %d tokens and called a tool", id, agentPromptTokens)
	}
}

// isLocalModel is true of a model that Ollama or llama-server loads when it is first asked.
func isLocalModel(model providers.Model) bool {
	var metadata struct {
		Server string `json:"localServer"`
	}
	return jsonx.Unmarshal(model.Metadata, &metadata) == nil && metadata.Server != ""
}

// reread gets a model's facts again, since Ollama tells a window only once the model is loaded.
func (s *source) reread(ctx context.Context, model providers.Model) providers.Model {
	list, _ := s.entry.Provider.Models(ctx, providers.CatalogQuery{Realm: s.realm, ReadOnly: true}) // or else the older facts
	for _, listed := range list.Models {
		if listed.ID == model.ID {
			return listed
		}
	}
	return model
}

// waitLonger replaces doctor's time limit. An interrupt still ends the wait.
func (e *checker) waitLonger(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	go func() {
		select {
		case <-e.interrupted:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}
