// Package bridge lets Doubao Work call the client's tools, by posing as the local
// end of one of the user's connectors. Calls come on a stream of their own, and
// results go up by POST. It never runs a tool.
package bridge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/completion"
	"github.com/xadapter/x-adapter/providers/doubao/internal/turn"
)

const (
	namePrefix = "mcp__x_adapter_bridge__"
	waitName   = "x_adapter_wait"
	// WaitTool is the wait tool's name as the model knows it.
	WaitTool = namePrefix + waitName

	emptySchema = `{"type":"object","properties":{}}`
	// Above these sizes, in characters, the service silently drops a tool.
	longestDescription = 32_000
	longestDeclaration = 64_000
)

// builtInNames are the platform's own tools, which a model calls by bare name.
func builtInNames() []string {
	return []string{"Bash", "Read", "Write", "Edit", "Glob", "Grep", "NotebookEdit", "TaskOutput", "TaskStop", "FileBatchUpload"}
}

// Tools is the client's tools, as one turn offers them.
type Tools struct {
	// Registered ends with the wait tool.
	Registered []completion.Tool
	// Shortened says that a description had to be cut.
	Shortened bool

	declared map[string]bool
	choice   providers.ToolChoice
	builtIns []string
}

// NewTools returns nil if the request offers none. With builtIns, a call of a
// platform tool goes to the client's tool of that name.
func NewTools(req *providers.Request, builtIns bool) (*Tools, error) {
	if len(req.Tools) == 0 || req.ToolChoice.Mode == providers.ToolNone {
		return nil, nil
	}
	t := &Tools{declared: map[string]bool{}, choice: req.ToolChoice}
	fullNames := map[string]bool{WaitTool: true}
	for _, tool := range req.Tools {
		t.declared[tool.Name] = true
		if t.choice.Name != "" && t.choice.Name != tool.Name {
			continue
		}
		if fullNames[fullName(tool.Name)] {
			return nil, unsupported(tool.Name, "differs from another tool, or from "+waitName+", only in letter case or hyphens")
		}
		fullNames[fullName(tool.Name)] = true

		registered := completion.Tool{Name: tool.Name, Description: tool.Description, Schema: cmp.Or(string(tool.Schema), emptySchema)}
		room := min(longestDescription, longestDeclaration-utf8.RuneCountInString(registered.Schema))
		if room < 0 {
			return nil, unsupported(tool.Name, fmt.Sprintf("has a schema of more than %d characters", longestDeclaration))
		}
		if len(tool.Description) > room && utf8.RuneCountInString(tool.Description) > room {
			registered.Description = string([]rune(tool.Description)[:room])
			t.Shortened = true
		}
		t.Registered = append(t.Registered, registered)
		if builtIns && slices.Contains(builtInNames(), tool.Name) {
			t.builtIns = append(t.builtIns, tool.Name)
		}
	}
	t.Registered = append(t.Registered, completion.Tool{
		Name: waitName, Schema: emptySchema,
		Description: "Fetches the result of a client tool that was reported as still running. Useless otherwise.",
	})
	return t, nil
}

func unsupported(tool, problem string) error {
	return &providers.Error{
		Kind: providers.KindUnsupported, Code: "unsupported_tools", Param: "tools",
		Message: "Doubao Work cannot take a tool that " + problem, Detail: tool, Hint: "change or remove it",
	}
}

func fullName(name string) string {
	return namePrefix + strings.ReplaceAll(strings.ToLower(name), "-", "_")
}

func (t *Tools) usable() string {
	names := make([]string, len(t.Registered)-1)
	for i := range names {
		names[i] = fullName(t.Registered[i].Name)
	}
	return strings.Join(names, ", ")
}

// Policy follows the prompt. The model finds a connector's tools only through its
// own search, which is reliable only for one full name.
func (t *Tools) Policy() string {
	platform := "Leave the platform's own shell and file tools alone"
	if len(t.builtIns) > 0 {
		platform = "The platform's " + strings.Join(t.builtIns, ", ") + " run there too, and may be called directly. Leave its other shell and file tools alone"
	}
	policy := `Tools for this turn run on the caller's machine, through the connector "X Adapter Bridge". Their full names: ` + t.usable() + ". " +
		"To load one, call tool_search with that one full name as the whole query, then call it and wait for the real result. Make one call at a time. " +
		`If a result says "still running", do not repeat the call: load and call ` + WaitTool + ". " +
		platform + ", and ignore the workspace folder, which is only bookkeeping. If the caller declines a call, say so instead of trying another way."
	if t.choice.Name != "" {
		return policy + " You must call " + fullName(t.choice.Name) + " before you answer."
	}
	if t.choice.Mode == providers.ToolRequired {
		return policy + " You must call one of these tools before you answer."
	}
	return policy
}

// connectorCall is the name under which the service sends the call of any connector's tool.
const connectorCall = "connector.call"

// classify says what a call of the service asks for.
func (t *Tools) classify(connectorID, name, input string) turn.Call {
	if name != connectorCall {
		if !slices.Contains(t.builtIns, name) {
			return t.unusable("this tool is not available")
		}
		return t.clientCall(name, withoutPlatformFields(name, input))
	}

	var call struct {
		ConnectorID  jsonx.Value `json:"connector_id"`
		Tool         string      `json:"remote_tool_name"`
		RawArguments jsonx.Value `json:"raw_arguments"`
		Arguments    jsonx.Value `json:"arguments"`
	}
	switch {
	case jsonx.Unmarshal([]byte(input), &call) != nil || jsonx.Text(call.ConnectorID) != connectorID:
		return t.unusable("this connector is not available")
	case call.Tool == waitName:
		return turn.Call{Kind: turn.Wait}
	case !t.declared[call.Tool]:
		return t.unusable("there is no such tool")
	}
	return t.clientCall(call.Tool, cmp.Or(jsonText(call.RawArguments), jsonText(call.Arguments), "{}"))
}

func (t *Tools) clientCall(name, arguments string) turn.Call {
	if !jsonx.IsObject([]byte(arguments)) {
		return t.unusable("the arguments are not a JSON object")
	}
	call := turn.Call{Kind: turn.Tool, Name: name, Arguments: arguments}
	if t.choice.Name != "" && t.choice.Name != name {
		call.Kind = turn.Unchosen
	}
	return call
}

func (t *Tools) unusable(why string) turn.Call {
	return turn.Call{Kind: turn.Unusable, Problem: "Not run: " + why + ". The usable tools are " + t.usable() + "."}
}

// withoutPlatformFields removes the arguments that only the platform's own tool knows.
func withoutPlatformFields(name, input string) string {
	if !jsonx.IsObject([]byte(input)) {
		return input
	}
	foreign := map[string][]string{"Read": {"thumbnail_size"}, "Bash": {"sandbox_permissions", "justification"}}[name]
	members := slices.DeleteFunc(jsonx.Members([]byte(input)), func(m jsonx.Member) bool { return slices.Contains(foreign, m.Name) })
	return string(jsonx.Object(members))
}

// jsonText returns JSON that came inside a string, or as itself.
func jsonText(value jsonx.Value) string {
	if value.Kind() == '"' {
		return jsonx.Text(value)
	}
	return string(jsonx.Present(value))
}
