package responsesapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// outputItem is an item as the upstream sends it. One of an unknown type may give these names other meanings.
type outputItem struct {
	Type      string      `json:"type"`
	ID        jsonx.Value `json:"id"`
	Status    jsonx.Value `json:"status"`
	Phase     jsonx.Value `json:"phase"`
	Content   jsonx.Value `json:"content"`
	Summary   jsonx.Value `json:"summary"`
	Encrypted jsonx.Value `json:"encrypted_content"`
	CallID    jsonx.Value `json:"call_id"`
	Name      jsonx.Value `json:"name"`
	Arguments jsonx.Value `json:"arguments"`
	Input     jsonx.Value `json:"input"`

	raw jsonx.Value
}

// textNotes are the further fields of a message, as in the Extra of an Annotation and of a text part.
type textNotes struct {
	Phase       string        `json:"phase,omitzero"`
	Annotations []jsonx.Value `json:"annotations,omitempty"`
}

// output is what has been passed on of one item.
type output struct {
	typ, id string
	number  int
	deltas  upstream.TextDeltas
	hasText bool
	closed  bool

	// announced and arguments are about a function call.
	announced bool
	arguments strings.Builder

	summaryIndex int
	// plain is the reasoning of a model that shows all of it, until it is signed.
	plain   strings.Builder
	isPlain bool
}

func (r *reply) newOutput(typ, id string, index *int) *output {
	out := &output{typ: typ, id: id, number: len(r.outputs)}
	r.outputs = append(r.outputs, out)
	if id != "" {
		r.byID[id] = out
	}
	if index != nil {
		r.byIndex[*index] = out
	}
	return out
}

// itemOf returns the item that an event is about, which may be new. Some servers give no
// output_index, and others give an item a new ID in every event.
func (r *reply) itemOf(event *streamEvent, typ string) *output {
	found := r.byID[event.ItemID]
	if found == nil && event.OutputIndex != nil {
		found = r.byIndex[*event.OutputIndex]
	} else if found == nil && len(r.outputs) > 0 {
		found = r.outputs[len(r.outputs)-1]
	}
	if found != nil && found.typ == typ && (!found.closed || found.id == event.ItemID && found.id != "") {
		return found
	}
	return r.newOutput(typ, event.ItemID, event.OutputIndex)
}

func (r *reply) readItem(raw jsonx.Value) (*outputItem, error) {
	it := &outputItem{raw: raw}
	if raw.Kind() != '{' || jsonx.Unmarshal(raw, it) != nil || it.Type == "" {
		return nil, r.client.Invalid("an output item without a type")
	}
	return it, nil
}

// key is the ID by which events name the item.
func (it *outputItem) key() string { return cmp.Or(jsonx.Text(it.ID), jsonx.Text(it.CallID)) }

func (r *reply) openItem(event *streamEvent) error {
	it, err := r.readItem(event.Item)
	if err != nil {
		return err
	}
	out := r.newOutput(it.Type, it.key(), event.OutputIndex)
	if callID := jsonx.Text(it.CallID); callID != "" {
		r.byID[callID] = out
	}
	if it.Type == "function_call" {
		r.announce(out, it)
	}
	return nil
}

func (r *reply) closeItem(event *streamEvent) error {
	it, err := r.readItem(event.Item)
	if err != nil {
		return err
	}
	event.ItemID = it.key()
	out := r.known(it)
	if out == nil {
		out = r.itemOf(event, it.Type)
	}
	r.complete(out, it)
	return nil
}

// known finds an item by its IDs, or returns nil.
func (r *reply) known(it *outputItem) *output {
	for _, id := range []string{jsonx.Text(it.ID), jsonx.Text(it.CallID)} {
		if out := r.byID[id]; out != nil && out.typ == it.Type {
			return out
		}
	}
	return nil
}

// closeRest passes on what only the final response holds. An item with an unknown ID
// is the one that was streamed at its place among the items of its type.
func (r *reply) closeRest(items []jsonx.Value) error {
	streamed := map[string][]*output{}
	for _, out := range r.outputs {
		streamed[out.typ] = append(streamed[out.typ], out)
	}
	for _, raw := range items {
		it, err := r.readItem(raw)
		if err != nil {
			return err
		}
		out := r.known(it)
		if rest := streamed[it.Type]; len(rest) > 0 {
			out = cmp.Or(out, rest[0])
			streamed[it.Type] = rest[1:]
		}
		if out == nil {
			out = r.newOutput(it.Type, "", nil)
			out.id = it.key()
		}
		r.complete(out, it)
	}
	return nil
}

// lacksAnItem reports whether an item was begun, but what it holds never came.
func (r *reply) lacksAnItem() bool {
	return slices.ContainsFunc(r.outputs, func(out *output) bool {
		switch out.typ {
		case "message", "reasoning":
			return false
		case "function_call", "custom_tool_call":
			return !out.announced || !out.closed && out.arguments.Len() == 0
		default:
			return !out.closed
		}
	})
}

// complete passes on what the deltas of an item have left out.
func (r *reply) complete(out *output, it *outputItem) {
	if out.closed {
		return
	}
	isCut := jsonx.Text(it.Status) == "incomplete"
	switch it.Type {
	case "message":
		r.hasCutItem = r.hasCutItem || isCut
		r.completeMessage(out, it)
	case "reasoning":
		r.completeReasoning(out, it)
	case "function_call":
		r.hasCutItem = r.hasCutItem || isCut
		r.completeCall(out, it)
	case "custom_tool_call":
		r.hasCutItem = r.hasCutItem || isCut
		if !isCut { // in its wrapper, half an input would look whole
			it.Arguments = jsonx.Marshal(customInput{Input: new(jsonx.Text(it.Input))})
			r.completeCall(out, it)
		}
	default:
		fields := slices.DeleteFunc(jsonx.Members(it.raw), func(field jsonx.Member) bool { return field.Name == "type" })
		r.add(out, providers.Event{Kind: providers.Opaque, Name: it.Type, Extra: string(jsonx.Object(fields))})
	}
	out.closed = true
}

