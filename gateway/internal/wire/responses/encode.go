package responses

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/sse"
	"github.com/xadapter/x-adapter/providers"
)

type event struct {
	Type string `json:"type"`

	Item *outputItem `json:"item,omitzero"`

	ItemID       string      `json:"item_id,omitzero"`
	OutputIndex  *int        `json:"output_index,omitzero"`
	ContentIndex *int        `json:"content_index,omitzero"`
	SummaryIndex *int        `json:"summary_index,omitzero"`
	Logprobs     []struct{}  `json:"logprobs,omitzero"`
	Part         *outputPart `json:"part,omitzero"`
	Text         *string     `json:"text,omitzero"`
	Name         string      `json:"name,omitzero"`
	Arguments    jsonx.Value `json:"arguments,omitzero"`
	Input        *string     `json:"input,omitzero"`

	AnnotationIndex *int        `json:"annotation_index,omitzero"`
	Annotation      jsonx.Value `json:"annotation,omitzero"`

	Sequence *int `json:"sequence_number,omitzero"`
}

type encoder struct {
	reply  *wire.Reply
	out    *sse.Buffer
	echo   []byte // the members of echoed, encoded once: the tools can be far longer than the reply
	tools  toolbox
	sealed bool // the client asked for encrypted_content
	// input is kept for a response that will be stored.
	input []item
	// compacting says that the output is one compaction item, and not the reply's blocks.
	compacting bool
	// final is the finished response, once it has been made.
	final *response

	sequence int
	index    int    // of the open item
	head     string // of its deltas
	wrapped  bool   // it is a custom call, whose input is known only at the end
	// search is an open tool search or opaque item. It has no deltas, so it is sent once it is complete.
	search *wire.Block
}

// eventPrefixes returns the prefix of an item's part events, if it has parts, and that of its deltas.
func eventPrefixes(it *outputItem) (part, value string) {
	switch it.Type {
	case "message":
		return "response.content_part", "response.output_text"
	case "reasoning":
		return "response.reasoning_summary_part", "response.reasoning_summary_text"
	case "custom_tool_call":
		return "", "response.custom_tool_call_input"
	default:
		return "", "response.function_call_arguments"
	}
}

func (e *encoder) send(ev event) {
	ev.Sequence = &e.sequence
	e.out.Event(ev.Type, &ev)
	e.sequence++
}

// sendResponse sends an event that holds the whole response.
func (e *encoder) sendResponse(typ string, r *response) {
	head := fmt.Appendf(nil, `{"type":%q,"response":`, typ)
	e.out.Joined(typ, head, unclosed(r), e.echo, fmt.Appendf(nil, `},"sequence_number":%d}`, e.sequence))
	e.sequence++
}

// itemEvent starts an event about the content of an item.
func (e *encoder) itemEvent(it *outputItem, typ string) event {
	ev := event{Type: typ, ItemID: it.ID, OutputIndex: &e.index}
	if it.Content != nil {
		ev.ContentIndex = new(0)
	} else if it.Summary != nil {
		ev.SummaryIndex = new(0)
	}
	if strings.HasPrefix(typ, "response.output_text") {
		ev.Logprobs = []struct{}{}
	}
	return ev
}

func (it *outputItem) part() *outputPart {
	if it.Content != nil {
		return &it.Content[0]
	}
	return &it.Summary[0]
}

func (e *encoder) Start() {
	e.sendResponse("response.created", e.response())
	e.KeepAlive()
}

func (e *encoder) Open(block *wire.Block) {
	it := e.item(block)
	if it.Type == "tool_search_call" || block.Kind == providers.OpaquePart {
		e.search = block
		return
	}
	bare := it
	bare.Content = bare.Content[:0]
	bare.Summary = bare.Summary[:0]
	e.send(event{Type: "response.output_item.added", OutputIndex: &e.index, Item: &bare})

	part, value := eventPrefixes(&it)
	if part != "" {
		added := e.itemEvent(&it, part+".added")
		added.Part = it.part()
		e.send(added)
	}
	delta := e.itemEvent(&it, value+".delta")
	e.head = "event: " + delta.Type + "\ndata: " + string(unclosed(&delta)) + `,"delta":`
	e.wrapped = it.Input != nil
}

func (e *encoder) Delta(text string) {
	if e.wrapped || e.search != nil {
		return
	}
	var digits [20]byte // Itoa would allocate for each delta
	sequence := strconv.AppendInt(digits[:0], int64(e.sequence), 10)
	e.out.Delta(e.head, text, `,"sequence_number":`+string(sequence)+"}")
	e.sequence++
}

func (e *encoder) Close(block *wire.Block) {
	it := e.item(block)
	if e.search != nil {
		e.search = nil
		e.send(event{Type: "response.output_item.added", OutputIndex: &e.index, Item: &it})
		e.send(event{Type: "response.output_item.done", OutputIndex: &e.index, Item: &it})
		e.index++
		return
	}
	if e.wrapped {
		e.wrapped = false
		e.Delta(*it.Input)
	}
	e.sendAnnotations(&it)
	part, value := eventPrefixes(&it)
	done := e.itemEvent(&it, value+".done")
	if part == "" {
		done.Name, done.Arguments, done.Input = it.Name, it.Arguments, it.Input
		e.send(done)
	} else {
		done.Text = &it.part().Text
		e.send(done)
		done = e.itemEvent(&it, part+".done")
		done.Part = it.part()
		e.send(done)
	}
	e.send(event{Type: "response.output_item.done", OutputIndex: &e.index, Item: &it})
	e.index++
}

func (e *encoder) KeepAlive() { e.sendResponse("response.in_progress", e.response()) }

func (e *encoder) Finish() {
	final := e.finished()
	e.sendResponse("response."+final.Status, final)
	e.out.Done()
}

func (e *encoder) Fail(failure *providers.Error) {
	final := e.response()
	final.Status = "failed"
	final.Error = new(wire.NewOpenAIEnvelope(failure).Error)
	e.sendResponse("response.failed", final)
	e.out.Done()
}
