package modellist

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/providers"
)

// assumedWindow is what a coding client is told of a model whose provider publishes no window.
const assumedWindow = 128_000

// Public returns a route's model under the ID that clients ask for.
func Public(route catalog.Route) providers.Model {
	model := route.Model
	model.ID = route.ID
	return model
}

// Window returns the size of a model's context, or 0 if that is not known.
func Window(model providers.Model) int { return window(catalog.Route{Model: model}) }

// WindowOrAssumed is Window for a client that needs a size in order to compact.
func WindowOrAssumed(model providers.Model) int { return cmp.Or(Window(model), assumedWindow) }

// Reasons reports whether a model is known to think before it answers.
func Reasons(model providers.Model) bool {
	return model.Reasoning || slices.ContainsFunc(model.ReasoningLevels, func(level string) bool { return level != "none" })
}

// Summary is the line beside a model in a client's picker, such as "200k context, reasoning, images, $3 / $15".
func Summary(model providers.Model) string {
	facts := []string{"unknown context"}
	if size := Window(model); size > 0 {
		facts[0] = fmt.Sprintf("%dk context", size/1000)
	}
	if Reasons(model) {
		facts = append(facts, "reasoning")
	}
	if model.Images {
		facts = append(facts, "images")
	}
	if model.Prices.Input != nil && model.Prices.Output != nil {
		facts = append(facts, PricesOf(model.Prices).Label())
	}
	return strings.Join(facts, ", ")
}
