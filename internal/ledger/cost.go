package ledger

import (
	"math"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// maxRequestUSD is far above any real request. A larger figure would spoil every sum that it joins.
const maxRequestUSD = 1e6

// Dollars is an amount of US dollars. The zero value is unknown, which is null in JSON.
type Dollars struct {
	Amount float64
	Known  bool
}

// dollars rounds to a millionth of a millionth, so that sums do not show the noise of binary fractions.
func dollars(amount float64) Dollars {
	return Dollars{Amount: math.Round(amount*1e12) / 1e12, Known: true}
}

// requestCost is unknown for a figure that no request can cost, such as NaN.
func requestCost(amount *float64) Dollars {
	if amount != nil && *amount >= 0 && *amount <= maxRequestUSD {
		return dollars(*amount)
	}
	return Dollars{}
}

// plus is the sum of what is known.
func (d Dollars) plus(other Dollars) Dollars {
	if !other.Known {
		return d
	}
	return dollars(d.Amount + other.Amount)
}

// MarshalJSON implements json.Marshaler.
func (d Dollars) MarshalJSON() ([]byte, error) {
	if !d.Known {
		return []byte("null"), nil
	}
	return jsonx.Marshal(d.Amount), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (d *Dollars) UnmarshalJSON(data []byte) error {
	var amount *float64
	if err := jsonx.Unmarshal(data, &amount); err != nil {
		return err
	}
	*d = Dollars{}
	if amount != nil {
		*d = Dollars{Amount: *amount, Known: true}
	}
	return nil
}

// Cost returns the upstream's own figure for a reply, or else what its tokens cost at these prices.
// The result is an estimate if the tokens are, or if the input price had to stand in for a cache price.
func Cost(usage providers.Usage, tokensEstimated bool, prices providers.Prices) (usd Dollars, estimated bool) {
	if own := requestCost(usage.CostUSD); own.Known {
		return own, false
	}
	if prices == (providers.Prices{}) {
		return Dollars{}, false
	}
	read := count(usage.CacheRead)
	written := count(usage.CacheWrite)
	estimated = tokensEstimated
	var amount float64
	for _, part := range []struct {
		tokens         int
		price, standIn *float64
	}{
		{usage.Input - read - written, prices.Input, nil},
		{read, prices.CacheRead, prices.Input},
		{written, prices.CacheWrite, prices.Input},
		{usage.Output, prices.Output, nil},
	} {
		if part.tokens <= 0 {
			continue
		}
		price := part.price
		if price == nil {
			price = part.standIn
			estimated = true
		}
		if price == nil {
			return Dollars{}, false
		}
		amount += float64(part.tokens) * *price / 1e6
	}
	usd = requestCost(&amount)
	return usd, estimated && usd.Amount > 0
}

func count(reported *int) int {
	if reported == nil {
		return 0
	}
	return max(*reported, 0)
}
