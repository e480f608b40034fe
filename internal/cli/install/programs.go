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

// askTimeout bounds a question to a manager. An order may take as long as a drain.
const askTimeout = 10 * time.Second

// programs runs the managers' command-line tools.
type programs struct {
	// orders are the commands run so far that change something, as shell lines.
	orders []string
}

// ask runs a command that changes nothing.
func (*programs) ask(ctx context.Context, command ...string) (output string, err error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	return execute(ctx, command)
}

func (p *programs) order(ctx context.Context, command ...string) error {
	p.orders = append(p.orders, shellLine(command...))
	_, err := execute(ctx, command)
	return err
}

// probe fails with ErrNoManager if the command does.
func (p *programs) probe(ctx context.Context, command ...string) error {
	if _, err := p.ask(ctx, command...); err != nil {
		return cmp.Or(ctx.Err(), noManager(err.Error()))
	}
	return nil
}

func execute(ctx context.Context, command []string) (output string, err error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	stdout, err := cmd.Output()
	if err != nil {
		said := cmp.Or(strings.Join(strings.Fields(stderr.String()), " "), err.Error())
		err = &providers.Error{Code: "service_command_failed", Message: "`" + shellLine(command...) + "` failed: " + said, Err: err}
	}
	return strings.TrimSpace(string(stdout)), err
}

func exitedWith(err error, status int) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == status
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellLine writes a command so that it can be pasted into a shell.
func shellLine(command ...string) string {
	words := make([]string, len(command))
	for i, word := range command {
		if words[i] = word; !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
