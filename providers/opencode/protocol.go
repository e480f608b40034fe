package opencode

import (
	"net/http"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/pricelist"
	"github.com/xadapter/x-adapter/providers/internal/responsesapi"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// The price list names a model's protocol by the npm package that speaks it.
const (
	chatPackage      = "@ai-sdk/openai-compatible"
	messagesPackage  = "@ai-sdk/anthropic"
	responsesPackage = "@ai-sdk/openai"
	googlePackage    = "@ai-sdk/google"
)

// protocolOf returns the protocol of a model, or else why it cannot be called.
func protocolOf(id string, listed *pricelist.Model) (protocol providers.Protocol, unsupported string) {
	npmPackage := guessPackage(id)
	if listed != nil {
		npmPackage = jsonx.Text(listed.Provider.Package)
	}
	switch npmPackage {
	case "", chatPackage:
		return providers.ChatCompletions, ""
	case messagesPackage:
		return providers.AnthropicMessages, ""
	case responsesPackage:
		return providers.Responses, ""
	case googlePackage:
		return "", "OpenCode serves it over Google's own API only, which x-adapter does not speak"
	default:
		return "", "OpenCode serves it over an API that x-adapter does not know"
	}
}

// guessPackage goes by the name, for a model that the price list lacks. It is right for most.
func guessPackage(id string) string {
	id = strings.ToLower(id)
	switch {
	case strings.HasPrefix(id, "claude"), strings.HasPrefix(id, "qwen"):
		return messagesPackage
	case strings.HasPrefix(id, "gpt"), strings.HasPrefix(id, "grok"):
		return responsesPackage
	case strings.HasPrefix(id, "gemini"):
		return googlePackage
	default:
		return chatPackage
	}
}

const sessionHeader = "X-Opencode-Session"

// addSession names the conversation, unless the user's headers do. OpenCode Go refuses a request without it.
func addSession(req *providers.Request, header http.Header) {
	if header.Get(sessionHeader) != "" {
		return
	}
	session := upstream.SessionDigest(req)
	if session == "" {
		session = upstream.Digest(openingText(req.Messages))
	}
	header.Set(sessionHeader, session)
}

// openingText is the user's first message, which is the same in every turn of a conversation.
func openingText(messages []providers.Message) string {
	first := slices.IndexFunc(messages, func(m providers.Message) bool { return m.Role == providers.User })
	if first < 0 {
		return ""
	}
	var text strings.Builder
	for _, part := range messages[first].Parts {
		text.WriteString(part.Text)
	}
	return text.String()
}

// withoutResponsesSignatures is for a conversation that has moved to a Messages model. To the
// gateway, all of OpenCode's signatures are of one provider.
func withoutResponsesSignatures(req *providers.Request) *providers.Request {
	isSigned := func(part providers.Part) bool { return responsesapi.IsSignature(part.Signature) }
	cleaned := *req
	cleaned.Messages = slices.Clone(req.Messages)
	for i := range cleaned.Messages {
		message := &cleaned.Messages[i]
		if !slices.ContainsFunc(message.Parts, isSigned) {
			continue
		}
		message.Parts = slices.Clone(message.Parts)
		for j := range message.Parts {
			message.Parts[j].Signature = ""
		}
	}
	return &cleaned
}
