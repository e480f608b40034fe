package gateway

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/ids"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

const maxToolName = 64

// adaptation is a request as one model can take it.
type adaptation struct {
	// request shares with the decoded request every list that did not change.
	request *providers.Request
	// dropped is the drops of decoding, followed by those of adapting.
	dropped wire.Dropped
	// clientNames maps the tool names that had to change back to the client's.
	clientNames map[string]string
}

// adapter builds an adaptation. Its methods that take a pointer to a part, a
// message or a tool are given a copy, and report whether they changed it.
type adapter struct {
	adaptation
	route catalog.Route
	cfg   *config.Config
	// native says that the upstream speaks the client's protocol.
	native bool
	// defersTools says that the model takes defer_loading and tool_reference.
	defersTools bool
	// inNewest says that the message at hand is the user's newest.
	inNewest bool
}

// adapt returns a copy of req that the route's model can take, as the documentation
// of providers.Request promises. It never changes req. With an error, only the
// drops so far are valid.
func adapt(req *wire.Request, codec *wire.Codec, route catalog.Route, cfg *config.Config) (adaptation, error) {
	a := adapter{route: route, cfg: cfg, native: route.Model.Protocol == req.Protocol}
	a.request = new(req.Request)
	a.dropped = slices.Clone(req.Dropped)

	a.request.Model = route.Model
	a.dropUnknownFields(&a.request.Extra)
	if !a.native {
		a.request.Beta = ""
		if req.ThinkingOff {
			a.request.Effort = "none"
		}
	}
	if a.native {
		a.useNativeForms(&req.Native)
	} else if req.Protocol == providers.Responses {
		a.dropResponsesItems()
	}
	a.adaptDeferredTools()
	if err := a.adaptTools(); err != nil {
		return a.adaptation, err
	}
	if err := a.adaptMessages(); err != nil {
		return a.adaptation, err
	}
	if !hasContent(a.request.Messages, codec) {
		return a.adaptation, wire.Invalid(codec.ConversationField, "must hold a message with content")
	}
	return a.adaptation, nil
}

// hasContent does not count reasoning, nor a system prompt that is not a message in the client's protocol.
func hasContent(messages []providers.Message, codec *wire.Codec) bool {
	for _, message := range messages {
		if message.Role == providers.System && codec.SeparateSystem {
			continue
		}
		if slices.ContainsFunc(message.Parts, func(part providers.Part) bool { return part.Kind != providers.ReasoningPart }) {
			return true
		}
	}
	return false
}

func (a *adapter) dropUnknownFields(fields *json.RawMessage) (changed bool) {
	if *fields == nil || a.native {
		return false
	}
	for _, member := range jsonx.Members(*fields) {
		a.dropped.Add("field", member.Name)
	}
	*fields = nil
	return true
}

// adaptTools drops a hosted tool that is only offered, as Codex's web search is in
// every turn. One that the request depends on is refused: the model would
// otherwise invent its results.
func (a *adapter) adaptTools() error {
	req := a.request
	runsHostedTools := a.native && a.route.Provider.Description.HostedTools
	tools := copyOnWrite[providers.Tool]{original: req.Tools}
	seen := make(map[string]bool, len(req.Tools))
	for i, tool := range req.Tools {
		if tool.Hosted != "" && !runsHostedTools {
			if a.cfg.HostedTools == "refuse" {
				return a.hostedToolError()
			}
			a.dropped.Add("hosted_tool", tool.Hosted)
			tools.remove(i)
			continue
		}
		renamed := a.renameTool(&tool.Name)
		isNamedByType := tool.Hosted != "" && req.Protocol == providers.Responses // as two MCP servers are
		if seen[tool.Name] && !isNamedByType {
			duplicate := wire.Refuse("duplicate_tool_name", "tools", fmt.Sprintf("has two tools of one name; the second is number %d", i+1))
			duplicate.Detail = tool.Name
			return duplicate
		}
		seen[tool.Name] = true
		lostFields := a.dropUnknownFields(&tool.Extra)
		tools.put(i, tool, renamed || lostFields)
	}
	offered := len(req.Tools)
	req.Tools = tools.items()

	a.renameTool(&req.ToolChoice.Name)
	if req.ToolChoice.Name != "" && !seen[req.ToolChoice.Name] {
		return a.hostedToolError()
	}
	if len(req.Tools) > 0 {
		return nil
	}
	if offered > 0 && req.ToolChoice.Mode != providers.ToolNone {
		return a.hostedToolError()
	}
	req.ToolChoice = providers.ToolChoice{}
	req.ParallelCalls = nil
	return nil
}

