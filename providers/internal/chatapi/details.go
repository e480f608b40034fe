package chatapi

import (
	"bytes"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/xadapter/x-adapter/internal/ids"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/sse"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/endpoint"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// OpenRouter's reasoning_details must go back unchanged, but they may arrive after the answer,
// where no client protocol has a place for them. So the endpoint remembers them: by the
// reply's first call, or by a digest of the question and the answer.

const detailsField = "reasoning_details"

// detailsKey with an empty id marks a model that has sent details.
func detailsKey(model, id string) endpoint.Key {
	return endpoint.Key{Kind: detailsField, Model: model, ID: id}
}

// detail is one entry of reasoning_details, which a stream sends in pieces.
type detail struct {
	typ, index string
	// fields has the latest value of each field. For textField, that is only the last piece.
	fields    []jsonx.Member
	textField string
	// text is the pieces so far, as a JSON string without its closing quote.
	text   []byte
	signed bool
}

// continuedBy reports whether piece is more of d. An encrypted entry always comes whole.
func (d *detail) continuedBy(piece *detail) bool {
	return d.textField != "" && d.typ == piece.typ && d.index == piece.index && (!d.signed || piece.text == nil)
}

func parseDetail(raw jsonx.Value) *detail {
	d := &detail{fields: jsonx.Members(raw)}
	for _, field := range d.fields {
		switch field.Name {
		case "type":
			d.typ = jsonx.Text(field.Value)
		case "index":
			d.index = jsonx.Text(field.Value)
		case "signature":
			d.signed = jsonx.Text(field.Value) != ""
		}
	}
	if d.typ != "reasoning.text" && d.typ != "reasoning.summary" {
		return d
	}
	d.textField = strings.TrimPrefix(d.typ, "reasoning.")
	for _, field := range d.fields {
		if field.Name == d.textField && field.Value.Kind() == '"' && !isBlank(field.Value) {
			d.text = bytes.Clone(field.Value[:len(field.Value)-1])
		}
	}
	return d
}

func isBlank(value jsonx.Value) bool { return jsonx.Present(value) == nil || string(value) == `""` }

func (d *detail) extend(piece *detail) {
	if d.text == nil {
		d.text = piece.text
	} else if piece.text != nil {
		d.text = append(d.text, piece.text[1:]...)
	}
	d.signed = d.signed || piece.signed
	for _, field := range piece.fields {
		i := slices.IndexFunc(d.fields, func(known jsonx.Member) bool { return known.Name == field.Name })
		if i < 0 {
			d.fields = append(d.fields, field)
		} else if !isBlank(field.Value) {
			d.fields[i] = field
		}
	}
}

func (d *detail) quotedText() jsonx.Value { return slices.Concat(d.text, []byte(`"`)) }

func (d *detail) whole() jsonx.Value {
	fields := slices.Clone(d.fields)
	for i := range fields {
		if d.text != nil && fields[i].Name == d.textField {
			fields[i].Value = d.quotedText()
		}
	}
	return jsonx.Object(fields)
}

// thinking collects what a reply says about the form of its reasoning.
type thinking struct {
	details []*detail
	bytes   int
	// inReasoning and inContent say which of the two plain fields have held reasoning.
	inReasoning, inContent bool
}

// maxDetailBytes is as much as is read of one reply's details, in all their pieces.
const maxDetailBytes = 32 << 20

// read returns the reasoning to show: thought, or the text of the details if the server sends no other.
func (t *thinking) read(d *delta, thought string) string {
	t.inReasoning = t.inReasoning || d.Reasoning.Kind() == '"' && !isBlank(d.Reasoning)
	t.inContent = t.inContent || !isBlank(d.ReasoningContent)
	if d.Details.Kind() != '[' {
		return thought
	}
	t.bytes += len(d.Details)
	var pieces []jsonx.Value
	if t.bytes > maxDetailBytes || jsonx.Unmarshal(d.Details, &pieces) != nil {
		t.details = nil // a part of them would be refused
		return thought
	}
	for _, raw := range pieces {
		if raw.Kind() != '{' {
			continue
		}
		piece := parseDetail(raw)
		if piece.text != nil && !t.inReasoning && !t.inContent {
			thought += jsonx.Text(piece.quotedText())
		}
		if n := len(t.details); n > 0 && t.details[n-1].continuedBy(piece) {
			t.details[n-1].extend(piece)
		} else {
			t.details = append(t.details, piece)
		}
	}
	return thought
}

// detailsKeeper watches the events of a reply, and remembers its details once it has finished.
type detailsKeeper struct {
	*reply
	req       *providers.Request
	answer    digest
	firstCall string
}

func (k *detailsKeeper) Event(event sse.Event) ([]providers.Event, upstream.Stage, error) {
	events, stage, err := k.reply.Event(event)
	for i := range events {
		k.watch(&events[i])
	}
	return events, stage, err
}

func (k *detailsKeeper) Document(body io.Reader) ([]providers.Event, error) {
	events, err := k.reply.Document(body)
	for i := range events {
		k.watch(&events[i])
	}
	return events, err
}

func (k *detailsKeeper) Finish(emit upstream.Emit) error {
	return k.reply.Finish(func(event providers.Event) bool {
		k.watch(&event)
		return emit(event)
	})
}

func (k *detailsKeeper) watch(event *providers.Event) {
	switch event.Kind {
	case providers.Text:
		k.answer.add(event.Text)
	case providers.Call:
		if k.firstCall != "" {
			return
		}
		if k.thinking.details != nil && !k.isNewID(event.CallID) {
			event.CallID = ids.NewCall()
		}
		k.firstCall = event.CallID
	case providers.Finish:
		k.keep(event)
	}
}

// isNewID reports whether a call will come back under this ID, and will be the only one with it.
func (k *detailsKeeper) isNewID(id string) bool {
	hasID := func(part providers.Part) bool { return part.CallID == id }
	inHistory := slices.ContainsFunc(k.req.Messages, func(m providers.Message) bool { return slices.ContainsFunc(m.Parts, hasID) })
	return id != "" && !inHistory && k.client.Recall(detailsKey(k.req.Model.ID, id)) == nil
}

func (k *detailsKeeper) keep(finish *providers.Event) {
	model := k.req.Model.ID
	if key := reasoningFieldKey(model); k.thinking.inReasoning && !k.thinking.inContent && k.client.Recall(key) == nil {
		k.mark(key)
	}
	if k.thinking.details == nil {
		return
	}
	var all, encrypted []jsonx.Value
	for _, d := range k.thinking.details {
		whole := d.whole()
		all = append(all, whole)
		if d.typ == "reasoning.encrypted" {
			encrypted = append(encrypted, whole)
		}
	}
	details := jsonx.Value(jsonx.Marshal(all))
	var saved jsonx.Value
	if encrypted != nil {
		saved = jsonx.Marshal(encrypted)
	}
	id := k.firstCall
	if id == "" {
		id = answerID(k.req.Messages, k.answer)
	}
	k.client.Remember(detailsKey(model, id), details, saved)
	k.mark(detailsKey(model, "")) // again each time, so that no details outlast it
	finish.Extra = string(jsonx.Object([]jsonx.Member{{Name: detailsField, Value: details}}))
}

// mark remembers a fact about the model.
func (k *detailsKeeper) mark(key endpoint.Key) {
	k.client.Remember(key, jsonx.Value("true"), jsonx.Value("true"))
}

// withDetails returns req with the details of its assistant messages, unless the client has sent them itself.
func (c *Client) withDetails(req *providers.Request) *providers.Request {
	if c.Recall(detailsKey(req.Model.ID, "")) == nil {
		return req
	}
	restored := *req
	restored.Messages = slices.Clone(req.Messages)
	for i := range restored.Messages {
		message := &restored.Messages[i]
		if message.Role != providers.Assistant {
			continue
		}
		fields := jsonx.Members(message.Extra)
		if slices.ContainsFunc(fields, func(field jsonx.Member) bool { return field.Name == detailsField }) {
			continue
		}
		if details := c.Recall(detailsKey(req.Model.ID, replyID(req.Messages[:i], message))); details != nil {
			message.Extra = []byte(jsonx.Object(append(fields, jsonx.Member{Name: detailsField, Value: details})))
		}
	}
	return &restored
}

// replyID returns the ID under which the details of an assistant message were kept.
func replyID(earlier []providers.Message, reply *providers.Message) string {
	var answer digest
	for i := range reply.Parts {
		switch part := &reply.Parts[i]; part.Kind {
		case providers.CallPart:
			return part.CallID
		case providers.TextPart:
			answer.add(part.Text)
		}
	}
	return answerID(earlier, answer)
}

// answerID tells equal answers apart by the user's message before each.
func answerID(earlier []providers.Message, answer digest) string {
	for _, message := range slices.Backward(earlier) {
		if message.Role != providers.User {
			continue
		}
		for i := range message.Parts {
			answer.add(message.Parts[i].Text)
			answer.add(message.Parts[i].CallID)
		}
		break
	}
	return "answer:" + strconv.FormatUint(uint64(answer), 16)
}

// digest is a running FNV-style hash of a text, without its white space, which clients trim.
type digest uint64

func (d *digest) add(text string) {
	const prime = 1099511628211
	for i := range len(text) {
		if text[i] > ' ' {
			*d = (*d ^ digest(text[i])) * prime
		}
	}
}
