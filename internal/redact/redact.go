// Package redact makes text from a server or another program safe to show.
package redact

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

const (
	// maxScannedBytes bounds the work on a long text, of which only the start is shown.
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
	for _, secret := range secrets {
		if len(secret) >= minSecretLength {
			text = strings.ReplaceAll(text, secret, "<redacted>")
		}
	}
	text = text[:min(len(text), maxScannedBytes)]
	text = credentials().ReplaceAllString(text, "$1$2<redacted>")
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > maxQuoteRunes {
		return string(line[:maxQuoteRunes]) + "…"
	}
	return string(line)
}