func (r *reply) add(out *output, event providers.Event) {
	r.moveTo(out)
	r.events = append(r.events, event)
}

// moveTo signs the plain reasoning that has just ended, since llama.cpp closes no item until the end.
func (r *reply) moveTo(out *output) {
	if r.current != nil && r.current != out {
		r.signPlain(r.current)
	}
	r.current = out
}

func (r *reply) addText(out *output, text string) {
	if text == "" {
		return
	}
	followsMessage := r.current != nil && r.current != out && r.current.typ == "message"
	if followsMessage && !isNative(r.req) {
		text = "\n\n" + text // the client gets the two as one text
	}
	out.hasText = true
	r.add(out, providers.Event{Kind: providers.Text, Text: text})
}

// readParts takes a string, or an array of parts.
func readParts(content jsonx.Value) (texts []string, annotations []jsonx.Value) {
	if content.Kind() == '"' {
		return []string{jsonx.Text(content)}, nil
	}
	var parts []struct {
		Text        jsonx.Value   `json:"text"`
		Refusal     jsonx.Value   `json:"refusal"`
		Annotations []jsonx.Value `json:"annotations"`
	}
	_ = jsonx.Unmarshal(content, &parts) // parts of any other shape hold no text
	for _, p := range parts {
		texts = append(texts, cmp.Or(jsonx.Text(p.Text), jsonx.Text(p.Refusal)))
		annotations = append(annotations, p.Annotations...)
	}
	return texts, annotations
}

func (r *reply) completeMessage(out *output, it *outputItem) {
	texts, annotations := readParts(it.Content)
	if !out.hasText {
		r.addText(out, strings.Join(texts, ""))
	}
	if r.current != out {
		return // it is empty, or another item has ended its text already
	}
	notes := textNotes{Annotations: annotations}
	if isNative(r.req) {
		notes.Phase = jsonx.Text(it.Phase)
	}
	if notes.Phase != "" || len(notes.Annotations) > 0 {
		r.add(out, providers.Event{Kind: providers.Annotation, Extra: string(jsonx.Marshal(notes))})
	} else if isNative(r.req) {
		r.add(out, providers.Event{Kind: providers.Annotation})
	}
}

// addSummary and addPlainReasoning show whichever form comes first, since a server may send both.
func (r *reply) addSummary(out *output, index int, text string) {
	if text == "" || out.isPlain {
		return
	}
	if out.hasText && index != out.summaryIndex {
		text = "\n\n" + text
	}
	out.summaryIndex = index
	out.hasText = true
	r.add(out, providers.Event{Kind: providers.Reasoning, Text: text})
}

func (r *reply) addPlainReasoning(out *output, text string) {
	if text == "" || out.hasText && !out.isPlain {
		return
	}
	out.hasText = true
	out.isPlain = true
	out.plain.WriteString(text)
	r.add(out, providers.Event{Kind: providers.Reasoning, Text: text})
}

func (r *reply) completeReasoning(out *output, it *outputItem) {
	if !out.hasText {
		content, _ := readParts(it.Content)
		summary, _ := readParts(it.Summary)
		r.addPlainReasoning(out, strings.Join(content, ""))
		r.addSummary(out, 0, strings.Join(summary, "\n\n"))
	}
	encrypted := jsonx.Text(it.Encrypted)
	if encrypted == "" {
		r.signPlain(out)
		return
	}
	out.plain.Reset()
	r.moveTo(out)
	r.sign(keptThought{Signature: signature(jsonx.Text(it.ID), encrypted)})
}

func (r *reply) signPlain(out *output) {
	if out.plain.Len() > 0 {
		r.sign(keptThought{Signature: signature(out.id, plainReasoning), Text: out.plain.String()})
		out.plain.Reset()
	}
}

func (r *reply) sign(thought keptThought) {
	r.thoughts = append(r.thoughts, thought)
	r.events = append(r.events, providers.Event{Kind: providers.Signature, Text: thought.Signature})
}

func (r *reply) announce(out *output, it *outputItem) {
	name := jsonx.Text(it.Name)
	if out.announced || name == "" {
		return
	}
	out.announced = true
	r.moveTo(out)
	r.events = r.calls.Add(r.events, upstream.CallDelta{Index: &out.number, ID: r.callIDFor(jsonx.Text(it.CallID)), Name: name})
	r.addArguments(out, jsonx.AppendString(nil, out.takeEarlyArguments()))
}

// takeEarlyArguments returns the arguments that came before the call's name.
func (out *output) takeEarlyArguments() string {
	early := out.arguments.String()
	out.arguments.Reset()
	return early
}

func (r *reply) addArguments(out *output, delta jsonx.Value) {
	piece := out.deltas.Next(delta)
	out.arguments.WriteString(piece)
	if out.announced && piece != "" {
		r.events = r.calls.Add(r.events, upstream.CallDelta{Index: &out.number, Arguments: jsonx.AppendString(nil, piece)})
	}
}

func (r *reply) completeCall(out *output, it *outputItem) {
	r.announce(out, it)
	whole := jsonx.Text(it.Arguments)
	if it.Arguments.Kind() == '{' {
		whole = string(it.Arguments)
	}
	if rest, continues := strings.CutPrefix(whole, out.arguments.String()); continues {
		r.addArguments(out, jsonx.AppendString(nil, rest))
	}
}
