// Package ids makes and cleans the IDs and names that cross the gateway.
package ids

import (
	"crypto/rand"
	"encoding/hex"
	"strings"
)

// New returns 32 random hex digits.
func New() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // never fails
	return hex.EncodeToString(id[:])
}

// NewCall returns a random ID for a tool call.
func NewCall() string { return "call_" + New()[:24] }

// Safe replaces each character outside A-Z, a-z, 0-9, _ and - with _.
func Safe(name string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, name)
}
