package logfile

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

// Readable writes a line of the log for a person: the time, the level, the message,
// then name=value for the rest. The result is one line, whatever the fields hold.
func Readable(line []byte, zone *time.Location) string {
	var when, level, message string
	var rest strings.Builder
	for _, member := range jsonx.Members(line) {
		text := jsonx.Text(member.Value)
		switch at, err := time.Parse(time.RFC3339, text); {
		case member.Name == "ts" && err == nil:
			when = at.In(zone).Format(time.DateTime)
		case member.Name == "level" && text != "":
			level = quoteIfAny(strings.ToUpper(text), " ")
		case member.Name == "message" && text != "":
			message = quoteIfAny(text, "")
		case member.Value.Kind() == '"':
			fmt.Fprintf(&rest, " %s=%s", quoteIfAny(member.Name, " ="), quoteIfAny(text, ` ="`))
		default:
			fmt.Fprintf(&rest, " %s=%s", quoteIfAny(member.Name, " ="), quoteIfAny(string(member.Value), ""))
		}
	}
	return strings.TrimSpace(fmt.Sprintf("%s %-5s %s%s", when, level, message, &rest))
}

// quoteIfAny quotes a text that is empty, or holds one of chars or something unprintable.
func quoteIfAny(text, chars string) string {
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) || strings.ContainsRune(chars, r) }) {
		return strconv.Quote(text)
	}
	return text
}
