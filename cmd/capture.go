package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/capture"
	"github.com/xadapter/x-adapter/internal/cli/usage"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/providers"
)

type captureResult struct {
	Running           bool `json:"capturing"`
	control.Capturing `json:",embed"`
	Exchanges         int `json:"exchanges"`
	// Deleted is nil without --clear.
	Deleted *int `json:"deleted,omitzero"`
}

func (a *app) captureCommand() *cobra.Command {
	var period string
	var change control.CaptureRequest
	cmd := &cobra.Command{
		Use:   "capture",
		Short: "Record whole requests and replies for a while, for inspect",
		Long: "Record whole requests and replies for a while, for inspect. With no flag, show whether a capture runs.\n\n" +
			"Captures hold your prompts, but no credential. They are deleted after a day. A restart of the gateway ends a capture.",
		Example: "  x-adapter capture --for 10m\n  x-adapter inspect last\n  x-adapter capture --stop --clear",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("for") {
				length, ok := usage.ParsePeriod(period)
				switch {
				case change.Stop:
					return misuse(cmd, "--for starts a capture and --stop ends it; give one of them")
				case !ok || length < time.Millisecond || length > capture.MaxDuration:
					return misuse(cmd, fmt.Sprintf("--for must be a duration with its unit, such as 90s or 10m, and at most %.0fh", capture.MaxDuration.Hours()))
				}
				change.Millis = length.Milliseconds()
			}
			result, err := a.capture(cmd.Context(), change)
			if err != nil {
				return err
			}
			a.print(result, result.describe)
			return nil
		},
	}
	cmd.Flags().StringVar(&period, "for", "", "record the requests of the next `DURATION`, such as 10m")
	cmd.Flags().BoolVar(&change.Stop, "stop", false, "end the capture now, and keep what it has recorded")
	cmd.Flags().BoolVar(&change.Discard, "clear", false, "delete all that has been recorded")
	return cmd
}

func (a *app) capture(ctx context.Context, change control.CaptureRequest) (*captureResult, error) {
	store, state, err := a.reachCaptures(ctx, change)
	if err != nil {
		return nil, err
	}
	result := &captureResult{Running: !state.Until.IsZero(), Capturing: *state}
	if change.Discard {
		deleted, err := store.Clear()
		if err != nil {
			return nil, err
		}
		result.Deleted = &deleted
	}
	ids, err := store.IDs()
	result.Exchanges = len(ids)
	return result, err
}

// reachCaptures tells the gateway of the change, and returns the captures that have not expired.
// Only the start of a capture needs a gateway.
func (a *app) reachCaptures(ctx context.Context, change control.CaptureRequest) (capture.Store, *control.Capturing, error) {
	cfg, err := a.loadPaths()
	if err != nil {
		return capture.Store{}, nil, err
	}
	unreachable := awaitGateway(ctx, cfg)
	state, err := control.Client{RuntimeDir: cfg.RuntimeDir}.Capture(ctx, change)
	if err != nil {
		if err := refuseWithoutGateway(change, unreachable, err); err != nil {
			return capture.Store{}, nil, err
		}
		state = &control.Capturing{Dir: capture.Dir(cfg.DataDir)}
	}
	store := capture.Store{Dir: state.Dir}
	_, err = store.Prune()
	return store, state, err
}

// refuseWithoutGateway returns nil if the command can go on with the files alone, after the gateway's call failed with err.
func refuseWithoutGateway(change control.CaptureRequest, unreachable, err error) error {
	starts := change.Millis != 0
	absent := errors.Is(err, control.ErrNotRunning)
	tooOld := providers.AsError(err).Code == "unknown_command"
	switch {
	case !starts && !change.Stop:
		return nil
	case absent && unreachable != nil:
		return unreachable
	case absent && starts:
		return &providers.Error{Code: "daemon_not_running", Message: err.Error(), Hint: "run: x-adapter start"}
	case tooOld && starts:
		return &providers.Error{Code: "unknown_command", Message: "the running gateway is of a version that cannot capture", Hint: "run: x-adapter stop, then x-adapter start"}
	case absent, tooOld:
		return nil // there is nothing to stop
	default:
		return err
	}
}

func (r *captureResult) describe(w io.Writer) {
	describeCapture(w, r.Until, r.Error)
	if r.Deleted != nil {
		fmt.Fprintf(w, "Captured requests deleted: %d\n", *r.Deleted)
	}
	if r.Running || r.Exchanges > 0 {
		fmt.Fprintf(w, "Captured requests: %d, in %s. They hold your prompts, and are deleted after a day.\n", r.Exchanges, r.Dir)
		fmt.Fprintln(w, "To see one, run: x-adapter inspect last")
	}
}

// describeCapture takes a zero time if no capture is running.
func describeCapture(w io.Writer, until time.Time, problem string) {
	if until.IsZero() {
		fmt.Fprintln(w, "No capture is running. To start one, run: x-adapter capture --for 10m")
	} else {
		fmt.Fprintf(w, "Capturing requests and replies until %s. To end it sooner, run: x-adapter capture --stop\n", until.Local().Format(time.DateTime))
	}
	if problem != "" {
		fmt.Fprintln(w, "The latest request could not be saved:", problem)
	}
}
