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

// previousState is the state that an install starts from.
type previousState struct {
	// contents has nil for each of the service's files that is not there.
	contents        [][]byte
	earlier         definition
	enabled, active bool
	// holdsPort says that the port is busy with something that the install will stop.
	holdsPort bool
	// detached is the gateway that the install has stopped, if no manager ran it.
	detached *control.Daemon
}

func (plan *Plan) currentState(ctx context.Context) (*previousState, error) {
	p := plan.platform
	port := plan.definition.port()
	before := &previousState{enabled: p.enabled(ctx), active: p.active(ctx)}
	for _, path := range p.paths(p.path()) {
		content, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return nil, unwritable(err)
		}
		before.contents = append(before.contents, content)
	}
	before.earlier, _ = p.parse(p.path()) // whatever is there gets replaced
	serviceHoldsPort := before.active && before.earlier.port() == port
	before.holdsPort = serviceHoldsPort || plan.gatewayMayHold(ctx, port)
	return before, ctx.Err()
}

func (plan *Plan) gatewayMayHold(ctx context.Context, port int) bool {
	running, err := control.Client{RuntimeDir: plan.Config.RuntimeDir}.Status(ctx)
	if err != nil {
		// A gateway that does not answer may hold any port. The port is checked again once it has stopped.
		return daemon.Owned(plan.Config.RuntimeDir)
	}
	return running.Port == port
}

// undo puts back what a failed install found, even after Ctrl-C, and adds the outcome to its error.
func (plan *Plan) undo(ctx context.Context, before *previousState, cause error) error {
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

// restore continues after an error, to put back as much as it can.
func (plan *Plan) restore(ctx context.Context, before *previousState) error {
	p := plan.platform
	errs := []error{p.stop(ctx), p.unregister(ctx)}
	for i, path := range p.paths(p.path()) {
		if content := before.contents[i]; content != nil {
			errs = append(errs, writeFile(path, string(content)))
		} else if _, err := removeFile(path); err != nil {
			errs = append(errs, err)
		}
	}
	errs = append(errs, p.reread(ctx))
	if before.enabled {
		errs = append(errs, p.enable(ctx))
	}
	if before.active {
		errs = append(errs, p.start(ctx))
	}
	if was := before.detached; was != nil {
		args := []string{"--port", strconv.Itoa(was.Port)}
		if _, err := os.Stat(was.Config.File); err == nil {
			args = append(args, "--config", was.Config.File)
		}
		_, _, err := daemon.Start(ctx, plan.Config, daemon.StartOptions{Args: args})
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
