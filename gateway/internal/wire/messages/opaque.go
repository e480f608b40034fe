package messages

import (
	"slices"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/jsonx"
)

// rawDelta is a content_block_delta that carries fields of the upstream's own.
type rawDelta struct {
	Type  string `json:"type"`
	Index int    `json:"index"`
	Delta struct {
		Type   string      `json:"type"`
		Fields jsonx.Value `json:",embed"`
	} `json:"delta"`
}

func (e *encoder) sendRawDelta(typ string, fields jsonx.Value) {
	ev := rawDelta{Type: "content_block_delta", Index: e.index}
	ev.Delta.Type = typ
	ev.Delta.Fields = fields
	e.out.Event(ev.Type, &ev)
}

// sendOpaque sends a block in the steps that Anthropic uses, since some clients read
// a server tool's input, or a compaction's summary, from the deltas only.
func (e *encoder) sendOpaque(block *wire.Block) {
	start := jsonx.Members(block.Extra)
	var input jsonx.Value
	var summary []jsonx.Member
	for i, member := range start {
		switch {
		case member.Name == "input" && member.Value.Kind() == '{':
			input = member.Value
			start[i].Value = jsonx.Value("{}")
		case block.Name == "compaction" && (member.Name == "content" || member.Name == "encrypted_content"):
			summary = append(summary, member)
			start[i].Value = jsonx.Value("null")
		}
	}
	e.send(event{Type: "content_block_start", Index: &e.index, Block: &outputBlock{Type: block.Name, Extra: jsonx.Object(start)}})
	if input != nil {
		e.out.Delta(e.deltaHead("input_json_delta", "partial_json"), string(input), "}}")
	}
	if summary != nil {
		e.sendRawDelta("compaction_delta", jsonx.Object(summary))
	}
}

func (e *encoder) sendCitations(block *wire.Block) {
	if block.Extra == nil {
		return
	}
	var fields struct {
		Citations []jsonx.Value `json:"citations"`
	}
	_ = jsonx.Unmarshal(block.Extra, &fields) // a stream has no delta for anything else
	for _, citation := range fields.Citations {
		e.sendRawDelta("citations_delta", jsonx.Object([]jsonx.Member{{Name: "citation", Value: citation}}))
	}
}

// split divides an object into the members of these names and the others.
func split(object []byte, names ...string) (named, others jsonx.Value) {
	if object == nil {
		return nil, nil
	}
	var in, out []jsonx.Member
	for _, member := range jsonx.Members(object) {
		if slices.Contains(names, member.Name) {
			in = append(in, member)
		} else {
			out = append(out, member)
		}
	}
	return jsonx.Object(in), jsonx.Object(out)
}
