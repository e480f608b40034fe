package textcalls

import (
	"strings"

	"github.com/xadapter/x-adapter/providers"
)

// thinkTags wrap a model's thinking. "$name" in a closer repeats the opener's.
var thinkTags = []element{
	{"<think>", "</think>"},
	{"<seed:think>", "</seed:think>"},
	{"<mm:think>", "</mm:think>"},
	{"<think_never_used_$name>", "</think_never_used_$name>"},
	{"<|open|>think<|sep|>", "<|close|>think<|sep|>"},
}

// Thinking turns a think tag at the very start of an answer into reasoning.
func Thinking(reply Stream) Stream { return apply(reply, &thinkFilter{}) }

type thinkState int

const (
	beforeTag thinkState = iota
	insideTag
	// afterTag skips the blank lines between the closer and the answer.
	afterTag
	answering
)

// thinkFilter turns a think tag at the very start of an answer into reasoning. Anywhere else, the tag is text.
type thinkFilter struct {
	state thinkState
	// start is the answer so far, until it is known whether a tag opens it.
	start string
	// closer finds the end of the thinking.
	closer finder
}

func (f *thinkFilter) take(event providers.Event, out *batch) error {
	switch event.Kind {
	case providers.Text:
		f.write(event.Text, out)
		return nil
	case providers.Call, providers.Finish, providers.Opaque, providers.Annotation:
		f.release(out)
	}
	out.add(event)
	return nil
}

func (f *thinkFilter) write(text string, out *batch) {
	if f.state == beforeTag {
		text = f.open(text)
	}
	if f.state == insideTag {
		thinking, after, closed := f.closer.cut(text)
		out.addText(providers.Reasoning, thinking)
		if closed {
			f.state = afterTag
		}
		text = after
	}
	if f.state == afterTag {
		text = strings.TrimLeft(text, "\r\n")
		if text != "" {
			f.state = answering
		}
	}
	out.addText(providers.Text, text)
}

// open returns what follows the opener, or all of the text once it is clear that there is none.
func (f *thinkFilter) open(piece string) string {
	text := f.start + piece
	f.start = ""
	head := text[:min(len(text), maxOpenerBytes)]
	next := answering
	for _, tag := range thinkTags {
		found, verdict := ("~" + tag.open).match(head)
		if verdict == matches {
			f.state = insideTag
			f.closer = finder{wanted: strings.Replace(string(tag.close), "$name", found.name, 1)}
			return text[len(head)-len(found.rest):]
		}
		if verdict == undecided && len(head) < maxOpenerBytes {
			next = beforeTag
		}
	}
	f.state = next
	if next == beforeTag {
		f.start = text
		return ""
	}
	return text
}

func (f *thinkFilter) release(out *batch) {
	out.addText(providers.Text, f.start)
	out.addText(providers.Reasoning, f.closer.release())
	*f = thinkFilter{state: answering}
}
