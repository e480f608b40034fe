package responses

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/jsonx"
)

// maxNamespace limits a namespace's name, which is copied into the name of each of its tools.
const maxNamespace = 256

// tool is a declaration of any type, or the tool that a choice names. It encodes
// back to what it was decoded from, for the response's echo.
type tool struct {
	Type        string         `json:"type,omitzero"`
	Name        string         `json:"name,omitzero"`
	Namespace   string         `json:"namespace,omitzero"`
	Description string         `json:"description,omitzero"`
	Execution   string         `json:"execution,omitzero"`
	Parameters  jsonx.Value    `json:"parameters,omitzero"`
	Strict      *bool          `json:"strict,omitzero"`
	Nested      *wire.Function `json:"function,omitzero"` // as in Chat Completions
	Tools       []tool         `json:"tools,omitzero"`
	Format      struct {
		Type       string `json:"type"`
		Syntax     string `json:"syntax,omitzero"`
		Definition string `json:"definition,omitzero"`
	} `json:"format,omitzero"`
	Unknown jsonx.Value `json:",embed"`
}

// freeform is the arguments of the function that stands in for a custom tool.
type freeform struct {
	Input string `json:"input"`
}

const freeformSchema = `{"type":"object","properties":{"input":{"type":"string","description":"The tool's whole input, as plain text."}},` +
	`"required":["input"],"additionalProperties":false}`

// toolbox maps the flat functions that providers take to the client's own tools.
type toolbox struct {
	byFlatName map[string]origin
	flatNames  map[qualified]string
}

// qualified is the client's name for a tool.
type qualified struct {
	namespace, name string
	// search marks the client's tool search, which a function of the same name is not.
	search bool
}

type origin struct {
	qualified
	custom, declared bool
}

func (o origin) itemPrefix() string {
	switch {
	case o.search:
		return "tsc_"
	case o.custom:
		return "cc_"
	default:
		return "fc_"
	}
}

// flatName gives each tool a name of its own: <namespace>__<name>, numbered if that is taken.
func (t *toolbox) flatName(key qualified) string {
	if flat, known := t.flatNames[key]; known {
		return flat
	}
	if t.flatNames == nil {
		t.flatNames = map[qualified]string{}
		t.byFlatName = map[string]origin{}
	}
	flat := key.name
	if key.namespace != "" {
		flat = strings.TrimRight(key.namespace, "_") + "__" + key.name
	}
	for t.byFlatName[flat].name != "" {
		flat += "_" + strconv.Itoa(len(t.flatNames))
	}
	t.flatNames[key] = flat
	t.byFlatName[flat] = origin{qualified: key}
	return flat
}

// lookUp returns the tool that a flat name stands for. The model may have made the name up.
func (t *toolbox) lookUp(flat string) origin {
	return cmp.Or(t.byFlatName[flat], origin{qualified: qualified{name: flat}})
}

// declare adds tools. Those that arrive in the input may repeat earlier ones.
func (d *decoder) declare(field string, tools []tool, mayRepeat bool) error {
	return d.declareIn(&tool{}, field, tools, mayRepeat)
}

func (d *decoder) declareIn(namespace *tool, field string, tools []tool, mayRepeat bool) error {
	for i := range tools {
		var err error
		switch t := &tools[i]; {
		case t.Type == "function" || t.Type == "custom":
			err = d.declareFunction(namespace, t, mayRepeat)
		case t.Type == toolSearch && t.Execution == "client":
			err = d.declareSearch(t)
		case t.Type == "":
			err = wire.Invalid("type", "is required")
		case t.Type != "namespace":
			d.out.Tools = append(d.out.Tools, hostedTool(t))
		case t.Name == "" || namespace.Name != "":
			err = wire.Invalid("name", "is required, and a namespace cannot hold another")
		case len(t.Name) > maxNamespace:
			err = wire.Invalid("name", "is longer than "+strconv.Itoa(maxNamespace)+" bytes")
		default:
			err = d.declareIn(t, "tools", t.Tools, mayRepeat)
		}
		if err != nil {
			return wire.Within(err, field, i)
		}
	}
	return nil
}

func (d *decoder) declareFunction(namespace, t *tool, mayRepeat bool) error {
	function := cmp.Or(t.Nested, &wire.Function{Name: t.Name, Description: t.Description, Parameters: t.Parameters, Strict: t.Strict})
	declared, err := function.Tool("")
	if err != nil {
		return err
	}
	declared.Name = d.tools.flatName(qualified{namespace: namespace.Name, name: declared.Name})
	known := d.tools.byFlatName[declared.Name]
	if known.declared && mayRepeat {
		return nil
	}
	known.declared = true
	known.custom = t.Type == "custom"
	d.tools.byFlatName[declared.Name] = known

	d.keepTool(declared.Name, t)
	if known.custom {
		declared.Schema = []byte(freeformSchema)
		if t.Format.Definition != "" {
			declared.Description += "\n\nThe input must follow this " + t.Format.Syntax + " grammar:\n" + t.Format.Definition
		}
	}
	if namespace.Description != "" && &namespace.Tools[0] == t { // once for the group
		declared.Description += "\n\nAbout the tools of " + namespace.Name + ": " + namespace.Description
	}
	d.out.Tools = append(d.out.Tools, declared)
	return nil
}

func (d *decoder) readToolChoice(choice jsonx.Value) (err error) {
	if jsonx.Present(choice) == nil {
		return nil
	}
	var object struct {
		Named tool   `json:",embed"`
		Mode  string `json:"mode"`
	}
	err = jsonx.Unmarshal(choice, &object)
	switch {
	case err != nil: // a word, such as auto
		d.out.ToolChoice.Mode, err = wire.ToolMode(jsonx.Text(choice))
	case object.Named.Type == "allowed_tools":
		var names []string
		for i := range object.Named.Tools {
			names = append(names, d.chosen(&object.Named.Tools[i]))
		}
		err = d.out.AllowOnly(object.Mode, names)
	default:
		err = d.out.Force(d.chosen(&object.Named))
	}
	return err
}

func (d *decoder) chosen(t *tool) string {
	switch {
	case t.Type == toolSearch:
		return cmp.Or(d.tools.flatNames[searchKey()], t.Type)
	case t.Type != "function" && t.Type != "custom":
		return t.Type
	case t.Nested != nil:
		return d.tools.flatNames[qualified{name: t.Nested.Name}]
	default:
		return d.tools.flatNames[qualified{namespace: t.Namespace, name: t.Name}]
	}
}

// unwrap returns a custom tool's input. Models sometimes rename the one parameter,
// or skip the wrapper.
func unwrap(arguments string) string {
	members := jsonx.Members([]byte(arguments))
	for _, member := range members {
		if member.Value.Kind() == '"' && (member.Name == "input" || len(members) == 1) {
			return jsonx.Text(member.Value)
		}
	}
	if arguments == "{}" {
		return ""
	}
	return arguments
}
