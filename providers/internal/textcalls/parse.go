package textcalls

import (
	"errors"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

// Call is one call of a tool.
type Call struct {
	Name string
	// Arguments is a JSON object.
	Arguments string
}

// The reasons why markup is not a call. They are shown to users, and hold none of the markup.
var (
	errIncomplete  = errors.New("it is cut short or malformed")
	errTextAfter   = errors.New("text follows it")
	errMisplaced   = errors.New("it does not start a line, or is inside code")
	errTooLong     = errors.New("it is longer than max_buffered_bytes")
	errAmbiguous   = errors.New("the end of an argument is ambiguous")
	errBadJSON     = errors.New("its JSON is not valid, or repeats a key")
	errNotOffered  = errors.New("it names a tool that was not offered")
	errWrongType   = errors.New("an argument has the wrong type")
	errMissing     = errors.New("it lacks a required argument")
	errNotAnObject = errors.New("its arguments are not an object")
)

// parser reads markup in one form. It takes all of it or nothing.
type parser struct {
	*form
	tools offered
	// rest is the markup that is not yet read.
	rest  string
	calls []Call
}

// parse reads markup, which must hold calls in this form and nothing else.
func (f *form) parse(markup string, tools offered) ([]Call, error) {
	p := &parser{form: f, tools: tools, rest: markup}
	for {
		if err := p.readBlock(); err != nil {
			return nil, err
		}
		if trimSpace(p.rest) == "" {
			return p.calls, nil
		}
		if f.wholeReply || !p.sees(f.opener()) {
			return nil, errTextAfter
		}
	}
}

// sees reports whether the pattern comes next, after any white space.
func (p *parser) sees(next pattern) bool {
	_, verdict := next.match(trimSpace(p.rest))
	return verdict == matches
}

// read takes the pattern, which must come next.
func (p *parser) read(next pattern) (match, error) {
	found, verdict := next.match(trimSpace(p.rest))
	if verdict != matches {
		return match{}, errIncomplete
	}
	p.rest = found.rest
	return found, nil
}

func (p *parser) readBlock() error {
	if !p.block.exists() {
		return p.readCall()
	}
	if _, err := p.read(p.block.open); err != nil {
		return err
	}
	if err := p.readCalls(); err != nil {
		return err
	}
	_, err := p.read(p.block.close)
	return err
}

func (p *parser) readCalls() error {
	for {
		if err := p.readNext(); err != nil {
			return err
		}
		if !p.seesAnotherCall() {
			return nil
		}
	}
}

func (p *parser) readNext() error {
	if p.call.exists() {
		return p.readCall()
	}
	return p.readJSONCalls()
}

func (p *parser) seesAnotherCall() bool {
	if p.call.exists() {
		return p.sees(p.call.open)
	}
	return p.severalObjects && p.sees("{")
}

func (p *parser) readCall() error {
	head, err := p.read(p.call.open)
	if err != nil {
		return err
	}
	tool, err := p.tools.find(strings.TrimPrefix(head.name, "functions.")) // Kimi's prefix
	if err != nil {
		return err
	}
	arguments, err := p.readArguments(tool)
	if err != nil {
		return err
	}
	if _, err := p.read(p.call.close); err != nil {
		return err
	}
	return p.add(tool, arguments)
}

func (p *parser) readArguments(tool *tool) (jsonx.Value, error) {
	if !p.argument.exists() || p.sees("{") {
		return p.readJSON()
	}
	var members []jsonx.Member
	for p.sees(p.argumentOpener()) {
		member, err := p.readArgument(tool)
		if err != nil {
			return nil, err
		}
		members = append(members, member)
	}
	return jsonx.Object(members), nil
}

// argumentOpener returns the pattern with which the next argument would start.
func (p *parser) argumentOpener() pattern {
	if p.untyped != "" && p.sees(p.untyped) {
		return p.untyped
	}
	return p.argument.open
}

// readArgument reads a raw value. These forms have no escapes, so a value ends at the first closer.
func (p *parser) readArgument(tool *tool) (jsonx.Member, error) {
	head, err := p.read(p.argumentOpener())
	if err != nil {
		return jsonx.Member{}, err
	}
	closer := pattern(strings.Replace(string(p.argument.close), "$name", head.name, 1))
	if strings.ContainsAny(head.name, "~$") && closer != p.argument.close {
		return jsonx.Member{}, errAmbiguous // the name would be read as a gap
	}
	text, end, ok := closer.find(p.rest)
	if !ok {
		return jsonx.Member{}, errIncomplete
	}
	if strings.Contains(text, p.argument.open.literalStart()) {
		return jsonx.Member{}, errAmbiguous // the closer may belong to that inner argument
	}
	p.rest = end.rest
	if p.padded {
		text = strings.TrimSuffix(strings.TrimPrefix(text, "\n"), "\n")
	}
	value, err := tool.value(head.name, head.kind, text)
	return jsonx.Member{Name: head.name, Value: value}, err
}

// readJSONCalls reads {"name": …, "arguments": {…}}, or a list of those.
func (p *parser) readJSONCalls() error {
	value, err := p.readJSON()
	if err != nil {
		return err
	}
	calls := []jsonx.Value{value}
	if value.Kind() == '[' {
		if err := jsonx.Unmarshal(value, &calls); err != nil || len(calls) == 0 {
			return errIncomplete
		}
	}
	for _, call := range calls {
		if err := p.addJSONCall(call); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) addJSONCall(call jsonx.Value) error {
	var name string
	var arguments jsonx.Value
	for _, member := range jsonx.Members(call) {
		switch {
		case member.Name == "name":
			name = jsonx.Text(member.Value)
		case (member.Name == "arguments" || member.Name == "parameters") && arguments == nil:
			arguments = member.Value
		case member.Name != "id" && member.Name != "type":
			return errIncomplete // it may be the arguments under another name
		}
	}
	tool, err := p.tools.find(name)
	if err != nil {
		return err
	}
	if arguments == nil {
		arguments = jsonx.Value("{}")
	}
	return p.add(tool, arguments)
}

func (p *parser) add(tool *tool, arguments jsonx.Value) error {
	if err := tool.check(arguments); err != nil {
		return err
	}
	p.calls = append(p.calls, Call{Name: tool.name, Arguments: string(arguments)})
	return nil
}

func (p *parser) readJSON() (jsonx.Value, error) {
	value, rest, err := cutJSON(trimSpace(p.rest))
	p.rest = rest
	return value, err
}
