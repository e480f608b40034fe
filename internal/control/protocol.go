// Package control is how commands reach a running gateway: one JSON object a line,
// each way, on a Unix socket in the runtime directory. The Node tool speaks it too,
// in both roles.
package control

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/xadapter/x-adapter/internal/capture"
	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/internal/jsonx"
)

const (
	commandStatus   = "daemon.status"
	commandShutdown = "daemon.shutdown"
	commandRefresh  = "providers.refresh"
	commandReload   = "config.reload"
	commandList     = "providers.list"
	commandOperate  = "providers.operate"
	commandJobs     = "providers.jobs"
	commandDiagnose = "providers.diagnose"
	commandCapture  = "capture.set"
)

type request struct {
	Command string `json:"command"`
	Args    struct {
		jobs.Request `json:",embed"`
		Resume       string            `json:"resume,omitzero"`
		Capture      CaptureRequest    `json:"capture,omitzero"`
		Diagnosis    catalog.Diagnosis `json:"diagnosis,omitzero"`
	} `json:"args"`
}

type reply struct {
	OK     bool             `json:"ok"`
	Result jsonx.Value      `json:"result,omitzero"`
	Error  *catalog.Problem `json:"error,omitzero"`
}

// Daemon describes a running gateway.
type Daemon struct {
	Version string `json:"version"`
	PID     int    `json:"pid"`
	Host    string `json:"host"`
	Port    int    `json:"port"`
	URL     string `json:"url"`

	DataDir    string `json:"dataDir"`
	RuntimeDir string `json:"runtimeDir"`
	SocketPath string `json:"socketPath"`
	LockPath   string `json:"lockPath"`
	LogPath    string `json:"logPath"`
	StderrPath string `json:"stderrPath"`
	CacheDir   string `json:"cacheDir"`
	StateDir   string `json:"stateDir"`

	Providers []catalog.Status `json:"providers"`

	// The Node tool sends none of the rest.
	State      State       `json:"state,omitzero"`
	Executable string      `json:"executable,omitzero"`
	StartedAt  string      `json:"startedAt,omitzero"`
	Config     ConfigState `json:"config,omitzero"`
	// LogError is why the last line could not be written to the log.
	LogError string `json:"logError,omitzero"`
	// UsageError says that the daily totals cannot be saved, and what follows from that.
	UsageError string `json:"usageError,omitzero"`
	// Capture is nil unless exchanges are being recorded.
	Capture *capture.State `json:"capture,omitzero"`
}

// State is what a gateway does with a request now.
type State string

// The states of a Daemon.
const (
	Serving State = "serving"
	// Refusing answers 503, since no valid configuration has been read yet.
	Refusing State = "refusing"
	Stopping State = "stopping"
)

// Healthy reports whether requests are served.
func (d *Daemon) Healthy() bool { return d.State == Serving || d.State == "" }

// ConfigState says how far the file is in force.
type ConfigState struct {
	File string `json:"file"`
	// Error is why the file was last refused.
	Error *catalog.Problem `json:"error,omitzero"`
	// Pending has a sentence for each setting that a reload cannot apply.
	Pending []string `json:"pending,omitempty"`
}

// Refreshed is the result of asking for the model lists again.
type Refreshed struct {
	Refreshed bool             `json:"refreshed"`
	Providers []catalog.Status `json:"providers"`
}

// Reloaded is the result of a reload that took effect.
type Reloaded struct {
	Reloaded bool        `json:"reloaded"`
	Config   ConfigState `json:"config"`
}

// CaptureRequest changes the capture. The zero value changes nothing.
type CaptureRequest struct {
	// Millis starts a capture of this length.
	Millis int64 `json:"ms,omitzero"`
	Stop   bool  `json:"stop,omitzero"`
	// Discard keeps the requests that are running from being saved.
	Discard bool `json:"discard,omitzero"`
}

// Capturing is the state of the capture, once the exchanges that have ended are in their files.
type Capturing struct {
	Dir string `json:"dir"`
	// Until is zero unless a capture is running.
	Until time.Time `json:"until,omitzero"`
	// Error is why the latest exchange could not be saved.
	Error string `json:"error,omitzero"`
}

type accepted struct {
	Accepted bool `json:"accepted"`
	PID      int  `json:"pid"`
}

// SocketPath returns the control socket of a runtime directory.
func SocketPath(runtimeDir string) string { return filepath.Join(runtimeDir, "x-adapter.sock") }

// longestSocketPath is what fits in a sockaddr_un on macOS, which has the least room.
const longestSocketPath = 103

// atSocket calls use with an address for the control socket. On Linux, a path that
// is too long for one is reached through a descriptor of its directory.
func atSocket(runtimeDir string, use func(*net.UnixAddr) error) error {
	path := SocketPath(runtimeDir)
	if len(path) > longestSocketPath {
		if runtime.GOOS != "linux" {
			return errors.New(path + " is too long for a Unix socket; set runtime_dir to a shorter path")
		}
		dir, err := os.Open(runtimeDir)
		if err != nil {
			return err
		}
		defer dir.Close()
		path = SocketPath(fmt.Sprintf("/proc/self/fd/%d", dir.Fd()))
	}
	return use(&net.UnixAddr{Net: "unix", Name: path})
}
