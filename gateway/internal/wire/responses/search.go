package responses

import (
	"cmp"
	"strings"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// toolSearch is the type of the tool that finds other tools. If the client runs it, the model sees a function of this name.
const toolSearch = "tool_search"

const searchSchema = `{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}`

func searchKey() qualified { return qualified{name: toolSearch, search: true} }

func (d *decoder) declareSearch(t *tool) error {
	schema, err := wire.Schema("parameters", t.Parameters)
	if err != nil {
		return err
	}
	if schema == nil {
		schema = []byte(searchSchema)
	}
	name := d.tools.flatName(searchKey())
	if d.tools.byFlatName[name].declared {
		return nil
	}
	d.tools.byFlatName[name] = origin{qualified: searchKey(), declared: true}
	d.out.Tools = append(d.out.Tools, providers.Tool{Name: name, Description: cmp.Or(t.Description, "Search for more tools."), Schema: schema})
	return nil
}

// byClient is false for the call or the output of a search that OpenAI ran.
func (it *item) byClient() bool { return it.CallID != "" && it.Execution != "server" }

func (d *decoder) readSearchCall(it *item, index int) error {
	if !it.byClient() {
		d.keepItem(it, index)
		return nil
	}
	arguments := cmp.Or(string(it.Arguments.Other), it.Arguments.Text)
	d.extendTurn(wire.Call(it.CallID, d.tools.flatName(searchKey()), arguments))
	return d.out.NoteCall(len(d.out.Messages)-1, it.CallID, "call_id")
}

// readSearchOutput offers the tools that were found, and names them in the result of the search.
func (d *decoder) readSearchOutput(it *item, index int) error {
	if err := d.declare("tools", it.Tools, true); err != nil {
		return err
	}
	if it.Execution == "server" {
		d.keepItem(it, index)
	}
	mayBeStored := d.out.PreviousID != ""
	if !it.byClient() || !d.out.HasCall(it.CallID) && !mayBeStored {
		return nil
	}
	found := strings.Join(d.describeFound("", it.Tools), "\n")
	d.addResult(it.CallID, []providers.Part{wire.Text(cmp.Or(found, "No tool was found."))})
	d.out.NoteResult(it.CallID, "input[%d].call_id", index)
	return nil
}

func (d *decoder) describeFound(namespace string, tools []tool) (lines []string) {
	for _, t := range tools {
		if t.Type == "namespace" {
			lines = append(lines, d.describeFound(t.Name, t.Tools)...)
			continue
		}
		key := qualified{namespace: namespace, name: t.Name}
		if t.Nested != nil {
			key.name = t.Nested.Name
		}
		if name, declared := d.tools.flatNames[key]; declared {
			lines = append(lines, wire.ToolFound(name))
		}
	}
	return lines
}

// searchArguments returns an object, whatever the model wrote.
func searchArguments(block *wire.Block) jsonx.Value {
	arguments := jsonx.Value(block.Text.String())
	if !jsonx.IsObject(arguments) {
		return jsonx.Value("{}")
	}
	return jsonx.Marshal(arguments)
}
