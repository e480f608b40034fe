package daemon

import (
	"os/exec"
	"testing"
	"testing/synctest"

	"github.com/xadapter/x-adapter/providers"
)

func wantCode(t *testing.T, err error, code string) {
	t.Helper()
	if err == nil || providers.AsError(err).Code != code {
		t.Errorf("got %v, want %s", err, code)
	}
}

func TestAGatewayThatNeverAnswersTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := Await(t.Context(), t.TempDir())
		wantCode(t, err, "daemon_startup_timeout")
	})
}

func TestAnOwnerWithoutANameIsNotSignalled(t *testing.T) {
	wantCode(t, signalUntilGone(t.Context(), t.TempDir(), owner{alive: true}, 0), "daemon_lock_owner_unverified")
}

func TestAnOwnerThatIsNeverSeenToLeaveTimesOut(t *testing.T) {
	child := exec.Command("sleep", "60")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = child.Process.Kill(), child.Wait() }()
	synctest.Test(t, func(t *testing.T) {
		const unreadable = "/dev/null" // no directory, so the lock never shows as free
		wantCode(t, signalUntilGone(t.Context(), unreadable, owner{alive: true, pid: child.Process.Pid}, 0), "daemon_stop_timeout")
	})
}
