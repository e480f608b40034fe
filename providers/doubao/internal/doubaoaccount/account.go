// Package doubaoaccount holds the user's login to Doubao Work, and makes the HTTP
// calls that carry it. Every error is a *providers.Error, and none holds a cookie.
package doubaoaccount

import (
	"cmp"
	"errors"
	"io/fs"
	"net/http"
	"net/netip"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

const (
	serviceName = "Doubao Work"
	siteDomain  = "doubao.com"
)

// Settings are the provider's settings that concern the login.
type Settings struct {
	// DataDir is empty for "doubao-work" in x-adapter's data directory.
	DataDir string `setting:"data_dir,path"`
	// ConfigPath is empty for config.json in DataDir.
	ConfigPath string `setting:"config_path,path"`

	// Cookie replaces the stored login. CommonQuery, a JSON object, and UserAgent
	// apply only together with it.
	Cookie      string `setting:"cookie,secret"`
	CommonQuery string `setting:"common_query"`
	UserAgent   string `setting:"user_agent"`

	BaseURL      string        `setting:"base_url"`
	Timeout      time.Duration `setting:"timeout"`
	LoginTimeout time.Duration `setting:"login_timeout"`
}

// Defaults returns the settings of a user who has changed none.
func Defaults() Settings {
	return Settings{BaseURL: "https://www." + siteDomain, Timeout: 3 * time.Minute, LoginTimeout: 3 * time.Minute}
}

// Holder is the provider, as the commands see it.
type Holder interface {
	Account() *Account
}

// Account knows where the login is kept and where it may be sent. It holds no
// state, so a new login takes effect with the next Client.
type Account struct {
	settings Settings
	base     *url.URL
	http     *http.Client
}

// New checks the settings, and touches no file. dataDir is x-adapter's own.
func New(s Settings, dataDir string, client *http.Client) (*Account, error) {
	standard := Defaults()
	s.DataDir = cmp.Or(s.DataDir, filepath.Join(dataDir, "doubao-work"))
	s.ConfigPath = cmp.Or(s.ConfigPath, filepath.Join(s.DataDir, "config.json"))
	s.Cookie = strings.TrimSpace(s.Cookie)
	s.Timeout = cmp.Or(max(s.Timeout, 0), standard.Timeout)
	s.LoginTimeout = cmp.Or(max(s.LoginTimeout, 0), standard.LoginTimeout)
	base, err := parseBase(cmp.Or(strings.TrimSpace(s.BaseURL), standard.BaseURL))
	if err != nil {
		return nil, err
	}
	return &Account{settings: s, base: base, http: client}, nil
}

// parseBase keeps a mistyped or planted setting from sending the cookies elsewhere.
func parseBase(address string) (*url.URL, error) {
	if base, err := url.Parse(strings.ToLower(strings.TrimRight(address, "/"))); err == nil {
		origin := &url.URL{Scheme: base.Scheme, Host: base.Host}
		onSite := base.Scheme == "https" && isOnSite(base.Hostname())
		local := (base.Scheme == "https" || base.Scheme == "http") && isLoopback(base.Hostname())
		if (onSite || local) && *base == *origin {
			return origin, nil
		}
	}
	return nil, &providers.Error{ // without the value, whose user info may be secret
		Kind:    providers.KindUnknown,
		Code:    "invalid_doubao_base_url",
		Message: "base_url is not an address of Doubao",
		Hint:    "give an https address on " + siteDomain + " or an address on loopback, with no path",
	}
}

func isOnSite(host string) bool { return strings.HasSuffix("."+host, "."+siteDomain) }

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || (err == nil && address.IsLoopback())
}

// Dir is the provider's data directory. It may not exist yet.
func (a *Account) Dir() string { return a.settings.DataDir }

// Path is where a login is stored.
func (a *Account) Path() string { return a.settings.ConfigPath }

// BaseURL is the site's origin, with no final slash.
func (a *Account) BaseURL() string { return a.base.String() }

// LoginTimeout is how long the user has to sign in.
func (a *Account) LoginTimeout() time.Duration { return a.settings.LoginTimeout }

// Overridden reports whether the cookie setting hides whatever is stored.
func (a *Account) Overridden() bool { return a.settings.Cookie != "" }

// TakesCookie reports whether a browser's cookie applies to all of the API's paths.
func (a *Account) TakesCookie(domain, path string) bool {
	if path != "" && path != "/" {
		return false
	}
	domain = strings.ToLower(strings.TrimPrefix(domain, "."))
	host := a.base.Hostname()
	return domain == host || (domain == siteDomain && isOnSite(host))
}

// Login reports on the credential without calling Doubao.
func (a *Account) Login() (providers.Login, error) {
	credential, err := a.Credential()
	return providers.Login{Configured: !errors.Is(err, fs.ErrNotExist), Stored: credential.stored}, err
}
