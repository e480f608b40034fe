package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// A cell is one place in the tables. It gets a result from each run.
type cell struct {
	workload string
	who      subject
	protocol string
}

// A run is all the trials whose figures may be compared.
type run struct {
	options
	mock    *mock
	results map[cell][]result
}

func startRun(ctx context.Context, args []string) error {
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	if err := errors.Join(locate(&o.binary), locate(&o.floor)); err != nil {
		return err
	}
	s := &run{options: o, results: map[cell][]result{}}
	if s.mock, err = startMock(o.mockPort); err != nil {
		return err
	}
	defer s.mock.close()

	for _, group := range groups(o.workloads) {
		start := time.Now()
		s.measure(ctx, group)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		fmt.Fprintf(os.Stderr, "%s: %.0f s\n", names(group), time.Since(start).Seconds())
	}
	if len(s.results) == 0 {
		return fmt.Errorf("%s is not run in %s", names(o.workloads), names(o.protocols))
	}
	fmt.Print(s.report())
	for c, results := range s.results {
		if c.who != peer && firstError(results) != nil {
			return errors.New("a check failed, as listed above")
		}
	}
	return nil
}

// locate makes a program's path absolute, as it is run from another directory.
func locate(program *string) (err error) {
	if process(os.Getpid()).rssMiB() == 0 {
		return errors.New("measuring needs Linux's /proc")
	}
	if *program, err = filepath.Abs(*program); err != nil {
		return err
	}
	if _, err := exec.LookPath(*program); err != nil {
		return fmt.Errorf("%w; make bench builds it", err)
	}
	return nil
}

// groups puts each workload with its baseline, so that the two take turns.
func groups(chosen []workload) (all [][]workload) {
	for _, w := range chosen {
		if base, err := find(workloads(), w.baseline); err == nil {
			all = append(all, []workload{base, w})
		} else if !slices.ContainsFunc(chosen, func(other workload) bool { return other.baseline == w.name }) {
			all = append(all, []workload{w})
		}
	}
	return all
}

// measure goes round the subjects once for each run, so that a busy moment of the
// machine falls on all of them.
func (s *run) measure(ctx context.Context, group []workload) {
	if w := group[0]; w.measure != nil {
		w.measure(s, ctx, w)
		return
	}
	runs := s.runs * max(1, group[0].samples)
	if group[0].stress || group[0].exact {
		runs = 1
	}
	sent := group[0].request()
	bodies := map[[2]string]payload{}
	try := func(w workload, who subject, p protocol) {
		c := cell{w.name, who, p.name}
		if ctx.Err() != nil || firstError(s.results[c]) != nil {
			return
		}
		model, _ := s.access(who, w)
		key := [2]string{p.name, model}
		if _, made := bodies[key]; !made {
			bodies[key] = newPayload(sent, p, settings{model: model, stream: true})
		}
		s.results[c] = append(s.results[c], s.try(ctx, w, who, p, sent, bodies[key]))
	}
	for range runs {
		if !group[0].noFloor {
			try(group[0], floor, chat()) // it translates nothing
		}
		for _, p := range s.protocolsOf(group[0]) {
			for _, w := range group {
				try(w, gateway, p)
				if s.peer.url != "" && w.simulated == "" && (!w.fresh || s.peer.command != "") {
					try(w, peer, p)
				}
			}
		}
	}
}

func (s *run) protocolsOf(w workload) []protocol {
	if w.anyProtocol {
		return s.protocols[:1]
	}
	return slices.DeleteFunc(slices.Clone(s.protocols), func(p protocol) bool { return w.only != "" && p.name != w.only })
}

// try runs one trial, in a new home and a new process.
func (s *run) try(ctx context.Context, w workload, who subject, p protocol, sent conversation, body payload) result {
	home, err := newHome()
	if err != nil {
		return result{err: err}
	}
	defer os.RemoveAll(home.Dir)
	home.Binary = s.binary

	var sims *simulators
	if w.simulated != "" {
		if sims, err = startSimulators(expecting(sent, w.script), func(h http.Handler) http.Handler { return h }); err != nil {
			return result{err: err}
		}
		defer sims.close()
	}
	model, key := s.access(who, w)
	t := &trial{
		result: result{figures: map[figure]float64{}}, who: who, mock: s.mock, workload: w, duration: s.duration, billRoutes: s.billRoutes(who),
		model: model, body: body, small: newPayload(smallConversation(), p, settings{model: model, stream: true}),
	}
	if t.gateway, err = s.start(ctx, who, w, home, sims); err != nil {
		return result{err: err}
	}
	defer t.gateway.stop()
	t.client = newClient(t.gateway.url, key, p)
	defer t.http.CloseIdleConnections()
	t.upstream = s.mock.run(t.run)
	defer t.upstream.release()

	t.err = t.drive(ctx)
	if sims != nil && len(sims.refusals()) > 0 {
		t.err = fmt.Errorf("a simulator refused %s", sims.refusals()[0])
	}
	return t.result
}

func firstError(results []result) error {
	for _, r := range results {
		if r.err != nil {
			return r.err
		}
	}
	return nil
}
