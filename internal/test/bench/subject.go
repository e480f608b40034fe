package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/xadapter/x-adapter/internal/test/sim/rig"
)

// A subject is a program that is measured.
type subject int

const (
	floor subject = iota
	gateway
	peer
)

func (o options) nameOf(s subject) string {
	return [...]string{"floor", "x-adapter", o.peer.name}[s]
}

// The defaults would keep a probe waiting for minutes. What it checks is that
// the stated limit holds.
const (
	shortLimit    = "2s"
	shortTimeouts = `first_event_timeout = "` + shortLimit + `"` + "\n" + `idle_timeout = "` + shortLimit + `"` + "\n"
	shortWrite    = "[server]\n" + `write_timeout = "` + shortLimit + `"` + "\n"
)

func declare(id, kind, baseURL string) string {
	return fmt.Sprintf("[providers.%s]\ntype = %q\nbase_url = %q\napi_key = %q\n", id, kind, baseURL, upstreamKey)
}

// serve starts x-adapter with this configuration, and the defaults otherwise.
func serve(ctx context.Context, home *rig.Home, config string) (*instance, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	if err := home.Write(configFile, config); err != nil {
		return nil, err
	}
	return launch(ctx, home, loopbackURL(port), home.Binary, "serve", "--port", strconv.Itoa(port))
}

// start brings a subject up in front of the mock, or of the simulators if there are any.
func (s *run) start(ctx context.Context, who subject, w workload, home *rig.Home, sims *simulators) (*instance, error) {
	switch {
	case who == peer && s.peer.pid != 0:
		return &instance{process: process(s.peer.pid), url: s.peer.url, stop: func() {}}, nil
	case who == peer:
		return launch(ctx, home, s.peer.url, strings.Fields(s.peer.command)...)
	case who == floor:
		port, err := freePort()
		if err != nil {
			return nil, err
		}
		return launch(ctx, home, loopbackURL(port), s.floor, strconv.Itoa(port), loopbackURL(s.mock.port))
	case sims != nil:
		if err := sims.signIn(ctx, home); err != nil {
			return nil, err
		}
		return serve(ctx, home, sims.declarations(""))
	}
	config := declare("bench", "openai", loopbackURL(s.mock.port)+"/v1")
	if w.needsClaude {
		config += declare("native", "anthropic", loopbackURL(s.mock.port))
	}
	if w.impatient {
		config += shortTimeouts + shortWrite
	}
	return serve(ctx, home, config)
}

// access is the subject's name for the workload's model, and its key.
func (s *run) access(who subject, w workload) (model, key string) {
	switch {
	case who == peer:
		return s.peer.model, s.peer.key
	case who == floor:
		return mockModel, ""
	case w.simulated != "":
		return w.simulated, ""
	}
	return "bench-" + mockModel, ""
}
