// Package journald is a slog handler for systemd's journal. Lines on stderr all get
// one priority there, which would make `journalctl -p warning` useless.
package journald

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/coreos/go-systemd/v22/journal"
)

// Send is the type of journal.Send.
type Send func(message string, priority journal.Priority, fields map[string]string) error

type handler struct {
	send   Send
	attrs  []slog.Attr
	prefix string
}

// NewHandler returns a handler that gives each attribute as a field, and in the
// message too, which is all that journalctl shows by default.
func NewHandler(send Send) slog.Handler { return handler{send: send} }

func (h handler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.attrs = slices.Clip(h.attrs)
	for _, attr := range attrs {
		h.attrs = append(h.attrs, slog.Attr{Key: h.prefix + attr.Key, Value: attr.Value})
	}
	return h
}

func (h handler) WithGroup(name string) slog.Handler {
	h.prefix += name + "_"
	return h
}

func (h handler) Handle(_ context.Context, record slog.Record) error {
	var message strings.Builder
	message.WriteString(record.Message)
	fields := map[string]string{}
	add := func(key string, value slog.Value) {
		text := value.Resolve().String()
		fields[fieldName(key)] = text
		quoted := strconv.Quote(text)
		hasEscapes := quoted != `"`+text+`"`
		if hasEscapes || strings.Contains(text, " ") {
			text = quoted
		}
		message.WriteString(" " + key + "=" + text)
	}
	for _, attr := range h.attrs {
		add(attr.Key, attr.Value)
	}
	for attr := range record.Attrs {
		add(h.prefix+attr.Key, attr.Value)
	}
	fields["SYSLOG_IDENTIFIER"] = "x-adapter"

	priority := journal.PriInfo
	if record.Level >= slog.LevelError {
		priority = journal.PriErr
	} else if record.Level >= slog.LevelWarn {
		priority = journal.PriWarning
	}
	return h.send(message.String(), priority, fields)
}

// fieldName keeps to the capitals, digits and underscores that the journal takes.
func fieldName(key string) string {
	name := strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToUpper(key))
	startsWithLetter := name != "" && name[0] >= 'A' && name[0] <= 'Z'
	reserved := name == "MESSAGE" || name == "PRIORITY"
	if !startsWithLetter || reserved {
		return "X_" + name
	}
	return name
}
