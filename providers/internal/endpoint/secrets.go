package endpoint

import (
	"encoding/base64"
	"net/url"
	"strings"
)

// secrets lists what an upstream could echo of the addresses and headers that it is sent.
func (s Settings) secrets() []string {
	var secrets []string
	for _, address := range []string{s.BaseURL, s.QuotaPath, s.CheckInPath, s.TasksPath, s.TaskClaimPath, s.TaskStatusPath} {
		if parsed, err := url.Parse(address); err == nil {
			secrets = append(secrets, urlSecrets(parsed)...)
		}
	}
	for _, value := range s.Headers {
		secrets = append(secrets, headerSecrets(strings.TrimSpace(value))...)
	}
	return secrets
}

func urlSecrets(address *url.URL) []string {
	var secrets []string
	if address.User != nil {
		name := address.User.Username()
		password, _ := address.User.Password()
		basic := base64.StdEncoding.EncodeToString([]byte(name + ":" + password)) // as it is sent
		secrets = append(secrets, name, password, basic)
	}
	for pair := range strings.SplitSeq(address.RawQuery, "&") {
		name, value, named := strings.Cut(pair, "=")
		if !named {
			value = name
		}
		if name == "api-version" {
			continue // Azure's errors about it must stay readable
		}
		decoded, _ := url.PathUnescape(value) // empty if it is not validly escaped
		secrets = append(secrets, value, decoded)
	}
	return secrets
}

// headerSecrets returns a header's value, and the credentials in it: after a scheme such as Bearer, or in cookies.
func headerSecrets(value string) []string {
	secrets := []string{value}
	if scheme, token, found := strings.Cut(value, " "); found {
		token = strings.TrimSpace(token)
		secrets = append(secrets, token)
		if decoded, err := base64.StdEncoding.DecodeString(token); err == nil && strings.EqualFold(scheme, "Basic") {
			name, password, _ := strings.Cut(string(decoded), ":")
			secrets = append(secrets, name, password)
		}
	}
	for pair := range strings.SplitSeq(value, ";") {
		if _, cookie, found := strings.Cut(pair, "="); found {
			secrets = append(secrets, strings.Trim(cookie, `" `))
		}
	}
	return secrets
}
