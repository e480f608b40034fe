package journald_test

import (
	"log/slog"
	"maps"
	"testing"

	"github.com/coreos/go-systemd/v22/journal"

	"github.com/xadapter/x-adapter/service/internal/journald"
)

func TestEntriesHaveTruePrioritiesAndFields(t *testing.T) {
	var (
		message  string
		priority journal.Priority
		fields   map[string]string
	)
	log := slog.New(journald.NewHandler(func(m string, p journal.Priority, f map[string]string) error {
		message, priority, fields = m, p, f
		return nil
	})).With("provider", "trae")

	for level, want := range map[slog.Level]journal.Priority{slog.LevelInfo: journal.PriInfo, slog.LevelWarn: journal.PriWarning, slog.LevelError: journal.PriErr} {
		if log.Log(t.Context(), level, "failed", "request_id", "xa_1", "error", "two\nlines", "priority", 0); priority != want {
			t.Errorf("%v has priority %d, want %d", level, priority, want)
		}
	}
	if want := `failed provider=trae request_id=xa_1 error="two\nlines" priority=0`; message != want {
		t.Errorf("message = %s", message)
	}
	want := map[string]string{"PROVIDER": "trae", "REQUEST_ID": "xa_1", "ERROR": "two\nlines", "X_PRIORITY": "0", "SYSLOG_IDENTIFIER": "x-adapter"}
	if !maps.Equal(fields, want) {
		t.Errorf("fields = %v", fields)
	}
}
