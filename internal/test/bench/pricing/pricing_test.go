package pricing

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"unicode"
)

// blocks makes one of 1,000 tokens for each letter. A capital has a marker, and H one for an hour.
func blocks(letters string) (prompt []Block) {
	for _, letter := range letters {
		block := Block{Text: strings.Repeat(string(unicode.ToLower(letter)), 4000)}
		if letter == 'H' {
			block.Marker = &Marker{TTL: "1h"}
		} else if unicode.IsUpper(letter) {
			block.Marker = &Marker{}
		}
		prompt = append(prompt, block)
	}
	return prompt
}

func TestThePriceOfTheLastPrompt(t *testing.T) {
	far := strings.Repeat("x", 19)
	for _, c := range []struct {
		name, prompts string
		want          float64
	}{
		{"nothing is cached without a marker", "abc abc", 3000},
		{"a marker writes up to its block", "aBc", 2500 + 1000},
		{"the same marker reads", "aB aB", 200},
		{"a read needs a marker too", "aB abc", 3000},
		{"a later marker reads, and writes the rest", "aB abcD", 200 + 2500},
		{"only a marked prefix is an entry", "abC abD", 3750},
		{"an earlier marker does not find a later entry", "abC aBc", 2500 + 1000},
		{"the longest entry is read", "aBcD abcdE", 400 + 1250},
		{"a changed start voids all", "abC xbC", 3750},
		{"20 blocks on", "aB ab" + far + "Y", 200 + 20*1250},
		{"21 blocks on", "aB ab" + far + "xY", 23 * 1250},
		{"a second marker bridges the gap", "aB aB" + far + "xY", 200 + 21*1250},
		{"a short prefix is not cached", "Ab Ab", 2000},
		{"an hour costs more", "aHC", 4000 + 1250},
		{"four markers", "aBCDE", 6250},
	} {
		cache := Cache{}
		var got float64
		var err error
		for letters := range strings.FieldsSeq(c.prompts) {
			got, err = cache.Bill(blocks(letters))
		}
		if err != nil || math.Abs(got-c.want) > 1e-6 {
			t.Errorf("%s: got %v, %v; want %v", c.name, got, err, c.want)
		}
	}
}

func TestAFifthMarkerIsRefused(t *testing.T) {
	if _, err := (Cache{}).Bill(blocks("ABCDE")); err == nil {
		t.Error("it was billed")
	}
}

func TestTheBestMarkersCostTheLeast(t *testing.T) {
	cache, total := Cache{}, 0.0
	for _, letters := range []string{"aB", "abcD", "abcDe"} {
		price, _ := cache.Bill(blocks(letters))
		total += price
	}
	if least := Least([]float64{2000, 4000, 5000}); math.Abs(least-6600) > 1e-6 || math.Abs(total-least) > 1e-6 {
		t.Errorf("billed %v, and the least is %v; want 6600", total, least)
	}
}

func TestBothProtocolsGiveTheSameBlocks(t *testing.T) {
	const mark = `"cache_control":{"type":"ephemeral"}`
	for _, body := range []string{
		`{"messages":[{"role":"user","content":"q"},
			{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"f","input":{"a":1}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":"r",` + mark + `},{"type":"text","text":"u"}]}],
			"system":"s","tools":[{"name":"f","description":"d","input_schema":{},` + mark + `}],` + mark + `}`,
		`{"tools":[{"type":"function","function":{"name":"f","description":"d","parameters":{}},` + mark + `}],
			"messages":[{"role":"system","content":"s"},{"role":"user","content":[{"type":"text","text":"q"}]},
			{"role":"assistant","content":null,"tool_calls":[{"id":"1","function":{"name":"f","arguments":"{\"a\":1}"}}]},
			{"role":"tool","tool_call_id":"1","content":[{"type":"text","text":"r",` + mark + `}]},
			{"role":"user","content":[{"type":"text","text":"u",` + mark + `}]}]}`,
	} {
		prompt, err := Prompt([]byte(body))
		var seen []string
		for _, block := range prompt {
			seen = append(seen, fmt.Sprintf("%s:%t", block.Text, block.Marker != nil))
		}
		got := strings.Join(seen, " ")
		if want := `fd{}:true s:false q:false f{"a":1}:false r:true u:true`; got != want || err != nil {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestWhatVoidsTheCachedMessages(t *testing.T) {
	body := `{"thinking":{"type":"adaptive"},"messages":[{"role":"user","content":"` + strings.Repeat("q", 8000) + `"}],"cache_control":{}}`
	for _, c := range []struct {
		from, to string
		want     float64
	}{{"", "", 200}, {"adaptive", "disabled", 2500}, {"user", "assistant", 2500}} {
		cache := Cache{}
		var got float64
		for _, sent := range []string{body, strings.Replace(body, c.from, c.to, 1)} {
			prompt, _ := Prompt([]byte(sent))
			got, _ = cache.Bill(prompt)
		}
		if got != c.want {
			t.Errorf("%q for %q: got %v, want %v", c.to, c.from, got, c.want)
		}
	}
}
