package cmd

import (
	"cmp"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/cli/usage"
	"github.com/xadapter/x-adapter/internal/control"
	"github.com/xadapter/x-adapter/internal/ledger"
	"github.com/xadapter/x-adapter/providers"
)

func (a *app) usageCommand() *cobra.Command {
	var period, month string
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Count requests, errors, tokens and cost by day and model",
		Args: func(cmd *cobra.Command, args []string) error {
			// A flag whose value is optional takes it only after "=", so "--month last" leaves an argument.
			if cmd.Flags().Changed("month") && len(args) == 1 {
				month = args[0]
				return nil
			}
			return cobra.NoArgs(cmd, args)
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			query, err := usageQuery(cmd, period, month)
			if err != nil {
				return err
			}
			cfg, err := a.loadPaths()
			if err != nil {
				return err
			}
			query.DataDir = cfg.DataDir
			query.LogBase = cfg.Log.File
			report, err := query.Run(cmd.Context())
			if err != nil {
				return &providers.Error{Code: "log_not_readable", Message: err.Error(), Err: err}
			}
			gateway, err := control.Client{RuntimeDir: cfg.RuntimeDir}.Status(cmd.Context())
			if err == nil && gateway.UsageError != "" {
				report.Notes = append(report.Notes, gateway.UsageError)
			}
			a.print(report, func(w io.Writer) { describeUsage(w, report) })
			return nil
		},
	}
	cmd.Flags().StringVar(&period, "since", "", "count only the last `DURATION`, such as 12h or 7d")
	cmd.Flags().StringVar(&month, "month", "", "count only one `MONTH`: this, last, or one such as 2026-11")
	cmd.Flags().Lookup("month").NoOptDefVal = "this"
	return cmd
}

func usageQuery(cmd *cobra.Command, period, month string) (ledger.Query, error) {
	query := ledger.Query{Now: time.Now()}
	hasPeriod := cmd.Flags().Changed("since")
	hasMonth := cmd.Flags().Changed("month")
	switch {
	case hasPeriod && hasMonth:
		return query, misuse(cmd, "give --since or --month, not both")
	case hasPeriod:
		length, ok := usage.ParsePeriod(period)
		if !ok {
			return query, misuse(cmd, "--since must be a duration with its unit, such as 90m, 12h or 7d; for a calendar month, use --month")
		}
		query.Since = query.Now.Add(-length)
	case hasMonth:
		start, ok := usage.ParseMonth(month, query.Now)
		if !ok {
			return query, misuse(cmd, "--month must be this, last, or a past or current month, such as 2026-11")
		}
		query.Since = start
		query.Until = start.AddDate(0, 1, 0)
	}
	return query, nil
}

func describeUsage(w io.Writer, report *ledger.Report) {
	if len(report.Rows) == 0 {
		fmt.Fprintln(w, "There are no requests to count.")
	} else {
		writeUsageTable(w, report)
	}
	for _, note := range report.Notes {
		fmt.Fprintln(w, "Note:", note)
	}
}

func writeUsageTable(w io.Writer, report *ledger.Report) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer table.Flush()
	const columns = "%s\t%s\t%8v\t%6v\t%11v\t%16v\t%10v\t%10v\n"
	row := func(day, model string, sum ledger.Sum) {
		fmt.Fprintf(table, columns, day, model, sum.Requests, sum.Errors,
			usage.Tokens(sum.InputTokens, sum), usage.Cached(sum), usage.Tokens(sum.OutputTokens, sum), usage.Cost(sum))
	}
	fmt.Fprintf(table, columns, "DAY", "MODEL", "REQUESTS", "ERRORS", "INPUT", "CACHED", "OUTPUT", "COST")
	for _, r := range report.Rows {
		row(r.Day, cmp.Or(cell(r.Model), "(none)"), r.Sum)
	}
	row("Total", "", report.Total)
	if report.ThisMonth != nil {
		row("This month", "", *report.ThisMonth)
	}
}
