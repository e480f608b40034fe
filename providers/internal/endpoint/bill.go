package endpoint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

const (
	// maxReplyCost, in US dollars, is far above the cost of any real reply.
	maxReplyCost   = 1000
	ticksPerDollar = 1e10
)

// dollarHosts are known to state money in US dollars. Other services copy
// OpenRouter's fields and fill them with roubles, yuan or credits of their own.
var dollarHosts = []string{"openrouter.ai", "ai-gateway.vercel.sh", "api.perplexity.ai", "api.deepinfra.com"}

// StatesDollars reports whether the endpoint's figures are in US dollars. currency is the
// one that it names beside them, if any. On the user's own network dollars are assumed,
// since LiteLLM and its like count in them.
func (e *Endpoint) StatesDollars(currency string) bool {
	if currency != "" {
		return strings.EqualFold(currency, "USD")
	}
	host := "." + strings.ToLower(e.Host())
	return e.IsLocal() || slices.ContainsFunc(dollarHosts, func(known string) bool { return strings.HasSuffix(host, "."+known) })
}

// Bill is what services add to a reply's usage about its cost. The names are the same in all three protocols.
type Bill struct {
	// Cost is a number, or Perplexity's object with a total_cost.
	Cost         jsonx.Value `json:"cost"`
	Currency     jsonx.Value `json:"currency"`
	CostCurrency jsonx.Value `json:"cost_currency"`
	// OwnKey says that OpenRouter called the vendor with the user's own key. Cost is then only its fee.
	OwnKey    jsonx.Value `json:"is_byok"`
	Details   jsonx.Value `json:"cost_details"`
	Estimated jsonx.Value `json:"estimated_cost"`    // DeepInfra
	Ticks     jsonx.Value `json:"cost_in_usd_ticks"` // xAI
}

// CostUSD returns nil unless the bill holds a believable figure that is known to be in US dollars.
func (e *Endpoint) CostUSD(bill *Bill) *float64 {
	if ticks := Number(bill.Ticks); ticks != nil && *ticks > 0 {
		return replyCost(*ticks / ticksPerDollar)
	}
	if bill.Cost == nil && bill.Estimated == nil {
		return nil
	}
	parts := fields(jsonx.Members(bill.Cost))
	cost := cmp.Or(Number(bill.Cost), parts.number("total_cost"), Number(bill.Estimated))
	currency := cmp.Or(parts.text("currency"), jsonx.Text(bill.CostCurrency), jsonx.Text(bill.Currency))
	if cost == nil || *cost < 0 || !e.StatesDollars(currency) {
		return nil
	}
	if bill.OwnKey.Kind() == 't' {
		vendors := fields(jsonx.Members(bill.Details)).number("upstream_inference_cost")
		if vendors == nil || *vendors <= 0 {
			return nil
		}
		return replyCost(*cost + *vendors)
	}
	if *cost == 0 && bill.OwnKey.Kind() != 'f' {
		return nil // only OpenRouter's form means free by it: a relay writes 0 for a model that it has no price for
	}
	return replyCost(*cost)
}

func replyCost(dollars float64) *float64 {
	if dollars > maxReplyCost {
		return nil
	}
	return &dollars
}
