package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/daemon"
)

// runtimeDir is a directory in which commands find this process, by its lock and its control socket.
type runtimeDir struct {
	path   string
	lock   *daemon.Lock
	socket *control.Socket
	// created are the directories to remove with it, innermost first.
	created []string
	// problem is the last one that was logged.
	problem string
}

func (d *runtimeDir) files() []string {
	return []string{daemon.LockPath(d.path), control.SocketPath(d.path)}
}

// takeLock does nothing while the lock is held and its file is in place.
func (d *runtimeDir) takeLock(ctx context.Context) (err error) {
	if d.lock != nil && d.lock.Renew() {
		return nil
	}
	d.releaseLock()
	if err := daemon.PrivateDirs(d.path); err != nil {
		return err
	}
	d.lock, err = daemon.TakeLock(ctx, d.path)
	return err
}

// openSocket does nothing while the socket is in place. The lock is held.
func (d *runtimeDir) openSocket(gateway control.Gateway) (err error) {
	if d.socket != nil && d.socket.InPlace() {
		return nil
	}
	d.closeSocket()
	d.socket, err = control.Listen(d.path, gateway)
	if err != nil {
		return fmt.Errorf("open the control socket: %w", err)
	}
	return nil
}

func (d *runtimeDir) closeSocket() {
	if d.socket != nil {
		d.socket.Close()
		d.socket = nil
	}
}

func (d *runtimeDir) releaseLock() {
	if d.lock != nil {
		d.lock.Release()
		d.lock = nil
	}
}

func (d *runtimeDir) leave() {
	d.closeSocket()
	d.releaseLock()
	for _, dir := range d.created {
		_ = os.Remove(dir) // one that has been given other files stays
	}
}

// runtimeDirs returns the directory of the start, and the edited one if there is one.
func (p *process) runtimeDirs() []*runtimeDir {
	if p.editedRuntime == nil {
		return []*runtimeDir{p.runtime}
	}
	return []*runtimeDir{p.runtime, p.editedRuntime}
}

// followRuntimeDir notes where a command that reads the file as it is now looks for the gateway.
func (p *process) followRuntimeDir() {
	cfg, err := config.Salvage(p.sources)
	if err != nil {
		return // the command fails in the same way
	}
	wanted := cfg.RuntimeDir
	if p.editedRuntime != nil {
		if p.editedRuntime.path == wanted {
			return
		}
		p.editedRuntime.leave()
		p.editedRuntime = nil
	}
	if wanted != p.runtime.path && !sameFile(wanted, p.runtime.path) {
		p.editedRuntime = &runtimeDir{path: wanted, created: missingDirs(wanted)}
	}
}

// restoreRuntimeDirs makes each lock and socket that is missing.
func (p *process) restoreRuntimeDirs() {
	for _, dir := range p.runtimeDirs() {
		err := dir.takeLock(p.alive)
		if err == nil {
			err = dir.openSocket(p)
		}
		if err == nil {
			dir.problem = ""
		} else if err.Error() != dir.problem {
			dir.problem = err.Error()
			p.log.Warn("commands cannot reach the gateway through this runtime directory", "dir", dir.path, "error", dir.problem)
		}
	}
}

func (p *process) leaveRuntimeDirs() {
	for _, dir := range p.runtimeDirs() {
		dir.leave()
	}
}

// missingDirs returns dir and its parents as far as they do not exist.
func missingDirs(dir string) []string {
	var missing []string
	for {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			return missing
		}
		missing = append(missing, dir)
		dir = filepath.Dir(dir)
	}
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a) // nil is the same as no file
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}
