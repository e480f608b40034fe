package binary

import (
	"fmt"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/test/sim/npmsim"
	"github.com/xadapter/x-adapter/internal/version"
)

func TestUpdateCheckOnlyLooks(t *testing.T) {
	w := newUpdateFixture(t)
	registry := releaseOf(scriptedBinary(""))
	w.use(registry)
	want := fmt.Sprintf(`{"currentVersion":%q,"latestVersion":%q,"updateAvailable":true,"installCommand":[%q,"update"],"status":"update_available"}`,
		version.Number, newerVersion, w.Binary)
	if got := compact(w.ok(t, "update", "--check")); got != want || registry.Downloads.Load() > 0 {
		t.Errorf("after %d downloads it printed %s, want %s", registry.Downloads.Load(), got, want)
	}
	w.wantInstalled(w.old)
}

func TestUpdateInstallsOnlyAHigherVersion(t *testing.T) {
	w := newUpdateFixture(t)
	for _, latest := range []string{version.Number, "0.1.99", version.Number + "-rc.1", version.Number + "+build.7"} {
		registry := &npmsim.Registry{Version: latest}
		w.use(registry)
		if result := w.update("up_to_date", ""); result.UpdateAvailable || *result.LatestVersion != latest || registry.Downloads.Load() > 0 {
			t.Errorf("for %s it printed %+v", latest, result)
		}
	}
	w.wantInstalled(w.old)
}

func TestUpdateKeepsTheLinkAndModeAndStartsNothing(t *testing.T) {
	w := newUpdateFixture(t)
	w.use(newerRelease())
	w.check(os.Chmod(w.Binary, 0o751))
	w.write(t, "bin/.x-adapter.new", "left by an update that was killed")
	w.write(t, "bin/.x-adapter.old", "likewise")
	w.Binary = w.link(w.Binary, "links/xa")

	if result := w.update("updated", ""); *result.Restarted || result.CurrentVersion != version.Number || len(result.Notes) > 0 {
		t.Errorf("it printed %+v", result)
	}
	w.wantInstalled(w.newer)
	_, err := os.Readlink(w.Binary)
	w.check(err)
	if info, err := os.Stat(w.Binary); err != nil || info.Mode().Perm() != 0o751 {
		t.Errorf("the binary is %v, %v", info, err)
	}
	if w.status(t).Running {
		t.Error("a gateway was started")
	}
	if again := w.update("up_to_date", ""); again.CurrentVersion != newerVersion {
		t.Errorf("a second update printed %+v", again)
	}
}

func TestUpdateRestartsAGatewayAsItWasStartedOnceItsRequestsEnd(t *testing.T) {
	w := newUpdateFixture(t)
	w.use(newerRelease())
	slow, resume := pausingEndpoint(t)
	w.write(t, "elsewhere.toml", slow)
	running := w.start(t, "--port", unusedPort(t), "--config", "elsewhere.toml")
	rest := beginStream(t, running.URL+"/v1/messages")

	update := w.in(t, "X_ADAPTER_CLIENT_TOKEN=FAKE-of-another-shell").begin()
	until(t, "the gateway drains", func() bool {
		now, err := control.Client{RuntimeDir: running.RuntimeDir}.Status(t.Context())
		return err == nil && now.State == control.Stopping
	})
	close(resume)
	wantText(t, rest(), "second half", "message_stop")

	if result := update.ends("updated", ""); !*result.Restarted {
		t.Errorf("it printed %+v", result)
	}
	w.wantInstalled(w.newer)
	w.wantServing(running, newerVersion)
	if runtime.GOOS == "linux" {
		wantText(t, getText(running.URL+"/v1/models"), "200 OK", "slow-m")
	}
}

func TestUpdateLeavesOtherGatewaysAlone(t *testing.T) {
	for note, run := range map[string]func(*updateFixture){
		"in the foreground": func(w *updateFixture) {
			gateway, err := w.Serve(w.t.Context())
			w.check(err)
			w.t.Cleanup(func() { w.check(gateway.Stop()) })
		},
		"from another copy": func(w *updateFixture) {
			other := w.in(w.t)
			other.Binary = releaseBinary(t)
			other.start(w.t)
		},
	} {
		t.Run(note, func(t *testing.T) {
			w := newUpdateFixture(t)
			w.use(newerRelease())
			run(w)
			running := w.status(t).Daemon
			result := w.update("updated", "")
			if *result.Restarted || w.wantServing(running, version.Number) != running.PID {
				t.Errorf("it was restarted: %+v", result)
			}
			wantText(t, strings.Join(result.Notes, "\n"), note)
			w.wantInstalled(w.newer)
		})
	}
}

