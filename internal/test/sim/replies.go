package sim

import (
	"io"
	"net/http"
)

// Status answers with a status and a JSON body. Headers are name, value pairs.
func Status(code int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}
}

// Stream answers 200 with an event stream of exactly these bytes, flushed
// chunk by chunk.
func Stream(chunks ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, chunk := range chunks {
			if _, err := io.WriteString(w, chunk); err != nil {
				return
			}
			if http.NewResponseController(w).Flush() != nil {
				return
			}
		}
	}
}

// Hang streams the chunks and stays silent until the caller hangs up. With no
// chunks, not even the status is sent.
func Hang(chunks ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		Stream(chunks...)(w, r)
		<-r.Context().Done()
	}
}

// Cut streams the chunks and then breaks the connection.
func Cut(chunks ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		Stream(chunks...)(w, r)
		panic(http.ErrAbortHandler)
	}
}
