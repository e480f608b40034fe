package jsonx_test

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

// The shortcuts of this package must give what the library gives.

func addTexts(f *testing.F) {
	var everyByte []byte
	for c := range 256 {
		everyByte = append(everyByte, byte(c))
	}
	for _, text := range []string{
		"", "plain", `a"b\c/d`, "配置 🚀 \u2028 \ufffd <&>", "cut \xf0\x9f", string(everyByte), string(everyByte[:128]),
		strings.Repeat("\x01", 500), strings.Repeat("\tline \"一\"\n", 100),
		`\n\t\b\f\r\/\\\"`, `\u00e9\u4E00`, `\ud83d\ude80`, `\ud83d`, `\ude80\ud83d`, `\ud83dx\ude80`, `\ud83d\u0041`, `\ufffd`, `\u0000`,
	} {
		f.Add(text)
	}
}

type readText string

func (r *readText) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	text, err := jsonx.ReadText(dec)
	*r = readText(text)
	return err
}

func FuzzText(f *testing.F) {
	addTexts(f)
	f.Fuzz(func(t *testing.T, text string) {
		quoted, _ := jsontext.AppendQuote(nil, text)
		if got := jsonx.AppendString([]byte("x"), text); string(got) != "x"+string(quoted) {
			t.Fatalf("AppendString gives %q, want x and %q", got, quoted)
		}
		for _, value := range []jsonx.Value{quoted, jsonx.Value(`"` + text + `"`)} {
			var want string
			if jsonx.Unmarshal(value, &want) != nil {
				continue
			}
			if got := jsonx.Text(value); got != want {
				t.Fatalf("Text(%q) = %q, want %q", value, got, want)
			}
			var got []readText
			if err := jsonx.UnmarshalLarge([]byte(`["a",`+string(value)+`]`), &got); err != nil || len(got) != 2 || string(got[1]) != want {
				t.Fatalf("ReadText(%q) = %q, %v, want %q", value, got, err, want)
			}
		}
	})
}

func FuzzBody(f *testing.F) {
	addTexts(f)
	f.Fuzz(func(t *testing.T, text string) {
		long := strings.Repeat("x", 100) + text
		type item struct {
			Text    string            `json:"text,omitempty"`
			Pointer *string           `json:"pointer,omitempty"`
			Any     any               `json:"any"`
			Empty   []string          `json:"empty,omitempty"`
			Names   map[string]string `json:"names"`
			Unknown jsonx.Value       `json:",embed"`
		}
		one := item{
			Text: long, Pointer: &text, Any: []any{long, 0, text},
			Names: map[string]string{long: long, "b": text, "a": long}, Unknown: jsonx.Object([]jsonx.Member{{Name: long, Value: jsonx.Marshal(long)}}),
		}
		for _, value := range []any{long, one, []item{one, {}, one, one, one, one}} {
			if got, want := jsonx.Body(value), jsonx.Marshal(value); !bytes.Equal(got, want) {
				t.Fatalf("Body gives\n%s\nwant\n%s", got, want)
			}
		}
	})
}

func FuzzSeries(f *testing.F) {
	for _, stream := range []string{
		`{"id":"1","text":"a"}|{"id":"1","text":"b\n"}|{"id":"2","text":"c"}|{"id":"2","text":""}|{"id":"2","text":null}`,
		`{"id":"a","text":"a"}|{"id":"b","text":"a"}|{"id":"a","text":"b"}`,
		`{"text":"text"}|{"id":"text"}`,
		`{"text":"a"}|{"text":"b","id":"c"}|{"text":"b","text":"c"}|{"text":"d","text":"c"}`,
		`{"text":"a"}|{"text":"b\"}|{"text":"}|{"text":"\x"}|{"text":"a" }|{"text":"c"}`,
		`{"id":"","x":",","text":","}|{"id":""b"x":",","text":","}`,
	} {
		f.Add(stream)
	}
	type event struct {
		ID   string      `json:"id"`
		Text jsonx.Value `json:"text"`
	}
	f.Fuzz(func(t *testing.T, stream string) {
		var series jsonx.Series[event]
		for data := range bytes.SplitSeq([]byte(stream), []byte("|")) {
			var want event
			wantErr := jsonx.Unmarshal(data, &want)
			got, err := series.Decode(data, func(e *event) *jsonx.Value { return &e.Text })
			if (err != nil) != (wantErr != nil) || err == nil && !reflect.DeepEqual(*got, want) {
				t.Fatalf("%s gives %s, %v; want %s, %v", data, got, err, want, wantErr)
			}
			clear(data) // the reader uses its buffer again
		}
	})
}

func TestMeasure(t *testing.T) {
	for text, want := range map[string][2]int{
		`1`:                               {0, 0},
		`{"a":[{"b":null},null,[null]]}`:  {3, 4},
		`{"a":"{[\"{ null","b\\":[[{}]]}`: {4, 2},
		`["\\\"[[[`:                       {1, 0},
	} {
		if depth, objects := jsonx.Measure([]byte(text)); [2]int{depth, objects} != want {
			t.Errorf("%s: depth %d and %d objects, want %v", text, depth, objects, want)
		}
	}
}