func TestUpdateNotesAGatewayWithoutItsControlSocket(t *testing.T) {
	w := newUpdateFixture(t)
	w.use(newerRelease())
	running := w.start(t)
	w.check(os.Remove(w.path(socketFile)))
	w.write(t, socketFile+"/in-the-way", "") // or the gateway would restore the socket
	wantText(t, strings.Join(w.update("updated", "").Notes, "\n"), "without its control socket")
	wantText(t, getText(running.URL+"/health"), "200 OK", version.Number)
}

func TestUpdateWithABadReleaseLeavesTheOldVersionServing(t *testing.T) {
	w := newUpdateFixture(t)
	running, valid := w.start(t), scriptedBinary("")
	altered := func(change func(*npmsim.Registry)) *npmsim.Registry {
		registry := releaseOf(valid)
		change(registry)
		return registry
	}
	for name, c := range map[string]struct {
		registry   *npmsim.Registry
		code, says string
	}{
		"cut download": {altered(func(r *npmsim.Registry) {
			r.Deliver = func(w http.ResponseWriter, _ *http.Request) { r.Half(w) }
		}), "registry_unreachable", "unexpected EOF"},
		"short download with no length": {altered(func(r *npmsim.Registry) {
			r.Deliver = func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(r.Tarball[:100]) }
		}), "integrity_mismatch", "hash"},
		"huge download": {altered(func(r *npmsim.Registry) {
			r.Deliver = func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "999999999999") }
		}), "invalid_registry_reply", "128 MiB"},
		"missing download": {altered(func(r *npmsim.Registry) { r.Deliver = http.NotFound }), "registry_refused", "HTTP 404"},
		"wrong hash":       {altered(func(r *npmsim.Registry) { r.Integrity = npmsim.Integrity(nil) }), "integrity_mismatch", "hash"},
		"weak hash":        {altered(func(r *npmsim.Registry) { r.Integrity = "sha1-2jmj7l5rSw0yVb/vlWAYkK/YBwk=" }), "invalid_registry_reply", "SHA-512"},
		"no archive":       {altered(func(r *npmsim.Registry) { r.Tarball = []byte("<html>") }), "invalid_package", "gzip"},
		"damaged archive":  {altered(func(r *npmsim.Registry) { r.Tarball = r.Tarball[:len(r.Tarball)/2] }), "invalid_package", "damaged"},
		"escaping path":    {releaseOf(valid, npmsim.Entry{Name: "package/../../escaped"}), "invalid_package", "leads out"},
		"absolute path":    {releaseOf(npmsim.Entry{Name: w.path("escaped")}, valid), "invalid_package", "leads out"},
		"link":             {releaseOf(npmsim.Entry{Name: "package/bin", LinkTo: w.Dir}, valid), "invalid_package", "has a link"},
		"no binary":        {releaseOf(), "invalid_package", "lacks package/bin/x-adapter"},
		"two binaries":     {releaseOf(valid, valid), "invalid_package", "two binaries"},
		"crashing binary":  {releaseOf(npmsim.Binary(shellProgram("kill -KILL $$"))), "new_binary_broken", "killed"},
		"no program":       {releaseOf(npmsim.Binary([]byte("for another machine"))), "new_binary_broken", "exec format error"},
		"silent binary":    {releaseOf(npmsim.Binary(shellProgram(""))), "new_binary_broken", "prints no version"},
		"another version":  {releaseOf(npmsim.Binary(shellProgram("echo 8.0.0"))), "new_binary_broken", "it says 8.0.0"},
	} {
		t.Run(name, func(t *testing.T) {
			w := w.in(t)
			w.use(c.registry)
			wantText(t, w.update("update_failed", c.code).Error, c.says)
			w.wantUndisturbed(running)
			if _, err := os.Lstat(w.path("escaped")); err == nil {
				t.Error("a file has escaped")
			}
		})
	}
}

func TestUpdateGoesBackFromAVersionThatDoesNotServe(t *testing.T) {
	for name, c := range map[string]struct{ body, says string }{
		"crash":           {"echo no luck >&2; exit 2", "no luck"},
		"failing health":  {`exec "$HOME/newer" __daemon__ --config "$HOME/faulty.toml"`, "/health fails"},
		"another version": {`exec "$HOME/bin/.x-adapter.old" "$@"`, "has version " + version.Number},
	} {
		t.Run(name, func(t *testing.T) {
			w := newUpdateFixture(t)
			w.writeProgram("newer", w.newer)
			w.write(t, "faulty.toml", "prot = 1\n")
			w.use(releaseOf(scriptedBinary(c.body)))
			running := w.start(t)
			result := w.update("restart_failed", "new_version_unhealthy")
			if wantText(t, result.Error, c.says, version.Number+" is back"); *result.Restarted {
				t.Errorf("it printed %+v", result)
			}
			w.wantInstalled(w.old)
			w.wantServing(running, version.Number)
		})
	}
}

