package cmd

import (
	"fmt"
	"slices"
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
	var flags []string
	cmd.NonInheritedFlags().VisitAll(func(flag *pflag.Flag) {
		value, _ := pflag.UnquoteUsage(flag)
		switch {
		case flag.Hidden:
		case value == "":
			flags = append(flags, fmt.Sprintf("[--%s]", flag.Name))
		default:
			flags = append(flags, fmt.Sprintf("[--%s %s]", flag.Name, strings.ToUpper(value)))
		}
	})
	// A command says where its flags go if that is not the end.
	before, after, _ := strings.Cut(cmd.Use, "[flags]")
	parents := strings.Fields(cmd.Parent().CommandPath())[1:]
	return strings.Join(slices.Concat(parents, strings.Fields(before), flags, strings.Fields(after)), " ")
}
