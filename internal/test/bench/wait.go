package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
	"github.com/xadapter/x-adapter/internal/test/sim/rig"
)

const (
	roundTrip   = 100 * time.Millisecond
	warmSamples = 3
)

// A moment is the state of a gateway when a request comes.
type moment int

const (
	cold moment = iota
	warm
	afterPause
	afterRestart
	momentCount
)

func (m moment) String() string {
	return [...]string{"cold", "warm", "after a pause", "after a restart"}[m]
}

// waitRoutes are x-adapter's. The floor and the peer take the first.
var waitRoutes = []struct{ label, model string }{
	{"`openai`", secureModel}, {"`openai` on HTTP/1.1", http1Model}, {"Trae", traeModel},
}

// waitFigure numbers the figures from firstWaitMs on.
func waitFigure(route int, m moment) figure {
	return firstWaitMs + figure(route*int(momentCount)+int(m))
}

// A path leads from a client to the distant upstream.
type path struct {
	who        subject
	route      int
	protocol   protocol
	model, key string
	// start is called again for a restart.
	start func() (*instance, error)
	// transport is set for the direct path.
	transport *http.Transport

	running *instance
	client  *client
	waits   map[moment]float64
	err     error
}

// measureWait takes all paths through each moment in turn, so that they share one pause, in the last run.
func (s *run) measureWait(ctx context.Context, w workload) {
	for i := range s.runs {
		moments := []moment{cold, warm, afterRestart}
		if i == s.runs-1 {
			moments = []moment{cold, warm, afterPause, afterRestart}
		}
		if err := s.runWait(ctx, w, moments); err != nil {
			c := cell{w.name, gateway, s.protocols[0].name}
			s.results[c] = append(s.results[c], result{err: err})
			return
		}
	}
}

func (s *run) runWait(ctx context.Context, w workload, moments []moment) error {
	sims, err := startSimulators(expecting(w.request(), w.script), func(h http.Handler) http.Handler { return h })
	if err != nil {
		return err
	}
	defer sims.close()
	link, err := startSlowLink(ctx, strings.TrimPrefix(sims.network.ProxyURL(), "http://"), roundTrip)
	if err != nil {
		return err
	}
	defer link.close()

	direct := directPath(sims, link)
	defer direct.stop()
	paths := s.waitPaths()
	for _, p := range paths {
		home, err := newHome()
		if err != nil {
			return err
		}
		defer os.RemoveAll(home.Dir)
		home.Binary = s.binary
		if err := sims.signIn(ctx, home); err != nil {
			return err
		}
		home.Env = append(home.Env, "HTTPS_PROXY="+link.url())
		p.start = func() (*instance, error) { return s.startDistant(ctx, p.who, home, sims) }
		defer p.stop()
	}

	for _, m := range moments {
		if m == afterPause {
			pause(ctx, s.pause)
		}
		if err := direct.measure(ctx, w, m); err != nil {
			return fmt.Errorf("the direct path, %w", err)
		}
		for _, p := range paths {
			if p.err == nil {
				p.err = p.measure(ctx, w, m)
			}
		}
	}
	for _, p := range paths {
		r := result{figures: map[figure]float64{}, err: p.err}
		for m, wait := range p.waits {
			r.figures[waitFigure(p.route, m)] = wait - direct.waits[m]
		}
		c := cell{w.name, p.who, p.protocol.name}
		s.results[c] = append(s.results[c], r)
	}
	return nil
}

func (s *run) waitPaths() []*path {
	paths := []*path{{who: floor, protocol: chat(), model: openaisim.Model, key: upstreamKey}}
	for i, route := range waitRoutes {
		paths = append(paths, &path{who: gateway, route: i, protocol: s.protocols[0], model: route.model})
	}
	if s.peer.command != "" && s.peer.distantModel != "" {
		paths = append(paths, &path{who: peer, protocol: s.protocols[0], model: s.peer.distantModel, key: s.peer.key})
	}
	return paths
}

// directPath has no gateway. Its restart is a new connection, and it keeps its connection through the pause.
func directPath(sims *simulators, link *slowLink) *path {
	transport := sims.network.Client().Transport.(*http.Transport).Clone()
	transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: link.listener.Addr().String()})
	transport.ForceAttemptHTTP2 = true
	return &path{
		protocol: chat(), model: openaisim.Model, key: upstreamKey, transport: transport,
		start: func() (*instance, error) { return &instance{url: "https://" + secureHost, stop: func() {}}, nil },
	}
}

func (s *run) startDistant(ctx context.Context, who subject, home *rig.Home, sims *simulators) (*instance, error) {
	if who == gateway {
		return serve(ctx, home, sims.declarations(""))
	}
	if who == peer {
		return launch(ctx, home, s.peer.url, strings.Fields(s.peer.command)...)
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	return launch(ctx, home, loopbackURL(port), s.floor, strconv.Itoa(port), "https://"+secureHost)
}

func (p *path) stop() {
	if p.running != nil {
		p.client.http.CloseIdleConnections()
		p.running.stop()
		p.running = nil
	}
}

// restart keeps the home directory. The start itself is not part of the wait: the workload `start` times that.
func (p *path) restart(ctx context.Context) (err error) {
	const settle = 300 * time.Millisecond
	p.stop()
	if p.running, err = p.start(); err != nil {
		return err
	}
	p.client = newClient(p.running.url, p.key, p.protocol)
	if p.transport != nil {
		p.client.http.Transport = p.transport
	}
	pause(ctx, settle)
	return nil
}

func (p *path) measure(ctx context.Context, w workload, m moment) error {
	if m == cold {
		p.waits = map[moment]float64{}
	}
	if m == cold || m == afterRestart {
		if err := p.restart(ctx); err != nil {
			return err
		}
	}
	samples := 1
	if m == warm {
		samples = warmSamples
	}
	body := newPayload(w.request(), p.protocol, settings{model: p.model, stream: true})
	var waits []float64
	for range samples {
		began := time.Now()
		a, err := p.client.ask(ctx, body.with(p.client.next(w.script)), true)
		if err == nil {
			err = a.says(w.script.text())
		}
		if err != nil {
			return fmt.Errorf("%s, %v: %w", p.model, m, err)
		}
		waits = append(waits, milliseconds(a.deltas[0].at.Sub(began)))
	}
	p.waits[m] = median(waits)
	return nil
}
