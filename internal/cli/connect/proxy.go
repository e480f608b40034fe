package connect

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// proxyRules say how a client reads the proxy variables. None of them exempts loopback by itself.
type proxyRules struct {
	// schemes name the variables that apply to a plain HTTP address: "all" stands for all_proxy and ALL_PROXY.
	schemes []string
	// exemptions are the variables that list the hosts to reach directly. The first that is set counts.
	exemptions []string
	// readsRanges says that such a list may hold a range like 127.0.0.0/8.
	readsRanges bool
}

// catching returns the variable that sends requests for an address to a proxy, or "".
func (p proxyRules) catching(address string, getenv func(string) string) string {
	var exempt string
	for _, name := range p.exemptions {
		exempt = cmp.Or(exempt, getenv(name))
	}
	if slices.ContainsFunc(splitHosts(exempt), func(entry string) bool { return p.covers(entry, address) }) {
		return ""
	}
	for _, scheme := range p.schemes {
		for _, name := range []string{scheme + "_proxy", strings.ToUpper(scheme) + "_PROXY"} {
			if getenv(name) != "" {
				return name
			}
		}
	}
	return ""
}

func (p proxyRules) covers(entry, address string) bool {
	if addresses, err := netip.ParsePrefix(entry); err == nil {
		ip, _ := netip.ParseAddr(hostOf(address)) // a name is in no range
		return p.readsRanges && addresses.Contains(ip)
	}
	return entry == "*" || strings.EqualFold(entry, hostOf(address))
}

// ProxyRemedy is the shell line that keeps requests for an address from any proxy.
func ProxyRemedy(address string) string {
	return `export no_proxy="` + hostOf(address) + `,${no_proxy:-$NO_PROXY}"; export NO_PROXY="$no_proxy"`
}

func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}

func splitHosts(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

// joinHosts merges values of no_proxy.
func joinHosts(lists ...string) string {
	var hosts []string
	for _, host := range splitHosts(strings.Join(lists, ",")) {
		if host == "*" {
			return host // it is a wildcard only when it stands alone
		}
		if !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	return strings.Join(hosts, ",")
}
