package cmd

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/builtin"
)

func TestTheManualListsEveryCommand(t *testing.T) {
	manual, err := os.ReadFile("../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		name := strings.Replace(strings.TrimPrefix(cmd.CommandPath(), "x-adapter "), "trae models", "PROVIDER models", 1)
		if !cmd.HasSubCommands() && !cmd.Hidden && !strings.Contains(string(manual), "`"+name) {
			t.Errorf("docs/commands.md lacks `%s`", name)
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit((&app{factories: builtin.Factories()}).rootCommand())
}

func TestAProvidersCommandIsNotOneOfOurOwn(t *testing.T) {
	root := (&app{factories: []providers.Factory{{Type: "acme", Implicit: true}, {Type: "logs", Implicit: true}}}).rootCommand()
	if names := ownCommandNames(root); slices.Contains(names, "acme") || !slices.Contains(names, "logs") {
		t.Errorf("the names are %q, want logs and not acme", names)
	}
}
