package ledger

import (
	"time"

	"github.com/xadapter/x-adapter/internal/logfile"
)

// Counts sums up some requests.
type Counts struct {
	Requests int `json:"requests"`
	Errors   int `json:"errors"`
	// InputTokens includes CachedTokens.
	InputTokens  int `json:"inputTokens"`
	CachedTokens int `json:"cachedTokens"`
	OutputTokens int `json:"outputTokens"`
	// Estimated is how many of the requests had their tokens estimated.
	Estimated int `json:"estimated"`

	// CostUSD is the sum of the costs that are known.
	CostUSD Dollars `json:"costUSD"`
	// CostUnknown is how many requests got a reply, or a part of one, and are not in CostUSD.
	CostUnknown int `json:"costUnknown"`
	// CostEstimated is how many of the costs in CostUSD are estimates.
	CostEstimated int `json:"costEstimated"`
}

func countsOf(r logfile.Request) Counts {
	c := Counts{
		Requests: 1, InputTokens: max(r.InputTokens, 0), CachedTokens: max(r.CachedTokens, 0), OutputTokens: max(r.OutputTokens, 0),
		CostUSD: requestCost(r.CostUSD),
	}
	if r.Failed() {
		c.Errors = 1
	}
	if r.Estimated {
		c.Estimated = 1
	}
	if r.Answered() && !c.CostUSD.Known {
		c.CostUnknown = 1
	}
	if r.CostEstimated && c.CostUSD.Known {
		c.CostEstimated = 1
	}
	return c
}

func (c *Counts) add(other Counts) {
	c.Requests += other.Requests
	c.Errors += other.Errors
	c.InputTokens += other.InputTokens
	c.CachedTokens += other.CachedTokens
	c.OutputTokens += other.OutputTokens
	c.Estimated += other.Estimated
	c.CostUSD = c.CostUSD.plus(other.CostUSD)
	c.CostUnknown += other.CostUnknown
	c.CostEstimated += other.CostEstimated
}

// total is the requests for one model on one day.
type total struct {
	// First and Last are the times of its requests, with the offset of the zone in which they were counted.
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	Model string    `json:"model"`
	// Unlogged requests left no line in the log. They have totals of their own.
	Unlogged bool `json:"unlogged,omitzero"`
	Counts   `json:",embed"`
}

func totalOf(r logfile.Request, zone *time.Location) total {
	at := r.Time.In(zone)
	return total{First: at, Last: at, Model: modelOf(r), Counts: countsOf(r)}
}

const maxModelBytes = 256

func modelOf(r logfile.Request) string {
	if !r.NamesKnownModel() {
		return ""
	}
	if len(r.Model) > maxModelBytes {
		return logfile.OneLine(r.Model, maxModelBytes)
	}
	return r.Model
}

func (t *total) day() string { return t.First.Format(time.DateOnly) }

// spans reports whether a line of the log with this time can be one of the total's requests.
func (t *total) spans(at time.Time) bool {
	return !t.Unlogged && !at.Before(t.First) && !at.After(t.Last)
}

func (t *total) valid() bool {
	const maxUSD = 1e15
	lowest := min(t.Errors, t.InputTokens, t.CachedTokens, t.OutputTokens, t.Estimated, t.CostUnknown, t.CostEstimated)
	return t.Requests > 0 && lowest >= 0 && t.CostUSD.Amount >= 0 && t.CostUSD.Amount < maxUSD &&
		!t.First.IsZero() && !t.Last.Before(t.First)
}

const (
	// maxTotalsPerDay bounds the file, even if an upstream keeps listing new models.
	maxTotalsPerDay = 500
	// otherModels stands for the models beyond that.
	otherModels = "(other)"
)

// totalKey has the zone's offset, so that totals from before and after a change of zone do not overlap in time.
type totalKey struct {
	day, model string
	offset     int
	unlogged   bool
}

// totals is ready to use as its zero value.
type totals struct {
	list   []total
	index  map[totalKey]int
	perDay map[string]int
}

func (ts *totals) add(t total) {
	if ts.index == nil {
		ts.index = map[totalKey]int{}
		ts.perDay = map[string]int{}
	}
	_, offset := t.First.Zone()
	key := totalKey{day: t.day(), model: t.Model, offset: offset, unlogged: t.Unlogged}
	i, found := ts.index[key]
	if !found && ts.perDay[key.day] >= maxTotalsPerDay {
		t.Model = otherModels
		key.model = otherModels
		i, found = ts.index[key]
	}
	if !found {
		ts.index[key] = len(ts.list)
		ts.perDay[key.day]++
		ts.list = append(ts.list, t)
		return
	}
	sum := &ts.list[i]
	sum.add(t.Counts)
	if t.First.Before(sum.First) {
		sum.First = t.First
	}
	if t.Last.After(sum.Last) {
		sum.Last = t.Last
	}
}

// byModel finds the total that holds a line of the log.
type byModel map[string][]*total

// groupByModel copies the totals, so that the result does not change with them.
func groupByModel(list []total) byModel {
	groups := byModel{}
	for _, t := range list {
		groups[t.Model] = append(groups[t.Model], &t)
	}
	return groups
}

func (groups byModel) holder(r logfile.Request) *total {
	for _, model := range []string{modelOf(r), otherModels} {
		for _, t := range groups[model] {
			if t.spans(r.Time) {
				return t
			}
		}
	}
	return nil
}
