// Package redact makes text from a server or another program safe to show.
package redact

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Mask stands in the place of a secret.
const Mask = "<redacted>"

const (
	// maxScannedBytes bounds the work on a long text, of which only the ends are shown.
	maxScannedBytes = 16 << 10
	maxQuoteRunes   = 300
	// minSecretLength rules out a placeholder key such as "x", which is in every sentence.
	minSecretLength = 6
)

// credentials matches a token after its scheme, and the query of a URL.
var credentials = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(\b(?:Bearer|Cloud-IDE-JWT) )\S+|(https?://[^\s?]+\?)\S+`)
})

// Quote returns text as one short line, without these secrets, other credentials or control characters.
func Quote(text string, secrets ...string) string {
	return start([]rune(clean(text, secrets)), maxQuoteRunes)
}

// Excerpt is Quote for an error, whose point may come late. Of a long text it keeps the
// start, and then the place where point matches, or else the end. point may be nil.
func Excerpt(text string, point *regexp.Regexp, secrets ...string) string {
	const half, context = maxQuoteRunes / 2, 30
	line := clean(text, secrets)
	runes := []rune(line)
	if len(runes) <= maxQuoteRunes {
		return line
	}
	from := len(runes) - half
	if point != nil {
		if at := point.FindStringIndex(line); at != nil {
			from = min(from, utf8.RuneCountInString(line[:at[0]])-context)
		}
	}
	if from <= half {
		return start(runes, maxQuoteRunes)
	}
	return start(runes, half) + start(runes[from:], half)
}

func start(line []rune, length int) string {
	if len(line) > length {
		return string(line[:length]) + "…"
	}
	return string(line)
}

func clean(text string, secrets []string) string {
	for _, secret := range spellings(secrets) {
		text = strings.ReplaceAll(text, secret, Mask)
	}
	if len(text) > maxScannedBytes {
		_, end, _ := strings.Cut(text[len(text)-maxScannedBytes/2:], " ") // the first word may be half a credential
		text = text[:maxScannedBytes/2] + " " + end
	}
	text = credentials().ReplaceAllString(text, "$1$2"+Mask)
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return strings.ToValidUTF8(strings.Join(words, " "), "\uFFFD")
}

// spellings returns the secrets as a server may echo them: as they are, and escaped for a URL
// or for JSON. The longest come first, so that one that holds another is removed whole.
func spellings(secrets []string) []string {
	var all []string
	for _, secret := range secrets {
		if len(secret) < minSecretLength {
			continue
		}
		inQuery := url.QueryEscape(secret)
		all = append(all, secret, strings.ReplaceAll(secret, "/", `\/`), strings.ReplaceAll(secret, "+", " "))
		for _, escaped := range []string{inQuery, strings.ReplaceAll(inQuery, "%2F", "/"), url.PathEscape(secret), url.User(secret).String()} {
			all = append(all, escaped, lowerEscapes(escaped), url.QueryEscape(escaped))
		}
	}
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(all)
}

// lowerEscapes turns %2F into %2f.
func lowerEscapes(escaped string) string {
	pieces := strings.Split(escaped, "%")
	for i := 1; i < len(pieces); i++ {
		pieces[i] = strings.ToLower(pieces[i][:2]) + pieces[i][2:]
	}
	return strings.Join(pieces, "%")
}
