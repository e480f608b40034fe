package responses

import (
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/gateway/internal/wire"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/sse"
	"github.com/xadapter/x-adapter/providers"
)

const summaryPrompt = `Stop the work here, and write a summary of this conversation. It will replace the conversation, ` +
	`and whoever continues will see nothing else. Include what the user asked for, every instruction and preference that still applies, ` +
	`what has been done and decided, what is left to do, and the exact names, paths, values and errors that the work needs. ` +
	`Carry over what an earlier summary says. Use the language of the conversation. Reply with the summary alone, and call no tool.`

const summaryHeading = "The conversation so far was replaced by this summary. Continue from it.\n\n"

// The content of a compaction item is <mark>.<version>.<CRC-32 in hex>.<the summary in base64url>.
// Clients store it with their sessions, so every version must stay readable.
const (
	compactionMark    = "xa-compaction"
	compactionVersion = "1"
)

// keptUserBytes limits the user's messages that stay beside a summary, so that a compaction always makes room.
const keptUserBytes = 32 << 10

func packSummary(summary string) string {
	text := []byte(summary)
	return strings.Join([]string{compactionMark, compactionVersion, checksum(text), base64.RawURLEncoding.EncodeToString(text)}, ".")
}

func checksum(text []byte) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE(text)) }

func unpackSummary(content string) (string, error) {
	refuse := func(problem, hint string) (string, error) {
		refusal := wire.Invalid("encrypted_content", problem)
		refusal.Hint = hint
		return "", refusal
	}
	const startAgain = "send the conversation without this item, or start a new one"
	rest, ours := strings.CutPrefix(strings.TrimSpace(content), compactionMark+".")
	if !ours {
		return refuse("is not a compaction that x-adapter made, and only the service that made it can read it", startAgain)
	}
	version, rest, _ := strings.Cut(rest, ".")
	if version != compactionVersion {
		return refuse("is a compaction from a newer x-adapter", "run `x-adapter update`")
	}
	sum, encoded, _ := strings.Cut(rest, ".")
	text, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || checksum(text) != sum {
		return refuse("is a damaged compaction", "send it exactly as it was returned; or "+startAgain)
	}
	return string(text), nil
}

func (d *decoder) readCompaction(it *item) error {
	summary, err := unpackSummary(it.Encrypted)
	if err != nil {
		return err
	}
	d.add(providers.User, wire.Text(summaryHeading+summary))
	return nil
}

// askForSummary turns the request into one for a summary of its conversation.
func (d *decoder) askForSummary() {
	d.add(providers.User, wire.Text(summaryPrompt))
	d.out.Tools = nil
	d.out.ToolChoice = providers.ToolChoice{}
	d.out.Format = providers.Format{}
	d.out.Summary = summaryMessage
}

func summaryOf(reply *wire.Reply) string {
	var text strings.Builder
	for _, block := range reply.Blocks {
		if block.Kind == providers.TextPart {
			text.WriteString(block.Text.String())
		}
	}
	return strings.TrimSpace(text.String())
}

// summaryMessage refuses a reply that is not a whole summary, since the client would throw its conversation away for it.
func summaryMessage(reply *wire.Reply) (providers.Message, error) {
	summary := summaryOf(reply)
	failure := &providers.Error{Kind: providers.KindServer, Code: "compaction_failed", Hint: "try again, or compact with another model"}
	switch {
	case reply.CutShort():
		failure.Message = "the output limit or a filter cut the summary short"
	case summary == "" || reply.Reason == providers.ToolCalls:
		failure.Message = "the model wrote no summary"
	default:
		return providers.Message{Role: providers.User, Parts: []providers.Part{wire.Text(summaryHeading + summary)}}, nil
	}
	return providers.Message{}, failure
}

func compactionItem(reply *wire.Reply) outputItem {
	return outputItem{ID: "cmp_" + reply.ID, Type: "compaction", Encrypted: packSummary(summaryOf(reply))}
}

// triggerEncoder answers a compaction_trigger. The client is shown none of the
// model's blocks, only the one item that is made from them at the end.
type triggerEncoder struct{ *encoder }

func (triggerEncoder) Open(*wire.Block)  {}
func (triggerEncoder) Delta(string)      {}
func (triggerEncoder) Close(*wire.Block) {}

func (e triggerEncoder) Finish() {
	it := &e.finished().Output[0]
	e.send(event{Type: "response.output_item.added", OutputIndex: new(0), Item: it})
	e.send(event{Type: "response.output_item.done", OutputIndex: new(0), Item: it})
	e.encoder.Finish()
}

// CompactCodec is the codec of POST /v1/responses/compact.
func CompactCodec() *wire.Codec {
	codec := Codec()
	codec.Decode = decodeCompact
	return codec
}

func decodeCompact(body []byte, stored wire.Items) (*wire.Request, error) {
	in := request{body: body}
	if err := wire.Unmarshal(body, &in); err != nil {
		return nil, err
	}
	if strings.TrimSpace(in.Model) == "" {
		return nil, wire.Invalid("model", "is required: it writes the summary")
	}
	if in.Stream {
		return nil, wire.Invalid("stream", "is not served here; to stream a compaction, end the input of a response with a compaction_trigger item")
	}
	in.Echoed.Store = new(false)
	d := &decoder{stored: stored, compacting: true}
	if err := d.read(&in); err != nil {
		return nil, err
	}
	kept := keptMessages(in.items())
	d.out.NewEncoder = func(reply *wire.Reply, events *sse.Buffer) wire.Encoder {
		return compactEncoder{encoder: &encoder{reply: reply, out: events}, kept: kept}
	}
	return d.out, nil
}

// keptMessages returns the system and developer messages, and the user's newest.
func keptMessages(items []item) []item {
	var kept []item
	userBytes := 0
	for _, it := range slices.Backward(items) {
		if it.kind() != "message" || it.Role == "assistant" {
			continue
		}
		if it.Role == "user" {
			userBytes += contentBytes(&it.Content)
			if userBytes > keptUserBytes {
				continue
			}
		}
		kept = append(kept, it)
	}
	slices.Reverse(kept)
	return kept
}

// outlastingCompaction returns the items of an array that a summary does not replace: instructions and tools.
func outlastingCompaction(array []byte) ([]byte, error) {
	var items, kept []jsonx.Value
	if err := jsonx.Unmarshal(array, &items); err != nil {
		return nil, err
	}
	for _, encoded := range items {
		var it struct {
			Type string `json:"type"`
			Role string `json:"role"`
		}
		if err := jsonx.Unmarshal(encoded, &it); err != nil {
			return nil, err
		}
		if it.Role == "system" || it.Role == "developer" || it.Type == "additional_tools" {
			kept = append(kept, encoded)
		}
	}
	return jsonx.Marshal(kept), nil
}

// compactEncoder answers POST /v1/responses/compact, which is never streamed.
type compactEncoder struct {
	*encoder
	kept []item
}

func (e compactEncoder) Whole() ([]byte, error) {
	var output []any
	for i := range e.kept {
		output = append(output, e.kept[i].listed(e.reply.ID, i))
	}
	return jsonx.Body(struct {
		ID        string `json:"id"`
		Object    string `json:"object"`
		CreatedAt int64  `json:"created_at"`
		Output    []any  `json:"output"`
		Usage     *usage `json:"usage"`
	}{
		ID: ID(e.reply), Object: "response.compaction", CreatedAt: e.reply.Created.Unix(),
		Output: append(output, compactionItem(e.reply)), Usage: usageOf(e.reply.Usage),
	}), nil
}
