// Package foreground runs a program in this one's place: with its terminal, its signals and its exit status.
package foreground

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// Run waits for cmd, whatever signal arrives, and returns its status as a shell reports it.
// The program stays in this process group, so job control and pipelines treat the two as one.
func Run(cmd *exec.Cmd) (status int, err error) {
	passed := []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2}
	signals := make(chan os.Signal, len(passed))
	signal.Notify(signals, passed...)
	defer signal.Stop(signals)

	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case received := <-signals:
			if !cameFromKeyboard(received) {
				_ = cmd.Process.Signal(received) // fails once the program has ended
			}
		case err := <-ended:
			if cmd.ProcessState == nil {
				return 0, err
			}
			return statusOf(cmd.ProcessState), nil
		}
	}
}

// cameFromKeyboard reports whether the terminal has sent a signal to the whole group, so that the
// program has it already. Go does not tell who sent one, so this is assumed whenever it can be so.
func cameFromKeyboard(received os.Signal) bool {
	if received != syscall.SIGINT && received != syscall.SIGQUIT {
		return false
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}

func statusOf(state *os.ProcessState) int {
	const signalBase = 128
	if wait, ok := state.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return signalBase + int(wait.Signal())
	}
	return state.ExitCode()
}
