package main

import (
	"context"
	"time"
)

// A workload is a request, its reply, and a way to send it and measure.
type workload struct {
	name    string
	request func() conversation
	script  script
	drive   func(*trial, context.Context) error
	// measure replaces the trials, for a workload whose subjects run side by side.
	measure func(*run, context.Context, workload)

	simulated   string // the model, if the simulators answer and not the mock
	baseline    string // the workload that is compared with, in place of the floor
	only        string // the one protocol that has this feature
	samples     int    // multiplies -runs, for a figure that is one short event
	anyProtocol bool   // the protocol plays no part, so one will do
	noFloor     bool
	exact       bool // gives the same figures each time, so it is run once
	needsClaude bool // the mock is declared with the type anthropic too
	fresh       bool // means nothing in a process that has served before
	cold        bool // begins before the gateway's first request
	stress      bool // is run once, and has an outcome in place of figures
	impatient   bool // runs with the timeouts at shortLimit
}

func (w workload) String() string { return w.name }

func workloads() []workload {
	small := smallConversation
	agent := func(tasks int) func() conversation { return func() conversation { return agentConversation(tasks) } }
	big := func(size int) func() conversation { return func() conversation { return bigConversation(size) } }
	plain := func(deltas int, gap time.Duration) script { return script{mode: modePlain, deltas: deltas, gap: gap} }
	timed := func(name string, request func() conversation, s script) workload {
		return workload{name: name, request: request, script: s, drive: (*trial).repeat}
	}
	simulated := func(name string, tasks int, model, baseline string) workload {
		// The simulators cut this text into about 300 deltas.
		return workload{name: name, request: agent(tasks), script: plain(200, 0), drive: (*trial).repeat, simulated: model, baseline: baseline, noFloor: true}
	}
	stress := func(name string, request func() conversation, s script, drive func(*trial, context.Context) error, impatient bool) workload {
		return workload{name: name, request: request, script: s, drive: drive, impatient: impatient, stress: true, noFloor: true}
	}
	const agentTasks, doubaoTasks = 11, 7 // Doubao takes 262,144 characters
	return []workload{
		{name: "bill", request: small, drive: (*trial).bill, exact: true, needsClaude: true},
		{name: "wait", request: small, script: plain(20, 0), measure: (*run).measureWait},
		timed("small", small, plain(20, 0)),
		timed("agent", agent(agentTasks), plain(300, 0)),
		timed("agent10", agent(128), plain(300, 0)),
		timed("longstream", small, plain(20_000, 0)),
		timed("paced", small, script{mode: modeStamp, deltas: 100, gap: 5 * time.Millisecond}),
		{name: "hold", request: small, script: plain(60, time.Second), drive: (*trial).hold, fresh: true},
		{name: "idle", request: small, drive: (*trial).idle, fresh: true, cold: true, anyProtocol: true},
		{name: "start", request: small, drive: (*trial).firstReply, fresh: true, cold: true, samples: 5},
		timed("agentcall", agent(agentTasks), script{mode: modeCall, deltas: 300}),
		timed("longcall", toolConversation, script{mode: modeCall, deltas: 20_000}),
		simulated("trae-base", agentTasks, secureModel, ""),
		simulated("trae", agentTasks, traeModel, "trae-base"),
		simulated("doubao-base", doubaoTasks, openaiModel, ""),
		simulated("doubao", doubaoTasks, doubaoModel, "doubao-base"),
		{name: "chain", request: small, script: plain(20, 0), drive: (*trial).chain, fresh: true, noFloor: true, only: "responses"},

		stress("bigbody", big(100e6), plain(20, 0), (*trial).wantRefusal, false),
		stress("deep", deepConversation, plain(20, 0), (*trial).wantRefusal, false),
		stress("noread", small, plain(2_000_000, 0), (*trial).stopReading, true),
		stress("stall", small, script{mode: modeStall}, (*trial).wantEnd, true),
		stress("mute", small, script{mode: modeMute, deltas: 3}, (*trial).wantEnd, true),
		stress("endless", small, script{mode: modeEndless, deltas: 3}, (*trial).wantEnd, false),
		stress("churn", small, plain(1000, 100*time.Millisecond), (*trial).churn, false),
		stress("flood", big(30e6), plain(20, 50*time.Millisecond), (*trial).flood, false),
	}
}
