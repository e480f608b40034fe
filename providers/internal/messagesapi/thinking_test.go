package messagesapi

import (
	"testing"

	"github.com/xadapter/x-adapter/providers"
)

func TestThinkingIsGuessedFromTheName(t *testing.T) {
	for want, ids := range map[string][]string{
		Budgeted: {"claude-3-7-sonnet-latest", "claude-sonnet-4", "claude-opus-4-20250514", "claude-sonnet-4-5-20250929", "anthropic/claude-haiku-4.5", "deepseek-chat"},
		Adaptive: {"claude-opus-4-6", "anthropic/claude-sonnet-4.6", "claude-opus-4-10", "claude-sonnet-5-5", "claude-mythos-preview"},
	} {
		for _, id := range ids {
			if got := traitsOf(&providers.Model{ID: id}).Thinking; got != want {
				t.Errorf("%s thinks by %q, want %q", id, got, want)
			}
		}
	}
}
