package trae

import (
	"cmp"
	"strconv"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// readUsage returns nil when there are no counts, so that the gateway estimates them.
func readUsage(data []byte) *providers.Usage {
	counts := fields[struct {
		Prompt     jsonx.Value `json:"prompt_tokens"`
		Input      jsonx.Value `json:"input_tokens"`
		Completion jsonx.Value `json:"completion_tokens"`
		Output     jsonx.Value `json:"output_tokens"`
		Total      jsonx.Value `json:"total_tokens"`
		Reasoning  jsonx.Value `json:"reasoning_tokens"`
		CacheRead  jsonx.Value `json:"cache_read_input_tokens"`
		CacheWrite jsonx.Value `json:"cache_creation_input_tokens"`
	}](data)
	input := cmp.Or(integer(counts.Prompt), integer(counts.Input))
	output := cmp.Or(integer(counts.Completion), integer(counts.Output))
	total := 0
	if given := integer(counts.Total); given != nil {
		total = *given
	}
	switch {
	case input == nil && output == nil:
		return nil
	case input == nil:
		input = new(max(total-*output, 0))
	case output == nil:
		output = new(max(total-*input, 0))
	}
	return upstream.Inclusive(providers.Usage{
		Input: *input, Output: *output,
		Reasoning: integer(counts.Reasoning), CacheRead: integer(counts.CacheRead), CacheWrite: integer(counts.CacheWrite),
	})
}

// integer returns nil for anything but a whole number that is not negative, and small enough to add up.
func integer(value jsonx.Value) *int {
	if n, err := strconv.Atoi(jsonx.Text(value)); err == nil && n >= 0 && n < upstream.CountLimit {
		return &n
	}
	return nil
}
