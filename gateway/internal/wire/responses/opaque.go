package responses

import (
	"cmp"
	"slices"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// This file keeps what the gateway does not know, for an upstream that speaks Responses too.

// source is the JSON that items were decoded from: a request, or an array of items.
// It is read again only if it holds something unknown, which few requests do.
type source struct {
	document jsonx.Value
	items    []jsonx.Value
}

// item returns one of the items as it was sent.
func (s *source) item(index int) jsonx.Value {
	if s.items == nil {
		s.split()
	}
	if index >= len(s.items) {
		return nil
	}
	return s.items[index]
}

func (s *source) split() {
	array := s.document
	if array.Kind() == '{' {
		array = member(array, "input")
	}
	s.items = []jsonx.Value{}
	_ = jsonx.Unmarshal(array, &s.items) // it has been decoded once
}

// member returns the last value of this name, as decoding does, or nil.
func member(object []byte, name string) (value jsonx.Value) {
	for _, field := range jsonx.Members(object) {
		if field.Name == name {
			value = field.Value
		}
	}
	return value
}

// without returns an object without the members of these names.
func without(object []byte, names ...string) []byte {
	return jsonx.Object(slices.DeleteFunc(jsonx.Members(object), func(field jsonx.Member) bool { return slices.Contains(names, field.Name) }))
}

// keepItem adds an item of an unknown type to the assistant's turn, where a reply has it too.
func (d *decoder) keepItem(it *item, index int) {
	d.extendTurn(providers.Part{Kind: providers.OpaquePart, Name: it.Type, Extra: without(d.source.item(index), "type")})
}

func isOpaque(p providers.Part) bool { return p.Kind == providers.OpaquePart }

// keepParts fills in the unknown ones among the parts that were read from a field of an item.
func (d *decoder) keepParts(parts []providers.Part, index int, field string) {
	if !slices.ContainsFunc(parts, isOpaque) {
		return
	}
	var sent []jsonx.Value
	_ = jsonx.Unmarshal(member(d.source.item(index), field), &sent) // it has been decoded once
	for i := range min(len(parts), len(sent)) {
		if isOpaque(parts[i]) {
			parts[i].Extra = without(sent[i], "type")
		}
	}
}

// textNotes are the further fields of a message, as a text's Extra holds them.
type textNotes struct {
	Phase       string        `json:"phase,omitzero"`
	Annotations []jsonx.Value `json:"annotations,omitempty"`
}

// replyParts gives each text of an assistant's message its phase. It leaves out unknown
// parts, since in the assistant's turn an opaque part stands for a whole item.
func (d *decoder) replyParts(it *item, parts []providers.Part) []providers.Part {
	phase := jsonx.Text(it.Phase)
	for i := range parts {
		if isOpaque(parts[i]) {
			d.out.Dropped.Add("content", parts[i].Name)
		} else if phase != "" {
			parts[i].Extra = jsonx.Marshal(textNotes{Phase: phase})
		}
	}
	return slices.DeleteFunc(parts, isOpaque)
}

// endsInText looks past opaque parts, which most upstreams do not get.
func endsInText(parts []providers.Part) bool {
	for i := range slices.Backward(parts) {
		if !isOpaque(parts[i]) {
			return parts[i].Kind == providers.TextPart
		}
	}
	return false
}

// keepOptions passes on the known options that the canonical request has no field for.
func (in *request) keepOptions(out *wire.Request) {
	var options struct {
		Include   []string `json:"include,omitempty"`
		Reasoning struct {
			Summary string      `json:"summary,omitzero"`
			Others  jsonx.Value `json:",embed"`
		} `json:"reasoning,omitzero"`
		Text struct {
			Verbosity string `json:"verbosity,omitzero"`
		} `json:"text,omitzero"`
		Unknown jsonx.Value `json:",embed"`
	}
	options.Include = slices.Compact(slices.Sorted(slices.Values(in.Include)))
	options.Reasoning.Summary = jsonx.Text(in.Reasoning.Summary)
	options.Reasoning.Others = wire.Extra(in.Reasoning.Unknown)
	options.Text.Verbosity = in.Text.Verbosity
	options.Unknown = jsonx.Value(out.Extra)
	out.Native.Extra = jsonx.Marshal(&options)
	out.Native.Restores = wire.Dropped{"field:verbosity"}
}

func hostedTool(t *tool) providers.Tool {
	return providers.Tool{Name: t.Type, Hosted: t.Type, Extra: without(jsonx.Marshal(t), "type")}
}

// keepTool keeps a function's unknown fields, or all that makes a tool a custom one.
func (d *decoder) keepTool(flatName string, t *tool) {
	fields := wire.Extra(t.Unknown)
	if t.Type == "custom" {
		fields = without(jsonx.Marshal(t), "name", "namespace")
	}
	if fields == nil {
		return
	}
	if d.out.Native.ToolFields == nil {
		d.out.Native.ToolFields = map[string][]byte{}
	}
	d.out.Native.ToolFields[flatName] = fields
}

func opaqueID(block *wire.Block) string {
	return cmp.Or(jsonx.Text(member(block.Extra, "id")), "item_"+block.ID)
}

func opaqueItem(block *wire.Block) outputItem {
	return outputItem{ID: opaqueID(block), Type: block.Name, Others: without(block.Extra, "id", "type")}
}

// addNotes gives a message the phase and the annotations of its text.
func (it *outputItem) addNotes(block *wire.Block) {
	var notes textNotes
	if block.Extra == nil || jsonx.Unmarshal(block.Extra, &notes) != nil {
		return
	}
	it.Phase = notes.Phase
	it.Content[0].Annotations = append(it.Content[0].Annotations, notes.Annotations...)
}

// sendAnnotations announces those of a finished message, since some clients read them from no other event.
func (e *encoder) sendAnnotations(it *outputItem) {
	if it.Content == nil {
		return
	}
	for i, annotation := range it.Content[0].Annotations {
		added := e.itemEvent(it, "response.output_text.annotation.added")
		added.Logprobs = nil
		added.AnnotationIndex = &i
		added.Annotation = annotation
		e.send(added)
	}
}
