package promptcache

import (
	"strings"
	"testing"
	"unicode"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

const hourMarker = `{"type":"ephemeral","ttl":"1h"}`

// place takes a letter for each block: t(ool), s(ystem), u(ser), a(ssistant), and x for user input that can
// have no marker. A capital has the client's marker. In the result, * is a standard marker.
func place(prompt string) string {
	sections := map[rune]Section{'t': Tool, 's': Instruction, 'u': Input, 'x': Input, 'a': Reply}
	var blocks []Block
	for _, letter := range prompt {
		block := Block{Section: sections[unicode.ToLower(letter)]}
		if letter != 'x' {
			block.Marker = new(jsonx.Value)
		}
		if unicode.IsUpper(letter) {
			*block.Marker = jsonx.Value(hourMarker)
		}
		blocks = append(blocks, block)
	}
	Place(blocks)
	result := []byte(strings.ToLower(prompt))
	for i, block := range blocks {
		if block.isMarked() && string(*block.Marker) == hourMarker {
			result[i] = byte(unicode.ToUpper(rune(result[i])))
		} else if block.isMarked() {
			result[i] = '*'
		}
	}
	return string(result)
}

func TestPlace(t *testing.T) {
	longTurn := strings.Repeat("a", 15) + strings.Repeat("u", 14)
	for prompt, want := range map[string]string{
		"":                      "",
		"u":                     "*",
		"ttssuu":                "tts*u*",
		"ttu":                   "t**",
		"suauuaaux":             "*uau*aa*x",
		"suaua":                 "**a*a", // a prefilled answer is no reply yet
		"su" + longTurn + "u":   "**" + longTurn + "*",
		"tSuaU":                 "tSuaU",
		"tSu" + longTurn + "U":  "tSU" + longTurn + "U",
		"tSu" + longTurn + "u":  "tSu" + longTurn + "u",
		"TSSu" + longTurn + "U": "TSSu" + longTurn + "U",
		"TSUaUaUaU":             "TsuaUaUaU",
	} {
		if got := place(prompt); got != want {
			t.Errorf("%s\n got %s\nwant %s", prompt, got, want)
		}
	}
}