func (a *adapter) hostedToolError() error {
	description := &a.route.Provider.Description
	return &providers.Error{
		Kind: providers.KindUnsupported, Code: cmp.Or(description.HostedToolCode, "unsupported_hosted_tool"), Param: "tools",
		Message: description.Name + " does not run hosted tools, such as web search",
		Hint:    "remove the tool, or offer the model a function that the client runs",
	}
}

// renameTool replaces a name that upstreams refuse. The new name depends on the
// client's name alone, so it is the same in every turn.
func (a *adapter) renameTool(name *string) (changed bool) {
	safe := ids.Safe(*name)
	if safe == *name && len(safe) <= maxToolName {
		return false
	}
	const head, tail = 16, 38 // MCP names differ at the end
	if len(safe) > head+1+tail {
		safe = safe[:head] + "_" + safe[len(safe)-tail:]
	}
	digest := sha256.Sum256([]byte(*name))
	safe = fmt.Sprintf("%s_%x", safe, digest[:4])
	if a.clientNames == nil {
		a.clientNames = map[string]string{}
	}
	a.clientNames[safe] = *name
	*name = safe
	return true
}

func (a *adapter) adaptMessages() error {
	messages := copyOnWrite[providers.Message]{original: a.request.Messages}
	newest := newestUserMessage(a.request.Messages)
	for i, message := range a.request.Messages {
		if isAbandonedThought(a.request.Messages, i) {
			a.dropped.Add("reasoning", "")
			messages.remove(i)
			continue
		}
		a.inNewest = i == newest
		lostFields := a.dropUnknownFields(&message.Extra)
		parts, partsChanged, err := a.adaptParts(message.Parts, message.Role, false)
		if err != nil {
			return err
		}
		message.Parts = parts
		messages.put(i, message, lostFields || partsChanged)
	}
	a.request.Messages = messages.items()
	return nil
}

// newestUserMessage returns an index, or -1.
func newestUserMessage(messages []providers.Message) int {
	for i, message := range slices.Backward(messages) {
		if message.Role == providers.User {
			return i
		}
	}
	return -1
}

// isAbandonedThought reports whether message i ends a turn with reasoning alone, as when
// the user interrupts the model. Servers refuse such a message.
func isAbandonedThought(messages []providers.Message, i int) bool {
	goesOn := i+1 < len(messages) && messages[i+1].Role == providers.Assistant
	if messages[i].Role != providers.Assistant || goesOn {
		return false
	}
	thought := false
	for j := range messages[i].Parts {
		part := &messages[i].Parts[j]
		if part.Kind == providers.ReasoningPart {
			thought = true
		} else if part.Kind != providers.TextPart || strings.TrimSpace(part.Text) != "" {
			return false
		}
	}
	return thought
}

// adaptParts returns a new slice and true if any part changes, and otherwise the same slice.
func (a *adapter) adaptParts(original []providers.Part, role providers.Role, inResult bool) ([]providers.Part, bool, error) {
	parts := copyOnWrite[providers.Part]{original: original}
	var part providers.Part // inside the loop, the recursion would put each copy on the heap
	for i := range original {
		part = original[i]
		changed, err := a.adaptPart(&part, role, inResult)
		if err != nil {
			return nil, false, err
		}
		if part.Kind == 0 {
			parts.remove(i)
			continue
		}
		lostFields := a.dropUnknownFields(&part.Extra)
		parts.put(i, part, changed || lostFields)
	}
	return parts.items(), parts.changed(), nil
}

