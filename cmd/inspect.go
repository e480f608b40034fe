package cmd

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/capture"
	"github.com/xadapter/x-adapter/internal/cli/inspect"
	"github.com/xadapter/x-adapter/internal/control"
)

func (a *app) inspectCommand() *cobra.Command {
	var full bool
	cmd := &cobra.Command{
		Use:   "inspect [ID|last]",
		Short: "Show a captured request, its upstream calls and its reply",
		Long: "Show a captured request, its upstream calls and its reply. With no argument, list the latest ones.\n\n" +
			"The ID is in the reply's x-request-id header, in the log and on the status page. Its start is enough.",
		Example: "  x-adapter capture --for 10m\n  x-adapter inspect last\n  x-adapter inspect last --full | less",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			store, state, err := a.reachCaptures(cmd.Context(), control.CaptureRequest{})
			if err != nil {
				return err
			}
			if state.Error != "" {
				cmd.PrintErrln("Note: the latest request could not be saved:", cell(state.Error))
			}
			if len(args) == 0 {
				return a.listCaptures(store)
			}
			return a.showCapture(store, args[0], full)
		},
	}
	cmd.Flags().BoolVar(&full, "full", false, "print text with whole bodies and all headers, also into a pipe")
	return cmd
}

func (a *app) listCaptures(store capture.Store) error {
	list, err := inspect.Latest(store)
	if err != nil {
		return err
	}
	a.print(list, list.Describe)
	return nil
}

func (a *app) showCapture(store capture.Store, name string, full bool) error {
	id, err := store.Find(name)
	if err != nil {
		return err
	}
	exchange, err := store.Read(id)
	if err != nil {
		return err
	}
	if !full || a.json {
		a.print(exchange, func(w io.Writer) { inspect.Describe(w, exchange, false) })
		return nil
	}
	var text strings.Builder
	inspect.Describe(&text, exchange, true)
	fmt.Print(printable(text.String()))
	return nil
}
