// Package builtin lists the providers of the stock binary.
package builtin

import (
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/anthropic"
	"github.com/xadapter/x-adapter/providers/doubao"
	"github.com/xadapter/x-adapter/providers/openai"
	"github.com/xadapter/x-adapter/providers/opencode"
	"github.com/xadapter/x-adapter/providers/responses"
	"github.com/xadapter/x-adapter/providers/trae"
)

// Factories returns a new list, so that a program can append its own.
func Factories() []providers.Factory {
	return []providers.Factory{
		trae.Factory(),
		doubao.Factory(),
		openai.Factory(),
		anthropic.Factory(),
		opencode.Factory(),
		responses.Factory(),
	}
}