// adaptPart clears a part that is to be left out.
func (a *adapter) adaptPart(part *providers.Part, role providers.Role, inResult bool) (changed bool, err error) {
	switch part.Kind {
	case providers.CallPart:
		return a.renameTool(&part.Name), nil
	case providers.ReasoningPart:
		sealed := part.Signature
		part.Signature = unseal(a.route.Provider.ID, sealed)
		if part.Signature == "" && holdsSignature(sealed) {
			a.dropped.Add("signature", "")
		}
		return part.Signature != sealed, nil
	case providers.ResultPart:
		referencesChanged := a.adaptToolReferences(part)
		part.Content, changed, err = a.adaptParts(part.Content, role, true)
		return changed || referencesChanged, err
	case providers.TextPart:
		if !inResult {
			return false, nil
		}
		return a.shortenToolOutput(part), nil
	default:
		return a.adaptAttachment(part, role, inResult)
	}
}

// adaptAttachment handles a part that is not text. Only what the user has just sent is
// refused: history is resent, so refusing a tool's image or an earlier one would fail every later turn too.
func (a *adapter) adaptAttachment(part *providers.Part, role providers.Role, inResult bool) (changed bool, err error) {
	kind := "content"
	accepted := a.native
	switch part.Kind {
	case providers.ImagePart:
		kind = "image"
		accepted = a.route.Model.Images && role == providers.User && !exceeds(imageBytes(part), a.cfg.Limits.ImageBytes)
	case providers.DocumentPart:
		kind = "document"
		accepted = a.route.Model.Documents && role == providers.User
	}
	if accepted {
		return false, nil
	}

	name := part.Name
	text := cmp.Or(part.Text, plainText(part))
	switch {
	case text != "":
		*part = providers.Part{Kind: providers.TextPart, Text: text, Cache: part.Cache}
	case inResult, role == providers.User && !a.inNewest:
		*part = wire.Text("[" + cmp.Or(name, kind) + " left out: this model cannot read it]")
	case role == providers.Assistant:
		*part = providers.Part{}
	default:
		return false, &providers.Error{
			Kind: providers.KindUnsupported, Code: "unsupported_multimodal_content",
			Message: fmt.Sprintf("%s cannot take %.48s parts in a %s message", a.route.ID, ids.Safe(cmp.Or(name, kind)), role),
			Hint:    "remove it, or choose a model that can",
		}
	}
	a.dropped.Add(kind, name)
	return true, nil
}

// plainText returns the content of a document that is a text file, and otherwise "".
func plainText(part *providers.Part) string {
	if part.Kind != providers.DocumentPart || !strings.HasPrefix(part.Media.Type, "text/") {
		return ""
	}
	text, err := base64.StdEncoding.DecodeString(part.Media.Base64)
	if err != nil || !utf8.Valid(text) {
		return ""
	}
	return string(text)
}

// shortenToolOutput keeps both ends of the text, if the user has set a limit on it.
func (a *adapter) shortenToolOutput(part *providers.Part) (changed bool) {
	limit := a.cfg.Limits.ToolOutputChars
	if limit == 0 || len(part.Text) <= limit {
		return false
	}
	runes := []rune(part.Text)
	if len(runes) <= limit {
		return false
	}
	tail := limit / 2
	head := limit - tail
	part.Text = string(runes[:head]) + "\n...[truncated by x-adapter]\n" + string(runes[len(runes)-tail:])
	a.dropped.Add("tool_output", "")
	return true
}

// seal marks a signature with its provider. The result is never empty, since Pi
// replays unsigned thinking as visible text.
func seal(provider, signature string) string { return "xa1:" + provider + ":" + signature }

// holdsSignature is false for the bare seal on reasoning that no upstream signed.
func holdsSignature(sealed string) bool { return sealed != "" && !strings.HasSuffix(sealed, ":") }

// unseal returns the signature if this provider issued it, and "" otherwise.
func unseal(provider, sealed string) string {
	if signature, ok := strings.CutPrefix(sealed, seal(provider, "")); ok {
		return signature
	}
	return ""
}
