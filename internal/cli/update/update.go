// Package update replaces the installed binary with a higher version from an npm
// registry, and restarts the gateway that ran on it.
package update

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/version"
	"github.com/xadapter/x-adapter/providers"
)

// Status is how an update ended.
type Status string

// Available is for a check only. The Node tool has the others too.
const (
	UpToDate      Status = "up_to_date"
	Available     Status = "update_available"
	Updated       Status = "updated"
	CheckFailed   Status = "check_failed"
	UpdateFailed  Status = "update_failed"
	RestartFailed Status = "restart_failed"
)

// Result is what the command prints, after a failure too.
type Result struct {
	CurrentVersion string `json:"currentVersion"`
	// LatestVersion is nil if the check failed.
	LatestVersion   *string `json:"latestVersion"`
	UpdateAvailable bool    `json:"updateAvailable"`
	// InstallCommand is what updates this copy.
	InstallCommand []string `json:"installCommand"`
	Status         Status   `json:"status"`
	// Restarted says whether a gateway now runs the new version. It is nil unless the binary was replaced.
	Restarted *bool    `json:"restarted,omitzero"`
	Error     string   `json:"error,omitzero"`
	Notes     []string `json:"notes,omitempty"`
}

// Reporter is told the progress of an update.
type Reporter interface {
	Step(doing string)
	// Downloaded has a negative total if the size is unknown.
	Downloaded(done, total int64)
}

// Options says what Run does.
type Options struct {
	Config    func() (*config.Config, error)
	Factories []providers.Factory
	CheckOnly bool
	Reporter  Reporter
}

type updater struct {
	Options
	cfg      *config.Config
	registry *registry
	binary   binary
	owner    *owner
	result   Result
}

// Run checks for a higher version and installs it. If anything fails or ctx is
// cancelled, the old binary stays or is restored, and so is its gateway.
func Run(ctx context.Context, options Options) (Result, error) {
	u := updater{Options: options, result: Result{CurrentVersion: version.Number, Status: CheckFailed}}
	err := u.run(ctx)
	if err == nil {
		return u.result, nil
	}
	if ctx.Err() != nil && u.result.Status != RestartFailed {
		err = &providers.Error{Code: "update_interrupted", Message: "the update was interrupted, and nothing has changed"}
	}
	u.result.Error = err.Error()
	return u.result, err
}

const releaseProgram = "github.com/xadapter/x-adapter/cmd/x-adapter"

func (u *updater) run(ctx context.Context) error {
	if build, ok := debug.ReadBuildInfo(); ok && build.Path != releaseProgram {
		return &providers.Error{
			Code: "custom_build", Message: "this program was built with providers of its own, which a release lacks",
			Hint: "build it again with a newer version of the module",
		}
	}
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	u.binary = binary(resolved(executable))
	u.result.InstallCommand = []string{string(u.binary), "update"}
	u.owner = ownerOf(ctx, u.binary)
	if u.owner != nil {
		u.result.InstallCommand = u.owner.command
	}

	latest, err := u.check(ctx)
	if err != nil {
		if u.owner != nil { // the owner can update it without this registry
			u.result.Notes = append(u.result.Notes, "This copy belongs to "+u.owner.name+". To update it, "+u.owner.remedy()+".")
		}
		return err
	}
	u.result.LatestVersion = &latest.Version
	u.result.UpdateAvailable = higher(latest.Version, version.Number)
	switch {
	case !u.result.UpdateAvailable:
		u.result.Status = UpToDate
		return nil
	case u.CheckOnly:
		u.result.Status = Available
		return nil
	}
	u.result.Status = UpdateFailed
	if u.owner != nil {
		return &providers.Error{
			Code: "managed_install", Message: fmt.Sprintf("version %s is out, but this copy belongs to %s", latest.Version, u.owner.name), Hint: u.owner.remedy(),
		}
	}
	return u.install(ctx, latest)
}

func (u *updater) check(ctx context.Context) (latest release, err error) {
	u.cfg, err = u.Config()
	if err != nil {
		return release{}, err
	}
	u.registry, err = openRegistry(u.cfg)
	if err != nil {
		return release{}, err
	}
	u.Reporter.Step("Asking " + u.registry.base.Host)
	return u.registry.latest(ctx)
}

func (u *updater) install(ctx context.Context, latest release) error {
	unlock, err := u.binary.lock(ctx, func() { u.Reporter.Step("Waiting for another update") })
	if err != nil {
		return err
	}
	defer unlock()
	defer discard(u.binary.next())
	// Another update may have ended since this process began.
	if installed, err := versionOf(ctx, string(u.binary)); err == nil && !higher(latest.Version, installed) {
		u.result.CurrentVersion = installed
		u.result.UpdateAvailable = false
		u.result.Status = UpToDate
		return nil
	}

	if err := u.fetch(ctx, latest); err != nil {
		return err
	}
	running, note, err := findGateway(ctx, u.cfg, u.binary, u.Factories)
	if err != nil || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	if err := u.binary.swap(); err != nil {
		return err
	}
	u.result.Restarted = new(false)
	if note != "" {
		u.result.Notes = append(u.result.Notes, note)
	}
	if running != nil {
		if err := u.restart(ctx, running, latest.Version); err != nil {
			u.result.Status = RestartFailed
			return u.rollBack(ctx, running, err)
		}
		u.result.Restarted = new(true)
	}
	discard(u.binary.previous())
	u.result.Status = Updated
	return nil
}

func (u *updater) fetch(ctx context.Context, latest release) error {
	u.Reporter.Step("Downloading " + latest.Version)
	tarball, err := u.registry.download(ctx, latest, u.Reporter.Downloaded)
	if err != nil {
		return err
	}
	program, err := unpack(tarball)
	if err != nil {
		return err
	}
	return u.binary.stage(ctx, program, latest.Version)
}

func (u *updater) restart(ctx context.Context, running *gateway, want string) error {
	u.Reporter.Step("Restarting the gateway, once its running requests have ended")
	started, err := running.restart(ctx)
	if err == nil && started.Version != want {
		return fmt.Errorf("the gateway that started has version %s", started.Version)
	}
	return err
}

// rollBack runs to its end even after Ctrl-C.
func (u *updater) rollBack(ctx context.Context, running *gateway, cause error) error {
	u.Reporter.Step("Going back to " + version.Number)
	failure := &providers.Error{
		Code: "new_version_unhealthy", Message: fmt.Sprintf("version %s did not become healthy (%s)", *u.result.LatestVersion, reason(cause)),
	}
	if ctx.Err() != nil {
		failure = &providers.Error{Code: "update_interrupted", Message: "the update was interrupted"}
	}
	if err := u.binary.restore(); err != nil {
		return &providers.Error{
			Code: "rollback_failed", Message: fmt.Sprintf("%s, and the old binary cannot be put back (%v)", failure.Message, err),
			Hint: fmt.Sprintf("move %s to %s, and restart the gateway", u.binary.previous(), u.binary),
		}
	}
	if _, err := running.restart(context.WithoutCancel(ctx)); err != nil {
		return &providers.Error{
			Code: "rollback_failed", Message: fmt.Sprintf("%s; the old binary is back, but does not serve either (%s)", failure.Message, reason(err)),
			Hint: "run: x-adapter doctor",
		}
	}
	failure.Hint = "version " + version.Number + " is back, and serving"
	return failure
}
