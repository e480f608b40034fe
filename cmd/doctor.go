package cmd

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/cli/doctor"
	"github.com/xadapter/x-adapter/providers"
)

func (a *app) doctorCommand() *cobra.Command {
	var chat, markdown bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check everything from the configuration to the clients, and say how to fix it",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if markdown && a.json {
				return misuse(cmd, "--report prints Markdown, so it cannot go with --json")
			}
			if chat && !a.json {
				fmt.Fprintln(os.Stderr, doctor.ChatNotice())
			}
			report := doctor.Run(cmd.Context(), a.sources(), doctor.Options{Chat: chat, LoggedShapes: markdown, TakenNames: ownCommandNames(cmd.Root())})
			if err := cmd.Context().Err(); err != nil { // every check that was interrupted would be reported as failed
				return &providers.Error{Code: "interrupted", Message: "the checks were interrupted", Err: err}
			}
			if markdown {
				fmt.Print(report.Markdown())
			} else {
				a.print(report, func(w io.Writer) { describeChecks(w, report) })
			}
			if report.OK {
				return nil
			}
			return &providers.Error{
				Code: "faults_found", Message: fmt.Sprintf("%d of %d checks failed", report.Count(doctor.Fault), len(report.Checks)),
				Hint: "fix the first, since the others may follow from it",
			}
		},
	}
	cmd.Flags().BoolVar(&chat, "chat", false, "also ask each provider for a short reply, and with a coding client's prompt of about 12,000 tokens")
	cmd.Flags().BoolVar(&markdown, "report", false, "print Markdown for a bug report, which is safe to paste in public")
	return cmd
}

func describeChecks(w io.Writer, report doctor.Report) {
	fmt.Fprintf(w, "x-adapter %s on %s\n\n", report.Version, report.Platform)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, check := range report.Checks {
		verdict := string(check.Verdict)
		if check.Verdict == doctor.Fault {
			verdict = strings.ToUpper(verdict)
		}
		message := check.Message
		if check.Code != "" {
			message += " (" + check.Code + ")"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", verdict, check.Name, strings.ReplaceAll(message, "\n", "\n\t\t"))
		if check.UpstreamCode != "" {
			fmt.Fprintf(table, "\t\tupstream's code: %s\n", check.UpstreamCode)
		}
		if check.Shape != "" {
			fmt.Fprintf(table, "\t\tshape: %s\n", check.Shape)
		}
		if check.Fix != "" {
			fmt.Fprintf(table, "\t\t-> %s\n", check.Fix)
		}
	}
	table.Flush()
	if report.OK {
		fmt.Fprintln(w, "\nNo fault was found.")
	}
}
