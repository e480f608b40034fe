package upstream

import (
	"mime"
	"net/http"
	"slices"
	"strconv"

	"github.com/xadapter/x-adapter/providers/internal/shape"
)

// commonTypes are the content types that a shape names. A server can put anything in that header.
var commonTypes = []string{"text/event-stream", "application/json", "application/x-ndjson", "application/octet-stream", "text/html", "text/plain"}

// ShapeOf starts the shape of a declared endpoint's reply. It leaves out the host, which may be private.
func (s Service) ShapeOf(resp *http.Response) *shape.Recorder {
	recorder := shape.New(s.Secrets...)
	recorder.Set("status", strconv.Itoa(resp.StatusCode))
	recorder.Set("content_type", contentType(resp.Header))
	return recorder
}

func contentType(header http.Header) string {
	media, _, _ := mime.ParseMediaType(header.Get("Content-Type")) // empty if there is none to be read
	switch {
	case media == "":
		return "none"
	case slices.Contains(commonTypes, media):
		return media
	default:
		return "other"
	}
}
