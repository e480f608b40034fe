// Package cmd is x-adapter's command line. It has a file for each command, which parses,
// calls and prints, and it names no provider.
package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/xadapter/x-adapter/providers"
)

// Run carries out one command line, given without the program's name, with these types of
// provider. It prints any failure, and returns the exit code.
func Run(args []string, factories []providers.Factory) (exitCode int) {
	// A signal only cancels the context, so that a token rotation can end first.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	a := &app{factories: factories}
	runErr := a.run(ctx, args)
	status, isStatus := errors.AsType[exitStatus](runErr)
	if isStatus {
		runErr = nil
	}
	closeErr := a.close()
	failures := describeFailures(errors.Join(runErr, closeErr))
	for _, failure := range failures {
		fmt.Fprintln(os.Stderr, "x-adapter:", printable(failure))
	}
	if len(failures) > 0 {
		return 1
	}
	return int(status)
}

// exitStatus is the error of a command that passes on the status of another program, which has said what went wrong.
type exitStatus int

func (status exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(status)) }

// describeFailures returns a line for each of the errors that were joined into err.
func describeFailures(err error) (lines []string) {
	if err == nil {
		return nil
	}
	coded, isCoded := errors.AsType[*providers.Error](err)
	if !isCoded {
		return []string{err.Error()}
	}
	// A joined error between err and the first coded error may hold more errors.
	for link := err; link != nil && link != error(coded); link = errors.Unwrap(link) { //nolint:errorlint // this walks the chain itself
		if joined, ok := link.(interface{ Unwrap() []error }); ok {
			for _, part := range joined.Unwrap() {
				lines = append(lines, describeFailures(part)...)
			}
			return lines
		}
	}
	return []string{coded.Code + ": " + coded.Explain()}
}
