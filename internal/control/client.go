package control

import (
	"bufio"
	"context"
	"errors"
	"io/fs"
	"net"
	"syscall"
	"time"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// ErrNotRunning means that nothing listens on the control socket.
var ErrNotRunning = errors.New("x-adapter is not running")

// Client reaches the gateway of one runtime directory. Its methods fail with
// ErrNotRunning or a *providers.Error.
type Client struct{ RuntimeDir string }

// Status never waits for an upstream.
func (c Client) Status(ctx context.Context) (*Daemon, error) {
	return call[Daemon](ctx, c, 1500*time.Millisecond, request{Command: commandStatus})
}

// Shutdown asks the gateway to stop, and returns its process ID without waiting for it.
func (c Client) Shutdown(ctx context.Context) (pid int, err error) {
	result, err := call[accepted](ctx, c, 3*time.Second, request{Command: commandShutdown})
	if err != nil {
		return 0, err
	}
	return result.PID, nil
}

// Refresh has the gateway ask one provider, or all if provider is empty, for its models again.
func (c Client) Refresh(ctx context.Context, provider string) (*Refreshed, error) {
	req := request{Command: commandRefresh}
	req.Args.Provider = provider
	return call[Refreshed](ctx, c, refreshTimeout+time.Second, req)
}

// Reload has the gateway read its configuration again.
func (c Client) Reload(ctx context.Context) (*Reloaded, error) {
	return call[Reloaded](ctx, c, 10*time.Second, request{Command: commandReload})
}

// Providers lists what each provider can do, and its keys.
func (c Client) Providers(ctx context.Context) (*jobs.Listing, error) {
	return call[jobs.Listing](ctx, c, 10*time.Second, request{Command: commandList})
}

// Operate has the gateway act on every key of a provider.
func (c Client) Operate(ctx context.Context, operation jobs.Request) (*jobs.Report, error) {
	req := request{Command: commandOperate}
	req.Args.Request = operation
	return call[jobs.Report](ctx, c, operateTimeout+10*time.Second, req)
}

// Jobs lists the scheduled jobs, after resuming the one named, if any.
func (c Client) Jobs(ctx context.Context, resume string) (*jobs.Agenda, error) {
	req := request{Command: commandJobs}
	req.Args.Resume = resume
	return call[jobs.Agenda](ctx, c, 10*time.Second, req)
}

// NoteDiagnosis gives the gateway what doctor has found. It never waits for an upstream.
func (c Client) NoteDiagnosis(ctx context.Context, found catalog.Diagnosis) error {
	req := request{Command: commandDiagnose}
	req.Args.Diagnosis = found
	_, err := call[struct{}](ctx, c, 500*time.Millisecond, req)
	return err
}

// Capture starts or stops a capture, or only asks about it.
func (c Client) Capture(ctx context.Context, change CaptureRequest) (*Capturing, error) {
	req := request{Command: commandCapture}
	req.Args.Capture = change
	return call[Capturing](ctx, c, flushTimeout+time.Second, req)
}

// Listening is false exactly when the other methods would fail with ErrNotRunning.
func (c Client) Listening() bool {
	conn, err := c.dial()
	if err == nil {
		_ = conn.Close() // nothing was written
	}
	return !errors.Is(err, ErrNotRunning)
}

func (c Client) dial() (*net.UnixConn, error) {
	var conn *net.UnixConn
	err := atSocket(c.RuntimeDir, func(addr *net.UnixAddr) (err error) {
		conn, err = net.DialUnix("unix", nil, addr)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOTSOCK) {
		return nil, ErrNotRunning
	} else if err != nil {
		return nil, unanswered(err)
	}
	return conn, nil
}

func call[T any](ctx context.Context, c Client, timeout time.Duration, req request) (*T, error) {
	conn, err := c.dial()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()

	if _, err := conn.Write(append(jsonx.Marshal(req), '\n')); err != nil {
		return nil, unanswered(err)
	}
	line, err := bufio.NewReader(conn).ReadBytes('\n')
	if err != nil {
		return nil, unanswered(err)
	}
	var answer reply
	if err := jsonx.Unmarshal(line, &answer); err != nil {
		return nil, unanswered(err)
	}
	if answer.Error != nil {
		return nil, &providers.Error{Code: answer.Error.Code, Message: answer.Error.Message}
	}
	var result T
	if err := jsonx.Unmarshal(answer.Result, &result); err != nil {
		return nil, unanswered(err)
	}
	return &result, nil
}

func unanswered(cause error) error {
	return &providers.Error{
		Code: "daemon_not_responding", Message: "the gateway does not answer on its control socket (" + cause.Error() + ")",
		Hint: "run: x-adapter stop, then x-adapter start", Err: cause,
	}
}
