package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim/rig"
)

const configFile = ".x-adapter/config.toml"

// An instance is a gateway that listens.
type instance struct {
	process
	url     string
	started time.Time // zero if someone else started it
	home    *rig.Home
	stop    func()
}

func newHome() (*rig.Home, error) {
	dir, err := os.MkdirTemp("", "x-adapter-bench-")
	return &rig.Home{Dir: dir}, err
}

// launch starts a command in home, and returns as soon as url takes connections.
// rig's own Serve looks too seldom to time a start.
func launch(ctx context.Context, home *rig.Home, url string, command ...string) (*instance, error) {
	if listening(url) {
		return nil, fmt.Errorf("something listens at %s already", url)
	}
	output, err := os.Create(filepath.Join(home.Dir, "output.log"))
	if err != nil {
		return nil, err
	}
	defer output.Close()

	ctx, kill := context.WithCancel(ctx)
	cmd := home.Command(ctx, command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = output, output
	exited := make(chan struct{})
	g := &instance{url: url, home: home, started: time.Now(), stop: func() { kill(); <-exited }}
	if err := cmd.Start(); err != nil {
		kill()
		return nil, err
	}
	g.process = process(cmd.Process.Pid)
	go func() {
		_ = cmd.Wait() // stop kills it, and a crash shows as failed requests
		kill()
		close(exited)
	}()
	if !await(ctx, 30*time.Second, 200*time.Microsecond, func() bool { return listening(url) }) {
		g.stop()
		return nil, errors.New(command[0] + " did not come to listen at " + url + ":\n" + g.lastOutput())
	}
	return g, nil
}

func (g *instance) lastOutput() string {
	text, _ := os.ReadFile(filepath.Join(g.home.Dir, "output.log"))
	return string(text[max(0, len(text)-2000):])
}

func listening(url string) bool {
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	if err == nil {
		conn.Close()
	}
	return err == nil
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// await reports whether done came true within the limit.
func await(ctx context.Context, limit, every time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); {
		if time.Now().After(deadline) || !pause(ctx, every) {
			return false
		}
	}
	return true
}

// pause sleeps, and reports whether ctx is still live.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
