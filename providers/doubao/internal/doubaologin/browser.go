package doubaologin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/xadapter/x-adapter/internal/redact"
)

const (
	// exitGrace is how long the browser gets between SIGTERM and SIGKILL.
	exitGrace = 3 * time.Second

	cookieAdvice = "set X_ADAPTER_DOUBAO_COOKIE to the Cookie header of a browser that is signed in"
)

func findBrowser(named string) (string, error) {
	if named != "" {
		path, err := exec.LookPath(named)
		if err != nil {
			return "", failure("doubao_browser_not_found", fmt.Sprintf("%q is not a program", named),
				"give --chrome the executable of Chrome, Chromium or Edge")
		}
		return path, nil
	}
	for _, candidate := range usualBrowsers(runtime.GOOS, os.Getenv("HOME")) {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", failure("doubao_browser_not_found", "found no Chrome, Chromium or Edge",
		"install one, name one with --chrome PATH, or "+cookieAdvice)
}

func usualBrowsers(goos, home string) (programs []string) {
	if goos != "darwin" {
		return []string{"google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "microsoft-edge"}
	}
	folders := []string{"/Applications"}
	if filepath.IsAbs(home) {
		folders = append(folders, filepath.Join(home, "Applications")) // where a user who is no administrator installs
	}
	for _, app := range []string{"Google Chrome", "Chromium", "Microsoft Edge"} {
		for _, folder := range folders {
			programs = append(programs, filepath.Join(folder, app+".app/Contents/MacOS", app))
		}
	}
	return programs
}

// browser is driven through a pipe. A debugging port would offer the cookies to
// every user of the machine.
type browser struct {
	// ctx ends when the browser does, and the reverse.
	ctx     context.Context
	release context.CancelFunc
	cmd     *exec.Cmd
}

func startBrowser(ctx context.Context, program, profile string) (*browser, error) {
	b := &browser{}
	// chromedp adds --no-sandbox for root alone, who cannot start the browser without it.
	ctx, b.release = chromedp.NewExecAllocator(ctx,
		chromedp.ExecPath(program),
		chromedp.UserDataDir(profile),
		chromedp.VisibleWindow,
		chromedp.NoFirstRun,
		chromedp.NoDefaultBrowserCheck,
		chromedp.Flag("disable-background-mode", true),
		chromedp.Flag("password-store", "basic"), // these two keep it out of the user's keyring
		chromedp.Flag("use-mock-keychain", true),
		chromedp.StartTimeout(0), // ctx has the limit
		chromedp.ModifyCmdFunc(func(cmd *exec.Cmd) {
			// In a group of its own, its helpers can be ended with it, and Ctrl-C reaches only us.
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
			cmd.WaitDelay = exitGrace
			b.cmd = cmd
		}),
	)
	quiet := func(string, ...any) {} // chromedp would log a message that it cannot decode, cookies and all
	b.ctx, _ = chromedp.NewContext(ctx, chromedp.WithLogf(quiet), chromedp.WithErrorf(quiet))
	if err := chromedp.Do(b.ctx); err != nil {
		b.stop()
		return nil, startFailure(program, err)
	}
	return b, nil
}

func startFailure(program string, err error) error {
	// The second is the browser's own report of a display that is named but not there.
	if errors.Is(err, chromedp.ErrNoDisplay) || strings.Contains(err.Error(), "Missing X server") {
		return failure("doubao_display_missing", "there is no display to show a browser on",
			"sign in from a desktop session, or "+cookieAdvice)
	}
	failed := failure("doubao_browser_failed", program+" did not start", "check that it starts by hand, or name another browser with --chrome PATH")
	failed.Detail = redact.Quote(strings.TrimPrefix(err.Error(), "chrome failed to start:"))
	return failed
}

// stop returns once the browser has exited.
func (b *browser) stop() {
	b.release()
	if b.cmd != nil && b.cmd.Process != nil {
		_ = syscall.Kill(-b.cmd.Process.Pid, syscall.SIGKILL) // fails when no helper is left
	}
}
