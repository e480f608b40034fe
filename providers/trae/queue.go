package trae

import (
	"cmp"
	"log/slog"
	"strconv"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// queue follows a request's wait for a busy model.
type queue struct {
	// since is zero unless the request is waiting.
	since time.Time
	// position is the last one that Trae gave, or nil.
	position *int
}

// readQueue turns a queue event into progress, whose text a timeout repeats.
func (r *reply) readQueue(data []byte) {
	type place struct {
		Position jsonx.Value `json:"position"`
		Data     jsonx.Value `json:"data"`
	}
	root := fields[place](data)
	r.queue.position = cmp.Or(integer(root.Position), integer(fields[place](root.Data).Position), r.queue.position)

	text := "queued"
	if r.queue.position != nil {
		position := strconv.Itoa(*r.queue.position)
		text += " at position " + position
		r.client.shape.Set("queue_position", position)
	}
	if r.queue.since.IsZero() {
		r.queue.since = time.Now()
		r.log.Info("the request is waiting in Trae's queue", r.queueAttributes()...)
	}
	r.events = append(r.events, providers.Event{Kind: providers.Progress, Text: text})
}

// leaveQueue logs the wait, if there was one.
func (r *reply) leaveQueue() {
	if r.queue.since.IsZero() {
		return
	}
	waited := slog.Int64("waited_ms", time.Since(r.queue.since).Milliseconds())
	r.log.Info("the wait in Trae's queue has ended", append(r.queueAttributes(), waited)...)
	r.queue.since = time.Time{}
}

func (r *reply) queueAttributes() []any {
	attributes := []any{slog.String("realm", string(r.client.realm))}
	if r.queue.position != nil {
		attributes = append(attributes, slog.Int("queue_position", *r.queue.position))
	}
	return attributes
}
