package install

import (
	"net"
	"strings"
)

// SystemProxy is the proxy in the network settings of macOS, which Go does not read.
type SystemProxy struct {
	Enabled bool
	// URL is empty if a PAC file chooses the proxy.
	URL string
}

// parseSystemProxy reads the output of `scutil --proxy`, and prefers the proxy that https would use.
func parseSystemProxy(output string) SystemProxy {
	settings := map[string]string{}
	depth := 0
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		switch {
		case strings.HasSuffix(line, "{"):
			depth++
		case line == "}":
			depth--
		case depth == 1: // deeper are the exceptions, and the settings of single interfaces
			name, value, _ := strings.Cut(line, " : ")
			settings[name] = value
		}
	}
	for _, kind := range []struct{ name, scheme string }{{"HTTPS", "http"}, {"SOCKS", "socks5"}, {"HTTP", "http"}} {
		host, port := settings[kind.name+"Proxy"], settings[kind.name+"Port"]
		if settings[kind.name+"Enable"] == "1" && host != "" && port != "" {
			return SystemProxy{Enabled: true, URL: kind.scheme + "://" + net.JoinHostPort(host, port)}
		}
	}
	return SystemProxy{Enabled: settings["ProxyAutoConfigEnable"] == "1"}
}
