package adjust

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/xadapter/x-adapter/providers"
)

const (
	// minQuote is the shortest text of a prompt that is taken for a quotation in a refusal.
	minQuote = 12
	// maxMatches bounds what one refusal can ask for, since each is tried on the whole request.
	maxMatches = 16
)

// Refusal is an upstream's error before any content.
type Refusal struct {
	// Status is zero for an error inside a 200 reply.
	Status int
	// Message is the upstream's whole explanation, and Body the reply that held it, if there was one.
	Message string
	Body    []byte
	// Failure is the error as the client would get it.
	Failure *providers.Error
}

// isAboutTheRequest includes 404 and 500, with which OpenRouter and llama.cpp refuse.
func (r Refusal) isAboutTheRequest() bool {
	statuses := []int{0, http.StatusBadRequest, http.StatusNotFound, http.StatusUnsupportedMediaType,
		http.StatusUnprocessableEntity, http.StatusInternalServerError, http.StatusNotImplemented}
	kinds := []providers.ErrorKind{providers.KindBadRequest, providers.KindUnsupported, providers.KindNotFound, providers.KindServer}
	return r.Message != "" && slices.Contains(statuses, r.Status) && slices.Contains(kinds, r.Failure.Kind)
}

// wording is a pattern over a refusal. It is compiled at the first one, which most runs never meet.
type wording func() *regexp.Regexp

// anyOf matches one of the patterns, in any letter case. In them, ~ stands for the quotation marks that may surround a name.
func anyOf(patterns ...string) wording {
	return sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?i)" + strings.ReplaceAll(strings.Join(patterns, "|"), "~", "[\\\\'\"`]{0,3}"))
	})
}

// words is a refusal as rows read it. A refusal may quote the prompt, which proves nothing
// about the model. So a whole text of the prompt is cut out, and words that are also
// somewhere in the prompt may adjust this request but are never remembered.
type words struct {
	text     string
	body     string
	overflow bool
	prompt   []string
	// matched is what the current row has found.
	matched []string
}

func readRefusal(refusal Refusal, req *providers.Request) *words {
	w := &words{text: refusal.Message, body: string(refusal.Body), overflow: refusal.Failure.Code == "context_length_exceeded"}
	for _, message := range req.Messages {
		w.addPrompt(message.Parts)
	}
	for _, tool := range req.Tools {
		w.prompt = append(w.prompt, tool.Description, string(tool.Schema))
	}
	for _, text := range w.prompt {
		text = strings.TrimSpace(text)
		if len(text) >= minQuote && len(text) < len(strings.TrimSpace(w.text)) {
			w.text = strings.ReplaceAll(w.text, text, "…")
		}
	}
	return w
}

func (w *words) addPrompt(parts []providers.Part) {
	for i := range parts {
		w.prompt = append(w.prompt, parts[i].Text)
		w.addPrompt(parts[i].Content)
	}
}

// mayBeQuoted reports whether all that the current row has found is in the prompt too.
func (w *words) mayBeQuoted() bool {
	// A server escapes what it quotes, so only letters and digits are compared.
	for _, match := range w.matched {
		match = lettersOf(match)
		if !slices.ContainsFunc(w.prompt, func(text string) bool { return strings.Contains(lettersOf(text), match) }) {
			return false
		}
	}
	return true
}

func lettersOf(text string) string {
	return strings.Map(func(r rune) rune {
		if r > 0x7f || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' {
			return r
		}
		return -1
	}, strings.ToLower(text))
}

// find returns what the pattern's groups hold, for each match, and notes the matches.
func (w *words) find(pattern wording) []string { return w.findIn(w.text, pattern) }

func (w *words) findIn(text string, pattern wording) (captured []string) {
	for _, match := range pattern().FindAllStringSubmatch(text, maxMatches) {
		w.matched = append(w.matched, match[0])
		captured = append(captured, strings.Join(match[1:], ""))
	}
	return captured
}

// number returns the first number that the pattern captures, or zero.
func (w *words) number(pattern wording) int {
	for _, digits := range w.find(pattern) {
		if n, err := strconv.Atoi(strings.ReplaceAll(digits, ",", "")); err == nil {
			return n
		}
	}
	return 0
}

// recogniser returns the values of a row that a refusal of this draft asks for.
// It returns one empty value for a row that takes none, and nil for any other refusal.
type recogniser func(*words, *Draft) []string

// says recognises a refusal by its wording alone.
func says(patterns ...string) recogniser { return saysFor("", patterns...) }

// saysFor is says for one value of a row.
func saysFor(value string, patterns ...string) recogniser {
	pattern := anyOf(patterns...)
	return func(w *words, _ *Draft) []string {
		if w.find(pattern) == nil {
			return nil
		}
		return []string{value}
	}
}

// refusesField recognises a refusal of one of these fields as unknown.
func refusesField(value string, fields ...string) recogniser {
	return func(w *words, _ *Draft) []string {
		if slices.ContainsFunc(w.unknownFields(), func(field string) bool { return slices.Contains(fields, field) }) {
			return []string{value}
		}
		return nil
	}
}

// firstOf returns what the first recogniser to find something finds.
func firstOf(recognisers ...recogniser) recogniser {
	return func(w *words, d *Draft) []string {
		for _, recognise := range recognisers {
			w.matched = nil
			if values := recognise(w, d); values != nil {
				return values
			}
		}
		return nil
	}
}
