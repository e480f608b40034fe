package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/visibility"
	"github.com/xadapter/x-adapter/providers"
)

// hideable is all that differs between hiding models and hiding providers.
type hideable struct {
	plural string
	list   func(*visibility.Hidden) *visibility.HiddenList
	// identify checks a name from the command line.
	identify func(ctx context.Context, set *catalog.Set, name string, hidden visibility.HiddenList) (id string, err error)
	// choices are the picker's rows.
	choices func(context.Context, *catalog.Set) []choice
	// offline returns the IDs that are known without asking an upstream.
	offline func(*config.Config) []string
}

func hiddenModels() hideable {
	return hideable{
		plural: "models",
		list:   func(hidden *visibility.Hidden) *visibility.HiddenList { return &hidden.Models },
		identify: func(ctx context.Context, set *catalog.Set, name string, hidden visibility.HiddenList) (string, error) {
			id, lookupErr, err := visibility.IdentifyModel(ctx, set, name, hidden)
			if lookupErr != nil && err == nil {
				fmt.Fprintln(os.Stderr, printable(fmt.Sprintf("warning: %s was not checked: %v", id, lookupErr)))
			}
			return id, err
		},
		choices: func(ctx context.Context, set *catalog.Set) (choices []choice) {
			listing := set.List(ctx, catalog.ListOptions{Complete: true})
			modelList{Providers: listing.Providers}.writeErrors(os.Stderr)
			for _, route := range listing.Routes {
				choices = append(choices, choice{id: route.ID, name: route.Model.DisplayName})
			}
			return choices
		},
		offline: func(*config.Config) []string { return nil },
	}
}

func hiddenProviders() hideable {
	return hideable{
		plural: "providers",
		list:   func(hidden *visibility.Hidden) *visibility.HiddenList { return &hidden.Providers },
		identify: func(_ context.Context, set *catalog.Set, name string, hidden visibility.HiddenList) (string, error) {
			return visibility.IdentifyProvider(set, name, hidden)
		},
		choices: func(_ context.Context, set *catalog.Set) (choices []choice) {
			for _, entry := range set.Entries {
				choices = append(choices, choice{id: entry.ID, name: entry.Description.Name})
			}
			return choices
		},
		offline: (*config.Config).ProviderIDs,
	}
}

func (a *app) hideCommands(kind hideable) []*cobra.Command {
	hide := &cobra.Command{
		Use:   "hide [ID...]",
		Short: "Keep " + kind.plural + " out of model lists; without IDs, choose from a list",
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) == 0 {
				return a.hideByPicker(cmd, kind)
			}
			ids, err := a.identifyAll(cmd.Context(), kind, names)
			if err != nil {
				return err
			}
			return a.saveHidden(cmd.Context(), kind, ids, nil)
		},
		ValidArgsFunction: a.completeIDs(kind, false),
	}
	unhide := &cobra.Command{
		Use:   "unhide ID...",
		Short: "Show hidden " + kind.plural + " again",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			ids, err := a.identifyAll(cmd.Context(), kind, names)
			if err != nil {
				return err
			}
			return a.saveHidden(cmd.Context(), kind, nil, ids)
		},
		ValidArgsFunction: a.completeIDs(kind, true),
	}
	return []*cobra.Command{hide, unhide}
}

// readHidden opens the providers, and reads one list of config.json.
func (a *app) readHidden(kind hideable) (*catalog.Set, visibility.HiddenList, error) {
	set, err := a.openProviders()
	if err != nil {
		return nil, visibility.HiddenList{}, err
	}
	hidden, err := visibility.Read(set.Config.VisibilityFile)
	return set, *kind.list(&hidden), err
}

func (a *app) identifyAll(ctx context.Context, kind hideable, names []string) ([]string, error) {
	set, hidden, err := a.readHidden(kind)
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(names))
	for i, name := range names {
		ids[i], err = kind.identify(ctx, set, name, hidden)
		if err != nil {
			return nil, err
		}
	}
	return ids, nil
}

func (a *app) hideByPicker(cmd *cobra.Command, kind hideable) error {
	if !canPick() {
		return &providers.Error{
			Code: "terminal_required", Message: "choosing from a list needs a terminal",
			Hint: "pass the IDs: " + cmd.CommandPath() + " ID...",
		}
	}
	set, hidden, err := a.readHidden(kind)
	if err != nil {
		return err
	}
	choices := kind.choices(cmd.Context(), set)
	for i := range choices {
		choices[i].checked = hidden.Has(choices[i].id)
	}
	checked, unchecked, err := pick(cmd.Context(), "Tick the "+kind.plural+" to hide", choices)
	if errors.Is(err, errCancelled) {
		fmt.Println("Cancelled.")
		return nil
	}
	if err != nil {
		return err
	}
	return a.saveHidden(cmd.Context(), kind, checked, unchecked)
}

func (a *app) saveHidden(ctx context.Context, kind hideable, hide, unhide []string) error {
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	saved, err := visibility.Update(ctx, cfg.VisibilityFile, func(hidden *visibility.Hidden) { kind.list(hidden).Change(hide, unhide) })
	if err != nil {
		return err
	}
	ids := kind.list(&saved).IDs
	if a.json {
		a.print(struct {
			Hidden []string `json:"hidden"`
		}{ids}, nil)
	} else {
		fmt.Printf("Hidden %s saved: %d\n", kind.plural, len(ids))
	}
	return nil
}

// completeIDs offers the IDs that are hidden, or those that are not.
func (a *app) completeIDs(kind hideable, wantHidden bool) cobra.CompletionFunc {
	return func(_ *cobra.Command, given []string, _ string) ([]string, cobra.ShellCompDirective) {
		cfg, err := a.loadConfig()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		hidden, _ := visibility.Read(cfg.VisibilityFile) // the command itself reports the error
		list := kind.list(&hidden)
		ids := list.IDs
		if !wantHidden {
			ids = slices.DeleteFunc(kind.offline(cfg), list.Has)
		}
		ids = slices.DeleteFunc(ids, func(id string) bool {
			isPrintable := cell(id) == id
			return !isPrintable || slices.Contains(given, id)
		})
		return ids, cobra.ShellCompDirectiveNoFileComp
	}
}
