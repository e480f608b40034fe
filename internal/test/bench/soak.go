package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"
)

const (
	soakClients = 8
	// restWait outlasts the tool_limit of a turn whose client has gone.
	restWait = 20 * time.Second
)

// A soak is one gateway under mixed traffic, with everything around it going wrong.
type soak struct {
	gateway *instance
	sims    *simulators
	faults  *faults
	monitor *client
	ledger  ledger
	reloads int
	outages outages
}

func runSoak(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("soak", flag.ContinueOnError)
	binary := flags.String("binary", "bin/x-adapter", "the gateway to run")
	duration := flags.Duration("duration", 10*time.Minute, "how long the traffic lasts; at least 30s")
	if err := parseFlags(flags, args); err != nil {
		return err
	}
	if *duration < 30*time.Second {
		return errors.New("-duration must be at least 30s, or the gateway is still warming up at the end")
	}
	if err := locate(binary); err != nil {
		return err
	}
	home, err := newHome()
	if err != nil {
		return err
	}
	home.Binary = *binary
	keepHome := false
	defer func() {
		if !keepHome {
			os.RemoveAll(home.Dir)
		}
	}()

	s := &soak{faults: &faults{}}
	if s.sims, err = startSimulators(soakModel, s.faults.wrap); err != nil {
		return err
	}
	defer s.sims.close()
	s.outages = newOutages(s.sims)
	if err := s.sims.signIn(ctx, home); err != nil {
		return err
	}
	if s.gateway, err = serve(ctx, home, s.config()); err != nil {
		return err
	}
	defer s.gateway.stop()
	s.monitor = newClient(s.gateway.url, "", protocol{})

	if err := s.run(ctx, *duration); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		keepHome = true
		return fmt.Errorf("the soak FAILED, and the gateway's logs are in %s:\n%w", home.Dir, err)
	}
	fmt.Println("\nThe soak passed.")
	return nil
}

// config has short timeouts, so that silent upstreams end, and a small history,
// so that it is full before memory is compared. Each reload changes one value.
func (s *soak) config() string {
	return s.sims.declarations(shortTimeouts) +
		"[providers.trae]\n" + shortTimeouts +
		"[providers.doubao]\n" + `idle_timeout = "` + shortLimit + `"` + "\ntool_wait = \"3s\"\ntool_limit = \"6s\"\n" +
		fmt.Sprintf("[history]\nmax_total_bytes = 524288\n[limits]\nmax_tools = %d\n", 1000+s.reloads)
}

// run takes the first fifth of the time to warm up, and compares the end with what follows that.
func (s *soak) run(ctx context.Context, duration time.Duration) error {
	s.load(ctx, duration/5)
	before, err := s.rest(ctx)
	if err != nil {
		return err
	}
	watch := startVigil(ctx, s.gateway.url)
	var memory []float64
	for i := range 4 {
		memory = append(memory, s.load(ctx, duration/5))
		fmt.Fprintf(os.Stderr, "%v: %d exchanges, %.1f MiB\n", duration/5*time.Duration(i+2), s.ledger.total(), memory[i])
	}
	watch.stop()
	after, restErr := s.rest(ctx)

	reloads, reloadErr := s.monitor.metric(ctx, `x_adapter_config_reloads_total{result="success"}`)
	rotations := s.sims.trae.Exchanges()
	fmt.Print(s.ledger.table())
	fmt.Printf("\n%d upstream faults, %.0f reloads, %d token rotations; %s\n", s.faults.made.Load(), reloads, rotations, watch)
	fmt.Printf("Dead connections: %s\n", &s.outages)
	fmt.Printf("Memory %.1f → %.1f MiB, goroutines %d → %d, descriptors %d → %d\n",
		memory[0], memory[3], before.goroutines, after.goroutines, before.descriptors, after.descriptors)

	problems := []error{restErr, reloadErr, s.ledger.check(), s.outages.check(), checkFlat(memory[0], memory[3], before, after)}
	if watch.failed > 0 {
		problems = append(problems, errors.New(watch.String()))
	}
	if s.faults.made.Load() == 0 || reloads == 0 || rotations == 0 {
		problems = append(problems, errors.New("there was not each of a fault, a reload and a rotation"))
	}
	if refused := s.sims.refusals(); len(refused) > 0 {
		problems = append(problems, fmt.Errorf("the simulators refused %d requests:\n%s", len(refused), strings.Join(refused[:min(5, len(refused))], "\n")))
	}
	return errors.Join(problems...)
}

// checkFlat allows resident memory the play that the collector gives it.
func checkFlat(earlyMiB, lateMiB float64, before, after holdings) error {
	var problems []error
	if lateMiB > earlyMiB*1.1+2 {
		problems = append(problems, fmt.Errorf("memory grew from %.1f to %.1f MiB", earlyMiB, lateMiB))
	}
	if !after.within(before) {
		problems = append(problems, fmt.Errorf("descriptors and goroutines grew from %v to %v", before, after))
	}
	return errors.Join(problems...)
}

// load sends traffic for a while, and returns the median of the gateway's memory.
func (s *soak) load(ctx context.Context, d time.Duration) float64 {
	period, cancel := context.WithTimeout(ctx, d)
	defer cancel()
	var wg sync.WaitGroup
	for range soakClients {
		wg.Go(func() { s.converse(ctx, period) })
	}
	wg.Go(func() { s.disturb(ctx, period) })
	wg.Go(func() { s.outages.play(period) })
	memory := []float64{s.gateway.rssMiB()}
	for pause(period, 100*time.Millisecond) {
		memory = append(memory, s.gateway.rssMiB())
		for _, r := range s.sims.recorders {
			r.Forget()
		}
	}
	wg.Wait()
	return median(memory)
}

// rest waits until the gateway has ended every upstream stream by itself. It then
// closes the pooled connections, whose number is a matter of chance, and counts
// what the gateway still holds.
func (s *soak) rest(ctx context.Context) (least holdings, err error) {
	if !await(ctx, restWait, 50*time.Millisecond, func() bool { return s.faults.open.Load() == 0 }) {
		return least, fmt.Errorf("%d upstream streams were still open %v after the last client", s.faults.open.Load(), restWait)
	}
	s.sims.network.Sever()
	s.sims.plainLinks.Sever()
	s.sims.server.CloseClientConnections()
	for i := range 20 {
		pause(ctx, 100*time.Millisecond)
		now, err := s.gateway.holdings(ctx, s.monitor)
		if err != nil {
			return least, err
		}
		if i == 0 {
			least = now
		}
		least = holdings{min(least.descriptors, now.descriptors), min(least.goroutines, now.goroutines)}
	}
	return least, nil
}