func TestUpdateSaysWhenItCannotGoBack(t *testing.T) {
	for says, body := range map[string]string{
		"does not serve either": `echo 'prot = 1' >"$HOME/` + tomlFile + `"`,
		"cannot be put back":    `/bin/mv "$HOME/bin/.x-adapter.old" "$HOME/lost"`,
	} {
		t.Run(says, func(t *testing.T) {
			w := newUpdateFixture(t)
			w.use(releaseOf(scriptedBinary(body)))
			w.start(t)
			wantText(t, w.update("restart_failed", "rollback_failed").Error, says)
		})
	}
}

func TestUpdateKeepsAGatewayThatCouldNotStartAgain(t *testing.T) {
	w := newUpdateFixture(t)
	w.use(releaseOf(scriptedBinary("")))
	running := w.start(t, "--config", w.write(t, "own.toml", ""))
	w.write(t, "own.toml", "prot = 1\n")
	w.fails(t, "invalid_config", "reload")
	wantText(t, w.update("update_failed", "invalid_config").Error, "prot")
	w.wantUndisturbed(running)
}

func TestUpdateKeepsAGatewayWhoseKeyFileHasMoved(t *testing.T) {
	const provider = "[providers.relay]\ntype = 'openai'\nbase_url = '%s'\napi_key_file = '~/relay.key'\n"
	for name, start := range map[string]func(w *updateFixture, settings string) *control.Daemon{
		"the usual file": func(w *updateFixture, settings string) *control.Daemon {
			w.write(w.t, tomlFile, settings)
			return w.start(w.t)
		},
		"a file that this shell does not name": func(w *updateFixture, settings string) *control.Daemon {
			return w.start(w.t, "--config", w.write(w.t, "own.toml", settings))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newUpdateFixture(t)
			w.use(newerRelease())
			key := w.write(t, "relay.key", "FAKE-key\n")
			running := start(w, fmt.Sprintf(provider, w.listen(http.NotFoundHandler())))
			w.check(os.Rename(key, key+".moved"))
			wantText(t, w.update("update_failed", "invalid_config").Error, "relay.key")
			w.wantUndisturbed(running)
		})
	}
}

func TestUpdateCannotWriteBesideTheBinary(t *testing.T) {
	w := newUpdateFixture(t)
	w.use(releaseOf(scriptedBinary("")))
	w.write(t, "bin/.x-adapter.new/obstacle", "") // a mode would not stop root
	wantText(t, w.update("update_failed", "binary_not_writable").Error, w.Binary)
	w.check(os.RemoveAll(w.path("bin/.x-adapter.new")))
	w.wantInstalled(w.old)
}

func TestUpdateInterruptedInTheDownload(t *testing.T) {
	w := newUpdateFixture(t)
	running, registry := w.start(t), releaseOf(scriptedBinary(""))
	registry.Deliver = func(w http.ResponseWriter, r *http.Request) {
		registry.Half(w)
		<-r.Context().Done()
	}
	w.use(registry)
	update := w.begin()
	until(t, "it downloads", func() bool { return registry.Downloads.Load() > 0 })
	w.check(update.cmd.Process.Signal(syscall.SIGINT))
	update.ends("update_failed", "update_interrupted")
	w.wantUndisturbed(running)
}

func TestUpdateInterruptedInTheRestart(t *testing.T) {
	w := newUpdateFixture(t)
	running := w.start(t)
	w.use(releaseOf(scriptedBinary("kill -INT $PPID; exec /bin/sleep 60")))
	w.update("restart_failed", "update_interrupted")
	w.wantInstalled(w.old)
	w.wantServing(running, version.Number)
}

func TestUpdatesTakeTurns(t *testing.T) {
	w := newUpdateFixture(t)
	registry, bothAsked := newerRelease(), make(chan struct{})
	var requests atomic.Int32
	w.use(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 2 {
			close(bothAsked)
		}
		select {
		case <-bothAsked:
			registry.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}))
	var statuses []string
	for _, update := range []*runningUpdate{w.begin(), w.begin()} {
		result, stderr := update.wait()
		statuses = append(statuses, result.Status+stderr)
	}
	if slices.Sort(statuses); !slices.Equal(statuses, []string{"up_to_date", "updated"}) || registry.Downloads.Load() != 1 {
		t.Errorf("they ended as %q, after %d downloads", statuses, registry.Downloads.Load())
	}
	w.wantInstalled(w.newer)
}
