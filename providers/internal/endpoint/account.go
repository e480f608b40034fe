package endpoint

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

const (
	callTimeout  = 20 * time.Second
	maxCallBytes = 32 << 20
)

// Paths are the routes of the user's account. No protocol defines them, so none
// has a default. Each is a full URL, or relative to base_url.
type Paths struct {
	QuotaPath      string `setting:"quota_path"`
	CheckInPath    string `setting:"checkin_path"`
	TasksPath      string `setting:"tasks_path"`
	TaskClaimPath  string `setting:"task_claim_path"`
	TaskStatusPath string `setting:"task_status_path"`
}

// route is one of Paths, resolved. Its address is empty if the key is not set.
type route struct{ setting, address string }

type routes struct{ quota, checkIn, tasks, claim, status route }

func (e *Endpoint) resolvePaths(env providers.Env) error {
	paths := e.settings.Paths
	for _, p := range []struct {
		route         *route
		setting, path string
	}{
		{&e.routes.quota, "quota_path", paths.QuotaPath},
		{&e.routes.checkIn, "checkin_path", paths.CheckInPath},
		{&e.routes.tasks, "tasks_path", paths.TasksPath},
		{&e.routes.claim, "task_claim_path", paths.TaskClaimPath},
		{&e.routes.status, "task_status_path", paths.TaskStatusPath},
	} {
		p.route.setting = p.setting
		if p.path == "" {
			continue
		}
		target, err := url.Parse(p.path)
		if err == nil && target.Scheme == "" && target.Host == "" {
			under := e.base.JoinPath(target.EscapedPath())
			under.RawQuery = strings.Trim(under.RawQuery+"&"+target.RawQuery, "&")
			target = under
		}
		if err != nil || !IsHTTP(target) {
			return fmt.Errorf("%s must be an http or https URL, or a path under base_url", p.setting)
		}
		if len(e.keys) > 0 && isExposed(target) && !isExposed(e.base) {
			env.Log.Warn("the API key travels in clear, since " + p.setting + " is http and not on this machine")
		}
		p.route.address = target.String()
	}
	return nil
}

// off lists the capabilities whose path is not set.
func (e *Endpoint) off() map[providers.Capability]string {
	off := map[providers.Capability]string{}
	for capability, r := range map[providers.Capability]route{
		providers.CanQuota: e.routes.quota, providers.CanCheckIn: e.routes.checkIn, providers.CanTasks: e.routes.tasks,
	} {
		if r.address == "" {
			off[capability] = e.unset(r)
		}
	}
	return off
}

func (e *Endpoint) unset(r route) string {
	return r.setting + " is not set under [providers." + e.Name + "]"
}

// Unsupported is the error that completes "unsupported, because …".
func Unsupported(reason string) *providers.Error {
	return &providers.Error{Kind: providers.KindUnsupported, Code: "unsupported", Message: "unsupported, because " + reason}
}

// Fetch makes one call that is not a stream, under a timeout of its own: a GET, or
// a POST if there is a body. The status is zero if no reply came, and any but 2xx
// comes with an error.
func (e *Endpoint) Fetch(ctx context.Context, address string, header http.Header, body []byte) (reply []byte, status int, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	resp, err := e.Do(ctx, address, header, body)
	if err != nil {
		return nil, 0, err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return nil, resp.StatusCode, e.Refusal(upstream.ReadError(resp))
	}
	reply, err = e.ReadAll(resp.Body, maxCallBytes)
	return reply, resp.StatusCode, err
}

// Ask is Fetch with a key, for the routes of an account. These often answer 200
// whatever happened, so a success also takes a reply that is empty, or is JSON and
// does not say that it failed. setting is the key to check if the address seems wrong.
func (e *Endpoint) Ask(ctx context.Context, setting, address string, key int, body []byte) (jsonx.Value, int, error) {
	hint := "check " + setting + " under [providers." + e.Name + "]"
	data, status, err := e.Fetch(ctx, address, e.Header("application/json", key), body)
	if err != nil {
		if status == http.StatusNotFound || status/100 == 3 {
			providers.AsError(err).Hint = hint
		}
		return nil, status, err
	}
	text := strings.Trim(string(data), " \t\r\n\uFEFF")
	if text == "" {
		return nil, status, nil
	}
	var reply jsonx.Value
	decodeErr := jsonx.Unmarshal([]byte(text), &reply)
	var failure *providers.Error
	switch {
	case text[0] == '<':
		failure = e.Invalid("a web page in place of JSON")
		failure.Hint = hint
	case decodeErr != nil:
		failure = e.Invalid("a reply that is not JSON")
		failure.Hint, failure.Detail = hint, e.Quote(text)
	case saysFailed(reply):
		failure = e.Refusal(upstream.ParseError(reply))
		failure.Code = "upstream_reported_failure"
	}
	if failure != nil {
		return nil, status, failure
	}
	return reply, status, nil
}

func (e *Endpoint) ask(ctx context.Context, r route, key int, body []byte) (jsonx.Value, int, error) {
	if r.address == "" {
		return nil, 0, Unsupported(e.unset(r))
	}
	return e.Ask(ctx, r.setting, r.address, key, body)
}

func saysFailed(reply jsonx.Value) bool {
	for _, m := range jsonx.Members(reply) {
		word := strings.ToLower(cmp.Or(jsonx.Text(m.Value), string(m.Value)))
		switch m.Name {
		case "success", "ok":
			if isOneOf(word, "false", "0") {
				return true
			}
		case "code":
			if !isOneOf(word, "0", "200", `""`, "null", "true", "ok", "success") {
				return true
			}
		case "error":
			if !isOneOf(word, "0", `""`, "null", "false", "{}", "[]") {
				return true
			}
		}
	}
	return false
}
