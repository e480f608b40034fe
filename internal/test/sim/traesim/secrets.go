package traesim

import (
	"crypto/ecdsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// Secrets lists every token, authorization code, verifier and callback query
// that was issued or seen, and the lines of each private key that was given.
func (s *Server) Secrets() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.secrets))
}

// Echo is a reply to inject that is careless with secrets. It hands fail a
// message with those of the request, and with both tokens if it had either.
func (s *Server) Echo(fail func(message string) http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request := fmt.Sprint(r.Header, string(body))
		echoed := slices.DeleteFunc(s.Secrets(), func(secret string) bool { return !strings.Contains(request, secret) })
		for _, region := range []Region{SG, US, CN} {
			if a := s.Account(region); slices.Contains(echoed, a.AccessToken) {
				echoed = append(echoed, a.RefreshToken)
			} else if slices.Contains(echoed, a.RefreshToken) {
				echoed = append(echoed, a.AccessToken)
			}
		}
		fail("cannot accept "+strings.Join(echoed, " with "))(w, r)
	}
}

// noteSecrets runs under s.mu.
func (s *Server) noteSecrets(secrets ...string) {
	for _, secret := range secrets {
		if secret != "" {
			s.secrets[secret] = true
		}
	}
}

// keyLines are the two lines of the key's PEM that hold its private part. A
// line is found in a text however the line ends were escaped.
func keyLines(key *ecdsa.PrivateKey) []string {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		panic(err) // a mistake in a test: the key is not one that Trae's client could hold
	}
	return strings.Split(string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})), "\n")[1:3]
}
