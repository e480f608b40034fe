package conformance

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// sent is what the upstream must have received.
type sent struct {
	// Messages are facts in order, and Anywhere in any order.
	Messages, Anywhere []fact
	// Params maps "path|other.path" to a value that one of them covers.
	Params map[string]json.RawMessage
	// InOrder and Lacks are substrings of the body.
	InOrder, Lacks []string
	Or             *sent
}

// fact is one piece of a conversation. A wanted text is a substring, and a wanted role may be "a|b".
type fact struct {
	Role                                 string
	Text, Result, Reasoning, Image, Call *string
	// Arguments are those of the call, and Of those of the call that a result answers.
	Arguments, Of json.RawMessage
}

func (want *sent) check(body string, conversation sim.Conversation) error {
	if want.Or != nil && want.Or.check(body, conversation) == nil {
		return nil
	}
	facts := factsOf(conversation)
	rest, offset := facts, 0
	for _, wanted := range want.Messages {
		for len(rest) > 0 && wanted.endIn(rest[0], offset) < 0 {
			rest, offset = rest[1:], 0
		}
		if len(rest) == 0 {
			return fmt.Errorf("%s is missing or out of order in %s", sim.JSON(wanted), body)
		}
		offset = wanted.endIn(rest[0], offset)
	}
	for _, wanted := range want.Anywhere {
		if !slices.ContainsFunc(facts, func(got fact) bool { return wanted.endIn(got, 0) >= 0 }) {
			return fmt.Errorf("%s is missing in %s", sim.JSON(wanted), body)
		}
	}
	for paths, value := range want.Params {
		if !slices.ContainsFunc(strings.Split(paths, "|"), func(path string) bool { return covers(gjson.Get(body, path), gjson.ParseBytes(value)) }) {
			return fmt.Errorf("%s is not %s in %s", paths, value, body)
		}
	}
	after, found := body, false
	for _, text := range want.InOrder {
		if _, after, found = strings.Cut(after, text); !found {
			return fmt.Errorf("%q is missing or out of order in %s", text, body)
		}
	}
	for _, text := range want.Lacks {
		if strings.Contains(body, text) {
			return fmt.Errorf("%q is in %s", text, body)
		}
	}
	return nil
}

func factsOf(conversation sim.Conversation) (facts []fact) {
	arguments := map[string][]byte{}
	for _, turn := range conversation.Turns {
		if turn.Reasoning != "" {
			facts = append(facts, fact{Reasoning: &turn.Reasoning})
		}
		if turn.Role == sim.Tool {
			facts = append(facts, fact{Result: &turn.Text, Arguments: arguments[turn.CallID]})
		} else if turn.Text != "" {
			facts = append(facts, fact{Role: turn.Role, Text: &turn.Text})
		}
		for _, image := range turn.Images {
			facts = append(facts, fact{Image: &image})
		}
		for _, made := range turn.Calls {
			arguments[made.ID] = []byte(made.Arguments)
			facts = append(facts, fact{Call: &made.Name, Arguments: arguments[made.ID]})
		}
	}
	return facts
}

// endIn returns where the wanted fact ends in the text of got, from offset on, or -1.
func (want fact) endIn(got fact, offset int) int {
	if want.Role != "" && !slices.Contains(strings.Split(want.Role, "|"), got.Role) {
		return -1
	}
	if arguments := gjson.ParseBytes(slices.Concat(want.Arguments, want.Of)); arguments.Type == gjson.String {
		// A string is a freeform input, wrapped under any key.
		if !slices.ContainsFunc(gjson.GetBytes(got.Arguments, "@values").Array(), func(v gjson.Result) bool { return v.Str == arguments.Str }) {
			return -1
		}
	} else if arguments.Exists() && !sameJSON(got.Arguments, []byte(arguments.Raw)) {
		return -1
	}
	for _, pair := range [][2]*string{{got.Text, want.Text}, {got.Result, want.Result}, {got.Reasoning, want.Reasoning}, {got.Image, want.Image}, {got.Call, want.Call}} {
		if pair[0] != nil && pair[1] != nil {
			if at := strings.Index((*pair[0])[offset:], *pair[1]); at >= 0 {
				return offset + at + len(*pair[1])
			}
		}
	}
	return -1
}

// covers reports whether got holds all of want. Objects may have further keys; arrays may not be longer.
func covers(got, want gjson.Result) bool {
	switch members := want.Map(); {
	case members["$oneOf"].Exists():
		return slices.ContainsFunc(members["$oneOf"].Array(), func(option gjson.Result) bool { return covers(got, option) })
	case want.IsArray():
		return got.IsArray() && slices.EqualFunc(got.Array(), want.Array(), covers)
	case want.IsObject():
		for name, value := range members {
			if !covers(got.Map()[name], value) {
				return false
			}
		}
		return got.IsObject()
	default:
		return sameJSON([]byte(got.Raw), []byte(want.Raw))
	}
}
