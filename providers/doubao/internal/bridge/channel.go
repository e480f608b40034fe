package bridge

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/sse"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
)

const (
	reconnectAfter = time.Second
	silenceLimit   = 15 * time.Second
	// maxFailures counts the failures with no heartbeat between them.
	maxFailures = 3
)

var errSilent = errors.New("the channel fell silent")

// channel is a link's stream of frames, across reconnects.
type channel struct {
	*Link
	heard       func()
	lastEventID string
	failures    int
}

// listen keeps a channel open until ctx ends or the service refuses it.
func (l *Link) listen(ctx context.Context, heard func()) error {
	c := channel{Link: l, heard: heard}
	for {
		err := c.connect(ctx)
		if ctx.Err() != nil || isRefusal(err) {
			return err
		}
		if errors.Is(err, errSilent) {
			continue // nobody knows the heartbeat's interval, so this is no failure
		}
		c.failures++
		if c.failures == maxFailures {
			failure := providers.AsError(err)
			failure.Message = "the tool channel keeps failing: " + failure.Message
			return failure
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(reconnectAfter):
		}
	}
}

// connect reads one connection to its end, which is always an error.
func (c *channel) connect(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(silenceLimit, func() { cancel(errSilent) })
	defer silence.Stop()

	err := c.read(ctx, func() { silence.Reset(silenceLimit) })
	if errors.Is(context.Cause(ctx), errSilent) {
		return errSilent
	}
	return err
}

func (c *channel) read(ctx context.Context, alive func()) error {
	var subscription struct {
		DeviceID string `json:"device_id"`
		Attrs    struct {
			SandboxID string `json:"sandbox_id"`
		} `json:"client_attrs"`
	}
	subscription.DeviceID = c.Sandbox.DeviceID
	subscription.Attrs.SandboxID = c.Sandbox.ID
	request := doubaoaccount.Request{
		Path: toolPaths + "chunk_stream", ConversationID: c.conversation(), Body: subscription,
		Query: url.Values{"sand_box_id": {c.Sandbox.ID}, "client_version": {"unspecified"}},
	}
	if c.lastEventID != "" {
		request.Header = http.Header{"Last-Event-Id": {c.lastEventID}}
	}
	body, err := c.Client.Open(ctx, request)
	if err != nil {
		return err
	}
	defer body.Close()

	for event, err := range sse.Events(body, c.MaxEventBytes) {
		if err != nil {
			return c.Client.Broken(err)
		}
		alive()
		c.heard()
		if id := string(event.ID); id != "" && httpguts.ValidHeaderFieldValue(id) {
			c.lastEventID = id
		}
		var f frame
		if jsonx.Unmarshal(event.Data, &f) != nil {
			c.count(otherFrame)
			continue
		}
		c.count(f.kind())
		if f.kind() == heartbeatFrame {
			c.failures = 0
		}
		c.hub.route(&f)
	}
	return c.Client.Broken(nil)
}
