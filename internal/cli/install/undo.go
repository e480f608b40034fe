package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/daemon"
	"github.com/xadapter/x-adapter/providers"
)

// found is the state that an install starts from.
type found struct {
	// contents has nil for each of the service's files that is not there.
	contents        [][]byte
	earlier         definition
	enabled, active bool
	// holdsPort says that the port is busy with something that the install will stop.
	holdsPort bool
	// detached is the gateway that the install has stopped, if no manager ran it.
	detached *control.Daemon
}

func (plan *Plan) survey(ctx context.Context) (*found, error) {
	p, port := plan.platform, plan.definition.port()
	before := &found{enabled: p.enabled(ctx), active: p.active(ctx)}
	for _, path := range p.paths(p.path()) {
		content, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return nil, unwritable(err)
		}
		before.contents = append(before.contents, content)
	}
	before.earlier, _ = p.parse(p.path()) // whatever is there gets replaced
	running, silent := control.Client{RuntimeDir: plan.Config.RuntimeDir}.Status(ctx)
	before.holdsPort = before.active && before.earlier.port() == port ||
		silent == nil && running.Port == port ||
		silent != nil && daemon.Owned(plan.Config.RuntimeDir) // it may; the port is checked again after it has gone
	return before, ctx.Err()
}

// undo puts back what a failed install found, even after Ctrl-C, and adds the outcome to its error.
func (plan *Plan) undo(ctx context.Context, before *found, cause error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), plan.Config.StopTimeout()+time.Minute)
	defer cancel()
	failure := providers.Error{Code: "service_install_failed", Message: cause.Error(), Err: cause}
	if coded, ok := errors.AsType[*providers.Error](cause); ok {
		failure = *coded
	}
	outcome := "the install was undone"
	if err := plan.restore(ctx, before); err != nil {
		outcome = fmt.Sprintf("the install could not be fully undone (%s); see: x-adapter status", providers.AsError(err).Explain())
	} else if before.detached != nil {
		outcome += ", and the gateway runs again, with this shell's variables"
	}
	if failure.Hint != "" {
		outcome += "; " + failure.Hint
	}
	failure.Hint = outcome
	return &failure
}

// restore goes on after a fault, to put back as much as it can.
func (plan *Plan) restore(ctx context.Context, before *found) error {
	p := plan.platform
	faults := []error{p.stop(ctx), p.unregister(ctx)}
	for i, path := range p.paths(p.path()) {
		if content := before.contents[i]; content != nil {
			faults = append(faults, writeFile(path, string(content)))
		} else if _, err := removeFile(path); err != nil {
			faults = append(faults, err)
		}
	}
	faults = append(faults, p.reread(ctx))
	if before.enabled {
		faults = append(faults, p.enable(ctx))
	}
	if before.active {
		faults = append(faults, p.start(ctx))
	}
	if was := before.detached; was != nil {
		args := []string{"--port", strconv.Itoa(was.Port)}
		if _, err := os.Stat(was.Config.File); err == nil {
			args = append(args, "--config", was.Config.File)
		}
		_, _, err := daemon.Start(ctx, plan.Config, daemon.StartOptions{Args: args})
		faults = append(faults, err)
	}
	return errors.Join(faults...)
}
