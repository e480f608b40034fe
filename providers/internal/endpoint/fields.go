package endpoint

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

// fields are the members of a JSON object, for replies in which every service
// has a name of its own for the same thing.
type fields []jsonx.Member

// all returns the values of these names, in the order of the names.
func (f fields) all(names ...string) (values []jsonx.Value) {
	for _, name := range names {
		for _, member := range f {
			if member.Name == name {
				values = append(values, member.Value)
			}
		}
	}
	return values
}

// under returns the members of the objects that have these names.
func (f fields) under(names ...string) (inner fields) {
	for _, value := range f.all(names...) {
		inner = append(inner, jsonx.Members(value)...)
	}
	return inner
}

func (f fields) text(names ...string) string {
	for _, value := range f.all(names...) {
		if text := jsonx.Text(value); text != "" {
			return text
		}
	}
	return ""
}

func (f fields) number(names ...string) *float64 {
	for _, value := range f.all(names...) {
		if n := Number(value); n != nil {
			return n
		}
	}
	return nil
}

func (f fields) flag(names ...string) *bool {
	for _, value := range f.all(names...) {
		if flag := Flag(value); flag != nil {
			return flag
		}
	}
	return nil
}

// credits finds an amount at the top level or in one of the usual envelopes.
func (f fields) credits() *float64 {
	for _, level := range []fields{f, f.under("data", "result", "user", "payload")} {
		if n := level.number("credits", "credit", "points", "quota", "balance", "reward", "amount", "score", "integral"); n != nil {
			return n
		}
	}
	return nil
}

// Number reads a finite number, bare or in a string. Anything else is nil.
func Number(value jsonx.Value) *float64 {
	n, err := strconv.ParseFloat(strings.TrimSpace(jsonx.Text(value)), 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return nil
	}
	return &n
}

// Flag reads true or false. Anything else is nil.
func Flag(value jsonx.Value) *bool {
	if kind := value.Kind(); kind == 't' || kind == 'f' {
		return new(kind == 't')
	}
	return nil
}

func isOneOf(word string, words ...string) bool { return slices.Contains(words, word) }
