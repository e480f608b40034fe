// Package rig builds the binary and runs it in a home directory of its own, away from
// the user's settings, accounts and proxy.
package rig

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// patience bounds a start or a stop, so that a stuck process is an error and
// not a hang. It is far above what either takes on a busy machine.
const patience = time.Minute

// Home is a user's home directory, and the programs that are run in it.
type Home struct {
	Dir    string
	Binary string   // the x-adapter to run, as an absolute path
	Env    []string // added to the environment of every command
	GORACE string   // from WatchRaces, or empty
}

// Command prepares a program that inherits nothing but PATH.
func (h *Home) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = h.Dir
	cmd.Env = append([]string{"HOME=" + h.Dir, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8"}, h.Env...)
	if h.GORACE != "" {
		cmd.Env = append(cmd.Env, "GORACE="+h.GORACE)
	}
	return cmd
}

// Write creates a private file, and its directories, under the home.
func (h *Home) Write(name, content string) error {
	path := filepath.Join(h.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o600)
}

// Declare writes a configuration with one OpenAI-compatible provider.
func (h *Home) Declare(id, baseURL, key string) error {
	return h.Write(".x-adapter/config.toml",
		fmt.Sprintf("[providers.%s]\ntype = \"openai\"\nbase_url = %q\napi_key = %q\n", id, baseURL, key))
}

// Gateway is a running `x-adapter serve`.
type Gateway struct {
	URL string

	process *os.Process
	logPath string
	exited  chan struct{}
	exitErr error // set before exited is closed
}

// Serve starts the gateway on a free port and waits until it is healthy. The
// caller stops it.
func (h *Home) Serve(ctx context.Context) (*Gateway, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	log, err := os.CreateTemp(h.Dir, "serve-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()

	// The process outlives ctx, so that Stop can end it in good order.
	cmd := h.Command(context.WithoutCancel(ctx), h.Binary, "serve", "--port", port)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	g := &Gateway{URL: "http://127.0.0.1:" + port, process: cmd.Process, logPath: log.Name(), exited: make(chan struct{})}
	go func() {
		g.exitErr = cmd.Wait()
		close(g.exited)
	}()
	if err := g.awaitHealth(ctx); err != nil {
		return nil, fmt.Errorf("%w\n%s", errors.Join(err, g.Stop()), g.Log())
	}
	return g, nil
}

// Log is what the gateway has printed so far.
func (g *Gateway) Log() string {
	text, err := os.ReadFile(g.logPath)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Stop sends SIGTERM and waits. Anything but a clean exit is an error. It may
// be called again.
func (g *Gateway) Stop() error {
	_ = g.process.Signal(syscall.SIGTERM) // fails only when the process is gone
	select {
	case <-g.exited:
		return g.exitErr
	case <-time.After(patience):
		return errors.Join(errors.New("the gateway ignored SIGTERM"), g.process.Kill())
	}
}

func (g *Gateway) awaitHealth(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, g.URL+"/health", nil)
	if err != nil {
		return err
	}
	for {
		if resp, err := http.DefaultClient.Do(req); err == nil {
			resp.Body.Close()
			if resp.StatusCode == http.StatusOK {
				return nil
			}
		}
		select {
		case <-g.exited:
			return errors.New("the gateway exited before it was healthy")
		case <-ctx.Done():
			return fmt.Errorf("wait for /health: %w", ctx.Err())
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), nil
}
