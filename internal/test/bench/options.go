package main

import (
	"errors"
	"flag"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim/openaisim"
)

// options are the flags of a run.
type options struct {
	binary, floor string
	workloads     []workload
	protocols     []protocol
	runs          int
	duration      time.Duration
	pause         time.Duration
	mockPort      int
	peer          peerOptions
}

// peerOptions describe another gateway. Without a url there is none.
type peerOptions struct {
	name, url, model, key, command string
	pid                            int
	// Its names for the models of bill and wait. Without a name, that figure is left out.
	claudeAnthropic, claudeOpenAI, distantModel string
}

func parseOptions(args []string) (o options, err error) {
	flags := flag.NewFlagSet("run", flag.ContinueOnError)
	flags.StringVar(&o.binary, "binary", "bin/x-adapter", "the gateway to measure")
	flags.StringVar(&o.floor, "floor", "bin/bench-floor", "the built internal/test/bench/floor")
	workloadNames := flags.String("workloads", "", "some of "+names(workloads()))
	protocolNames := flags.String("protocols", "", "some of "+names(protocols()))
	flags.IntVar(&o.runs, "runs", 3, "runs of which each figure is the median")
	flags.DurationVar(&o.duration, "duration", time.Second, "how long each run is measured")
	flags.DurationVar(&o.pause, "pause", 61*time.Second, "the pause in the workload wait")
	flags.IntVar(&o.mockPort, "mock-port", 0, "the mock's port (default: a free one)")
	flags.StringVar(&o.peer.url, "peer-url", "", "measure another gateway too, at http://127.0.0.1:PORT")
	flags.StringVar(&o.peer.name, "peer-name", "Peer", "its name in the tables")
	flags.StringVar(&o.peer.model, "peer-model", mockModel, "its name for "+mockModel)
	flags.StringVar(&o.peer.claudeAnthropic, "peer-bill-anthropic", "", "for bill, its name for the mock's "+claudeModel+" over Messages")
	flags.StringVar(&o.peer.claudeOpenAI, "peer-bill-openai", "", "for bill, its name for the mock's "+claudeModel+" over Chat Completions")
	flags.StringVar(&o.peer.distantModel, "peer-wait-model", "", "for wait, its name for "+openaisim.Model+" at https://"+secureHost+"/v1; needs -peer-cmd")
	flags.StringVar(&o.peer.key, "peer-key", "", "its bearer token")
	flags.IntVar(&o.peer.pid, "peer-pid", 0, "its process, if it is running; memory and start are then left out")
	flags.StringVar(&o.peer.command, "peer-cmd", "", "or the command that starts it for each run: absolute paths, split at spaces, no shell")
	if err := parseFlags(flags, args); err != nil {
		return o, err
	}
	if o.workloads, err = choose(workloads(), *workloadNames); err != nil {
		return o, fmt.Errorf("-workloads: %w", err)
	}
	if o.protocols, err = choose(protocols(), *protocolNames); err != nil {
		return o, fmt.Errorf("-protocols: %w", err)
	}
	if o.runs < 1 || o.duration <= 0 {
		return o, errors.New("-runs and -duration must be above zero")
	}
	o.peer.command, o.peer.url = strings.TrimSpace(o.peer.command), strings.TrimSuffix(o.peer.url, "/")
	return o, o.checkPeer()
}

func (o options) checkPeer() error {
	p := o.peer
	if p.url == "" && p.pid == 0 && p.command == "" {
		return nil
	}
	if u, err := url.Parse(p.url); err != nil || u.Port() == "" || p.url != "http://"+loopback+":"+u.Port() {
		return fmt.Errorf("-peer-url must be http://%s:PORT, not %q", loopback, p.url)
	}
	switch {
	case (p.pid == 0) == (p.command == ""):
		return errors.New("-peer-url needs either -peer-pid or -peer-cmd")
	case p.distantModel != "" && p.command == "":
		return errors.New("-peer-wait-model needs -peer-cmd, since the peer is restarted")
	case o.mockPort == 0:
		return errors.New("-peer-url needs -mock-port, the port that the peer's configuration names")
	case p.pid != 0 && process(p.pid).rssMiB() == 0:
		return fmt.Errorf("-peer-pid: there is no process %d", p.pid)
	}
	return nil
}

func names[T fmt.Stringer](all []T) string {
	var list []string
	for _, item := range all {
		list = append(list, item.String())
	}
	return strings.Join(list, ",")
}

func find[T fmt.Stringer](all []T, name string) (none T, err error) {
	if at := slices.IndexFunc(all, func(item T) bool { return item.String() == name }); at >= 0 {
		return all[at], nil
	}
	return none, fmt.Errorf("%q is not one of %s", name, names(all))
}

// choose returns the items of a comma-separated list. The empty list chooses all.
func choose[T fmt.Stringer](all []T, list string) (chosen []T, err error) {
	if list == "" {
		return all, nil
	}
	for name := range strings.SplitSeq(list, ",") {
		item, err := find(all, strings.TrimSpace(name))
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, item)
	}
	return chosen, nil
}
