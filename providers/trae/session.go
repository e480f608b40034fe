package trae

import (
	"crypto/sha256"
	"strings"

	"github.com/google/uuid"

	"github.com/xadapter/x-adapter/providers"
)

// sessionID is the same for each request of a conversation, since Trae groups its usage
// figures by it. It is a hash, so Trae learns nothing of the client's own identifier.
func sessionID(uid string, req *providers.Request) string {
	seed := "session\x00" + req.Session
	// An implied session is the ID of a response, which is new for each request of a client that sends its whole history.
	if req.Session == "" || req.SessionImplied {
		seed = "opening\x00" + firstUserText(req.Messages)
	}
	const version = 4 // the form that the official client sends
	return uuid.NewHash(sha256.New(), uuid.Nil, []byte(uid+"\x00"+seed), version).String()
}

// firstUserText leaves out images, which clients remove from older messages.
func firstUserText(messages []providers.Message) string {
	for _, message := range messages {
		if message.Role != providers.User {
			continue
		}
		var text strings.Builder
		for _, part := range message.Parts {
			if part.Kind == providers.TextPart {
				text.WriteString(part.Text)
			}
		}
		return text.String()
	}
	return ""
}
