package cmd

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/xadapter/x-adapter/internal/test/generated"
	"github.com/xadapter/x-adapter/providers/builtin"
)

func TestTheGeneratedCommandTableIsCurrent(t *testing.T) {
	rows := commandRows((&app{factories: builtin.Factories()}).rootCommand())
	head := [][]string{{"Command", "Does"}}
	generated.Check(t, "../docs/commands.md", map[string]string{"commands": generated.Table(append(head, rows...))})
}

// commandRows describes the commands under parent.
func commandRows(parent *cobra.Command) (rows [][]string) {
	for _, cmd := range parent.Commands() {
		// The page has one sentence for the `models` commands of all providers.
		repeatsModels := cmd.Name() == "models" && parent.Annotations[providerAnnotation] != ""
		if cmd.Hidden || repeatsModels {
			continue
		}
		if cmd.Runnable() || !cmd.HasSubCommands() {
			rows = append(rows, []string{"`" + synopsis(cmd) + "`", cmd.Short})
		}
		rows = append(rows, commandRows(cmd)...)
	}
	return rows
}

func synopsis(cmd *cobra.Command) string {
	words := append(strings.Fields(cmd.Parent().CommandPath())[1:], cmd.Use)
	cmd.NonInheritedFlags().VisitAll(func(flag *pflag.Flag) {
		value, _ := pflag.UnquoteUsage(flag)
		switch {
		case flag.Hidden:
		case value == "":
			words = append(words, fmt.Sprintf("[--%s]", flag.Name))
		default:
			words = append(words, fmt.Sprintf("[--%s %s]", flag.Name, strings.ToUpper(value)))
		}
	})
	return strings.Join(words, " ")
}
