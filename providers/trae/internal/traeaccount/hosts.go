package traeaccount

import (
	"fmt"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/providers"
)

// role is what a host is trusted with.
type role int

const (
	webRole      role = iota // opened in the browser
	guidanceRole             // says where to sign in; gets no secret
	loginRole                // a sign of the region; never sent a request
	accountRole              // gets the refresh token
	dataRole                 // gets the access token and the prompts
)

// hosts is the allowlist. No setting, file or reply can add to it.
func (r Realm) hosts(of role) []string {
	if r == CN {
		return [...][]string{
			webRole:      {"www.trae.cn"},
			guidanceRole: {"api.trae.cn", "api.trae.com.cn", "www.trae.cn"},
			loginRole:    {"api.trae.cn", "api.trae.com.cn"},
			accountRole:  {"api.trae.cn", "api.trae.com.cn"},
			dataRole:     {"trae-api-cn.mchost.guru"},
		}[of]
	}
	return [...][]string{
		webRole:      {"www.trae.ai"},
		guidanceRole: {"api.marscode.com", "api.trae.ai", "www.trae.ai"},
		loginRole:    {"api-sg-central.trae.ai", "api-us-east.trae.ai"},
		accountRole:  {"growsg-normal.trae.ai", "grow-normal.trae.ai", "grow-normal.traeapi.us"},
		dataRole:     {"coresg-normal.trae.ai", "coreva-normal.trae.ai"},
	}[of]
}

// baseURL returns value as "https://<host>", if that is all it says and the host
// is allowed. It compares whole strings, which leaves no room for user info, a
// port, a path or a query.
func (r Realm) baseURL(of role, value string) (base string, ok bool) {
	base = strings.TrimSuffix(strings.TrimRight(strings.ToLower(strings.TrimSpace(value)), "/"), ":443")
	host, secure := strings.CutPrefix(base, "https://")
	if !secure || !slices.Contains(r.hosts(of), host) {
		return "", false
	}
	return base, true
}

// withScheme completes a bare host name, which Trae sometimes writes for a URL.
func withScheme(value string) string {
	if strings.Contains(value, "://") {
		return value
	}
	return "https://" + value
}

// invalidHost does not repeat the value, whose user info or query may be secret.
func (r Realm) invalidHost(source string, of role) *providers.Error {
	return &providers.Error{
		Kind:    providers.KindUnknown,
		Code:    "invalid_trae_host",
		Message: fmt.Sprintf("%s is not a known address of %s", source, r.Name()),
		Hint:    "x-adapter accepts only https://" + strings.Join(r.hosts(of), ", https://"),
	}
}

// Region is where an account's data is served. It is decided once, at sign-in.
type Region string

const (
	regionSG Region = "sg"
	regionUS Region = "us"
	regionCN Region = "cn"
)

func (r Realm) has(region Region) bool {
	if r == CN {
		return region == regionCN
	}
	return region == regionSG || region == regionUS
}

// pinRegion decides the region from the tags and hosts that Trae gave for an account.
func (r Realm) pinRegion(signals ...string) Region {
	if r == CN {
		return regionCN
	}
	text := strings.ToLower(strings.Join(signals, " "))
	words := strings.FieldsFunc(text, func(c rune) bool { return (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '_' })
	if slices.Contains(words, "us") || strings.Contains(text, "coreva") || strings.Contains(text, "api-us") {
		return regionUS
	}
	return regionSG
}

func (r Region) accountURL() string {
	if r == regionCN {
		return "https://api.trae.cn"
	}
	return "https://growsg-normal.trae.ai" // for the US too
}

func (r Region) dataURL() string {
	switch r {
	case regionCN:
		return "https://trae-api-cn.mchost.guru"
	case regionUS:
		return "https://coreva-normal.trae.ai"
	default:
		return "https://coresg-normal.trae.ai"
	}
}
