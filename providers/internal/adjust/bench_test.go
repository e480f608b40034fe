package adjust_test

import (
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/adjust"
)

// BenchmarkDraftWithoutAdjustments is what every request to a declared endpoint pays.
func BenchmarkDraftWithoutAdjustments(b *testing.B) {
	req := agentRequest()
	req.Model.ContextWindow = 200_000
	req.Tools = nil
	for range 20 {
		req.Tools = append(req.Tools, providers.Tool{Name: "weigh", Schema: []byte(richSchema)})
	}
	for range 100 {
		req.Messages = append(req.Messages, from(providers.User, text(strings.Repeat("bee ", 500))))
	}
	settings := adjust.DefaultSettings()
	b.ReportAllocs()
	for b.Loop() {
		plan := adjust.NewPlan(req, &settings, nil)
		plan.Draft()
	}
}
