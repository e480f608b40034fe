package update

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/cli/install"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/daemon"
	"github.com/xadapter/x-adapter/providers"
)

const (
	// readyLimit is how long a service may take to come up, once its old process has gone.
	readyLimit = 15 * time.Second
	// mustStayUp catches a version that starts and then crashes.
	mustStayUp = time.Second
)

// gateway is a running gateway that an update can restart.
type gateway struct {
	cfg *config.Config
	// service is nil for a detached gateway, which origin starts again.
	service *install.Service
	origin  daemon.StartOptions
}

// findGateway returns nil if there is none to restart. The note is for the user.
func findGateway(ctx context.Context, cfg *config.Config, b binary, factories []providers.Factory) (g *gateway, note string, err error) {
	running, err := control.Client{RuntimeDir: cfg.RuntimeDir}.Status(ctx)
	switch {
	case errors.Is(err, control.ErrNotRunning) && daemon.Owned(cfg.RuntimeDir):
		return nil, "A gateway runs without its control socket, so it was not restarted. Run: x-adapter start", nil
	case errors.Is(err, control.ErrNotRunning), err == nil && running.State == control.Stopping:
		return nil, "", nil
	case err != nil:
		return nil, "", err
	case resolved(running.Executable) != string(b):
		return nil, "The gateway runs from another copy of x-adapter, so it was not restarted.", nil
	}

	// The service comes first, since a unit may run the command of a detached gateway.
	g = &gateway{cfg: cfg, service: activeService(ctx, cfg)}
	if g.service == nil {
		if !daemon.Detached(running) {
			return nil, "The gateway runs in the foreground, or under a manager that cannot be reached. Restart it to use the new version.", nil
		}
		g.origin = daemon.Origin(running)
		g.origin.Executable = string(b)
		g.origin.KillSilent = true
		if g.origin.Env == nil {
			note = "The gateway now has the variables of this shell."
		}
	}
	if problem := running.Config.Error; problem != nil { // neither version would be healthy after a restart
		return nil, "", config.Invalid("the gateway has refused its configuration: "+problem.Message, "fix that first")
	}
	if err := checkConfig(g.nextSources(running, factories)); err != nil {
		return nil, "", config.Invalid("the gateway could not start again: "+reason(err), "fix that first")
	}
	return g, note, nil
}

// nextSources is where the gateway will get its settings after a restart.
func (g *gateway) nextSources(running *control.Daemon, factories []providers.Factory) config.Sources {
	sources := config.Sources{Getenv: os.Getenv}
	if g.service != nil {
		if recorded, err := g.service.Read(); err == nil {
			sources = recorded.Sources
		}
	}
	origin := daemon.Origin(running)
	if origin.Env != nil { // only the process knows what its shell or a drop-in gave it
		variables := map[string]string{}
		for _, assignment := range origin.Env {
			name, value, _ := strings.Cut(assignment, "=")
			variables[name] = value
		}
		sources.Getenv = func(name string) string { return variables[name] }
	}
	// Only a file that was named has to exist.
	if _, err := os.Stat(running.Config.File); err == nil || slices.Contains(origin.Args, "--config") {
		sources.File = running.Config.File
	}
	sources.Factories = factories
	return sources
}

// checkConfig also opens the providers, which read the key files and certificates. A running
// gateway has those in memory, and can go on serving after they have gone.
func checkConfig(sources config.Sources) error {
	cfg, err := config.Load(sources)
	if err != nil {
		return err
	}
	host := &catalog.Host{Log: slog.New(slog.DiscardHandler), Transient: true, ReadOnly: true}
	defer host.Close()
	set, err := host.Open(cfg)
	if err != nil {
		return err
	}
	return set.Close()
}

func activeService(ctx context.Context, cfg *config.Config) *install.Service {
	if service := install.Find(cfg.RuntimeDir); service != nil {
		if state, err := service.Inspect(ctx); err == nil && state.Service == "active" {
			return service
		}
	}
	return nil
}

func (g *gateway) restart(ctx context.Context) (*control.Daemon, error) {
	if err := g.relaunch(ctx); err != nil {
		return nil, err
	}
	return g.awaitHealthy(ctx)
}

// awaitHealthy returns once the gateway serves, and has stayed up for a moment.
func (g *gateway) awaitHealthy(ctx context.Context) (*control.Daemon, error) {
	await := daemon.Await
	if g.service != nil {
		await = g.service.Await
	}
	started, err := await(ctx, g.cfg.RuntimeDir)
	if err != nil {
		return nil, err
	}
	time.Sleep(mustStayUp)
	if now, err := g.status(ctx); err != nil || now.PID != started.PID {
		return nil, errors.New("it ended soon after its start")
	}
	return started, install.CheckHealth(ctx, started.URL)
}

func (g *gateway) status(ctx context.Context) (*control.Daemon, error) {
	return control.Client{RuntimeDir: g.cfg.RuntimeDir}.Status(ctx)
}

func (g *gateway) relaunch(ctx context.Context) error {
	if g.service != nil {
		return g.restartService(ctx)
	}
	if _, err := daemon.Stop(ctx, g.cfg); err != nil {
		return err
	}
	_, _, err := daemon.Start(ctx, g.cfg, g.origin)
	return err
}

// restartService gives up sooner than systemd would, since connections wait meanwhile.
func (g *gateway) restartService(ctx context.Context) error {
	if g.service.Kind == "launchd" { // it does not wait for the new process, and each of its steps has a limit
		return g.service.Restart(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, g.cfg.StopTimeout()+readyLimit)
	defer cancel()
	if old, err := g.status(ctx); err == nil {
		go func() {
			for ctx.Err() == nil && syscall.Kill(old.PID, 0) == nil {
				time.Sleep(pollEvery)
			}
			time.AfterFunc(readyLimit, cancel)
		}()
	}
	err := g.service.Restart(ctx)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("the service was not ready within %v", readyLimit)
	}
	return err
}

// reason is an error's cause without its remedy, which an update replaces with its own.
func reason(err error) string {
	if coded, ok := errors.AsType[*providers.Error](err); ok {
		return (&providers.Error{Message: coded.Message, Detail: coded.Detail}).Explain()
	}
	return err.Error()
}
