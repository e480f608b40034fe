package redact

import (
	"slices"
	"strings"
)

// PieceBytes is the length from which a piece of a secret is removed too, as when a server quotes the start of a key.
const PieceBytes = 16

// Remover takes the secrets of a Set out of texts of any length, and changes nothing else.
type Remover struct {
	// needles has each short secret, and each piece of the longer ones.
	needles map[string]bool
	lengths []int
	// starts rules out most places in a text without a look at needles.
	starts [1 << 16]bool
}

// Remover returns the remover for what s holds now.
func (s *Set) Remover() *Remover {
	r := &Remover{needles: map[string]bool{}}
	for _, secret := range s.spellings() {
		length := min(len(secret), PieceBytes)
		if !slices.Contains(r.lengths, length) {
			r.lengths = append(r.lengths, length)
		}
		for at := 0; at+length <= len(secret); at++ {
			r.needles[secret[at:at+length]] = true
			r.starts[hashStart(secret[at:])] = true
		}
	}
	return r
}

// hashStart reads four bytes, which is fewer than any secret has.
func hashStart(text string) uint16 {
	const goldenRatio = 2654435761
	start := uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24
	return uint16(start * goldenRatio >> 16)
}

// Remove puts Mask in place of each secret, and of the value of each private JSON field.
func (r *Remover) Remove(text string) string {
	hidden := r.find(text)
	byName := map[string][]field{}
	quotes := map[span]string{}
	for f := range fields(text) {
		if f.numberQuote != "" {
			quotes[f.span] = f.numberQuote
		}
		if isPrivateField(f.name) {
			fill(hidden[f.start:f.end])
		}
		byName[f.name] = append(byName[f.name], f)
	}
	for _, deltas := range byName {
		if len(deltas) > 1 {
			r.findAcross(text, deltas, hidden)
		}
	}
	return masked(text, hidden, quotes)
}

// masked puts Mask in place of each run of hidden bytes. That of a number gets quotes, so that JSON stays valid.
func masked(text string, hidden []bool, quotes map[span]string) string {
	var shown strings.Builder
	shown.Grow(len(text))
	for start := 0; start < len(text); {
		end := start + 1
		for end < len(text) && hidden[end] == hidden[start] {
			end++
		}
		if hidden[start] {
			quote := quotes[span{start, end}]
			shown.WriteString(quote + Mask + quote)
		} else {
			shown.WriteString(text[start:end])
		}
		start = end
	}
	return shown.String()
}

// find reports for each byte of text whether it is part of a secret.
func (r *Remover) find(text string) []bool {
	hidden := make([]bool, len(text))
	for at := 0; at+minSecretLength <= len(text); at++ {
		if !r.starts[hashStart(text[at:])] {
			continue
		}
		for _, length := range r.lengths {
			if end := at + length; end <= len(text) && r.needles[text[at:end]] {
				fill(hidden[at:end])
			}
		}
	}
	return hidden
}

// findAcross marks a secret that a stream carries a few characters at a time.
func (r *Remover) findAcross(text string, deltas []field, hidden []bool) {
	var joined strings.Builder
	for _, delta := range deltas {
		joined.WriteString(text[delta.start:delta.end])
	}
	found := r.find(joined.String())
	for _, delta := range deltas {
		length := delta.end - delta.start
		for i, isSecret := range found[:length] {
			if isSecret {
				hidden[delta.start+i] = true
			}
		}
		found = found[length:]
	}
}

func fill(hidden []bool) {
	for i := range hidden {
		hidden[i] = true
	}
}
