package keypool

import (
	"hash/maphash"
	"slices"
	"sync"

	"github.com/xadapter/x-adapter/providers"
)

// maxSessions is how many of the latest sessions are sure to be remembered. Memory holds twice that at most.
const maxSessions = 4096

// sessions remember the key that last served each conversation, since an upstream's
// prompt cache belongs to one key. They hold hashes and fingerprints only.
type sessions struct {
	seed maphash.Seed

	mu sync.Mutex
	// When recent is full, it replaces older.
	recent, older map[uint64]string
}

func newSessions() *sessions {
	return &sessions{seed: maphash.MakeSeed(), recent: map[uint64]string{}}
}

// find returns the ID of a request's session, and the fingerprint of its key if it has one.
func (s *sessions) find(provider string, req *providers.Request) (id uint64, fingerprint string) {
	var hash maphash.Hash
	hash.SetSeed(s.seed)
	hash.WriteString(provider + "\x00")
	HashSession(&hash, req)
	id = hash.Sum64()
	if StartsSession(req) {
		return id, ""
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if fingerprint, ok := s.recent[id]; ok {
		return id, fingerprint
	}
	return id, s.older[id]
}

// HashSession writes what identifies a request's conversation. One that the client
// does not name is known by its first user message.
func HashSession(hash *maphash.Hash, req *providers.Request) {
	if namesSession(req) {
		hash.WriteString(req.Session)
	} else {
		hashOpening(hash, req.Messages)
	}
}

// StartsSession reports whether req opens a conversation that has no name.
// It is a new one, even if another began with the same words.
func StartsSession(req *providers.Request) bool {
	return !namesSession(req) && !slices.ContainsFunc(req.Messages, func(m providers.Message) bool { return m.Role == providers.Assistant })
}

func namesSession(req *providers.Request) bool { return req.Session != "" && !req.SessionImplied }

// hashOpening leaves out images, which clients remove from older messages.
func hashOpening(hash *maphash.Hash, messages []providers.Message) {
	first := slices.IndexFunc(messages, func(m providers.Message) bool { return m.Role == providers.User })
	if first < 0 {
		return
	}
	for _, part := range messages[first].Parts {
		if part.Kind == providers.TextPart {
			hash.WriteString(part.Text)
		}
	}
}

func (s *sessions) remember(id uint64, fingerprint string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recent[id] = fingerprint
	if len(s.recent) >= maxSessions {
		s.older = s.recent
		s.recent = map[uint64]string{}
	}
}
