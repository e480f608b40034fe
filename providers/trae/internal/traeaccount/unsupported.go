package traeaccount

import (
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/xadapter/x-adapter/providers"
)

const codeUnsupported = "unsupported_trae_account"

var (
	usClusterTag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\bus[-_]?ttp\b`) })
	hostName     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9-]{1,63}(\.[a-z0-9-]{1,63}){1,5}$`) })
)

// checkSupported refuses the kinds of account that the known data hosts do not serve,
// given the region tags and the hosts that Trae named for one. The US cluster is
// not the region "us": it has hosts of its own, which refuse our chat requests. An
// enterprise token may be accepted, and then spends the member's personal credits.
func checkSupported(signals ...string) error {
	const usCluster = "an account of Trae's US cluster"
	for _, signal := range signals {
		host := bareHost(signal)
		switch {
		case isUnder(host, "enterprise.trae.cn"):
			return unsupported("a Trae enterprise account", host)
		case isUnder(host, "traeapi.us"), host != "" && usClusterTag().MatchString(host):
			return unsupported(usCluster, host)
		}
	}
	if usClusterTag().MatchString(strings.Join(signals, " ")) {
		return unsupported(usCluster, "region US-TTP")
	}
	return nil
}

func unsupported(kind, evidence string) error {
	return authError(codeUnsupported, "this is "+kind+" ("+evidence+"), which x-adapter does not support",
		"signing in again will not help; use a personal account of Trae Global or Trae CN on the standard hosts")
}

func isUnsupported(err error) bool {
	return err != nil && providers.AsError(err).Code == codeUnsupported
}

// bareHost returns the host of an address without the parts that may be secret, or "" if there is none.
func bareHost(address string) string {
	parsed, err := url.Parse(withScheme(strings.TrimSpace(address)))
	if err != nil {
		return ""
	}
	host := strings.TrimSuffix(strings.ToLower(parsed.Hostname()), ".")
	if !hostName().MatchString(host) {
		return ""
	}
	return host
}

func isUnder(host, domain string) bool { return host == domain || strings.HasSuffix(host, "."+domain) }
