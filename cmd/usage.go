package cmd

import (
	"cmp"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/cli/usage"
	"github.com/xadapter/x-adapter/providers"
)

func (a *app) usageCommand() *cobra.Command {
	var period string
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Count requests, errors and tokens by day and model, from the log",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var since time.Time
			if cmd.Flags().Changed("since") {
				length, ok := usage.ParsePeriod(period)
				if !ok {
					return misuse(cmd, "--since must be a duration with its unit, such as 90m, 12h or 7d")
				}
				since = time.Now().Add(-length)
			}
			cfg, err := a.loadPaths()
			if err != nil {
				return err
			}
			report, err := usage.Read(cmd.Context(), cfg.Log, since, time.Local)
			if err != nil {
				return &providers.Error{Code: "log_not_readable", Message: err.Error(), Err: err}
			}
			if _, err := a.loadConfig(); err != nil {
				report.Notes = append(report.Notes, "The configuration has an error, so it is not known whether log.requests is on. Run: x-adapter config check")
			}
			a.print(report, func(w io.Writer) { describeUsage(w, report) })
			return nil
		},
	}
	cmd.Flags().StringVar(&period, "since", "", "count only the last `DURATION`, such as 12h or 7d, and not the whole log")
	return cmd
}

func describeUsage(w io.Writer, report *usage.Report) {
	if len(report.Rows) == 0 {
		fmt.Fprintln(w, "The log has no requests to count.")
	} else {
		writeUsageTable(w, report)
	}
	for _, note := range report.Notes {
		fmt.Fprintln(w, "Note:", note)
	}
}

func writeUsageTable(w io.Writer, report *usage.Report) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer table.Flush()
	const columns = "%s\t%s\t%8v\t%6v\t%11v\t%11v\t%10v\n"
	row := func(day, model string, c usage.Counts) {
		about := ""
		if c.Estimated > 0 {
			about = "~"
		}
		fmt.Fprintf(table, columns, day, model, c.Requests, c.Errors, fmt.Sprint(about, c.InputTokens), c.CachedTokens, fmt.Sprint(about, c.OutputTokens))
	}
	fmt.Fprintf(table, columns, "DAY", "MODEL", "REQUESTS", "ERRORS", "INPUT", "CACHED", "OUTPUT")
	for _, r := range report.Rows {
		row(r.Day, cmp.Or(cell(r.Model), "(none)"), r.Counts)
	}
	row("Total", "", report.Total)
}
