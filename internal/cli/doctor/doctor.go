// Package doctor checks the chain from the configuration to the clients. It changes
// nothing, and works with a faulty configuration and without a gateway.
package doctor

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/cli/connect"
	"github.com/xadapter/x-adapter/internal/cli/install"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/passive"
	"github.com/xadapter/x-adapter/internal/version"
)

// patience bounds all the waiting together, and leaves room to end within 10 s.
const patience = 8 * time.Second

// exam is what the checks share. They only read it.
type exam struct {
	shell config.Sources
	// cfg is the settings as the gateway sees them. Without set, it only says where things are.
	cfg *config.Config
	set *catalog.Set

	// service is nil if none is installed.
	service   *install.Service
	installed install.Recorded
	// gateway is nil, and silence says why, if none answers.
	gateway *control.Daemon
	silence error

	clients []connect.Connection
	Options
}

// Options asks for more than the usual checks.
type Options struct {
	// Chat asks each working provider for a short reply, through the gateway. It spends tokens.
	Chat bool
	// LoggedShapes searches the log for the shapes that Report.Markdown shows.
	LoggedShapes bool
}

// Run examines the set-up that a shell with these sources finds.
func Run(ctx context.Context, shell config.Sources, options Options) Report {
	ctx, cancel := context.WithTimeout(passive.With(ctx), patience)
	defer cancel()
	e := &exam{shell: shell, Options: options, clients: connect.Connections(shell.Getenv)}
	report := Report{Version: version.Number, Platform: runtime.GOOS + "/" + runtime.GOARCH, factories: shell.Factories}
	e.examine(ctx, &report)
	redact := redactor(shell.Getenv)
	for i := range report.Checks {
		check := &report.Checks[i]
		check.Message, check.Fix = redact(check.Message), redact(check.Fix)
		check.Shape = redact(check.Shape)
	}
	report.OK = report.Count(Fault) == 0
	return report
}

func (e *exam) examine(ctx context.Context, report *Report) {
	sources, err := e.locate(ctx)
	if err != nil {
		report.Checks = []Check{configFault(err), Note.of("the rest", "not checked, since the gateway's files cannot be found until that is mended")}
		report.logUnread = true
		return
	}
	host := &catalog.Host{Log: slog.New(slog.DiscardHandler), Transient: true, ReadOnly: true}
	defer host.Close()
	cfg, err := config.Load(sources)
	if err == nil {
		e.cfg = cfg
		report.configured = cfg.Providers
		if e.set, err = host.Open(cfg); err == nil {
			defer e.set.Close()
		}
	}

	// At once, so that a part that hangs takes no time from the others.
	var machine, recent []Check
	var logged []sighting
	var logErr error
	var parts sync.WaitGroup
	parts.Go(func() { machine = e.checkMachine(ctx) })
	parts.Go(func() { recent = []Check{e.checkRecentErrors(ctx)} })
	if e.LoggedShapes {
		parts.Go(func() { logged, logErr = e.loggedShapes(ctx) })
	}
	upstreams, seen := e.checkProviders(ctx)
	parts.Wait()
	report.shapes = slices.Concat(seen, logged)
	report.logUnread = logErr != nil
	report.Checks = slices.Concat(e.checkConfig(err), e.checkPermissions(), machine, upstreams, e.checkModelsAndClients(ctx), recent)
}

// locate finds the service and the gateway, and returns where those get their settings.
func (e *exam) locate(ctx context.Context) (sources config.Sources, err error) {
	if e.cfg, err = config.Salvage(e.shell); err != nil {
		return sources, err
	}
	sources = e.shell
	if e.service = install.Find(e.cfg.RuntimeDir); e.service != nil {
		if e.installed, err = e.service.Read(); err != nil {
			return sources, config.Invalid(err.Error(), "run: x-adapter install-service")
		}
		sources.Getenv, sources.File = e.installed.Sources.Getenv, cmp.Or(e.shell.File, e.installed.Sources.File)
	}
	e.gateway, e.silence = control.Client{RuntimeDir: e.cfg.RuntimeDir}.Status(ctx)
	if e.gateway != nil && e.shell.File == "" && e.gateway.Config.File != sources.Path() {
		sources.File = e.gateway.Config.File
	}
	e.cfg, err = config.Salvage(sources)
	return sources, err
}

// address is where the gateway listens, or will.
func (e *exam) address() string {
	switch {
	case e.gateway != nil:
		return config.Server{Host: e.gateway.Host, Port: e.gateway.Port}.Address()
	case e.installed.Address.IsValid():
		return e.installed.Address.String()
	default:
		return e.cfg.Server.Address()
	}
}

// logFile is where the gateway logs, or last did.
func (e *exam) logFile() string {
	if e.gateway != nil && e.gateway.LogPath != "" {
		return e.gateway.LogPath
	}
	return e.cfg.Log.File
}

// restart is the command that gives the gateway a new binary or address.
func (e *exam) restart() string {
	if e.service != nil {
		return "x-adapter install-service"
	}
	return "x-adapter stop && x-adapter start"
}

func configFault(err error) Check {
	check := Fault.ofError("configuration", err, "x-adapter config check")
	if strings.HasPrefix(check.Fix, "run: x-adapter config") {
		check.Fix = "mend that, then " + check.Fix
	}
	return check
}

func (e *exam) checkConfig(fault error) (checks []Check) {
	const name = "configuration"
	if fault != nil {
		checks = append(checks, configFault(fault))
	} else if g := e.gateway; g != nil && g.Config.Error != nil {
		refused := Fault.of(name, "the gateway has not taken the file: %s", g.Config.Error.Message).run("x-adapter reload")
		refused.Code = g.Config.Error.Code
		checks = append(checks, refused)
	} else if _, err := os.Stat(e.cfg.File); err != nil {
		checks = append(checks, OK.of(name, "%s does not exist, and is not needed", e.cfg.File))
	} else {
		checks = append(checks, OK.of(name, "%s is valid", e.cfg.File))
	}
	if _, err := catalog.ReadHidden(e.cfg.VisibilityFile); err != nil {
		checks = append(checks, configFault(err))
	}
	if e.gateway != nil {
		for _, pending := range e.gateway.Config.Pending {
			checks = append(checks, Warning.of(name, "%s", pending).run(e.restart()))
		}
	}
	return checks
}
