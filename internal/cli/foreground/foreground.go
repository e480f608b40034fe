// Package foreground runs a program in this one's place: with its terminal, its signals and its exit status.
package foreground

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

// underNohup is read at the start, since the first signal.Notify hides it.
var underNohup = signal.Ignored(syscall.SIGHUP)

// Run waits for cmd, whatever signal arrives.
// The program stays in this process group, so job control and pipelines treat the two as one.
func Run(cmd *exec.Cmd) (Ending, error) {
	passed := []os.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2}
	signals := make(chan os.Signal, len(passed))
	signal.Notify(signals, passed...)
	defer signal.Stop(signals)
	if underNohup {
		signal.Ignore(syscall.SIGHUP) // the program inherits that
	}
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, syscall.SIGINT, syscall.SIGQUIT)
	defer signal.Stop(interrupts)

	var group witness
	if err := group.start(); err != nil {
		return Ending{}, err
	}
	defer group.end()

	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Start(); err != nil {
		return Ending{}, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case received := <-signals:
			_ = cmd.Process.Signal(received) // fails once the program has ended
		case received := <-interrupts:
			if group.wasInterrupted() {
				dropWaiting(interrupts) // a quick second Ctrl-C may have come before the new witness
				continue
			}
			_ = cmd.Process.Signal(received)
		case err := <-ended:
			if cmd.ProcessState == nil {
				return Ending{}, err
			}
			status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus)
			return Ending{status}, nil
		}
	}
}

func dropWaiting(signals <-chan os.Signal) {
	select {
	case <-signals:
	default:
	}
}

// Ending is how a program ended.
type Ending struct{ status syscall.WaitStatus }

// Status is the exit status as a shell reports it.
func (e Ending) Status() int {
	const signalBase = 128
	if e.status.Signaled() {
		return signalBase + int(e.status.Signal())
	}
	return e.status.ExitStatus()
}

// RepeatInterrupt ends this process by SIGINT, if that ended the program. After any
// exit status, even 130, a shell goes on with its loop or script in spite of the Ctrl-C.
func (e Ending) RepeatInterrupt() {
	if !e.status.Signaled() || e.status.Signal() != syscall.SIGINT {
		return
	}
	signal.Reset(syscall.SIGINT)
	_ = syscall.Kill(os.Getpid(), syscall.SIGINT) // if it fails, the status is left
	time.Sleep(time.Second)                       // another thread may take the signal
}
