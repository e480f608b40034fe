package catalog

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/logfile"
	"github.com/xadapter/x-adapter/providers"
)

// remindAfter is when a failure that goes on is logged again, so that it outlives the log's rotation.
const remindAfter = time.Hour

// fetchLog logs what changes in the fetches of one catalog. Some providers are asked on every request.
type fetchLog struct {
	log *slog.Logger
	// transient leaves failures to the command, which prints them itself.
	transient bool

	mu       sync.Mutex
	last     fetchLine
	loggedAt time.Time
}

// fetchLine is what tells one line from another. The error's text is left out, since it can hold a port or a time.
type fetchLine struct{ message, code, shape string }

func newFetchLog(log *slog.Logger, transient bool) *fetchLog {
	// Start as if after a success, so that a first success without a shape is not logged.
	return &fetchLog{log: log, transient: transient, last: fetchLine{message: logfile.CatalogFetched}}
}

func (f *fetchLog) note(catalog providers.Catalog, failure *providers.Error) {
	if failure != nil && f.transient {
		return
	}
	switch {
	case failure != nil:
		f.write(fetchLine{logfile.CatalogFailed, failure.Code, failure.Shape}, failure)
	case catalog.Warning != nil:
		f.write(fetchLine{logfile.CatalogFallback, catalog.Warning.Code, WarningShape(catalog)}, catalog.Warning)
	case !catalog.FromCache:
		f.write(fetchLine{message: logfile.CatalogFetched, shape: catalog.Shape}, nil)
	}
}

// WarningShape returns the shape of the fetch that a catalog's Warning is about.
func WarningShape(catalog providers.Catalog) string {
	if catalog.Warning.Shape != "" {
		return catalog.Warning.Shape
	}
	return catalog.Shape
}

func (f *fetchLog) write(line fetchLine, failure *providers.Error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	reminderDue := failure != nil && time.Since(f.loggedAt) >= remindAfter
	if line == f.last && !reminderDue {
		return
	}
	f.last = line
	f.loggedAt = time.Now()

	level := slog.LevelInfo
	var fields []slog.Attr
	if failure != nil {
		level = slog.LevelWarn
		fields = append(fields, slog.String("error_cause_code", failure.Code), slog.String("error", failure.Error()))
		if failure.UpstreamCode != "" {
			fields = append(fields, slog.String("upstream_error_code", failure.UpstreamCode))
		}
	}
	if line.shape != "" {
		fields = append(fields, slog.String("shape", logfile.OneLine(line.shape, logfile.MaxShapeBytes)))
	}
	f.log.LogAttrs(context.Background(), level, line.message, fields...)
}
