package foreground

import (
	"io"
	"os/exec"
	"syscall"
)

// witnessScript fails if it is interrupted before its input ends.
const witnessScript = `trap 'exit 1' INT QUIT; trap '' HUP TERM USR1 USR2; read -r line; exit 0`

// witness is an idle shell in this process group. Go does not tell who sent a signal, but one for
// the whole group, such as Ctrl-C, reaches the witness too, and one for this process alone does not.
type witness struct {
	shell *exec.Cmd
	input io.Closer
}

func (w *witness) start() error {
	shell := exec.Command("/bin/sh", "-c", witnessScript)
	shell.Env = []string{}
	input, err := shell.StdinPipe()
	if err != nil {
		return err
	}
	if err := shell.Start(); err != nil {
		return err
	}
	w.shell, w.input = shell, input
	return nil
}

// wasInterrupted reports whether the group has got SIGINT or SIGQUIT since the last call.
// A shell answers only once, so a new one takes over first.
func (w *witness) wasInterrupted() bool {
	old := *w
	if err := w.start(); err != nil {
		return true // Ctrl-C is the likely cause, and must not arrive twice
	}
	return old.end()
}

func (w *witness) end() (interrupted bool) {
	_ = w.input.Close()                         // the shell reads nothing from it
	_ = w.shell.Process.Signal(syscall.SIGCONT) // it may have been stopped with the group
	return w.shell.Wait() != nil
}
