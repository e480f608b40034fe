package catalog

import (
	"testing"

	"github.com/xadapter/x-adapter/providers"
)

func TestAChainReasonsOnlyIfEveryMemberDoes(t *testing.T) {
	thinkers := []providers.Model{{Reasoning: true}, {ReasoningLevels: []string{"low"}}}
	if !commonPart(thinkers).Reasoning {
		t.Error("a chain of reasoning models does not reason")
	}
	if commonPart(append(thinkers, providers.Model{})).Reasoning {
		t.Error("a chain with a plain model reasons")
	}
}
