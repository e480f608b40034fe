package adjust

import (
	"cmp"
	"slices"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// ToolType returns a tool's type in Responses. A custom tool has that type in its Extra.
func ToolType(tool *providers.Tool) string {
	return cmp.Or(tool.Hosted, jsonx.Text(objectOf(tool.Extra).get("type")), "function")
}

var (
	onlyFunctions = anyOf(`type~ of tool must be ~function`, `only ~function~ (?:type )?tools? (?:types? )?(?:is|are) supported`,
		`tools[^\n]{0,40}(?:should be|must be|expected) ~function~(?:[.,]? ?$| at )`)
	refusedToolType = anyOf(`tool(?: type)?:? ~(\w+)~ (?:is )?not (?:currently )?supported`, `(?:unsupported|unknown|invalid) tool type:? ~(\w+)`,
		`(?:invalid value:|unknown variant) ~(custom|\w+_search\w*)`)
	noEncryption = anyOf(`encrypted content is not supported`, `reasoning\.encrypted_content~ is not supported`)
	noSummaries  = anyOf(`verified to generate reasoning summaries`)
)

// refusedToolTypes returns the types, other than function, that a Responses server refuses.
func refusedToolTypes(w *words, d *Draft) (types []string) {
	if d.Model.Protocol != providers.Responses {
		return nil
	}
	refusesAll := w.find(onlyFunctions) != nil
	named := w.find(refusedToolType)
	for i := range d.Tools {
		typ := ToolType(&d.Tools[i])
		isRefused := typ != "function" && (refusesAll || slices.Contains(named, typ))
		if isRefused && !slices.Contains(types, typ) && len(types) < maxMatches {
			types = append(types, typ)
		}
	}
	return types
}

// withoutToolType turns custom tools into functions, and leaves out a hosted tool. One that the
// request depends on stays, and is refused: the model would otherwise invent its results.
func withoutToolType(d *Draft, typ string) {
	if typ == "custom" {
		var changed bool
		d.Tools, changed = edited(d.Tools, func(_ int, tool *providers.Tool) bool {
			isCustom := ToolType(tool) == typ
			tool.Extra = nil
			return isCustom
		})
		if changed {
			d.Drop("tool_type:custom")
		}
		return
	}
	others := slices.DeleteFunc(slices.Clone(d.Tools), func(tool providers.Tool) bool { return tool.Hosted == typ })
	if len(others) < len(d.Tools) && len(others) > 0 && d.ToolChoice.Name != typ {
		d.Tools = others
		d.Drop("hosted_tool:" + typ)
	}
}

// responsesFields returns the fields that a Responses server refuses without naming them.
func responsesFields(w *words) (fields []string) {
	if w.find(noEncryption) != nil {
		fields = append(fields, "include")
	}
	if w.find(noSummaries) != nil {
		fields = append(fields, "summary")
	}
	return fields
}
