package install

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

// queryTimeout bounds a query to a manager. A change has no timeout: it may wait for running requests.
const queryTimeout = 10 * time.Second

// programs runs the managers' command-line tools.
type programs struct {
	// changes are the commands run so far that change something, as shell lines.
	changes []string
}

// query runs a command that changes nothing.
func (*programs) query(ctx context.Context, command ...string) (output string, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	return execute(ctx, command)
}

// change runs a command that changes something, and adds it to changes.
func (p *programs) change(ctx context.Context, command ...string) error {
	p.changes = append(p.changes, ShellLine(command...))
	_, err := execute(ctx, command)
	return err
}

// probe fails with ErrNoManager if the command does.
func (p *programs) probe(ctx context.Context, command ...string) error {
	if _, err := p.query(ctx, command...); err != nil {
		return cmp.Or(ctx.Err(), noManager(err.Error()))
	}
	return nil
}

func execute(ctx context.Context, command []string) (output string, err error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	stdout, err := cmd.Output()
	if err != nil {
		said := cmp.Or(strings.Join(strings.Fields(stderr.String()), " "), err.Error())
		err = &providers.Error{Code: "service_command_failed", Message: "`" + ShellLine(command...) + "` failed: " + said, Err: err}
	}
	return strings.TrimSpace(string(stdout)), err
}

func exitedWith(err error, status int) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == status
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellLine writes a command so that it can be pasted into a shell.
func ShellLine(command ...string) string {
	words := make([]string, len(command))
	for i, word := range command {
		if plainWord.MatchString(word) {
			words[i] = word
		} else {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
