package service

import (
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/providers"
)

// pollEvery is how often the file is looked at. A watch on it would end for good
// when an editor renames it away.
const pollEvery = 400 * time.Millisecond

// settings is the configuration in force.
type settings struct {
	cfg *config.Config
	// set is nil until a sound configuration has been read.
	set *catalog.Set
	// commands counts the control commands and jobs that are using set.
	commands *sync.WaitGroup
	// fault is why the file was last refused.
	fault *providers.Error
}

func (p *process) settings() settings {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.now
}

// Reload implements control.Gateway.
func (p *process) Reload() (control.ConfigState, error) {
	err := p.apply()
	p.metrics.Reloaded(err)
	state := p.configState(p.settings())
	if err == nil {
		p.log.Info("configuration reloaded", "file", state.File)
		for _, pending := range state.Pending {
			p.log.Warn(pending)
		}
	}
	p.notifyStatus()
	return state, err
}

// apply opens the new providers before it retires the old, so a fault changes
// nothing, and a running stream ends on the settings that it began with.
func (p *process) apply() error {
	p.reloading.Lock()
	defer p.reloading.Unlock()
	if p.alive.Err() != nil {
		return shuttingDown()
	}
	set, err := p.open()

	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		p.now.fault = providers.AsError(err)
		outcome := "configuration refused; the last good settings stay in force"
		if p.now.set == nil {
			outcome = "configuration refused; requests get 503 until it is mended"
			p.gateway.Refuse(p.now.fault)
		}
		p.log.Error(outcome, "error_code", p.now.fault.Code, "error", p.now.fault.Explain())
		return err
	}

	previous := p.now
	p.now = settings{cfg: set.Config, set: set, commands: &sync.WaitGroup{}}
	p.logFile.Configure(set.Config.Log)
	earlierRequests := p.gateway.Use(set)
	p.keeper.Wake()
	if previous.set != nil {
		p.background.Go(func() {
			earlierRequests()
			previous.commands.Wait()
			if err := previous.set.Close(); err != nil {
				p.log.Warn("a replaced provider did not close cleanly", "error", providers.AsError(err).Error())
			}
		})
	}
	return nil
}

func (p *process) open() (*catalog.Set, error) {
	cfg, err := config.Load(p.sources)
	if err != nil {
		return nil, err
	}
	return p.host.Open(cfg)
}

func (p *process) configState(now settings) control.ConfigState {
	state := control.ConfigState{File: now.cfg.File}
	if now.fault != nil {
		state.Error = &catalog.Fault{Code: now.fault.Code, Message: now.fault.Explain()}
	}
	remedy := "it takes effect at the next start"
	if p.server.activated {
		remedy = "run `x-adapter install-service` to apply it"
	}
	if wanted, bound := now.cfg.Server.Address(), p.server.address().String(); wanted != bound && now.set != nil {
		state.Pending = append(state.Pending, fmt.Sprintf("server.host and server.port say %s, but the gateway listens on %s: %s", wanted, bound, remedy))
	}
	if now.cfg.RuntimeDir != p.runtimeDir {
		state.Pending = append(state.Pending, fmt.Sprintf("runtime_dir says %s, but the gateway uses %s: %s", now.cfg.RuntimeDir, p.runtimeDir, remedy))
	}
	return state
}

// stamp tells one save of the file from the next.
type stamp struct{ info fs.FileInfo }

func (p *process) stampFile() stamp {
	info, _ := os.Stat(p.sources.Path()) // nil for a file that is not there
	return stamp{info}
}

func (s stamp) same(other stamp) bool {
	a, b := s.info, other.info
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && a.Mode() == b.Mode()
}

// watchFile reloads once the file has changed and then kept still.
func (p *process) watchFile(applied stamp) {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	for last := applied; ; {
		select {
		case <-p.alive.Done():
			return
		case <-ticker.C:
		}
		current := p.stampFile()
		if current.same(last) && p.isDue(applied, current) {
			applied = current
			_, _ = p.Reload() // it has logged the outcome
		}
		last = current
	}
}

func (p *process) isDue(applied, current stamp) bool {
	serving := p.settings().set != nil
	if !current.same(applied) {
		// A missing or empty file is an editor at work, or a mistake. To apply it
		// unasked would drop the client token and every declared provider.
		return !serving || current.info != nil && current.info.Size() > 0
	}
	if serving {
		return false
	}
	// The fault may be in a file that the configuration names, such as a key on a disk that mounts late.
	p.reloading.Lock()
	defer p.reloading.Unlock()
	set, err := p.open()
	return err == nil && set.Close() == nil
}
