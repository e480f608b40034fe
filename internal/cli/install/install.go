package install

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"path/filepath"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/daemon"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// Installed is the result of install-service.
type Installed struct {
	OK   bool   `json:"ok"`
	Kind string `json:"kind"`
	Path string `json:"path"`
	// NextSteps are shell lines. Scripts may run them, so none waits for input.
	NextSteps []string `json:"next_steps"`
	// URL and Logs are empty when the files were only written.
	URL      string   `json:"url,omitzero"`
	Logs     string   `json:"logs,omitzero"`
	Warnings []string `json:"warnings,omitempty"`
}

// Write writes the service's files, the main one at path, and runs no program.
func (plan *Plan) Write(path string) (*Installed, error) {
	p := plan.platform
	path = config.ExpandPath(path, "")
	steps := []string{ShellLine("mkdir", "-p", filepath.Dir(p.path()), plan.definition.LogDir)}
	for i, file := range p.paths(path) {
		if err := writeFile(file, plan.contents[i]); err != nil {
			return nil, err
		}
		if usual := p.paths(p.path())[i]; file != usual {
			steps = append(steps, ShellLine("cp", file, usual))
		}
	}
	return &Installed{OK: true, Kind: p.kind(), Path: path, NextSteps: append(steps, p.manualSteps()...), Warnings: plan.warnings}, nil
}

// Install makes the service run, now and at each login, in place of an earlier one
// or a detached gateway. It returns once the port is healthy. If it fails, it puts
// back what it found.
func (plan *Plan) Install(ctx context.Context) (*Installed, error) {
	p := plan.platform
	cfg := plan.Config
	if err := p.reach(ctx); err != nil {
		return nil, err
	}
	before, err := plan.currentState(ctx)
	if err != nil {
		return nil, err
	}
	if !before.holdsPort {
		if err := checkFree(plan.definition.Address); err != nil {
			return nil, err
		}
	}
	if err := daemon.PrivateDirs(cfg.DataDir, cfg.LogDir()); err != nil { // launchd makes no directory for its output
		return nil, err
	}

	if err := plan.replace(ctx, before); err != nil {
		return nil, plan.undo(ctx, before, err)
	}
	installed := &Installed{
		OK: true, Kind: p.kind(), Path: p.path(), URL: plan.url(), Logs: filepath.Dir(cfg.Log.File), Warnings: plan.warnings,
		NextSteps: []string{"x-adapter status", "x-adapter logs"},
	}
	if err := p.keepAfterLogout(ctx); err != nil {
		installed.Warnings = append([]string{err.Error()}, installed.Warnings...)
	}
	return installed, nil
}

func (plan *Plan) url() string { return "http://" + plan.definition.Address.String() }

func (plan *Plan) replace(ctx context.Context, before *previousState) error {
	p := plan.platform
	start := p.start
	if holder, ok := p.manager.(portHolder); ok && plan.keepsAddressAndDir(before.earlier) && holder.serving(ctx) {
		start = p.restart // so an upgrade refuses no connection
	} else if err := plan.stopPrevious(ctx, before); err != nil {
		return err
	}
	if err := p.register(ctx, plan.contents); err != nil {
		return err
	}
	err := start(ctx)
	if err == nil {
		_, err = awaitStart(ctx, p.manager, plan.Config.RuntimeDir)
	}
	if err != nil {
		lastLogLines, _ := p.programs.query(ctx, p.logCommand(plan.definition)...) // they are only a detail of the error
		cause := providers.AsError(err)
		return &providers.Error{Code: "service_start_failed", Message: "the service did not start (" + cause.Message + ")", Detail: lastLogLines, Err: err}
	}
	return CheckHealth(ctx, plan.url())
}

func (plan *Plan) keepsAddressAndDir(earlier definition) bool {
	return earlier.Address == plan.definition.Address && samePlace(earlier.runtimeDir(), plan.Config.RuntimeDir)
}

// stopPrevious frees the port and the runtime directory.
func (plan *Plan) stopPrevious(ctx context.Context, before *previousState) error {
	if before.active {
		if err := plan.platform.stop(ctx); err != nil {
			return err
		}
	}
	before.detached, _ = control.Client{RuntimeDir: plan.Config.RuntimeDir}.Status(ctx) // one that does not answer is not restored
	if _, err := daemon.Stop(ctx, plan.Config); err != nil {
		return err
	}
	return checkFree(plan.definition.Address)
}

// CheckHealth fails, with the gateway's reason, unless url's /health answers 200.
func CheckHealth(ctx context.Context, url string) error {
	unhealthy := func(cause string) error {
		return &providers.Error{Code: "service_unhealthy", Message: "the service started, but " + url + "/health fails", Detail: cause}
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/health", nil)
	if err != nil {
		return err
	}
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return unhealthy(err.Error())
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusOK {
		return nil
	}
	var reply struct {
		Error catalog.Problem `json:"error"`
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, 64<<10))
	if err != nil {
		return unhealthy(resp.Status)
	}
	if err := jsonx.Unmarshal(body, &reply); err != nil {
		return unhealthy(resp.Status)
	}
	return unhealthy(cmp.Or(reply.Error.Message, resp.Status))
}
