// Package service is the running gateway: its listener, its log and its providers.
package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/xadapter/x-adapter/gateway"
	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/logfile"
	"github.com/xadapter/x-adapter/internal/metrics"
	"github.com/xadapter/x-adapter/providers"
)

// heapBallast is allocated and never touched, so it takes no memory. It makes the
// collector run every few agent turns in place of every other one, and unlike a
// higher GOGC it does not multiply the heap of a large request.
const heapBallast = 8 << 20

// Options says what Run serves.
type Options struct {
	// Providers are the types of provider on offer, such as builtin.Factories().
	Providers []providers.Factory
	// ConfigFile replaces <data>/config.toml.
	ConfigFile string
	// Port replaces the configured port, unless it is zero.
	Port int
}

// Run serves until ctx is done, and returns once running requests have ended.
func Run(ctx context.Context, options Options) error {
	cfg, err := config.Load(config.Sources{File: options.ConfigFile, Port: options.Port, Getenv: os.Getenv, Factories: options.Providers})
	if err != nil {
		return err
	}
	defer runtime.KeepAlive(make([]byte, heapBallast))

	console := slog.NewTextHandler(os.Stderr, nil)
	file := &logfile.Writer{Complain: func(err error) { slog.New(console).Warn("cannot write the log file", "error", err) }}
	file.Configure(cfg.Log)
	defer file.Close()
	log := slog.New(slog.NewMultiHandler(console, logfile.NewHandler(file)))

	counters := metrics.New()
	host := &catalog.Host{Log: log, Observer: counters}
	set, err := host.Open(cfg)
	if err != nil {
		return err
	}
	handler := gateway.New(log, counters)
	handler.Use(set)
	err = serve(ctx, set, handler, log)
	handler.Refuse(shuttingDown())()
	return errors.Join(err, set.Close(), host.Close())
}

func shuttingDown() *providers.Error {
	return &providers.Error{
		Kind: providers.KindServer, Status: http.StatusServiceUnavailable, Code: "shutting_down",
		Message: "x-adapter is shutting down", Hint: "try again",
	}
}

func serve(ctx context.Context, set *catalog.Set, handler http.Handler, log *slog.Logger) error {
	cfg := set.Config
	listener, err := net.Listen("tcp", net.JoinHostPort(cfg.Server.Host, strconv.Itoa(cfg.Server.Port)))
	if err != nil {
		return &providers.Error{Code: "listen_failed", Message: err.Error(), Hint: "stop what holds the port, or choose another with --port"}
	}
	requests, abort := context.WithCancelCause(context.Background())
	defer abort(nil)
	server := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: 10 * time.Second,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	log.Info("x-adapter daemon started", "pid", os.Getpid(), "host", cfg.Server.Host, "port", cfg.Server.Port)
	if failure := catalog.Unavailable(set.Statuses()); failure != nil {
		fmt.Fprintln(os.Stderr, failure.Explain())
	}

	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace := time.AfterFunc(cfg.Server.DrainTimeout, func() { abort(shuttingDown()) })
	defer grace.Stop()
	limit, cancel := context.WithTimeout(context.Background(), cfg.Server.DrainTimeout+2*time.Second)
	defer cancel()
	if server.Shutdown(limit) != nil {
		err = server.Close()
	}
	log.Info("x-adapter daemon stopped", "pid", os.Getpid())
	return err
}
