package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim/simnet"
)

// outageInterval fits each outage into the shortest soak, with time to spare.
const outageInterval = 2 * time.Second

// An outage kills every connection to one endpoint, busy or idle.
type outage struct {
	name    string
	links   *simnet.Links
	failure simnet.Failure
	killed  int
}

// outages are played in turn.
type outages struct {
	all  []outage
	next int
}

// newOutages spares Trae: no client can recover a rotated token whose reply was lost.
func newOutages(sims *simulators) outages {
	http2, http1 := sims.network.Links(secureHost), sims.network.Links(http1Host)
	return outages{all: []outage{
		{name: "silent HTTP/2", links: http2, failure: simnet.Silent},
		{name: "reset HTTP/1.1", links: http1, failure: simnet.Reset},
		{name: "silent direct HTTP/1.1", links: &sims.plainLinks, failure: simnet.Silent},
		{name: "reset HTTP/2", links: http2, failure: simnet.Reset},
		{name: "silent HTTP/1.1", links: http1, failure: simnet.Silent},
		{name: "reset direct HTTP/1.1", links: &sims.plainLinks, failure: simnet.Reset},
	}}
}

func (o *outages) play(period context.Context) {
	for pause(period, outageInterval) {
		due := &o.all[o.next]
		hit := await(period, outageInterval, 10*time.Millisecond, func() bool { return due.links.Alive() > 0 })
		if !hit {
			continue
		}
		due.killed += due.links.Break(due.failure)
		o.next = (o.next + 1) % len(o.all)
	}
}

func (o *outages) check() error {
	var problems []error
	for _, one := range o.all {
		if one.killed == 0 {
			problems = append(problems, fmt.Errorf("there was no %s connection", one.name))
		}
	}
	return errors.Join(problems...)
}

func (o *outages) String() string {
	var counts []string
	for _, one := range o.all {
		counts = append(counts, fmt.Sprintf("%d %s", one.killed, one.name))
	}
	return strings.Join(counts, ", ")
}
