package gateway

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/ids"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

const maxToolName = 64

// fitter changes a request, in place, into one that its model can take. It keeps
// the promises in the documentation of providers.Request.
type fitter struct {
	*wire.Request
	route catalog.Route
	cfg   *config.Config
	// native says that the upstream speaks the client's protocol.
	native bool
	// clientNames maps the tool names that had to change back to the client's.
	clientNames map[string]string
}

func fit(req *wire.Request, route catalog.Route, cfg *config.Config) (clientNames map[string]string, err error) {
	req.Model = route.Model
	f := fitter{Request: req, route: route, cfg: cfg, native: route.Model.Protocol == req.Protocol}
	if f.extra(&req.Extra); !f.native {
		req.Beta = ""
	}
	if err := f.tools(); err != nil {
		return nil, err
	}
	for i := range req.Messages {
		message := &req.Messages[i]
		f.extra(&message.Extra)
		if message.Parts, err = f.parts(message.Parts, message.Role, false); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(req.Messages, f.saysSomething) {
		field := "messages"
		if req.Protocol == providers.Responses {
			field = "input"
		}
		return nil, wire.Invalid(field, "must hold a message with content")
	}
	return f.clientNames, nil
}

// saysSomething is false for reasoning alone, and for the system prompt of Messages, which is no message there.
func (f *fitter) saysSomething(message providers.Message) bool {
	return (message.Role != providers.System || f.Protocol != providers.AnthropicMessages) &&
		slices.ContainsFunc(message.Parts, func(part providers.Part) bool { return part.Kind != providers.ReasoningPart })
}

func (f *fitter) extra(fields *json.RawMessage) {
	if *fields == nil || f.native {
		return
	}
	for _, member := range jsonx.Members(*fields) {
		f.Dropped.Add("field", member.Name)
	}
	*fields = nil
}

// tools drops a hosted tool that is merely on offer, as Codex's web search is in
// every turn. One that the request depends on is refused: the model would
// otherwise make its results up.
func (f *fitter) tools() error {
	description := f.route.Provider.Description
	refusal := func() error {
		return &providers.Error{
			Kind: providers.KindUnsupported, Code: cmp.Or(description.HostedToolCode, "unsupported_hosted_tool"), Param: "tools",
			Message: description.Name + " does not run hosted tools, such as web search",
			Hint:    "remove the tool, or offer the model a function that the client runs",
		}
	}
	offered, kept, seen := len(f.Tools), f.Tools[:0], make(map[string]bool, len(f.Tools))
	for i, tool := range f.Tools {
		if tool.Hosted != "" && (!f.native || !description.HostedTools) {
			if f.cfg.HostedTools == "refuse" {
				return refusal()
			}
			f.Dropped.Add("hosted_tool", tool.Hosted)
			continue
		}
		if tool.Name = f.toolName(tool.Name); seen[tool.Name] {
			duplicate := wire.Refuse("duplicate_tool_name", "tools", fmt.Sprintf("has two tools of one name; the second is number %d", i+1))
			duplicate.Detail = tool.Name
			return duplicate
		}
		f.extra(&tool.Extra)
		kept, seen[tool.Name] = append(kept, tool), true
	}
	f.Tools, f.ToolChoice.Name = kept, f.toolName(f.ToolChoice.Name)
	switch {
	case f.ToolChoice.Name != "" && !seen[f.ToolChoice.Name]:
		return refusal()
	case len(kept) > 0:
	case offered > 0 && f.ToolChoice.Mode != providers.ToolNone:
		return refusal()
	default:
		f.ToolChoice, f.ParallelCalls = providers.ToolChoice{}, nil
	}
	return nil
}

// toolName returns a name that upstreams take. It depends on the client's name
// alone, so it is the same in every turn.
func (f *fitter) toolName(name string) string {
	safe := ids.Safe(name)
	if safe == name && len(name) <= maxToolName {
		return name
	}
	const head, tail = 16, 38 // MCP names differ at the end
	if len(safe) > head+1+tail {
		safe = safe[:head] + "_" + safe[len(safe)-tail:]
	}
	digest := sha256.Sum256([]byte(name))
	safe = fmt.Sprintf("%s_%x", safe, digest[:4])
	if f.clientNames == nil {
		f.clientNames = map[string]string{}
	}
	f.clientNames[safe] = name
	return safe
}

func (f *fitter) parts(parts []providers.Part, role providers.Role, inResult bool) (kept []providers.Part, err error) {
	n := 0
	for i := range parts {
		part := &parts[i]
		switch part.Kind {
		case providers.CallPart:
			part.Name = f.toolName(part.Name)
		case providers.ReasoningPart:
			part.Signature = unseal(f.route.Provider.ID, part.Signature)
		case providers.ResultPart:
			part.Content, err = f.parts(part.Content, role, true)
		case providers.TextPart:
			if inResult {
				f.shorten(part)
			}
		default:
			err = f.attachment(part, role, inResult)
		}
		if err != nil {
			return nil, err
		}
		if part.Kind != 0 {
			f.extra(&part.Extra)
			parts[n], n = *part, n+1
		}
	}
	return parts[:n], nil
}

// attachment deals with a part that is not text. Only the user's own is refused:
// history is resent, so refusing a tool's image would fail every later turn too.
func (f *fitter) attachment(part *providers.Part, role providers.Role, inResult bool) error {
	kind, name, taken := "content", part.Name, f.native
	switch part.Kind {
	case providers.ImagePart:
		kind, taken = "image", f.Model.Images && role == providers.User
	case providers.DocumentPart:
		kind, taken = "document", f.Model.Documents && role == providers.User
	}
	switch {
	case taken:
		return nil
	case part.Text != "":
		*part = wire.Text(part.Text)
	case inResult:
		*part = wire.Text("[" + cmp.Or(name, kind) + " left out: this model cannot read it]")
	case role == providers.Assistant:
		*part = providers.Part{}
	default:
		return &providers.Error{
			Kind: providers.KindUnsupported, Code: "unsupported_multimodal_content",
			Message: fmt.Sprintf("%s cannot take %.48s parts in a %s message", f.route.ID, ids.Safe(cmp.Or(name, kind)), role),
			Hint:    "remove it, or choose a model that can",
		}
	}
	f.Dropped.Add(kind, name)
	return nil
}

// shorten keeps both ends of a tool's output, if the user has set a limit on it.
func (f *fitter) shorten(part *providers.Part) {
	limit := f.cfg.Limits.ToolOutputChars
	if limit == 0 || len(part.Text) <= limit {
		return
	}
	if runes := []rune(part.Text); len(runes) > limit {
		part.Text = string(runes[:limit-limit/2]) + "\n...[truncated by x-adapter]\n" + string(runes[len(runes)-limit/2:])
		f.Dropped.Add("tool_output", "")
	}
}

// seal marks a signature with its provider. The result is never empty, since Pi
// replays unsigned thinking as visible text.
func seal(provider, signature string) string { return "xa1:" + provider + ":" + signature }

// unseal returns the signature if this provider issued it, and "" otherwise.
func unseal(provider, sealed string) string {
	if signature, ok := strings.CutPrefix(sealed, seal(provider, "")); ok {
		return signature
	}
	return ""
}
