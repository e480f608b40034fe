package upstream

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/xadapter/x-adapter/providers"
)

// SessionDigest names the client's conversation without giving away the client's own ID.
// It is empty if the client has named none.
func SessionDigest(req *providers.Request) string {
	if req.Session == "" || req.SessionImplied {
		return ""
	}
	return Digest(req.Session)
}

// Digest returns 32 hex digits that stand for text.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}
