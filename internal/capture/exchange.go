package capture

import "time"

// formatVersion is raised when a reader of the present format would misread a file.
const formatVersion = 1

// Exchange is one request of a client and all that came of it. It is the content of a file, and what inspect prints.
type Exchange struct {
	Version    int       `json:"version"`
	ID         string    `json:"id"`
	Began      time.Time `json:"began"`
	DurationMS int64     `json:"durationMs"`
	Outcome    `json:",embed"`

	Request Request `json:"request"`
	// Upstream is in the order in which the calls began.
	Upstream []Call `json:"upstream"`
	// Reply is what the client was sent. It is nil if the client left before that.
	Reply *Reply `json:"reply"`
	// Answer is the content of a streamed reply, with its deltas joined.
	Answer Body     `json:"answer,omitzero"`
	Notes  []string `json:"notes,omitempty"`
}

// Outcome is how the gateway saw a request end.
type Outcome struct {
	// Model is the one that was tried last, or else the name that the client gave.
	Model string `json:"model,omitzero"`
	// Status is as in the log: that of the error, even if a stream had begun with 200.
	Status    int      `json:"status"`
	ErrorCode string   `json:"errorCode,omitzero"`
	Error     string   `json:"error,omitzero"`
	Dropped   []string `json:"dropped,omitempty"`
	// Fallback names the members of a chain that were passed over, and why.
	Fallback string `json:"fallback,omitzero"`
}

// Call is one HTTP request to an upstream.
type Call struct {
	Model string `json:"model"`
	// Key is the fingerprint of the API key or token, which tells one from another.
	Key string `json:"key,omitzero"`
	// Continued says that an earlier exchange sent the request, and has its body and the start of the reply.
	Continued bool `json:"continued,omitzero"`
	// StartMS counts from the start of the exchange. It is negative for what a turn did while it waited for the client.
	StartMS int64 `json:"startMs"`
	// DurationMS ends with the last that was read of the reply.
	DurationMS int64   `json:"durationMs"`
	Request    Request `json:"request"`
	// Reply is nil if none came.
	Reply *Reply `json:"reply"`
	// Error is why no reply came, or why it broke off.
	Error string `json:"error,omitzero"`
}

// Request is an HTTP request, or a message on a WebSocket with the headers of its handshake.
type Request struct {
	Method  string            `json:"method"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	Body    Body              `json:"body"`
}

// Reply is an HTTP reply. On a WebSocket it has no status, and its body has a line for each message.
type Reply struct {
	Status  int               `json:"status,omitzero"`
	Headers map[string]string `json:"headers"`
	Body    Body              `json:"body"`
}

// Body is what was sent, without credentials.
type Body struct {
	Text string `json:"text"`
	// Bytes is the size that was sent.
	Bytes int64 `json:"bytes"`
	// OmittedBytes were left out. A line in Text marks the place.
	OmittedBytes int64 `json:"omittedBytes,omitzero"`
}
