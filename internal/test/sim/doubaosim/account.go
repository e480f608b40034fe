package doubaosim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

// ConfigFile is where a home directory keeps the login.
const ConfigFile = ".x-adapter/doubao-work/config.json"

const fallbackUserAgent = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/124 Safari/537.36"

var uuidForm = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// Account is what a browser login yields.
type Account struct {
	Cookie    string            `json:"cookies"`
	Query     map[string]string `json:"common_query"`
	UserAgent string            `json:"user_agent"`
}

// DefaultAccount stores little of the query, so the client has to complete it.
func DefaultAccount() Account {
	return Account{
		Cookie:    "sessionid=FAKE-SESSION; sid_tt=FAKE-SESSION; ttwid=FAKE%7CTTWID",
		Query:     map[string]string{"device_id": "7000000000000000001", "web_id": "7000000000000000002", "tz_name": "Asia/Shanghai"},
		UserAgent: "Mozilla/5.0 (X11; Linux x86_64) FakeBrowser/1.0",
	}
}

// Env points a gateway at the simulator and signs it in without a file.
func (a Account) Env(baseURL string) []string {
	return []string{
		"DOUBAO_BASE_URL=" + baseURL,
		"X_ADAPTER_DOUBAO_COOKIE=" + a.Cookie,
		"X_ADAPTER_DOUBAO_COMMON_QUERY=" + sim.JSON(a.Query),
		"X_ADAPTER_DOUBAO_USER_AGENT=" + a.UserAgent,
	}
}

// Config is the content of ConfigFile.
func (a Account) Config() string { return sim.JSON(a) + "\n" }

func (a Account) device() string {
	return cmp.Or(a.Query["device_id"], a.Query["tea_uuid"], a.Query["web_id"])
}

func (a Account) fullQuery() map[string]string {
	query := map[string]string{
		"aid": "497858", "real_aid": "497858", "device_platform": "web", "doubao_device_platform": "web",
		"web_platform": "browser", "language": "zh", "region": "CN", "sys_region": "CN",
		"samantha_web": "1", "use-olympus-account": "1", "version_code": "20800",
	}
	if id := cmp.Or(a.Query["device_id"], a.Query["web_id"], a.Query["tea_uuid"]); id != "" {
		query["device_id"], query["web_id"], query["tea_uuid"] = id, id, id
	}
	maps.Copy(query, a.Query)
	return query
}

// Account returns the login that is valid now.
func (s *Server) Account() Account {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.account
}

// SetAccount replaces the login. The earlier cookie is refused from now on.
func (s *Server) SetAccount(account Account) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.account = account
}

// checkQuery allows no extra key, which also keeps out forged anti-bot values.
func (r request) checkQuery(got url.Values) error {
	want := r.account.fullQuery()
	want["web_tab_id"] = got.Get("web_tab_id")
	if !uuidForm.MatchString(want["web_tab_id"]) {
		return errors.New("web_tab_id is not a UUID")
	}
	if r.Path == ChannelPath {
		want["sand_box_id"], want["client_version"] = r.sandbox, "unspecified"
	}
	for key, value := range want {
		if !slices.Equal(got[key], []string{value}) {
			return fmt.Errorf("the query has %s=%q, want %q", key, got[key], value)
		}
	}
	for key := range got {
		if _, known := want[key]; !known {
			return fmt.Errorf("the query has the unknown key %s", key)
		}
	}
	return nil
}

func (r request) checkHeaders(stream bool) error {
	want := map[string]string{
		"User-Agent": cmp.Or(r.account.UserAgent, fallbackUserAgent), "Origin": r.base(),
		"Content-Type": "application/json", "Accept": "application/json, text/plain, */*", "Agw-Js-Conv": "str",
	}
	if stream {
		want["Accept"] = "text/event-stream"
	}
	if strings.HasPrefix(r.Path, "/im/") || strings.HasPrefix(r.Path, "/alice/office/") {
		want["Content-Type"] = "application/json; encoding=utf-8"
	}
	if r.Path == CompletionPath && r.Header.Get("Agw-Js-Conv") == "str, str" {
		want["Agw-Js-Conv"] = "str, str"
	}
	for name, value := range want {
		if got := r.Header[name]; !slices.Equal(got, []string{value}) {
			return fmt.Errorf("the header %s is %q, want %q", name, got, value)
		}
	}
	others := []string{"Cookie", "Referer", "Content-Length", "Accept-Encoding", "Connection"}
	if r.Path == ChannelPath {
		others = append(others, "Last-Event-Id")
	}
	for name := range r.Header {
		if want[name] == "" && !slices.Contains(others, name) {
			return fmt.Errorf("the header %s does not belong here", name)
		}
	}
	if id, ok := strings.CutPrefix(r.Header.Get("Referer"), r.base()+"/chat/"); !ok || strings.Trim(id, "0123456789") != "" {
		return fmt.Errorf("the header Referer is %q, which is no chat page", r.Header.Get("Referer"))
	}
	return nil
}

// checkReferer is for the calls of which it is certain what conversation they concern.
func (r request) checkReferer(conversationID string) error {
	if got, want := r.Header.Get("Referer"), r.base()+"/chat/"+conversationID; got != want {
		return fmt.Errorf("the header Referer is %q, want %q", got, want)
	}
	return nil
}

func (r request) base() string { return "http://" + r.Host }
