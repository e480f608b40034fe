// Package tokens estimates token counts, for count_tokens and for upstreams that
// report none. Vocabularies differ by model, so it errs a little high: clients
// decide from these figures when to compact a conversation.
package tokens

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/xadapter/x-adapter/providers"
)

const (
	asciiPerToken = 3.5
	perMessage    = 4
	perImage      = 1600
	// A PDF page is some 50 kB of base64, and costs some 2,000 tokens.
	documentBytesPerToken = 25
)

// Tally adds up text. A character outside ASCII counts as one token.
type Tally struct{ ascii, tokens int }

// Add counts text, eight bytes at a step, since an agent resends its whole history with every turn.
func Add[T ~string | ~[]byte](t *Tally, text T) {
	t.ascii += len(text)
	for ; len(text) >= 8; text = text[8:] {
		t.addWord(binary.LittleEndian.Uint64([]byte(text[:8])))
	}
	for i := range len(text) {
		t.addWord(uint64(text[i]))
	}
}

func (t *Tally) addWord(word uint64) {
	high := word & 0x8080808080808080
	t.ascii -= bits.OnesCount64(high)
	t.tokens += bits.OnesCount64(high & (word << 1)) // a character's first byte is 11xxxxxx
}

// Total returns the estimate.
func (t *Tally) Total() int { return t.tokens + int(math.Ceil(float64(t.ascii)/asciiPerToken)) }

// Input estimates all that the model reads of a request.
func Input(req *providers.Request) int {
	var t Tally
	for _, message := range req.Messages {
		t.addParts(message.Parts)
		if message.Role != providers.System {
			t.tokens += perMessage
		}
	}
	for i := range req.Tools {
		tool := &req.Tools[i]
		t.tokens += 2 * perMessage
		Add(&t, tool.Name)
		Add(&t, tool.Description)
		Add(&t, tool.Schema)
	}
	Add(&t, req.Format.Schema)
	return max(t.Total(), 1)
}

func (t *Tally) addParts(parts []providers.Part) {
	for i := range parts {
		switch part := &parts[i]; part.Kind {
		case providers.ImagePart:
			t.tokens += perImage
		case providers.DocumentPart:
			t.tokens += max(perImage, len(part.Media.Base64)/documentBytesPerToken)
		default:
			Add(t, part.Name)
			Add(t, part.Text)
			t.addParts(part.Content)
		}
	}
}

// InputAtMost is a bound on Input that reads no text.
func InputAtMost(req *providers.Request) int {
	size := len(req.Format.Schema)
	for i := range req.Messages {
		size += 2*perMessage + sizeOf(req.Messages[i].Parts)
	}
	for i := range req.Tools {
		tool := &req.Tools[i]
		size += 4*perMessage + len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	return size/2 + 1 // no token is estimated for less than two bytes
}

func sizeOf(parts []providers.Part) (size int) {
	for i := range parts {
		part := &parts[i]
		size += len(part.Name) + len(part.Text) + len(part.Extra) + sizeOf(part.Content)
		if part.Media != nil {
			size += 2 * max(perImage, len(part.Media.Base64)/documentBytesPerToken)
		}
	}
	return size
}
