package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/cli/connect"
)

// connectResult is the output of `connect`. An undo has neither a model nor a gateway.
type connectResult struct {
	Client string `json:"client"`
	Model  string `json:"model,omitzero"`
	URL    string `json:"url,omitzero"`
	// Window is that of Model, and Models are those that were written for the client's picker.
	Window     int      `json:"contextWindowTokens,omitzero"`
	SmallModel string   `json:"smallModel,omitzero"`
	Models     []string `json:"models,omitempty"`
	Running    *bool    `json:"running,omitzero"`
	Written    bool     `json:"written"`
	connect.Report
}

func (a *app) connectCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "connect", Short: "Point a coding client at the gateway"}
	for _, client := range connect.Clients() {
		cmd.AddCommand(a.connectClientCommand(client))
	}
	return cmd
}

func (a *app) connectClientCommand(client connect.Client) *cobra.Command {
	var model, small string
	var undo, dryRun bool
	cmd := &cobra.Command{
		Use:   client.Name,
		Short: "Write the gateway's address, its token and its models into " + client.Title + "'s settings",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			choice := modelChoice{model: model}
			if cmd.Flags().Changed("small-model") {
				choice.small = &small
			}
			if undo && (cmd.Flags().Changed("model") || choice.small != nil) {
				return misuse(cmd, "--undo takes no model")
			}
			editor, err := a.editorFor(client)
			if err != nil {
				return err
			}
			editor.DryRun = dryRun
			if undo {
				return a.undoConnect(cmd.Context(), editor)
			}
			err = a.connect(cmd.Context(), editor, choice)
			if errors.Is(err, errCancelled) {
				fmt.Fprintln(os.Stderr, "Cancelled.")
				return nil
			}
			return err
		},
	}
	cmd.Flags().StringVar(&model, "model", "", "start with the model that has this `ID`; without it, choose from a list, or in a script take default_model")
	if client.HasSmallModel {
		cmd.Flags().StringVar(&small, "small-model", "", "give titles and other small jobs to the model with this `ID`; it is kept until you pass another, or \"\"")
	}
	cmd.Flags().BoolVar(&dryRun, "print", false, "show the changes, and write nothing")
	cmd.Flags().BoolVar(&undo, "undo", false, "restore the earlier settings")
	return cmd
}

func (a *app) editorFor(client connect.Client) (connect.Editor, error) {
	cfg, err := a.loadPaths()
	if err != nil {
		return connect.Editor{}, err
	}
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	return connect.Editor{Client: client, Getenv: os.Getenv, StateDir: filepath.Join(cfg.DataDir, "state"), Log: log}, nil
}

// connectClient does what `connect CLIENT --model ID` does, and prints nothing.
func (a *app) connectClient(ctx context.Context, client connect.Client, model string) (connectResult, error) {
	editor, err := a.editorFor(client)
	if err != nil {
		return connectResult{}, err
	}
	return a.editClient(ctx, editor, modelChoice{model: model})
}

func (a *app) editClient(ctx context.Context, editor connect.Editor, choice modelChoice) (connectResult, error) {
	target, notes, err := a.chooseTarget(ctx, editor.Client, choice)
	if err != nil {
		return connectResult{}, err
	}
	gateway := statusOf(ctx, a.cfg.RuntimeDir).Daemon
	target.URL = gatewayURL(a.cfg, gateway)
	report, err := editor.Connect(ctx, target)
	if err != nil {
		return connectResult{}, err
	}
	report.Notes = slices.Concat(notes, report.Notes, gatewayNotes(ctx, target, a.cfg, gateway))
	return connectResult{
		Client:     editor.Client.Name,
		Model:      target.Model,
		URL:        target.URL,
		Window:     target.Window(),
		SmallModel: target.SmallModel,
		Models:     target.ModelIDs(),
		Running:    new(gateway != nil),
		Written:    !editor.DryRun && len(report.Files) > 0,
		Report:     report,
	}, nil
}

func (a *app) connect(ctx context.Context, editor connect.Editor, choice modelChoice) error {
	result, err := a.editClient(ctx, editor, choice)
	if err != nil {
		return err
	}
	a.print(result, func(w io.Writer) {
		title := editor.Client.Title
		switch {
		case len(result.Files) == 0:
			result.describe(w, fmt.Sprintf("%s already uses %s at %s. Nothing was changed.", title, cell(result.Model), result.URL))
		case editor.DryRun:
			result.describe(w, "Nothing was written. To make these changes, leave out --print.")
		default:
			result.describe(w, fmt.Sprintf("%s now uses %s at %s. Run: %s\n%sTo go back: x-adapter connect %[4]s --undo",
				title, cell(result.Model), result.URL, result.Client, result.pickerAdvice()))
		}
	})
	return nil
}

func (a *app) undoConnect(ctx context.Context, editor connect.Editor) error {
	report, err := editor.Undo(ctx)
	if err != nil {
		return err
	}
	result := connectResult{Client: editor.Client.Name, Written: !editor.DryRun && len(report.Files) > 0, Report: report}
	a.print(result, func(w io.Writer) {
		switch {
		case len(report.Files) == 0:
			result.describe(w, "There is nothing to undo for "+editor.Client.Title+".")
		case editor.DryRun:
			result.describe(w, "Nothing was written. To make these changes, leave out --print.")
		default:
			result.describe(w, editor.Client.Title+" has its earlier settings again.")
		}
	})
	return nil
}

func (r connectResult) pickerAdvice() string {
	if len(r.Models) < 2 {
		return ""
	}
	return "To switch models there, type /model.\n"
}

func (r connectResult) describe(w io.Writer, outcome string) {
	for _, file := range r.Files {
		fmt.Fprintf(w, "%s (%s)\n", file.Path, file.Action)
		for _, change := range file.Changes {
			if change.OfList && r.Written { // it can be hundreds of lines, which --print shows
				continue
			}
			if change.From != "" {
				fmt.Fprintf(w, "  - %s = %s\n", cell(change.Key), cell(change.From))
			}
			if change.To != "" {
				fmt.Fprintf(w, "  + %s = %s\n", cell(change.Key), cell(change.To))
			}
		}
		if file.ChangesList() && r.Written {
			fmt.Fprintln(w, "  and the list of models")
		}
		if file.Mode != "" {
			fmt.Fprintln(w, "  mode", file.Mode)
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintln(w, outcome)
	describeNotes(w, r.Notes)
}
