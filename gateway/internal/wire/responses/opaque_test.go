package responses

import (
	"slices"
	"testing"
)

func TestASocketKeepsUnknownItemsOfEveryTurn(t *testing.T) {
	read := func(input string) *Message {
		message, err := ReadMessage([]byte(`{"type":"response.create","store":false,"input":` + input + `}`))
		if err != nil {
			t.Fatal(err)
		}
		return message
	}
	earlier, err := read(`"hi"`).Extend(nil, []byte(`{"response":{"id":"resp_1","output":[{"type":"x_call","n":1}]}}`))
	if err != nil {
		t.Fatal(err)
	}
	req, err := read(`[{"type":"x_call_output","n":2}]`).Decode(earlier, nil)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, kept := range req.Messages[1].Parts {
		got = append(got, kept.Name+string(kept.Extra))
	}
	if want := []string{`x_call{"n":1}`, `x_call_output{"n":2}`}; !slices.Equal(got, want) {
		t.Errorf("the items are %q, want %q", got, want)
	}
}
