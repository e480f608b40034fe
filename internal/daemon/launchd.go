package daemon

import "time"

const (
	// LaunchdLabel names the job of the service on macOS.
	LaunchdLabel = "ai.x-adapter"
	// LaunchdExitTimeout is the most that launchd allows from SIGTERM to SIGKILL, whatever the plist says.
	LaunchdExitTimeout = 60 * time.Second
	// LaunchdMaxDrain leaves the rest of that time for ending streams and saving a rotated token.
	LaunchdMaxDrain = 30 * time.Second
)

// DrainTimeout is how long this process can let running requests go on at shutdown.
func DrainTimeout(configured time.Duration, getenv func(string) string) time.Duration {
	if getenv("XPC_SERVICE_NAME") == LaunchdLabel { // launchd sets it for a job's own process
		return min(configured, LaunchdMaxDrain)
	}
	return configured
}
