//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim/npmsim"
	"github.com/xadapter/x-adapter/internal/version"
)

// offer serves a release, and names it in a setting that beats any npm configuration of the machine.
func (h *home) offer(t *testing.T, number string, program []byte) {
	registry := httptest.NewServer(&npmsim.Registry{Version: number, Tarball: npmsim.Pack(npmsim.Binary(program))})
	t.Cleanup(registry.Close)
	h.Env = append(h.Env, "npm_config_globalconfig="+os.DevNull)
	check(t, h.Write(".npmrc", "@xadapter:registry="+registry.URL))
}

func (h *home) offerNewer(t *testing.T) (number string) {
	program, err := os.ReadFile(h.Binary)
	check(t, err)
	program, number = npmsim.Renumber(program, version.Number)
	h.offer(t, number, program)
	return number
}

// keepAsking has a client connect again and again, until stop is called. Each must get its answer.
func (l *login) keepAsking() (stop func()) {
	var client sync.WaitGroup
	ctx, cancel := context.WithCancel(l.t.Context())
	client.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			client.Go(func() {
				resp, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}).Get(urlOf(defaultPort) + "/health")
				if err != nil {
					l.t.Errorf("during the update: %v", err)
					return
				}
				defer resp.Body.Close()
				if body, err := io.ReadAll(resp.Body); err != nil || resp.StatusCode != http.StatusOK {
					l.t.Errorf("during the update: %s, %v: %s", resp.Status, err, body)
				}
			})
		}
	})
	return func() {
		cancel()
		client.Wait()
	}
}

func (l *login) wantServiceAt(number string) {
	l.t.Helper()
	_, health := fetch(l.t, urlOf(defaultPort)+"/health", "")
	wantAll(l.t, "/health", health, fmt.Sprintf(`"version":%q`, number))
	if got := l.do("status").Daemon.PID; got != l.mainPID() {
		l.t.Errorf("process %d serves, want the service's %d", got, l.mainPID())
	}
}

func TestSystemdUpdateRefusesNoConnection(t *testing.T) {
	underSystemd(t, func(l *login) {
		l.do("install-service")
		defer l.keepAsking()()

		l.offer(t, "9.0.0", []byte("#!/bin/sh\n[ \"$1\" = version ] && echo 9.0.0\n"))
		l.wantRefusal([]string{"update"}, "new_version_unhealthy", version.Number+" is back")
		l.wantServiceAt(version.Number)

		newer := l.offerNewer(t)
		wantAll(t, "the output", l.must(l.Binary, "update"), `"status": "updated"`, `"restarted": true`)
		l.wantServiceAt(newer)
	})
}

func TestSystemdUpdateGoesBackFromAVersionThatHangs(t *testing.T) {
	underSystemd(t, func(l *login) {
		l.do("install-service")
		defer l.keepAsking()()
		l.offer(t, "9.0.0", []byte("#!/bin/sh\n[ \"$1\" = version ] && echo 9.0.0 || exec sleep 600\n"))
		l.wantRefusal([]string{"update"}, "new_version_unhealthy", "not ready")
		l.wantServiceAt(version.Number)
	})
}

func TestSystemdUpdateStartsNoStoppedService(t *testing.T) {
	underSystemd(t, func(l *login) {
		l.do("install-service")
		l.do("stop")
		l.offerNewer(t)

		check(t, os.Chmod(filepath.Dir(l.Binary), 0o555))
		l.wantRefusal([]string{"update"}, "binary_not_writable", "the directory's owner")
		check(t, os.Chmod(filepath.Dir(l.Binary), 0o755))

		wantAll(t, "the output", l.must(l.Binary, "update"), `"status": "updated"`, `"restarted": false`)
		l.wantClosed(defaultPort)
	})
}

func TestSystemdUpdateKeepsTheUnitOfTheNodeToolInCharge(t *testing.T) {
	underSystemd(t, func(l *login) {
		check(t, l.Write(unitDir+"/x-adapter.service", fmt.Sprintf("[Service]\nExecStart=%q __daemon__\nRestart=on-failure\n", l.Binary)))
		l.systemctl("start", "x-adapter")
		l.eventually("the unit serves", func() bool { return healthy(defaultPort) })
		newer := l.offerNewer(t)
		l.do("update")
		l.wantServiceAt(newer)
	})
}

func TestUpdateOnATerminal(t *testing.T) {
	h := newHome(t)
	copyProgram(t, h.Binary, filepath.Join(h.Dir, "copy/x-adapter"))
	h.Binary = filepath.Join(h.Dir, "copy/x-adapter")
	newer := h.offerNewer(t)
	wantAll(t, "the check", h.typeAt(t, "update --check", "", ""), "Version "+newer+" is out", h.Binary+" update")
	shown := h.typeAt(t, "update", "", "")
	wantAll(t, "the update", shown, "\rDownloading "+newer+"… 100% of ", "MB\r\nUpdated from "+version.Number+" to "+newer)
	if strings.Count(shown, "% of ") < 2 {
		t.Errorf("the progress was drawn only at the end:\n%q", shown)
	}
	wantAll(t, "a second update", h.typeAt(t, "update", "", ""), "x-adapter "+newer+" is up to date")
	wantAll(t, "--json", h.typeAt(t, "update --json", "", ""), `"status": "up_to_date"`)
}
