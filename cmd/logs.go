package cmd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/logfile"
	"github.com/xadapter/x-adapter/providers"
)

const followEvery = 200 * time.Millisecond

func (a *app) logsCommand() *cobra.Command {
	var follow bool
	var lines, request string
	cmd := &cobra.Command{
		Use:   "logs",
		Short: "Print the end of the log",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			last, err := strconv.Atoi(lines)
			if strings.EqualFold(lines, "all") {
				last = logfile.All
			} else if err != nil || last < 0 {
				return misuse(cmd, `--lines must be a whole number or "all"`)
			}
			request = strings.TrimSpace(request)
			if request == "" && cmd.Flags().Changed("request") {
				return misuse(cmd, "--request is empty")
			}
			cfg, err := a.loadPaths()
			if err != nil {
				return err
			}
			err = a.printLog(cmd.Context(), &logfile.Reader{Base: cfg.Log.File, RequestID: request}, last, follow)
			if err == nil || errors.Is(err, context.Canceled) {
				return nil
			}
			return &providers.Error{Code: "log_not_readable", Message: err.Error(), Err: err}
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing lines as they are written")
	cmd.Flags().StringVarP(&lines, "lines", "n", "50", "start with the last `N` lines, or all")
	cmd.Flags().StringVar(&request, "request", "", "print only the lines of the request with this `ID`")
	return cmd
}

func (a *app) printLog(ctx context.Context, log *logfile.Reader, last int, follow bool) error {
	if err := log.SkipToLast(ctx, last); err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	readable := a.forPerson()
	terminal := isTerminal(os.Stdout)
	found := false
	printLine := func(line []byte) {
		text := string(line)
		if readable {
			text = logfile.Readable(line, time.Local)
		} else {
			text = printableJSON(text)
		}
		if terminal {
			text = printable(text)
		}
		fmt.Fprintln(out, text)
		found = true
	}
	printNew := func() error { return errors.Join(log.Read(ctx, printLine), out.Flush()) }

	err := printNew()
	if err == nil && !found && last > 0 {
		fmt.Fprintln(os.Stderr, "No lines to show in", printable(filepath.Dir(log.Base)))
	}
	for err == nil && follow {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(followEvery):
			err = printNew()
		}
	}
	return err
}
