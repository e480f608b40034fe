package service

import (
	"fmt"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/providers"
)

// loadResult is what the attempts to apply the configuration have left, besides the providers.
type loadResult struct {
	// problem is why the last attempt failed, or nil.
	problem *providers.Error
	// read are config.toml and the files that it names, as they were before the last attempt.
	read stamps
	// pendingDataDir is set while the applied file asks for another data directory.
	pendingDataDir string
}

// trigger is what caused an attempt to apply the configuration.
type trigger int

const (
	// requested is the start, `x-adapter reload` or SIGHUP.
	requested trigger = iota
	automatic
)

// settings is the configuration in force at one moment.
type settings struct {
	cfg *config.Config
	// set is nil until a valid configuration has been read.
	set *catalog.Set
	loadResult
}

// borrow returns the settings in force. Their providers stay open until done is called.
func (p *process) borrow() (now settings, done func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	set, done := p.gateway.Borrow()
	now = settings{cfg: p.initial, set: set, loadResult: p.loaded}
	if set != nil {
		now.cfg = set.Config
	}
	return now, done
}

// settings is for a caller that does not use the providers.
func (p *process) settings() settings {
	now, done := p.borrow()
	done()
	return now
}

// Reload implements control.Gateway.
func (p *process) Reload() (control.ConfigState, error) {
	state, err := p.reload(requested)
	select {
	case p.reloaded <- struct{}{}:
	default: // one is waiting already
	}
	return state, err
}

func (p *process) reload(by trigger) (control.ConfigState, error) {
	err := p.apply(by)
	if err != nil {
		p.logRefusal(err)
	}
	return p.reportReload(err), err
}

// retry is a reload although no file has changed. It does not report the same problem again.
func (p *process) retry() {
	before := p.settings().problem
	err := p.apply(automatic)
	if err != nil && before != nil && providers.AsError(err).Explain() == before.Explain() {
		return
	}
	if err != nil {
		p.logRefusal(err)
	}
	p.reportReload(err)
}

func (p *process) reportReload(err error) control.ConfigState {
	p.metrics.Reloaded(err)
	state := p.configState()
	if err == nil {
		p.log.Info("configuration reloaded", "file", state.File)
		for _, pending := range state.Pending {
			p.log.Warn(pending)
		}
	}
	p.notifyStatus()
	return state
}

func (p *process) logRefusal(err error) {
	if p.alive.Err() != nil {
		return
	}
	message := "configuration refused; the last good settings stay in force"
	if p.settings().set == nil {
		message = "configuration refused; requests get 503 until it is fixed"
	}
	problem := providers.AsError(err)
	p.log.Error(message, "error_code", problem.Code, "error", problem.Explain())
}

// apply opens the new providers before it closes the old ones, so a failure changes
// nothing, and a running stream ends on the settings that it began with.
func (p *process) apply(by trigger) error {
	p.reloading.Lock()
	defer p.reloading.Unlock()
	if p.alive.Err() != nil {
		return shuttingDown()
	}
	read := stamps{p.sources.Path(): stampOf(p.sources.Path())}
	cfg, pendingDataDir, err := p.load()
	if err == nil && by == automatic {
		err = checkNothingIsLost(p.settings().cfg, cfg)
	}
	if err != nil {
		p.refuse(err, read)
		return err
	}
	for _, path := range cfg.NamedPaths() {
		read[path] = stampOf(path)
	}
	set, err := p.host.Open(cfg)
	if err != nil {
		p.refuse(err, read)
		return err
	}
	p.use(set, loadResult{read: read, pendingDataDir: pendingDataDir})
	return nil
}

// checkNothingIsLost refuses a valid file that looks deleted, emptied or cut short by accident.
func checkNothingIsLost(current, next *config.Config) error {
	if current.HasText && !next.HasText {
		return config.Invalid(next.File+" is missing or blank, which would drop all of its settings",
			"restore it, or apply it as it is with: x-adapter reload")
	}
	tokenIsUnset := next.Source("server", "client_token") == "default"
	if current.Server.ClientToken != "" && tokenIsUnset {
		return config.Invalid(next.File+" no longer has server.client_token, which would open the API to every user of this machine",
			`restore it; to do without a token, write client_token = "" or run: x-adapter reload`)
	}
	return nil
}

// load keeps the data directory of the start, since the jobs, the health of
// keys and the logins in memory belong to it. pendingDataDir is the file's, if it differs.
func (p *process) load() (cfg *config.Config, pendingDataDir string, err error) {
	cfg, err = config.Load(p.sources)
	if err != nil || cfg.DataDir == p.initial.DataDir {
		return cfg, "", err
	}
	pendingDataDir = cfg.DataDir
	pinned := p.sources
	pinned.DataDir = p.initial.DataDir
	cfg, err = config.Load(pinned)
	return cfg, pendingDataDir, err
}

// refuse leaves the providers in force, if there are any. The caller holds p.reloading.
func (p *process) refuse(err error, read stamps) {
	serving := p.settings().set != nil
	p.mu.Lock()
	defer p.mu.Unlock()
	p.loaded.problem = providers.AsError(err)
	p.loaded.read = read
	if !serving {
		p.gateway.Refuse(p.loaded.problem)
	}
}

// use replaces the providers in force. The caller holds p.reloading.
func (p *process) use(set *catalog.Set, result loadResult) {
	previous := p.settings().set
	p.logFile.Configure(set.Config.Log)
	p.server.conns.allowStreams(set.Config.Limits.Streams)

	p.mu.Lock()
	p.loaded = result
	waitForUsers := p.gateway.Use(set)
	p.mu.Unlock()

	p.keeper.Wake()
	if previous == nil {
		return
	}
	p.background.Go(func() {
		waitForUsers()
		if err := previous.Close(); err != nil {
			p.log.Warn("a replaced provider did not close cleanly", "error", providers.AsError(err).Error())
		}
	})
}

func (p *process) configState() control.ConfigState { return p.describe(p.settings()) }

// describe says why the file was refused, and which of its settings wait for a restart.
func (p *process) describe(now settings) control.ConfigState {
	state := control.ConfigState{File: now.cfg.File}
	if now.problem != nil {
		state.Error = &catalog.Problem{Code: now.problem.Code, Message: now.problem.Explain()}
	}
	remedy := "it takes effect at the next start"
	if p.server.activated {
		remedy = "run `x-adapter install-service` to apply it"
	}
	wanted := now.cfg.Server.Address()
	bound := p.server.address().String()
	if now.set != nil && wanted != bound {
		state.Pending = append(state.Pending, fmt.Sprintf("server.host and server.port say %s, but the gateway listens on %s: %s", wanted, bound, remedy))
	}
	if now.pendingDataDir != "" {
		state.Pending = append(state.Pending, fmt.Sprintf("data_dir says %s, but the gateway uses %s: %s", now.pendingDataDir, p.initial.DataDir, remedy))
	}
	if now.cfg.RuntimeDir != p.initial.RuntimeDir {
		state.Pending = append(state.Pending, fmt.Sprintf("runtime_dir says %s, but the gateway uses %s: %s", now.cfg.RuntimeDir, p.initial.RuntimeDir, remedy))
	}
	return state
}
