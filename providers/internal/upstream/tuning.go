package upstream

import (
	"slices"

	"github.com/xadapter/x-adapter/providers"
)

// Tuning names what the request sets that a service built for its own app has no
// field for: sampling, output format, earlier reasoning and cache markers.
func Tuning(req *providers.Request) (names []string) {
	anyPart := func(test func(providers.Part) bool) bool {
		return slices.ContainsFunc(req.Messages, func(m providers.Message) bool { return slices.ContainsFunc(m.Parts, test) })
	}
	for _, field := range []struct {
		name string
		set  bool
	}{
		{"temperature", req.Temperature != nil},
		{"top_p", req.TopP != nil},
		{"top_k", req.TopK != nil},
		{"stop", len(req.Stop) > 0},
		{"response_format", req.Format.JSON},
		{"reasoning", anyPart(func(part providers.Part) bool { return part.Kind == providers.ReasoningPart })},
		{"field:prompt_cache_key", req.CacheKey != ""},
		{"cache_control", anyPart(isCacheMarked) || slices.ContainsFunc(req.Tools, func(tool providers.Tool) bool { return tool.Cache != nil })},
	} {
		if field.set {
			names = append(names, field.name)
		}
	}
	return names
}

func isCacheMarked(part providers.Part) bool {
	return part.Cache != nil || slices.ContainsFunc(part.Content, isCacheMarked)
}
