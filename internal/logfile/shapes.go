package logfile

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

// The messages of the lines about a provider's model list.
const (
	CatalogFetched  = "catalog.fetched"
	CatalogFailed   = "catalog.fetch_failed"
	CatalogFallback = "catalog.fallback_used"
)

// Exchange is a line that has a shape: a failed request, a fetch of a model list, or a provider's own note.
type Exchange struct {
	Request Request `json:",embed"`

	Provider     string `json:"provider"`
	Realm        string `json:"realm"`
	UpstreamCode string `json:"upstream_error_code"`
	Shape        string `json:"shape"`
	// ReplyShape is logged by a provider, for a reply that it passed on but did not wholly understand.
	ReplyShape string `json:"reply_shape"`
}

// Exchanges calls emit with each one since a time, in no fixed order. It starts with
// the newest file, so that what is missing when ctx ends is the oldest.
func Exchanges(ctx context.Context, base string, since time.Time, emit func(Exchange)) error {
	files, err := list(base)
	if err != nil {
		return err
	}
	firstDay := since.UTC().Format(time.DateOnly)
	for _, file := range slices.Backward(files) {
		if file.Day < firstDay {
			break
		}
		_, err := new(Reader).readFrom(ctx, file.Path, 0, func(line []byte) {
			var exchange Exchange
			if !bytes.Contains(line, []byte(`shape":`)) || jsonx.Unmarshal(line, &exchange) != nil {
				return
			}
			hasShape := exchange.Shape != "" || exchange.ReplyShape != ""
			if hasShape && !exchange.Request.Time.Before(since) {
				emit(exchange)
			}
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // pruned since it was listed
			return err
		}
	}
	return nil
}
