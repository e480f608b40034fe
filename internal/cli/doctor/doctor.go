// Package doctor checks everything from the configuration to the clients. It changes
// nothing, and works with an invalid configuration and without a gateway.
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
	"github.com/xadapter/x-adapter/internal/version"
	"github.com/xadapter/x-adapter/internal/visibility"
)

// timeLimit bounds all the waiting together, and leaves room to end within 10 s. Only Options.Chat waits longer.
const timeLimit = 8 * time.Second

// checker is what the checks share. They only read it.
type checker struct {
	shell config.Sources
	// cfg is the settings as the gateway sees them. If set is nil, only its paths can be trusted.
	cfg *config.Config
	set *catalog.Set

	// service is nil if none is installed.
	service   *install.Service
	installed install.Recorded
	// gateway is nil, and gatewayErr says why, if none answers.
	gateway    *control.Daemon
	gatewayErr error

	clients []connect.Connection
	// interrupted is closed when the user ends the command.
	interrupted <-chan struct{}
	Options
}

// Options asks for more than the usual checks.
type Options struct {
	// Chat asks each working provider for a short reply and for an agent's, through the gateway. It spends tokens.
	Chat bool
	// LoggedShapes searches the log for the shapes that Report.Markdown shows.
	LoggedShapes bool
	// TakenNames are x-adapter's own commands. A provider with such an ID has no commands to advise.
	TakenNames []string
}

// Run examines the set-up that a shell with these sources finds.
func Run(ctx context.Context, shell config.Sources, options Options) Report {
	e := &checker{shell: shell, Options: options, clients: connect.Connections(shell.Getenv), interrupted: ctx.Done()}
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	report := Report{Version: version.Number, Platform: runtime.GOOS + "/" + runtime.GOARCH, factories: shell.Factories}
	e.checkAll(ctx, &report)
	redact := redactor(shell.Getenv)
	for i := range report.Checks {
		check := &report.Checks[i]
		check.Message = redact(check.Message)
		check.Fix = redact(check.Fix)
		check.Shape = redact(check.Shape)
	}
	report.OK = report.Count(Fault) == 0
	return report
}

func (e *checker) checkAll(ctx context.Context, report *Report) {
	sources, err := e.locate(ctx)
	if err != nil {
		report.Checks = []Check{configError(err), Note.of("the rest", "not checked, since the gateway's files cannot be found until that is fixed")}
		report.logIncomplete = true
		return
	}
	host := &catalog.Host{Log: slog.New(slog.DiscardHandler), Transient: true, ReadOnly: true}
	defer host.Close()
	cfg, configErr := config.Load(sources)
	if configErr == nil {
		e.cfg = cfg
		report.configured = cfg.Providers
		e.set, configErr = host.Open(cfg)
	}
	if configErr == nil {
		defer e.set.Close()
	}

	// The parts run in parallel, so that one that hangs takes no time from the others.
	var machine, recent []Check
	var logged []seenShape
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
	report.logIncomplete = logErr != nil
	report.Checks = slices.Concat(e.checkConfig(configErr), e.checkPermissions(), e.checkLog(), machine, upstreams, e.checkModelsAndClients(ctx), recent)
}

// locate finds the service and the gateway, and returns where those get their settings.
func (e *checker) locate(ctx context.Context) (sources config.Sources, err error) {
	e.cfg, err = config.Salvage(e.shell)
	if err != nil {
		return sources, err
	}
	sources = e.shell
	e.service = install.Find(e.cfg.RuntimeDir)
	if e.service != nil {
		e.installed, err = e.service.Read()
		if err != nil {
			return sources, config.Invalid(err.Error(), "run: x-adapter install-service")
		}
		sources.Getenv = e.installed.Sources.Getenv
		sources.File = cmp.Or(e.shell.File, e.installed.Sources.File)
	}
	e.gateway, e.gatewayErr = control.Client{RuntimeDir: e.cfg.RuntimeDir}.Status(ctx)
	if e.gateway != nil && e.shell.File == "" && e.gateway.Config.File != sources.Path() {
		sources.File = e.gateway.Config.File
	}
	e.cfg, err = config.Salvage(sources)
	return sources, err
}

// address is where the gateway listens, or will.
func (e *checker) address() string {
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
func (e *checker) logFile() string {
	if e.gateway != nil && e.gateway.LogPath != "" {
		return e.gateway.LogPath
	}
	return e.cfg.Log.File
}

// restartCommand is the command that gives the gateway a new binary or address.
func (e *checker) restartCommand() string {
	if e.service != nil {
		return "x-adapter install-service"
	}
	return "x-adapter stop && x-adapter start"
}

func configError(err error) Check {
	check := Fault.ofError("configuration", err, "x-adapter config check")
	if strings.HasPrefix(check.Fix, "run: x-adapter config") {
		check.Fix = "fix that, then " + check.Fix
	}
	return check
}

func (e *checker) checkConfig(configErr error) (checks []Check) {
	const name = "configuration"
	if configErr != nil {
		checks = append(checks, configError(configErr))
	} else if g := e.gateway; g != nil && g.Config.Error != nil {
		refused := Fault.of(name, "the gateway has not taken the file: %s", g.Config.Error.Message).fixedBy("x-adapter reload")
		refused.Code = g.Config.Error.Code
		checks = append(checks, refused)
	} else if _, err := os.Stat(e.cfg.File); err != nil {
		checks = append(checks, OK.of(name, "%s does not exist, and is not needed", e.cfg.File))
	} else {
		checks = append(checks, OK.of(name, "%s is valid", e.cfg.File))
	}
	if _, err := visibility.Read(e.cfg.VisibilityFile); err != nil {
		checks = append(checks, configError(err))
	}
	if e.gateway != nil {
		for _, pending := range e.gateway.Config.Pending {
			checks = append(checks, Warning.of(name, "%s", pending).fixedBy(e.restartCommand()))
		}
	}
	return checks
}
