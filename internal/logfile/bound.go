package logfile

import (
	"strconv"
	"strings"
)

// MaxShapeBytes has room for the longest shape of a built-in provider.
const MaxShapeBytes = 4096

// OneLine makes a provider's text one printable line. Past maxBytes it is cut, and ends with "...".
func OneLine(text string, maxBytes int) string {
	var line strings.Builder
	for _, r := range text {
		if line.Len() >= maxBytes {
			line.WriteString("...")
			break
		}
		if !strconv.IsPrint(r) {
			r = ' '
		}
		line.WriteRune(r)
	}
	return strings.TrimSpace(line.String())
}
