package doubaosim

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

const heartbeatFrame = `{"event_type":3,"heartbeat":{}}`

// channel is one connection on which the device listens. It belongs to no turn.
type channel struct {
	queue []string // guarded by Server.mu
	wake  chan struct{}
	drop  context.CancelFunc
}

func (s *Server) openChannel(req request) (http.HandlerFunc, error) {
	if id, ok := strings.CutPrefix(req.sandbox, "sandbox-"); !ok || !uuidForm.MatchString(id) {
		return nil, fmt.Errorf("sand_box_id is %q", req.sandbox)
	}
	if err := match(req.Body, fill(`{"device_id":%s,"client_attrs":{"sandbox_id":%s}}`, req.account.device(), req.sandbox)); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sandboxes[req.sandbox] = true
	return s.serveChannel, nil
}

func (s *Server) serveChannel(w http.ResponseWriter, r *http.Request) {
	ctx, drop := context.WithCancel(r.Context())
	defer drop()
	c := &channel{queue: []string{heartbeatFrame}, wake: make(chan struct{}, 1), drop: drop}
	s.mu.Lock()
	s.channels = append(s.channels, c)
	for _, p := range s.unanswered {
		p.channel = s.push(p.frame)
	}
	s.mu.Unlock()
	defer s.closeChannel(c)

	w.Header().Set("Content-Type", "text/event-stream")
	ticker := time.NewTicker(heartbeatEvery)
	defer ticker.Stop()
	for ctx.Err() == nil {
		s.mu.Lock()
		frames := c.queue
		c.queue = nil
		s.mu.Unlock()
		if len(frames) == 0 {
			select {
			case <-ticker.C:
				frames = []string{heartbeatFrame}
			case <-c.wake:
			case <-ctx.Done():
			}
		}
		for _, frame := range frames {
			write(w, fmt.Sprintf("id: %d\r\ndata: %s\r\n\r\n", s.serial.Add(1), frame))
		}
	}
}

// closeChannel moves the channel's unanswered frames to the newest that is left.
func (s *Server) closeChannel(c *channel) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.channels = slices.DeleteFunc(s.channels, func(other *channel) bool { return other == c })
	for _, p := range s.unanswered {
		if p.channel == c {
			p.channel = s.push(p.frame)
		}
	}
}

// push queues a frame on the newest channel, if any is open. The caller holds s.mu.
func (s *Server) push(frame string) *channel {
	if len(s.channels) == 0 {
		return nil
	}
	c := s.channels[len(s.channels)-1]
	c.queue = append(c.queue, frame)
	select {
	case c.wake <- struct{}{}:
	default:
	}
	return c
}

// Frame sends any line of JSON on the newest open channel, once. An answer to it is refused.
func (s *Server) Frame(frame string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.push(frame)
}

// DropChannels closes every open channel. No later frame goes to one of them.
func (s *Server) DropChannels() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.channels {
		c.drop()
	}
	s.channels = nil
}
