//go:build manual

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/xadapter/x-adapter/internal/version"
)

// main, under this build tag, writes the man pages and completion scripts that the
// packages carry. The tag keeps their generator out of the real program.
func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: go run -tags manual ./cmd/x-adapter DIRECTORY")
		os.Exit(2)
	}
	root, dir := new(app).rootCommand(), os.Args[1]
	root.InitDefaultCompletionCmd()
	err := errors.Join(writeCompletions(root, filepath.Join(dir, "completions")), writeManPages(root, filepath.Join(dir, "man")))
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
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
