package install

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/providers"
)

// Uninstalled is the result of uninstall-service.
type Uninstalled struct {
	OK      bool   `json:"ok"`
	Kind    string `json:"kind"`
	Path    string `json:"path"`
	Removed bool   `json:"removed"`
	// Commands are those that were run, as shell lines.
	Commands []string `json:"commands"`
	Warnings []string `json:"warnings"`
}

// Uninstall stops the service and removes its files, and no data. The main file is
// at path, or in its usual place if path is empty. What the manager fails to do is
// a warning, so that the files can be removed without one.
func (p *Platform) Uninstall(ctx context.Context, path string) (*Uninstalled, error) {
	result := &Uninstalled{OK: true, Kind: p.kind(), Path: p.path(), Commands: []string{}, Warnings: []string{}}
	warn := func(err error) {
		if err != nil {
			result.Warnings = append(result.Warnings, err.Error())
		}
	}
	inUse := true
	if path != "" && !samePlace(config.ExpandPath(path, ""), p.path()) {
		result.Path = config.ExpandPath(path, "")
		_, err := p.parse(result.Path)
		if errors.Is(err, fs.ErrNotExist) {
			return result, nil
		}
		if err != nil {
			return nil, &providers.Error{Code: "not_a_service_file", Message: result.Path + " is not a service file of x-adapter", Hint: "check the path, or leave it out", Err: err}
		}
		// If a service is in the usual place, this file is only a copy.
		_, err = os.Stat(p.path())
		inUse = err != nil
	}

	reached := false
	if inUse {
		err := p.reach(ctx)
		reached = err == nil
		if reached && p.active(ctx) {
			err = p.stop(ctx)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		warn(err)
		warn(p.unregister(ctx))
	}
	for _, file := range p.paths(result.Path) {
		removed, err := removeFile(file)
		if err != nil {
			return nil, err
		}
		result.Removed = result.Removed || removed
	}
	if reached {
		warn(p.reread(ctx))
	}
	result.Commands = append(result.Commands, p.programs.changes...)
	return result, nil
}
