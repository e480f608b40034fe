package cmd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/modellist"
	"github.com/xadapter/x-adapter/internal/visibility"
)

// listedModel is one model in the output of `models --json`.
type listedModel struct {
	ID           string           `json:"id"`
	Provider     string           `json:"provider"`
	UpstreamID   string           `json:"upstreamId"`
	ConfigName   string           `json:"configName"`
	ModelName    string           `json:"modelName"`
	DisplayName  string           `json:"displayName"`
	IsDefault    bool             `json:"isDefault"`
	MaxInput     int              `json:"maxInputTokens,omitzero"`
	MaxOutput    int              `json:"maxOutputTokens,omitzero"`
	Window       int              `json:"contextWindowTokens,omitzero"`
	Load         *float64         `json:"modelLoad,omitzero"`
	Quota        jsonx.Value      `json:"quota,omitempty"`
	Reasoning    bool             `json:"reasoning,omitzero"`
	Levels       []string         `json:"supportedReasoningLevels,omitempty"`
	DefaultLevel string           `json:"defaultReasoningLevel,omitzero"`
	Inputs       []string         `json:"inputModalities"`
	Metadata     jsonx.Value      `json:"metadata,omitempty"`
	Cost         modellist.Cost   `json:"cost"`
	Prices       modellist.Prices `json:"prices"`
	Unsupported  string           `json:"unsupported,omitzero"`
	Adjustments  []string         `json:"adjustments,omitempty"`
	Hidden       *bool            `json:"hidden,omitzero"`
}

type modelList struct {
	Models    []listedModel    `json:"models"`
	Providers []catalog.Status `json:"providers"`
}

