//go:build manual

package cmd

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/xadapter/x-adapter/internal/version"
	"github.com/xadapter/x-adapter/providers"
)

// WriteManual writes man pages and completion scripts under dir. It exists only under this build tag.
func WriteManual(dir string, factories []providers.Factory) error {
	root := (&app{factories: factories}).rootCommand()
	root.InitDefaultCompletionCmd()
	return errors.Join(writeCompletions(root, filepath.Join(dir, "completions")), writeManPages(root, filepath.Join(dir, "man")))
}

func writeCompletions(root *cobra.Command, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	name := filepath.Join(dir, root.Name())
	return errors.Join(
		root.GenBashCompletionFileV2(name+".bash", true),
		root.GenZshCompletionFile(name+".zsh"),
		root.GenFishCompletionFile(name+".fish", true),
	)
}

// writeManPages dates the pages by SOURCE_DATE_EPOCH, if that is set.
func writeManPages(root *cobra.Command, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	escapeMarkdown(root)
	return doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "x-adapter " + version.Number, Manual: "x-adapter manual"}, dir)
}

// escapeMarkdown is needed since cobra reads help as Markdown, and would drop <data> as a tag.
func escapeMarkdown(cmd *cobra.Command) {
	escape := strings.NewReplacer("<", `\<`, "*", `\*`).Replace
	cmd.DisableAutoGenTag = true
	cmd.Short = escape(cmd.Short)
	if !strings.Contains(cmd.Long, "\n\t") { // cobra's own texts are Markdown already, with indented code
		cmd.Long = escape(cmd.Long)
	}
	cmd.NonInheritedFlags().VisitAll(func(flag *pflag.Flag) { flag.Usage = escape(flag.Usage) })
	for _, sub := range cmd.Commands() {
		escapeMarkdown(sub)
	}
}
