package service

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	kardianos "github.com/kardianos/service"

	"github.com/xadapter/x-adapter/gateway"
	"github.com/xadapter/x-adapter/internal/capture"
	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/daemon"
	"github.com/xadapter/x-adapter/internal/jobs"
	"github.com/xadapter/x-adapter/internal/logfile"
	"github.com/xadapter/x-adapter/internal/metrics"
	"github.com/xadapter/x-adapter/internal/statuspage"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/service/internal/pathwatch"
)

// process is one run of the gateway. It implements kardianos.Interface and control.Gateway.
type process struct {
	sources config.Sources
	signals chan os.Signal
	// alive ends when the shutdown begins. Its cause is a stopReason, or a failure.
	alive context.Context
	end   context.CancelCauseFunc

	// These do not change after Start.
	began time.Time
	// initial is the configuration of the start. Its directories stay in use until the end.
	initial  *config.Config
	log      *slog.Logger
	logFile  logfile.Writer
	metrics  *metrics.Metrics
	gateway  *gateway.Gateway
	keeper   *jobs.Keeper
	server   *server
	recorder *capture.Recorder
	release  []func() // called in reverse order, once all else has ended

	background sync.WaitGroup
	// reloaded tells the watch of a requested reload, after which other files may be named.
	reloaded chan struct{}

	// runtime is the runtime directory of the start. editedRuntime is nil unless the file has since
	// come to name another. Between Start and the end of Stop, only the watch uses them.
	runtime, editedRuntime *runtimeDir

	reloading sync.Mutex // held throughout a reload; guards host
	host      catalog.Host

	// mu makes loaded change together with the providers in force, which the gateway holds.
	mu     sync.Mutex
	loaded loadResult
}

// stopReason is an orderly cause of the shutdown, as the log names it.
type stopReason string

func (r stopReason) Error() string { return string(r) }

// Start implements kardianos.Interface.
func (p *process) Start(kardianos.Service) (err error) {
	defer func() {
		if err != nil {
			p.releaseAll()
		}
	}()
	inherited, err := inheritedListener()
	if err != nil {
		return err
	}
	cfg, err := p.locate(inherited != nil)
	if err != nil {
		return err
	}
	if err := p.claim(cfg); err != nil {
		return err
	}
	p.openLog(cfg)
	p.assemble(cfg)
	p.server, err = listen(inherited, cfg.Server.Address(), p.gateway, p.log)
	if err != nil {
		return err
	}
	p.release = append(p.release, func() { _ = p.server.listener.Close() }) // for a start that fails; the drain closes it too
	p.recorder = capture.NewRecorder(capture.Store{Dir: capture.Dir(cfg.DataDir)}, p.log)
	p.release = append(p.release, p.recorder.Close)
	p.server.useRecorder(p.recorder)

	address := p.server.address()
	p.log.Info("x-adapter daemon started", "pid", os.Getpid(), "host", address.IP.String(), "port", address.Port, "url", p.server.url(),
		"status_page", p.server.url()+"/ui")
	if warning := cfg.BlankFileWarning(); warning != "" {
		p.log.Warn(warning)
	}
	if err := p.apply(requested); err != nil {
		p.logRefusal(err) // the gateway still runs, and gives requests the reason
	}
	if err := p.runtime.openSocket(p); err != nil {
		return errors.Join(err, p.closeProviders())
	}

	p.background.Go(func() {
		err := p.server.Serve(p.server.listener)
		if !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, net.ErrClosed) {
			p.end(err)
		}
	})
	p.background.Go(func() { p.watch(pathwatch.New()) })
	p.background.Go(p.feedWatchdog)
	p.background.Go(p.runJobs)
	p.announce()
	return nil
}

// assemble makes the parts that last as long as the process.
func (p *process) assemble(cfg *config.Config) {
	p.began = time.Now()
	p.initial = cfg
	p.reloaded = make(chan struct{}, 1)
	p.keeper = jobs.New(jobs.Options{DataDir: cfg.DataDir, Log: p.log})
	p.metrics.TrackJobs(p.keeper)
	p.gateway = gateway.New(p.log, p.metrics, statuspage.New(p.keeper, p.configState))
	p.host = catalog.Host{Log: p.log, Observer: p.metrics}
}

// claim makes this process the one gateway of the runtime directory.
func (p *process) claim(cfg *config.Config) error {
	if err := daemon.PrivateDirs(cfg.DataDir); err != nil {
		return err
	}
	// Without these the gateway still serves, and the log's writer reports its own errors.
	_ = daemon.PrivateDirs(cfg.LogDir(), filepath.Join(cfg.DataDir, "cache"), filepath.Join(cfg.DataDir, "state"))
	p.runtime = &runtimeDir{path: cfg.RuntimeDir}
	p.release = append(p.release, p.leaveRuntimeDirs)
	return p.runtime.takeLock(p.alive)
}

// wait returns when it is time to stop.
func (p *process) wait() {
	for {
		select {
		case <-p.alive.Done():
			return
		case received := <-p.signals:
			switch received {
			case syscall.SIGHUP:
				_, _ = p.Reload() // it has logged the outcome
			case syscall.SIGINT:
				p.end(stopReason("SIGINT"))
			default:
				p.end(stopReason("SIGTERM"))
			}
		}
	}
}

// Stop implements kardianos.Interface. The control socket and the lock go last, so
// that a command can tell a gateway that is stopping from one that has died.
func (p *process) Stop(kardianos.Service) (err error) {
	defer p.releaseAll()
	cause := context.Cause(p.alive)
	reason, orderly := errors.AsType[stopReason](cause)
	if !orderly && !errors.Is(cause, context.Canceled) {
		err = cause
	}
	cfg := p.settings().cfg
	p.notifyStopping(cfg.StopTimeout())

	grace, endGrace := context.WithTimeout(context.Background(), daemon.DrainTimeout(cfg.Server.DrainTimeout, os.Getenv))
	p.background.Go(func() { p.cancelOnInterrupt(grace, endGrace) })
	p.server.drain(grace)
	endGrace()

	err = errors.Join(err, p.closeProviders())
	p.log.Info("x-adapter daemon stopped", "pid", os.Getpid(), "signal", string(reason))
	return err
}

// cancelOnInterrupt lets another Ctrl-C end the grace period.
func (p *process) cancelOnInterrupt(grace context.Context, cancel func()) {
	for {
		select {
		case <-grace.Done():
			return
		case received := <-p.signals:
			if received == syscall.SIGINT {
				cancel()
			}
		}
	}
}

// closeProviders waits for all users of the providers, and then closes them.
func (p *process) closeProviders() (err error) {
	p.end(nil)
	p.reloading.Lock() // a running reload ends first, and no other follows
	last := p.settings().set
	waitForUsers := p.gateway.Refuse(shuttingDown())
	p.reloading.Unlock()

	waitForUsers()
	p.background.Wait()
	if last != nil {
		err = last.Close()
	}
	return errors.Join(err, p.host.Close())
}

func (p *process) releaseAll() {
	for _, release := range slices.Backward(p.release) {
		release()
	}
}

func shuttingDown() *providers.Error {
	return &providers.Error{
		Kind: providers.KindServer, Status: http.StatusServiceUnavailable, Code: "shutting_down",
		Message: "x-adapter is shutting down", Hint: "try again",
	}
}
