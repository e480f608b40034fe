// Package pricing bills input as Claude's prompt cache does. It imports nothing
// of the product, so that a mistake there cannot cancel out here.
package pricing

import (
	"crypto/sha256"
	"fmt"
)

// Prices are relative to that of plain input.
const (
	readPrice      = 0.1
	writePrice     = 1.25
	hourWritePrice = 2
)

const (
	maxMarkers = 4
	// lookBack is how many blocks before a marker an entry is still found.
	lookBack = 20
	// minTokens is the shortest prefix that is cached.
	minTokens = 1024
)

// Marker is a block's cache_control.
type Marker struct{ TTL string }

// Block is a tool, a text, a call or a result.
type Block struct {
	// Label tells blocks of the same text apart, by role, kind or ID. It is not billed.
	Label  string
	Text   string
	Marker *Marker
}

// Tokens counts one for every four bytes.
func Tokens(prompt []Block) float64 {
	size := 0
	for _, block := range prompt {
		size += len(block.Text)
	}
	return float64(size) / 4
}

// Cache holds the prefixes that were written. They do not expire.
type Cache map[[sha256.Size]byte]bool

// Bill returns the price of a prompt in tokens of plain input, and writes its marked prefixes.
func (c Cache) Bill(prompt []Block) (float64, error) {
	var markers []int // each is the length of a marked prefix
	prefixes := make([][sha256.Size]byte, len(prompt)+1)
	for i, block := range prompt {
		prefixes[i+1] = sha256.Sum256(fmt.Appendf(nil, "%x %q %s", prefixes[i], block.Label, block.Text))
		if block.Marker != nil {
			markers = append(markers, i+1)
		}
	}
	if len(markers) > maxMarkers {
		return 0, fmt.Errorf("at most %d blocks may have cache_control, and %d do", maxMarkers, len(markers))
	}

	paid := 0
	for _, end := range markers {
		for length := max(end-lookBack, 1); length <= end; length++ {
			if c[prefixes[length]] {
				paid = max(paid, length)
			}
		}
	}
	price := readPrice * Tokens(prompt[:paid])
	for _, end := range markers {
		if Tokens(prompt[:end]) < minTokens {
			continue
		}
		c[prefixes[end]] = true
		if end > paid {
			price += prompt[end-1].Marker.price() * Tokens(prompt[paid:end])
			paid = end
		}
	}
	return price + Tokens(prompt[paid:]), nil
}

func (m *Marker) price() float64 {
	if m.TTL == "1h" {
		return hourWritePrice
	}
	return writePrice
}

// Least is the lowest price of a session whose prompts have these numbers of tokens, each
// extending the one before: every token is written once, except those of the last turn, and read after that.
func Least(turns []float64) float64 {
	var price, cached float64
	for i, tokens := range turns {
		newPrice := writePrice
		if i == len(turns)-1 {
			newPrice = 1
		}
		price += readPrice*cached + newPrice*(tokens-cached)
		cached = tokens
	}
	return price
}