// modelsCommand lists the models of one provider, or of all if provider is empty.
func (a *app) modelsCommand(provider string) *cobra.Command {
	var all, free bool
	var sort, maxCost string
	cmd := &cobra.Command{
		Use:   "models",
		Short: "List the models that can be called",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			selection, err := modellist.NewSelection(sort, free, maxCost)
			if err != nil {
				return misuse(cmd, err.Error())
			}
			list, err := a.listModels(cmd.Context(), provider, all, selection)
			if err != nil {
				return err
			}
			if a.json || a.forPerson() {
				a.print(list, list.writeTable)
			} else {
				list.writeLines(os.Stdout)
			}
			if !a.json {
				list.explain(os.Stderr, provider, a.forPerson())
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "include hidden models")
	cmd.Flags().StringVar(&sort, "sort", "", "with \"cost\" as the `order`, list free models first and those of unknown cost last")
	cmd.Flags().BoolVar(&free, "free", false, "list only models that are known to be free")
	cmd.Flags().StringVar(&maxCost, "max-cost", "", "list only models whose cost multiplier is known and at most `N`")
	cmd.AddCommand(a.refreshCommand(provider))
	if provider == "" {
		cmd.AddCommand(a.hideCommands(hiddenModels())...)
	}
	return cmd
}

func (a *app) listModels(ctx context.Context, provider string, all bool, selection modellist.Selection) (modelList, error) {
	set, err := a.openProviders()
	if err != nil {
		return modelList{}, err
	}
	hidden, err := visibility.Read(set.Config.VisibilityFile)
	if err != nil {
		fmt.Fprintln(os.Stderr, "warning:", printable(err.Error()))
	}
	listing := set.List(ctx, catalog.ListOptions{Provider: provider, Complete: true})
	list := modelList{Providers: listing.Providers}
	for _, route := range selection.Apply(listing.Routes) {
		isHidden := hidden.Hides(route)
		if isHidden && !all {
			continue
		}
		listed := newListedModel(route)
		listed.IsDefault = route.ID == set.Config.DefaultModel
		if all {
			listed.Hidden = &isHidden
		}
		list.Models = append(list.Models, listed)
	}
	return list, ctx.Err()
}

func newListedModel(route catalog.Route) listedModel {
	model := route.Model
	return listedModel{
		ID:           route.ID,
		Provider:     route.Provider.ID,
		UpstreamID:   model.ID,
		ConfigName:   cmp.Or(model.ConfigName, model.ID),
		ModelName:    cmp.Or(model.ModelName, model.ID),
		DisplayName:  model.DisplayName,
		MaxInput:     model.MaxInputTokens,
		MaxOutput:    model.MaxOutputTokens,
		Window:       cmp.Or(model.ContextWindow, model.MaxInputTokens),
		Load:         model.Load,
		Quota:        jsonx.Value(model.Quota),
		Reasoning:    model.Reasoning || len(model.ReasoningLevels) > 0,
		Levels:       model.ReasoningLevels,
		DefaultLevel: model.DefaultReasoningLevel,
		Inputs:       route.Inputs(),
		Metadata:     jsonx.Value(model.Metadata),
		Cost:         modellist.CostOf(model.Cost),
		Prices:       modellist.PricesOf(model.Prices),
		Unsupported:  model.Unsupported,
		Adjustments:  route.Provider.Adjustments(model.ID),
	}
}

func (m listedModel) notes() (notes []string) {
	if m.Load != nil {
		notes = append(notes, fmt.Sprintf("load=%v", *m.Load))
	}
	if m.Hidden != nil && *m.Hidden {
		notes = append(notes, "hidden")
	}
	if m.Unsupported != "" {
		notes = append(notes, "unsupported, because "+cell(m.Unsupported))
	}
	return notes
}

func (m listedModel) cost() string {
	if m.Cost.Source == "" {
		return m.Cost.Label
	}
	return m.Cost.Label + " (" + cell(m.Cost.Source) + ")"
}

// cell keeps an upstream's name within one column of one line.
func cell(text string) string { return printable(strings.Join(strings.Fields(text), " ")) }

// writeLines is the form that scripts read.
func (l modelList) writeLines(w io.Writer) {
	for _, model := range l.Models {
		fmt.Fprintln(w, strings.Join(append([]string{cell(model.ID), cell(model.DisplayName)}, model.notes()...), "\t"))
	}
}

func (l modelList) writeTable(w io.Writer) {
	if len(l.Models) == 0 {
		fmt.Fprintln(w, "No models to show.")
		return
	}
	known := func(n int) string {
		if n == 0 {
			return "unknown"
		}
		return strconv.Itoa(n)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	hasPrices := slices.ContainsFunc(l.Models, func(m listedModel) bool { return m.Prices.Input != nil || m.Prices.Output != nil })
	writeRow := func(cells []string, price, notes string) {
		if hasPrices {
			cells = append(cells, price)
		}
		fmt.Fprintln(table, strings.Join(append(cells, notes), "\t"))
	}
	writeRow([]string{"MODEL", "NAME", "CONTEXT", "OUTPUT", "INPUT", "COST"}, "PRICE", "")
	for _, m := range l.Models {
		cells := []string{cell(m.ID), cell(m.DisplayName), known(m.Window), known(m.MaxOutput), strings.Join(m.Inputs, ", "), m.cost()}
		writeRow(cells, m.Prices.Label(), strings.Join(m.notes(), " "))
	}
	table.Flush()
	if hasPrices {
		fmt.Fprintln(w, "\nPRICE is for input / output, in US dollars per million tokens. --json has the cache prices too.")
	}
}

// explain follows the models command's list. A person hears of an account that was
// never set up only on asking for that provider.
func (l modelList) explain(w io.Writer, provider string, forPerson bool) {
	if forPerson {
		l.writeProblems(w, provider != "")
	} else {
		l.writeErrors(w)
	}
	if provider == "" && catalog.NothingSetUp(l.Providers) {
		fmt.Fprintln(w, "No provider is set up. To add one,", catalog.SetupAdvice)
	}
}

// writeErrors explains missing models. An account that was never set up is
// mentioned only when no provider is available.
func (l modelList) writeErrors(w io.Writer) {
	l.writeProblems(w, catalog.Unavailable(l.Providers) != nil)
}

func (l modelList) writeProblems(w io.Writer, signedOutToo bool) {
	for _, status := range l.Providers {
		if problem := status.LastError; problem != nil && (status.Configured || signedOutToo) {
			fmt.Fprintln(w, printable(status.Provider+": "+problem.Code+": "+problem.Message))
		}
		if warning := status.Warning; warning != nil {
			fmt.Fprintln(w, printable(status.Provider+": "+warning.Code+": "+warning.Message))
		}
	}
}
