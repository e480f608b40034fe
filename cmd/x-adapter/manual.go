//go:build manual

package main

import (
	"fmt"
	"os"

	"github.com/xadapter/x-adapter/cmd"
	"github.com/xadapter/x-adapter/providers/builtin"
)

// main, under this build tag, writes the man pages and completion scripts that the
// packages carry. The tag keeps their generator out of the real program.
func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: go run -tags manual ./cmd/x-adapter DIRECTORY")
		os.Exit(2)
	}
	if err := cmd.WriteManual(os.Args[1], builtin.Factories()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
