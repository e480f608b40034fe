package config

import (
	"fmt"
	"regexp"
	"strings"
)

// allowedList is a setting that lets other callers through the gateway's guards.
type allowedList struct {
	name    string
	entries []string
	// form is a pattern for one entry, and example shows it to the user.
	form, example string
}

const hostForm = `([a-z0-9_.-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?`

// checkAllowed checks allowed_hosts and allowed_origins, and spells their entries as clients send them.
func (c *Config) checkAllowed() error {
	for _, list := range []allowedList{
		{"allowed_hosts", c.Server.AllowedHosts, hostForm, `a name and perhaps a port, such as "host.docker.internal" or "127.0.0.1:8080"`},
		{"allowed_origins", c.Server.AllowedOrigins, `[a-z][a-z0-9+.-]*://` + hostForm, `a scheme, a name and perhaps a port, such as "http://localhost:3000"`},
	} {
		where := fmt.Sprintf("%s: server.%s", c.Source("server", list.name), list.name)
		for i, entry := range list.entries {
			list.entries[i] = asSent(entry)
			if !regexp.MustCompile("^" + list.form + "$").MatchString(list.entries[i]) {
				return Invalid(fmt.Sprintf("%s: entry %d is not valid", where, i+1), "write "+list.example+", with no wildcard and no path")
			}
		}
		if len(list.entries) > 0 && c.Server.ClientToken == "" {
			return Invalid(where+" needs server.client_token", "set a token, so that only your own clients can use your accounts")
		}
	}
	return nil
}

// asSent drops what browsers leave out of an origin: capitals, a final slash and the scheme's default port.
func asSent(entry string) string {
	entry = strings.TrimSuffix(strings.ToLower(entry), "/")
	switch {
	case strings.HasPrefix(entry, "http://"):
		return strings.TrimSuffix(entry, ":80")
	case strings.HasPrefix(entry, "https://"):
		return strings.TrimSuffix(entry, ":443")
	default:
		return entry
	}
}
