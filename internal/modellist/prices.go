package modellist

import (
	"strconv"
	"strings"

	"github.com/xadapter/x-adapter/providers"
)

// Prices are a model's prices as the commands show them, in US dollars per million tokens. Null is unknown.
type Prices struct {
	Input      *float64 `json:"input"`
	Output     *float64 `json:"output"`
	CacheRead  *float64 `json:"cacheRead"`
	CacheWrite *float64 `json:"cacheWrite"`
}

// snakePrices are Prices in the spelling of /v1/models.
type snakePrices struct {
	Input      *float64 `json:"input"`
	Output     *float64 `json:"output"`
	CacheRead  *float64 `json:"cache_read"`
	CacheWrite *float64 `json:"cache_write"`
}

// PricesOf converts a model's prices.
func PricesOf(prices providers.Prices) Prices { return Prices(prices) }

// Label gives input and output, as in "$3 / $15". It may also be "free" or "unknown".
func (p Prices) Label() string {
	input, output := dollars(p.Input), dollars(p.Output)
	if input == output && !strings.HasPrefix(input, "$") {
		return input
	}
	return input + " / " + output
}

// dollars keeps four digits, so that a small price does not read as free.
func dollars(price *float64) string {
	switch {
	case price == nil:
		return "unknown"
	case *price == 0:
		return "free"
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(*price, 'g', 4, 64), 64) // it reads what it has just written
	text := strconv.FormatFloat(rounded, 'f', -1, 64)
	if _, decimals, _ := strings.Cut(text, "."); len(decimals) == 1 {
		text += "0"
	}
	return "$" + text
}
