package cmd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"charm.land/huh/v2"
	"golang.org/x/term"
)

const pickerRows = 10

// errCancelled means that the user left the picker, or that it had nothing to offer.
var errCancelled = errors.New("cancelled")

// choice is one row of the picker.
type choice struct {
	id, name string
	checked  bool
}

// canPick is false for TERM=dumb too: there huh reads whole lines, and Ctrl-C would not end that.
func canPick() bool {
	return isTerminal(os.Stdin) && isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb"
}

// pick shows a checkbox list on the terminal, and returns only what the user
// changed, so that an edit made elsewhere in the meantime survives.
func pick(ctx context.Context, title string, choices []choice) (checked, unchecked []string, err error) {
	if len(choices) == 0 || ctx.Err() != nil {
		return nil, nil, errCancelled
	}
	var chosen []string
	options := make([]huh.Option[string], len(choices))
	for i, c := range choices {
		label := c.id
		if !strings.HasSuffix(strings.ToLower(c.id), strings.ToLower(c.name)) {
			label += " (" + c.name + ")"
		}
		options[i] = huh.NewOption(cell(label), c.id)
		if c.checked {
			chosen = append(chosen, c.id)
		}
	}
	// With Value before Options, the cursor would start on the first checked row, even one out of view.
	list := huh.NewMultiSelect[string]().Title(title).Options(options...).Value(&chosen).Height(min(len(options), pickerRows) + 1)
	if err := ask(ctx, list); err != nil {
		return nil, nil, err
	}
	for _, c := range choices {
		isChosen := slices.Contains(chosen, c.id)
		switch {
		case isChosen && !c.checked:
			checked = append(checked, c.id)
		case !isChosen && c.checked:
			unchecked = append(unchecked, c.id)
		}
	}
	return checked, unchecked, nil
}

// pickOne shows a list on the terminal, and returns the ID of the row that the user chose.
func pickOne(ctx context.Context, title string, choices ...choice) (id string, err error) {
	var names []string
	for _, c := range choices {
		names = append(names, c.name)
	}
	index, err := choose(ctx, title, names...)
	return choices[index].id, err
}

// choose shows a list on the terminal, and returns the index of the row that the user chose.
func choose(ctx context.Context, title string, rows ...string) (index int, err error) {
	options := make([]huh.Option[int], len(rows))
	for i, row := range rows {
		options[i] = huh.NewOption(cell(row), i)
	}
	err = ask(ctx, huh.NewSelect[int]().Title(printable(title)).Options(options...).Value(&index).Height(min(len(options), pickerRows)+1))
	return index, err
}

// confirm is true only if the user types y or yes.
func confirm(ctx context.Context, question string) bool {
	answer, _ := askLine(ctx, question+" [y/N]") // a cancelled question is a no
	word := strings.ToLower(answer)
	return word == "y" || word == "yes"
}

// askLine returns the line that the user types. The end of input cancels.
func askLine(ctx context.Context, question string) (string, error) {
	fmt.Print(printable(question), " ")
	line, err := untilCancelled(ctx, func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') })
	if err != nil && line == "" {
		fmt.Println()
		return "", errCancelled
	}
	return strings.TrimSpace(line), nil
}

// askSecret is askLine without echo. Echo is off before the prompt shows, and on again after a signal.
func askSecret(ctx context.Context, prompt string) (string, error) {
	keyboard := int(os.Stdin.Fd())
	before, err := term.MakeRaw(keyboard)
	if err != nil {
		return "", err
	}
	defer term.Restore(keyboard, before) //nolint:errcheck // it fails only if the terminal is gone
	terminal := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, "")
	secret, err := untilCancelled(ctx, func() (string, error) { return terminal.ReadPassword(printable(prompt)) })
	if err != nil && !errors.Is(err, term.ErrPasteIndicator) {
		fmt.Fprint(os.Stderr, "\r\n")
		return "", errCancelled
	}
	return secret, nil
}

// untilCancelled returns errCancelled when ctx ends first, since a read of standard input cannot be interrupted.
func untilCancelled(ctx context.Context, read func() (string, error)) (string, error) {
	type result struct {
		text string
		err  error
	}
	done := make(chan result, 1)
	go func() {
		text, err := read()
		done <- result{text, err}
	}()
	select {
	case r := <-done:
		return r.text, r.err
	case <-ctx.Done():
		return "", errCancelled
	}
}

func ask(ctx context.Context, question huh.Field) error {
	err := huh.NewForm(huh.NewGroup(question)).WithInput(os.Stdin).WithOutput(os.Stderr).RunWithContext(ctx)
	if errors.Is(err, huh.ErrUserAborted) || ctx.Err() != nil {
		return errCancelled
	}
	return err
}
