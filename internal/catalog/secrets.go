package catalog

import (
	"os"
	"strings"

	"github.com/xadapter/x-adapter/internal/redact"
)

// secretKeeper is a provider whose credentials are not among its settings.
type secretKeeper interface{ Secrets() []string }

// Secrets returns the credentials of all providers, not only of the one that a request
// uses: an agent may have read any of them from a file, and put it in a prompt.
func (s *Set) Secrets() *redact.Set {
	secrets := &redact.Set{}
	s.Config.AddSecrets(secrets)
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		proxy := os.Getenv(name)
		if !strings.Contains(proxy, "://") {
			proxy = "http://" + proxy // as the HTTP client reads it
		}
		secrets.AddURL(proxy)
	}
	for _, entry := range s.Entries {
		if keeper, ok := entry.Provider.(secretKeeper); ok {
			secrets.Add(keeper.Secrets()...)
		}
	}
	return secrets
}
