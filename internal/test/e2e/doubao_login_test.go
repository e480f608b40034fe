//go:build e2e

package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

const signInPrompt = "Waiting for you to sign in"

func TestDoubaoLoginKeepsWhatTheAPINeeds(t *testing.T) {
	t.Parallel()
	d := newDesktop(t, startDisplay(t), userSignsIn)
	refresh := func() *loginRun { return d.begin(t, "", d.Binary, "doubao", "refresh") }
	refresh().ends(t, 1, "invalid_doubao_credentials")

	d.site.refusals.Store(1)
	d.login(t, "--verbose").ends(t, 0, "does not accept the login (710012001)", `"cookieCount": 2`, filepath.Join(d.Dir, loginFile))
	var saved struct {
		Cookies   string            `json:"cookies"`
		Query     map[string]string `json:"common_query"`
		UserAgent string            `json:"user_agent"`
	}
	check(t, json.Unmarshal([]byte(d.read(t, loginFile)), &saved))
	cookies := slices.Sorted(strings.SplitSeq(saved.Cookies, "; "))
	if want := []string{"sessionid=" + siteSession, "visitor=SECRET-visitor"}; !slices.Equal(cookies, want) {
		t.Errorf("kept the cookies %q, want %q", cookies, want)
	}
	if want := map[string]string{"aid": "497858", "version_code": "20800", "device_id": siteDevice}; !maps.Equal(saved.Query, want) {
		t.Errorf("kept the query %v, want %v", saved.Query, want)
	}
	if !strings.Contains(saved.UserAgent, " Chrome/") {
		t.Errorf("%q is not the user agent of a visible browser", saved.UserAgent)
	}
	info, err := os.Stat(filepath.Join(d.Dir, loginFile))
	check(t, err)
	if info.Mode() != 0o600 {
		t.Errorf("the file's mode is %s", info.Mode())
	}
	if d.site.connectors.Load() != 0 {
		t.Error("a connector was created unasked")
	}
	refresh().ends(t, 0, `"source": "config_file"`)
}

func TestDoubaoLoginWithoutSaving(t *testing.T) {
	t.Parallel()
	d := newDesktop(t, startDisplay(t), userSignsIn)
	// This browser lets the sign-in go on in a second tab.
	browser := d.fakeBrowser(t, `exec chromium --disable-popup-blocking "$@"`)
	if output := d.login(t, "--no-save", "--chrome", browser).ends(t, 0, `"device_id"`); strings.Contains(output, "configPath") {
		t.Errorf("it names a file:\n%s", output)
	}
	d.wantEarlierLogin(t)
}

func TestDoubaoLoginCreatesTheBridgeOnlyAfterAYes(t *testing.T) {
	t.Parallel()
	d := newDesktop(t, startDisplay(t), userSignsIn)
	d.begin(t, "y\n", d.Binary, "doubao", "login", "--create-bridge").ends(t, 1, "terminal_required")
	if output := d.loginOnTerminal(t, "\n", "--create-bridge").ends(t, 1, "[y/N]", "doubao_bridge_declined"); strings.Contains(output, "Waiting") {
		t.Errorf("a browser was started:\n%s", output)
	}
	d.wantEarlierLogin(t)

	d.loginOnTerminal(t, "y\n", "--create-bridge").ends(t, 0, "Signed in", "Created the connector")
	if created := d.site.connectors.Load(); created != 1 {
		t.Errorf("%d connectors were created", created)
	}
}

func TestDoubaoLoginFailures(t *testing.T) {
	t.Parallel()
	display := startDisplay(t)
	failing := func(name, user string, run func(*testing.T, *desktop)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesktop(t, display, user)
			run(t, d)
			d.wantEarlierLogin(t)
		})
	}
	failing("no browser", userIdles, func(t *testing.T, d *desktop) {
		d.Env = append(d.Env, "PATH="+d.Dir)
		d.login(t).ends(t, 1, "doubao_browser_not_found", "X_ADAPTER_DOUBAO_COOKIE")
		d.login(t, "--chrome", "/no/such/chrome").ends(t, 1, "doubao_browser_not_found", "/no/such/chrome")
	})
	failing("no display", userIdles, func(t *testing.T, d *desktop) {
		for _, absent := range []string{"", ":987"} {
			d.Env = append(d.Env, "DISPLAY="+absent)
			d.login(t).ends(t, 1, "doubao_display_missing", "X_ADAPTER_DOUBAO_COOKIE")
		}
	})
	failing("broken browser", userIdles, func(t *testing.T, d *desktop) {
		d.login(t, "--chrome", d.fakeBrowser(t, "echo a library is missing; exit 1")).ends(t, 1, "doubao_browser_failed", "a library is missing")
	})
	failing("browser that ignores SIGTERM", userIdles, func(t *testing.T, d *desktop) {
		browser := d.fakeBrowser(t, `trap "" TERM; tail -f "$0" & wait`)
		d.login(t, "--chrome", browser, "--timeout-ms", "500").ends(t, 1, "doubao_login_timeout", "waiting for the browser to start")
	})
	failing("closed window", userCloses, func(t *testing.T, d *desktop) {
		// With --keep-alive-for-test the browser outlives its last window, as on macOS.
		for _, flag := range []string{"", "--keep-alive-for-test"} {
			browser := d.fakeBrowser(t, `exec chromium --blink-settings=allowScriptsToCloseWindows=true `+flag+` "$@"`)
			d.login(t, "--chrome", browser).ends(t, 1, "doubao_browser_closed")
		}
	})
	failing("browser crashes", userIdles, func(t *testing.T, d *desktop) {
		run := d.login(t, "--chrome", d.fakeBrowser(t, `printf $$ >pid; exec chromium "$@"`)).await(t, signInPrompt)
		pid, err := strconv.Atoi(d.read(t, "pid"))
		check(t, err)
		check(t, syscall.Kill(pid, syscall.SIGKILL))
		run.ends(t, 1, "doubao_browser_closed")
	})
	failing("timeout", userIdles, func(t *testing.T, d *desktop) {
		d.Env = append(d.Env, "DOUBAO_LOGIN_TIMEOUT_MS=4000")
		d.login(t).ends(t, 1, "doubao_login_timeout", "after 4s")
	})
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGHUP} {
		failing(signal.String(), userIdles, func(t *testing.T, d *desktop) {
			run := d.login(t).await(t, signInPrompt)
			d.login(t).ends(t, 1, "doubao_login_busy")
			check(t, run.cmd.Process.Signal(signal))
			run.ends(t, 1, "doubao_login_cancelled")
		})
	}
	failing("killed", userIdles, func(t *testing.T, d *desktop) {
		run := d.login(t).await(t, signInPrompt)
		check(t, run.cmd.Process.Kill())
		run.ends(t, -1)
		d.awaitNoBrowser(t)
		if left := d.profiles(t); len(left) != 1 {
			t.Errorf("the profiles are %q, want one for the next login to delete", left)
		}
		d.login(t, "--timeout-ms", "1").ends(t, 1, "doubao_login_timeout")
	})
}
