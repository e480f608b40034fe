package doubaoaccount

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/privatefile"
	"github.com/xadapter/x-adapter/internal/textfile"
	"github.com/xadapter/x-adapter/providers"
)

const (
	loginCommand     = "x-adapter doubao login"
	defaultUserAgent = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/124 Safari/537.36"
)

// Credential is what a signed-in browser sends with every call.
type Credential struct {
	// Cookie is a whole Cookie header.
	Cookie    string
	Query     CommonQuery
	UserAgent string

	fromSetting bool
	stored      time.Time
}

// credentialFile is config.json, as the earlier Node tool wrote it too.
type credentialFile struct {
	Cookies     string      `json:"cookies"`
	CommonQuery jsonx.Value `json:"common_query"`
	UserAgent   string      `json:"user_agent"`
	SavedAt     jsonx.Value `json:"saved_at"`
}

// Credential returns the cookie setting, or else reads the stored login.
func (a *Account) Credential() (Credential, error) {
	s := a.settings
	credential := Credential{Cookie: s.Cookie, Query: parseCommonQuery([]byte(s.CommonQuery)), UserAgent: s.UserAgent, fromSetting: true}
	if !a.Overridden() {
		var err error
		if credential, err = a.read(); err != nil {
			return Credential{}, err
		}
	}
	credential.Cookie = strings.ReplaceAll(credential.Cookie, ";\u00a0", "; ") // as pasted from a web page
	credential.UserAgent = strings.TrimSpace(credential.UserAgent)
	if !httpguts.ValidHeaderFieldValue(credential.Cookie + credential.UserAgent) {
		return Credential{}, credential.invalid("the cookie or the user agent for " + serviceName + " holds a line break or a control character")
	}
	return credential, nil
}

func (a *Account) read() (Credential, error) {
	path := a.Path()
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Credential{}, signedOut()
	case err != nil:
		return Credential{}, a.damaged(err)
	case !info.Mode().IsRegular():
		return Credential{}, a.damaged(errors.New("it is not a regular file"))
	case info.Mode()&0o077 != 0:
		return Credential{}, &providers.Error{
			Kind:    providers.KindAuth,
			Code:    "insecure_doubao_config_permissions",
			Message: "other users have access to the login to " + serviceName,
			Hint:    fmt.Sprintf("run: chmod 600 %q", path),
		}
	}
	data, err := textfile.Read(path)
	if err != nil {
		return Credential{}, a.damaged(err)
	}
	var file credentialFile
	if err := jsonx.Unmarshal(data, &file); err != nil {
		return Credential{}, a.damaged(jsonx.Explain(err))
	}
	cookie := strings.TrimSpace(file.Cookies)
	if cookie == "" {
		return Credential{}, signedOut()
	}
	return Credential{Cookie: cookie, Query: parseCommonQuery(file.CommonQuery), UserAgent: file.UserAgent, stored: info.ModTime()}, nil
}

// Save replaces the stored login whole, or leaves it as it was.
func (a *Account) Save(c Credential) error {
	write := privatefile.Write
	if filepath.Dir(a.Path()) != filepath.Clean(a.Dir()) {
		write = privatefile.Replace // config_path may name a file in the user's home
	}
	err := write(a.Path(), jsonx.Indent(credentialFile{
		Cookies:     c.Cookie,
		CommonQuery: jsonx.Marshal(c.Query),
		UserAgent:   c.UserAgent,
		SavedAt:     jsonx.Marshal(time.Now().UTC().Format("2006-01-02T15:04:05.000Z")),
	}))
	if err != nil {
		return &providers.Error{
			Kind:    providers.KindUnknown,
			Code:    "doubao_credentials_not_saved",
			Message: fmt.Sprintf("cannot write %s: %v", a.Path(), withoutPath(err)),
			Hint:    "check that the directory is yours and that the disk has room",
			Err:     err,
		}
	}
	return nil
}

// CookieCount is the number of cookies in the header.
func (c Credential) CookieCount() int { return len(c.cookieValues()) }

func (c Credential) cookieValues() (values []string) {
	for pair := range strings.SplitSeq(c.Cookie, ";") {
		if _, value, ok := strings.Cut(pair, "="); ok {
			values = append(values, strings.Trim(value, ` "`))
		}
	}
	return values
}

// secrets has the longest first, so that none is cut by the removal of one inside it.
func (c Credential) secrets() []string {
	secrets := append(c.cookieValues(), c.Cookie)
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return secrets
}

// Private lists the cookies, and what identifies the browser.
func (c Credential) Private() []string {
	return append(c.secrets(), c.Query["device_id"], c.Query["web_id"], c.Query["tea_uuid"], c.Query["fp"])
}

// identity is the name that the Node tool gave to this login's catalog.
func (c Credential) identity() string {
	sum := sha256.Sum256(append([]byte(c.Cookie+"\x00"), jsonx.Marshal(c.Query)...))
	return hex.EncodeToString(sum[:8])
}

func (c Credential) invalid(message string) *providers.Error {
	hint := "run: " + loginCommand
	if c.fromSetting {
		hint = "replace the cookie setting (X_ADAPTER_DOUBAO_COOKIE), or remove it and " + hint
	}
	return &providers.Error{Kind: providers.KindAuth, Code: "invalid_doubao_credentials", Message: message, Hint: hint}
}

// deviceHint says how to get a device ID into the credential.
func (c Credential) deviceHint() string {
	if c.fromSetting {
		return "put your browser's device_id into the common_query setting (X_ADAPTER_DOUBAO_COMMON_QUERY)"
	}
	return "run: " + loginCommand
}

// Warning is empty unless the credential is unlikely to get answers.
func (c Credential) Warning() string {
	if c.Query.DeviceID() != "" {
		return ""
	}
	return "this login has no device ID, and without one Doubao may demand verification or not answer, even in plain chat; " + c.deviceHint()
}

func signedOut() *providers.Error {
	missing := missingCredential(serviceName + " is not signed in")
	missing.Err = fs.ErrNotExist
	return missing
}

func (a *Account) damaged(cause error) *providers.Error {
	return missingCredential(fmt.Sprintf("cannot use %s: %v", a.Path(), withoutPath(cause)))
}

func missingCredential(message string) *providers.Error {
	return &providers.Error{Kind: providers.KindAuth, Code: "missing_doubao_credentials", Message: message, Hint: "run: " + loginCommand}
}

// withoutPath is for a message that names the file already.
func withoutPath(err error) error {
	if onPath, ok := errors.AsType[*fs.PathError](err); ok {
		return onPath.Err
	}
	return err
}
