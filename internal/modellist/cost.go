package modellist

import (
	"cmp"
	"errors"
	"math"
	"net/url"
	"slices"
	"strconv"

	"github.com/xadapter/x-adapter/internal/catalog"
	"github.com/xadapter/x-adapter/providers"
)

// Cost is a model's cost as lists show it.
type Cost struct {
	// Label is "free", "unknown", or such as "×0.42".
	Label      string   `json:"label"`
	Multiplier *float64 `json:"multiplier"`
	Source     string   `json:"source,omitzero"`
}

// CostOf labels a cost.
func CostOf(cost providers.Cost) Cost {
	switch {
	case cost.Multiplier == nil:
		return Cost{Label: "unknown"}
	case *cost.Multiplier == 0:
		return Cost{"free", cost.Multiplier, cost.Source}
	default:
		return Cost{"×" + strconv.FormatFloat(*cost.Multiplier, 'f', -1, 64), cost.Multiplier, cost.Source}
	}
}

// Selection narrows and orders a list by cost. The zero value changes nothing.
type Selection struct {
	byCost  bool
	maxCost *float64
}

// NewSelection reads the options of a list as the user wrote them; empty is not given.
func NewSelection(sort string, free bool, maxCost string) (Selection, error) {
	if sort != "" && sort != "cost" {
		return Selection{}, errors.New(`the only order to sort by is "cost"`)
	}
	s := Selection{byCost: sort == "cost"}
	if maxCost != "" {
		limit, err := strconv.ParseFloat(maxCost, 64)
		if err != nil || limit < 0 || math.IsNaN(limit) {
			return Selection{}, errors.New("the maximum cost must be a number of 0 or more")
		}
		s.maxCost = &limit
	}
	if free {
		s.maxCost = new(0.0)
	}
	return s, nil
}

// ParseSelection reads the query parameters sort, free and max_cost. A bare ?free is true.
func ParseSelection(query url.Values) (Selection, error) {
	free, err := strconv.ParseBool(cmp.Or(query.Get("free"), strconv.FormatBool(query.Has("free"))))
	if err != nil {
		return Selection{}, errors.New("free must be true or false")
	}
	return NewSelection(query.Get("sort"), free, query.Get("max_cost"))
}

// Apply works in place. An unknown cost is within no limit, and sorts last.
func (s Selection) Apply(routes []catalog.Route) []catalog.Route {
	if s.maxCost != nil {
		routes = slices.DeleteFunc(routes, func(route catalog.Route) bool {
			multiplier := route.Model.Cost.Multiplier
			return multiplier == nil || *multiplier > *s.maxCost
		})
	}
	if s.byCost {
		rank := func(route catalog.Route) float64 { return *cmp.Or(route.Model.Cost.Multiplier, new(math.Inf(1))) }
		slices.SortFunc(routes, func(a, b catalog.Route) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.ID, b.ID)) })
	}
	return routes
}
