package cmd

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/visibility"
)

// configFile is the first part of the result of every config command.
type configFile struct {
	File   string `json:"file"`
	Exists bool   `json:"exists"`
}

func (a *app) findConfigFile() configFile {
	path := a.sources().Path()
	_, err := os.Stat(path)
	return configFile{File: path, Exists: err == nil}
}

func (a *app) configCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "config", Short: "Check, show or find the configuration"}
	cmd.AddCommand(
		&cobra.Command{Use: "check", Short: "Check the configuration, without asking any upstream", Args: cobra.NoArgs, RunE: a.checkConfig},
		&cobra.Command{Use: "show", Short: "Print each setting and its source, with secrets masked", Args: cobra.NoArgs, RunE: a.showConfig},
		&cobra.Command{Use: "path", Short: "Print where config.toml is, or would be", Args: cobra.NoArgs, Run: a.printConfigPath},
		a.configClientCommand(),
	)
	return cmd
}

func (a *app) checkConfig(*cobra.Command, []string) error {
	set, err := a.openProviders() // URLs, key files and certificates are checked on opening
	if err != nil {
		return err
	}
	if _, err := visibility.Read(set.Config.VisibilityFile); err != nil {
		return err
	}
	file := a.findConfigFile()
	ids := set.Config.ProviderIDs()
	a.print(struct {
		OK        bool       `json:"ok"`
		File      configFile `json:",embed"`
		Providers []string   `json:"providers"`
	}{OK: true, File: file, Providers: ids}, func(w io.Writer) {
		verdict := "is valid"
		if !file.Exists {
			verdict = "does not exist, and is not needed"
		}
		fmt.Fprintf(w, "%s %s.\nProviders: %s\n", file.File, verdict, strings.Join(ids, ", "))
	})
	return nil
}

func (a *app) showConfig(*cobra.Command, []string) error {
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	settings := cfg.Settings()
	a.print(struct {
		File     configFile       `json:",embed"`
		Settings []config.Setting `json:"settings"`
	}{a.findConfigFile(), settings}, func(w io.Writer) {
		fmt.Fprintf(w, "File: %s\n\n", cfg.File)
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		defer table.Flush()
		fmt.Fprintln(table, "KEY\tSOURCE\tVALUE")
		for _, s := range settings {
			if s.Source == cfg.File {
				s.Source = "file"
			}
			fmt.Fprintf(table, "%s\t%s\t%s\n", s.Key, s.Source, jsonx.Marshal(s.Value))
		}
	})
	return nil
}

// printConfigPath prints the bare path into a pipe too, for $(x-adapter config path).
func (a *app) printConfigPath(*cobra.Command, []string) {
	file := a.findConfigFile()
	if a.json {
		a.print(file, nil)
	} else {
		fmt.Println(file.File)
	}
}
