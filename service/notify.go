package service

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"github.com/xadapter/x-adapter/internal/catalog"
)

// notify tells systemd, if it runs us. A lost message shows there as a timeout.
func notify(lines ...string) { _, _ = systemd.SdNotify(false, strings.Join(lines, "\n")) }

// announce says that the port answers, and what to do next if there is nothing to serve.
func (p *process) announce() {
	notify(systemd.SdNotifyReady)
	p.notifyStatus()
	now, done := p.borrow()
	defer done()
	if now.set == nil {
		return
	}
	if reason := catalog.Unavailable(now.set.Statuses()); reason != nil {
		p.log.Info(reason.Explain())
	}
}

// notifyStatus sets the line that `systemctl status` shows.
func (p *process) notifyStatus() {
	now := p.settings()
	status := "Serving on " + p.server.url()
	if now.set == nil {
		status = "Answering 503 on " + p.server.url()
	}
	if now.problem != nil {
		status += "; the configuration has an error: " + strings.Join(strings.Fields(now.problem.Explain()), " ")
	}
	notify("STATUS=" + status)
}

// notifyStopping also asks for the time that the settings in force may need, which
// can be more than the unit was written with.
func (p *process) notifyStopping(limit time.Duration) {
	notify(systemd.SdNotifyStopping, "STATUS=Finishing running requests", fmt.Sprintf("EXTEND_TIMEOUT_USEC=%d", limit.Microseconds()))
}

// feedWatchdog pings systemd only after the port has answered a real request, so
// that a process which is alive but stuck is replaced too.
func (p *process) feedWatchdog() {
	period, err := systemd.SdWatchdogEnabled(false)
	if err != nil || period == 0 {
		return
	}
	ticker := time.NewTicker(period / 4)
	defer ticker.Stop()
	for {
		select {
		case <-p.alive.Done():
			return
		case <-ticker.C:
		}
		if err := p.probe(period / 4); err == nil {
			notify(systemd.SdNotifyWatchdog)
		} else if p.alive.Err() == nil {
			p.log.Warn("the gateway did not answer its own health check", "error", err.Error())
		}
	}
}

// probe accepts any HTTP status, since a restart would not fix a bad configuration.
func (p *process) probe(limit time.Duration) error {
	ctx, cancel := context.WithTimeout(p.alive, limit)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodHead, p.server.url()+"/health", nil)
	if err != nil {
		return err
	}
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req) // a new connection, so that accepting is tested too
	if err != nil {
		return err
	}
	return resp.Body.Close()
}
