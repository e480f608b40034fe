package cmd

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/xadapter/x-adapter/internal/control"
)

// configClientCommand is for programs such as the Pi extension, so that they need not read the configuration.
func (a *app) configClientCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "client",
		Short: "Print the address and the token that a client needs",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := a.loadConfig()
			if err != nil {
				return err
			}
			url := "http://" + net.JoinHostPort(cfg.Server.Host, strconv.Itoa(cfg.Server.Port))
			if running, err := (control.Client{RuntimeDir: cfg.RuntimeDir}).Status(cmd.Context()); err == nil {
				url = running.URL // it may have been started with --port
			}
			a.print(struct {
				URL   string `json:"url"`
				Token string `json:"token"`
			}{url, cfg.Server.ClientToken}, func(w io.Writer) {
				fmt.Fprintf(w, "Address: %s\nToken:   %s\n", url, cmp.Or(cfg.Server.ClientToken, "none is set, so any key will do"))
			})
			return nil
		},
	}
}
