package capture

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/redact"
	"github.com/xadapter/x-adapter/providers"
)

// isPublicHeader lists the headers whose values are stored. Of any other, only the name is.
func isPublicHeader(name string) bool {
	name = strings.ToLower(name)
	switch name {
	case "accept", "accept-encoding", "accept-language", "allow", "cache-control", "connection", "content-encoding", "content-length",
		"content-type", "date", "origin", "retry-after", "retry-after-ms", "server", "transfer-encoding", "upgrade", "user-agent", "vary", "via",
		"x-content-type-options", "x-should-retry", "x-adapter-dropped", "x-adapter-fallback",
		"request-id", "x-request-id", "cf-ray", "x-tt-logid",
		"anthropic-beta", "anthropic-version", "openai-beta", "openai-version", "openai-processing-ms", "originator", "x-app",
		"x-app-id", "x-app-version", "x-app-version-code", "x-ide-version", "x-ide-version-code", "x-ide-version-type", "agw-js-conv":
		return true
	default:
		prefixes := []string{"x-ratelimit-", "anthropic-ratelimit-", "x-stainless-"}
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
}

func cleanedHeaders(header http.Header, remover *redact.Remover) map[string]string {
	cleaned := map[string]string{}
	for name, values := range header {
		value := redact.Mask
		if isPublicHeader(name) {
			value = remover.Remove(strings.Join(values, ", "))
		}
		cleaned[strings.ToLower(name)] = value
	}
	return cleaned
}

// addClientSecrets goes by the name, since clients also put paths and titles in headers, which a
// prompt repeats. It leaves out the word that a client sends when it needs no key.
func addClientSecrets(secrets *redact.Set, header http.Header) {
	for name, values := range header {
		for _, value := range values {
			if redact.NamesSecret(name) && !isPublicHeader(name) && !redact.IsWord(strings.TrimPrefix(value, "Bearer ")) {
				secrets.AddCredential(value)
			}
		}
	}
}

// addSecrets takes whatever the call carried that is not known to be public, and the cookies that it was given.
func (c *call) addSecrets(secrets *redact.Set) {
	secrets.AddURL(c.url.String())
	for name, values := range c.header {
		for _, value := range values {
			if !isPublicHeader(name) {
				secrets.AddNamed(name, value)
			}
		}
	}
	for _, cookie := range c.replyHeader.Values("Set-Cookie") {
		withoutAttributes, _, _ := strings.Cut(cookie, ";")
		secrets.AddCredential(withoutAttributes)
	}
}

// keyOf returns the fingerprint by which the other commands name the key. A password has none, since it could be guessed from it.
func keyOf(header http.Header) string {
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Basic") {
		token = ""
	}
	key := cmp.Or(header.Get("X-Api-Key"), header.Get("Api-Key"), token)
	if key == "" {
		return ""
	}
	return providers.Fingerprint(key)
}
