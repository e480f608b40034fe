// Package suggest finds what a mistyped name may have meant.
package suggest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestName bounds the work that a client can ask for.
const longestName = 200

// Near returns up to n of the known names that resemble name, nearest first.
func Near(name string, known []string, n int) []string {
	if name == "" || len(name) > longestName {
		return nil
	}
	name = strings.ToLower(name)
	distance := map[string]int{}
	var near []string
	for _, candidate := range known {
		lower := strings.ToLower(candidate)
		d := levenshtein.ComputeDistance(name, lower)
		if d <= max(2, len(name)/3) || strings.Contains(lower, name) || strings.Contains(name, lower) {
			near = append(near, candidate)
			distance[candidate] = d
		}
	}
	slices.SortFunc(near, func(a, b string) int { return cmp.Or(distance[a]-distance[b], cmp.Compare(a, b)) })
	return near[:min(n, len(near))]
}
