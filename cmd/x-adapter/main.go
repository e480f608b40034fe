//go:build !manual

// Command x-adapter serves the models of your own accounts and endpoints to coding
// clients and SDKs, on loopback.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/xadapter/x-adapter/providers"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP) // so that a token rotation can end first
	a := &app{}
	err := errors.Join(a.run(ctx, os.Args[1:]), a.close())
	stop()
	if err == nil {
		return
	}
	message := err.Error()
	if coded, ok := errors.AsType[*providers.Error](err); ok {
		message = coded.Code + ": " + coded.Explain()
	}
	fmt.Fprintln(os.Stderr, "x-adapter:", printable(message))
	os.Exit(1)
}
