//go:build !manual

// Command x-adapter serves the models of your own accounts and endpoints to coding
// clients and SDKs, on loopback.
package main

import (
	"os"

	"github.com/xadapter/x-adapter/cmd"
	"github.com/xadapter/x-adapter/providers/builtin"
)

func main() { os.Exit(cmd.Run(os.Args[1:], builtin.Factories())) }
