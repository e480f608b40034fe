// Bench measures what the built gateway costs and whether it lasts. It talks to
// 127.0.0.1 only, and reads Linux's /proc. docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

const usage = `usage: bench COMMAND [flags]   (COMMAND -h lists the flags)
  run      measure the gateway beside the floor, and print the tables
  soak     send mixed traffic and faults to all providers
  mock     serve the mock upstream, for a gateway under a profiler
  request  print a workload's request body`

func main() {
	commands := map[string]func(context.Context, []string) error{
		"run": startRun, "soak": runSoak, "mock": serveMock, "request": printRequest,
	}
	if len(os.Args) < 2 || commands[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, usage)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := commands[os.Args[1]](ctx, os.Args[2:])
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseFlags(flags *flag.FlagSet, args []string) error {
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("%q is not a flag; -h lists them", flags.Arg(0))
	}
	return nil
}

func serveMock(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("mock", flag.ContinueOnError)
	port := flags.Int("port", 0, "port to listen on (default: a free one)")
	if err := parseFlags(flags, args); err != nil {
		return err
	}
	m, err := startMock(*port)
	if err != nil {
		return err
	}
	defer m.close()
	fmt.Printf("base URL %s/v1, model %s, any key\n", loopbackURL(m.port), mockModel)
	<-ctx.Done()
	return nil
}

func printRequest(_ context.Context, args []string) error {
	flags := flag.NewFlagSet("request", flag.ContinueOnError)
	protocolName := flags.String("protocol", "chat", "chat, responses or messages")
	workloadName := flags.String("workload", "agent", "workload")
	model := flags.String("model", mockModel, "the gateway's name for the mock's model")
	if err := parseFlags(flags, args); err != nil {
		return err
	}
	p, err := find(protocols(), *protocolName)
	if err != nil {
		return err
	}
	w, err := find(workloads(), *workloadName)
	if err != nil {
		return err
	}
	_, err = newPayload(w.request(), p, settings{model: *model, stream: true}).with(w.script).WriteTo(os.Stdout)
	return err
}
