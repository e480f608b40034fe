package install

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"howett.net/plist"

	"github.com/xadapter/x-adapter/internal/daemon"
	"github.com/xadapter/x-adapter/providers"
)

const (
	label = daemon.LaunchdLabel

	// For some seconds after a bootout, bootstrap fails with one of these statuses.
	statusIOError    = 5
	statusInProgress = 37
	bootstrapLimit   = 15 * time.Second
)

type launchd struct {
	*programs
	home string
}

func (launchd) domain() string { return fmt.Sprintf("gui/%d", os.Getuid()) }

func (l launchd) job() string { return l.domain() + "/" + label }

func (launchd) kind() string { return "launchd" }

func (l launchd) path() string { return filepath.Join(l.home, "Library/LaunchAgents", label+".plist") }

func (launchd) paths(path string) []string { return []string{path} }

func (launchd) render(d definition) ([]string, error) {
	d.StopSeconds = int(daemon.LaunchdExitTimeout.Seconds())
	return d.fill(label + ".plist")
}

// startTimeout is long, since macOS can take minutes to run a binary that it has not seen before.
func (launchd) startTimeout() time.Duration { return 2 * time.Minute }

func (launchd) parse(path string) (definition, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return definition{}, err
	}
	var job struct {
		Label                string
		ProgramArguments     []string
		EnvironmentVariables map[string]string
		Sockets              map[string]struct{ SockNodeName, SockServiceName string }
		ExitTimeOut          int
	}
	if _, err := plist.Unmarshal(data, &job); err != nil {
		return definition{}, err
	}
	if job.Label != label {
		return definition{}, errNotOurs
	}
	socket := job.Sockets["http"]
	address, _ := netip.ParseAddrPort(net.JoinHostPort(socket.SockNodeName, socket.SockServiceName)) // the Node tool's job has none
	return definition{Command: job.ProgramArguments, Environment: job.EnvironmentVariables, Address: address, StopSeconds: job.ExitTimeOut}, nil
}

func (l launchd) manualSteps() []string {
	return []string{
		ShellLine("launchctl", "enable", l.job()),
		ShellLine("launchctl", "bootstrap", l.domain(), l.path()),
		ShellLine("launchctl", "print", l.job()),
	}
}

func (launchd) logCommand(d definition) []string {
	return []string{"tail", filepath.Join(d.LogDir, "launchd.err.log")}
}

// reach fails over SSH unless the user is also logged in at the screen.
func (l launchd) reach(ctx context.Context) error {
	return l.probe(ctx, "launchctl", "print", l.domain())
}

func (l launchd) register(_ context.Context, contents []string) error {
	// The library knows launchd only on macOS, and there it ignores $HOME.
	if account, err := user.Current(); err == nil && account.HomeDir == l.home {
		err := installThrough("darwin-launchd", label, l.path(), contents[0])
		if err == nil {
			return unwritable(os.Chmod(l.path(), 0o644)) // launchd refuses a file that others can write to
		}
		if !errors.Is(err, errors.ErrUnsupported) {
			return unwritable(err)
		}
	}
	return writeFile(l.path(), contents[0])
}

// A plist starts at login by being in its directory, and is read at each bootstrap.
// No agent runs while its user is logged out.

func (launchd) unregister(context.Context) error      { return nil }
func (launchd) reread(context.Context) error          { return nil }
func (launchd) enabled(context.Context) bool          { return true }
func (launchd) enable(context.Context) error          { return nil }
func (launchd) keepAfterLogout(context.Context) error { return nil }

// active reports whether the job is loaded. It uses the exit status, since the output of `launchctl print` is not stable.
func (l launchd) active(ctx context.Context) bool {
	_, err := l.query(ctx, "launchctl", "print", l.job())
	return err == nil
}

// running reads the columns that the manual gives for `launchctl list`: PID or "-", last status, label.
func (l launchd) running(ctx context.Context) bool {
	jobs, _ := l.query(ctx, "launchctl", "list") // a failure lists nothing
	for line := range strings.Lines(jobs) {
		if columns := strings.Fields(line); len(columns) == 3 && columns[2] == label {
			pid, err := strconv.Atoi(columns[0])
			return err == nil && pid > 0
		}
	}
	// The list is that of the caller's session, which over SSH is not the job's.
	installed, err := l.parse(l.path())
	return err == nil && l.active(ctx) && daemon.Owned(installed.runtimeDir())
}

func (l launchd) inspect(ctx context.Context, state *State) {
	if l.active(ctx) {
		state.Socket = "active"
		state.Service = "failed" // with KeepAlive, a job that can run has a process
		if l.running(ctx) {
			state.Service = "active"
		}
	}
	settings, _ := l.query(ctx, "scutil", "--proxy") // a failure shows no proxy
	state.SystemProxy = parseSystemProxy(settings)
}

// restart loads the job again. launchd ties a loaded job to the signature of its binary,
// so after `kickstart -k` it can kill a replaced one.
func (l launchd) restart(ctx context.Context) error {
	if err := l.stop(ctx); err != nil {
		return err
	}
	return l.start(ctx)
}

func (l launchd) start(ctx context.Context) error {
	if l.active(ctx) {
		return l.change(ctx, "launchctl", "kickstart", l.job())
	}
	if err := l.change(ctx, "launchctl", "enable", l.job()); err != nil { // a job stays disabled across reboots, even with a new plist
		return err
	}
	deadline := time.Now().Add(bootstrapLimit)
	for {
		err := l.change(ctx, "launchctl", "bootstrap", l.domain(), l.path())
		mayPass := exitedWith(err, statusIOError) || exitedWith(err, statusInProgress)
		if !mayPass || time.Now().After(deadline) {
			return err
		}
		time.Sleep(500 * time.Millisecond)
	}
}

// stop unloads the job, which KeepAlive would otherwise restart. bootout can return,
// even with an error, while the job still drains, so only its absence counts.
func (l launchd) stop(ctx context.Context) error {
	if !l.active(ctx) {
		return ctx.Err()
	}
	installed, _ := l.parse(l.path()) // without an ExitTimeOut, the margin covers launchd's default
	deadline := time.Now().Add(time.Duration(installed.StopSeconds)*time.Second + 25*time.Second)
	bootoutErr := l.change(ctx, "launchctl", "bootout", l.job())
	for l.active(ctx) {
		if time.Now().After(deadline) {
			if bootoutErr != nil {
				return bootoutErr
			}
			return &providers.Error{Code: "daemon_stop_timeout", Message: "launchd has not stopped the service", Hint: "see: launchctl print " + l.job()}
		}
		time.Sleep(100 * time.Millisecond)
	}
	return ctx.Err()
}
