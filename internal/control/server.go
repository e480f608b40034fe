package control

import (
	"bufio"
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

const (
	// refreshTimeout is under the 10 s that the Node tool waits. A slower catalog goes on loading.
	refreshTimeout = 9 * time.Second
	// operateTimeout leaves room for two calls, and for the rate limit before each.
	operateTimeout = 4 * time.Minute
	// flushTimeout is how long a command waits for captures to reach the disk.
	flushTimeout = 20 * time.Second
	idleTimeout  = time.Minute
)

// Gateway is what the commands act on.
type Gateway interface {
	Status() Daemon
	// Shutdown starts the shutdown, and returns at once.
	Shutdown()
	Refresh(ctx context.Context, provider string) ([]catalog.Status, error)
	Reload() (ConfigState, error)
	Providers() (*jobs.Listing, error)
	Operate(ctx context.Context, req jobs.Request) (*jobs.Report, error)
	Jobs(resume string) (*jobs.Agenda, error)
	NoteDiagnosis(found catalog.Diagnosis)
	Capture(ctx context.Context, req CaptureRequest) (*Capturing, error)
}

// Socket is a control socket that is being served.
type Socket struct {
	path     string
	file     fs.FileInfo
	listener *net.UnixListener
	cancel   func()
	running  sync.WaitGroup
}

// Listen serves the control socket until it is closed. The caller holds the
// lock of runtimeDir, so a socket that is already there is a leftover.
func Listen(runtimeDir string, gateway Gateway) (*Socket, error) {
	path := SocketPath(runtimeDir)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var listener *net.UnixListener
	if err := atSocket(runtimeDir, func(addr *net.UnixAddr) (err error) {
		listener, err = net.ListenUnix("unix", addr)
		return err
	}); err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // its address may not be its path

	file, err := os.Stat(path)
	if err == nil {
		err = os.Chmod(path, 0o600) // until now, the directory's 0700 kept others out
	}
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	ctx, cancel := context.WithCancel(context.Background())
	s := &Socket{path: path, file: file, listener: listener, cancel: cancel}
	s.running.Go(func() {
		for ctx.Err() == nil {
			if conn, err := listener.Accept(); err == nil {
				s.running.Go(func() { serveConn(ctx, conn, gateway) })
			} else if ctx.Err() == nil {
				time.Sleep(50 * time.Millisecond) // out of descriptors, which passes
			}
		}
	})
	return s, nil
}

// InPlace reports whether the socket's path still leads to it.
func (s *Socket) InPlace() bool {
	file, err := os.Stat(s.path)
	return err == nil && os.SameFile(file, s.file)
}

// Close waits for the commands that are running. It leaves another gateway's socket at the same path alone.
func (s *Socket) Close() {
	s.cancel()
	if s.InPlace() {
		_ = os.Remove(s.path) // the next start clears a leftover
	}
	_ = s.listener.Close() // likewise
	s.running.Wait()
}

func serveConn(ctx context.Context, conn net.Conn, gateway Gateway) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.(*net.UnixConn).CloseRead() })() // a reply under way still goes out
	lines := bufio.NewScanner(conn)
	for {
		if err := conn.SetReadDeadline(time.Now().Add(idleTimeout)); err != nil {
			return
		}
		if !lines.Scan() {
			return
		}
		answer := reply{OK: true}
		if result, err := runCommand(ctx, lines.Bytes(), gateway); err != nil {
			failure := providers.AsError(err)
			answer = reply{Error: &catalog.Problem{Code: failure.Code, Message: failure.Explain()}}
		} else {
			answer.Result = jsonx.Marshal(result)
		}
		_ = conn.SetWriteDeadline(time.Now().Add(time.Second)) // on a dead connection, the write fails too
		if _, err := conn.Write(append(jsonx.Marshal(answer), '\n')); err != nil {
			return
		}
	}
}

func runCommand(ctx context.Context, line []byte, gateway Gateway) (result any, err error) {
	var req request
	if err := jsonx.Unmarshal(line, &req); err != nil {
		return nil, &providers.Error{Code: "invalid_json", Message: jsonx.Explain(err).Error()}
	}
	switch req.Command {
	case commandStatus:
		return gateway.Status(), nil
	case commandShutdown:
		gateway.Shutdown()
		return accepted{Accepted: true, PID: os.Getpid()}, nil
	case commandRefresh:
		ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
		defer cancel()
		statuses, err := gateway.Refresh(ctx, req.Args.Provider)
		return Refreshed{Refreshed: true, Providers: statuses}, err
	case commandReload:
		state, err := gateway.Reload()
		return Reloaded{Reloaded: true, Config: state}, err
	case commandList:
		return gateway.Providers()
	case commandOperate:
		ctx, cancel := context.WithTimeout(ctx, operateTimeout)
		defer cancel()
		return gateway.Operate(ctx, req.Args.Request)
	case commandJobs:
		return gateway.Jobs(req.Args.Resume)
	case commandDiagnose:
		gateway.NoteDiagnosis(req.Args.Diagnosis)
		return struct{}{}, nil
	case commandCapture:
		ctx, cancel := context.WithTimeout(ctx, flushTimeout)
		defer cancel()
		return gateway.Capture(ctx, req.Args.Capture)
	default:
		return nil, &providers.Error{Code: "unknown_command", Message: "there is no such command"}
	}
}
