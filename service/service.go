// Package service is the running gateway: its listener, log and control socket,
// and its life from start through reloads to the drain.
package service

import (
	"context"
	"crypto/x509"
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	kardianos "github.com/kardianos/service"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/metrics"
	"github.com/xadapter/x-adapter/providers"
)

// Options says what Run serves.
type Options struct {
	// Providers are the types of provider on offer, such as builtin.Factories().
	Providers []providers.Factory
	// ConfigFile replaces <data>/config.toml.
	ConfigFile string
	// Port replaces the configured port, unless it is zero.
	Port int
}

// Run serves until ctx is done, SIGINT or SIGTERM arrives, or `x-adapter stop` asks,
// and returns once running requests have ended. SIGHUP reloads the configuration.
//
// An error in the configuration file does not end it: the last valid settings stay
// in force, and if there are none, requests get 503 with the reason.
func Run(ctx context.Context, options Options) error {
	undoPacing := paceCollector()
	defer undoPacing()
	go preloadCertificates()

	p := &process{
		sources: config.Sources{File: options.ConfigFile, Port: options.Port, Getenv: os.Getenv, Factories: options.Providers},
		metrics: metrics.New(),
		signals: make(chan os.Signal, 4),
	}
	p.alive, p.end = context.WithCancelCause(ctx)
	defer p.end(nil)
	signal.Notify(p.signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(p.signals)

	// kardianos waits only for signals, so it would not notice a listener that has failed.
	runner, err := kardianos.New(p, &kardianos.Config{Name: "x-adapter", Option: kardianos.KeyValue{"RunWait": p.wait}})
	if err != nil {
		return err
	}
	return runner.Run()
}

// locate returns the settings that say where to listen and keep files. It fails
// only for what no edit of the file could fix.
func (p *process) locate(activated bool) (*config.Config, error) {
	cfg, err := config.Load(p.sources)
	if err == nil {
		return cfg, nil
	}
	_, statErr := os.Lstat(p.sources.Path())
	if errors.Is(statErr, fs.ErrNotExist) && !activated {
		return nil, err // most likely a mistyped --config
	}
	return config.Salvage(p.sources)
}

// preloadCertificates spares the first request the 20 ms that the system's certificates take to load.
func preloadCertificates() {
	_, _ = x509.SystemCertPool() // a failure comes again at the first TLS connection
	debug.FreeOSMemory()         // an idle gateway would keep the garbage of that and of its start
}
