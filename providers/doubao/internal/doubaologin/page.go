package doubaologin

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/storage"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
)

// lookLimit keeps a busy tab, or one that shows a dialog, from hiding the others.
const lookLimit = 10 * time.Second

var (
	errNoWindow  = errors.New("no window is open")
	errElsewhere = errors.New("no tab shows the site")
)

// pageState is the value of stateScript.
type pageState struct {
	SignedIn  bool   `json:"signedIn"`
	UserAgent string `json:"userAgent"`
	// Resources are the URLs that the page has fetched, oldest first.
	Resources []string `json:"resources"`
}

// stateScript goes by the web app's own marks, since a visitor has cookies too.
const stateScript = `({
	signedIn: localStorage.getItem("flow_web_has_login") === "true" && (localStorage.getItem("flow_tea_user_id") ?? "").trim() !== "",
	userAgent: navigator.userAgent,
	resources: performance.getEntriesByType("resource").map(entry => entry.name),
})`

func (b *browser) open(address string) error {
	// By default only the first 250 fetches are recorded, which scripts and images can use up.
	_, err := chromedp.Call(b.ctx, page.AddScriptToEvaluateOnNewDocument,
		page.AddScriptToEvaluateOnNewDocumentParams{Source: "performance.setResourceTimingBufferSize(10000)"})
	if err != nil {
		return err
	}
	result, err := chromedp.Call(b.ctx, page.Navigate, page.NavigateParams{URL: address})
	if err != nil {
		return err
	}
	if result.ErrorText != "" {
		return errors.New(result.ErrorText)
	}
	return nil
}

// sitePage looks at every tab on the site, and prefers one that is signed in and
// shows its device ID.
func (b *browser) sitePage(origin string) (best pageState, err error) {
	targets, err := chromedp.Targets(b.ctx)
	if err != nil {
		return best, err
	}
	tabs := slices.DeleteFunc(targets, func(t *target.Info) bool { return t.Type != "page" })
	if len(tabs) == 0 {
		return best, errNoWindow // on macOS the browser runs on without one
	}
	found := false
	for _, tab := range tabs {
		if !strings.HasPrefix(tab.URL, origin+"/") {
			continue
		}
		state, err := b.look(tab.TargetID)
		if err != nil {
			continue
		}
		if !best.SignedIn || commonQuery(state.Resources, origin).DeviceID() != "" {
			best = state
			found = true
		}
	}
	if !found {
		return best, errElsewhere
	}
	return best, nil
}

func (b *browser) look(id target.ID) (pageState, error) {
	ctx, cancel := context.WithTimeout(b.ctx, lookLimit)
	defer cancel()
	if id != chromedp.FromContext(b.ctx).Target.TargetID {
		var detach context.CancelFunc
		ctx, detach = chromedp.NewContext(ctx, chromedp.WithTargetID(id), chromedp.WithDetachOnCancel())
		defer detach()
	}
	return chromedp.Run(ctx, chromedp.Evaluate[pageState](stateScript))
}

// cookie has only the fields that every version of the browser agrees on.
type cookie struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Domain string `json:"domain"`
	Path   string `json:"path"`
}

// cookies returns those of all sites, HttpOnly ones included, or none on a failure.
func (b *browser) cookies() []cookie {
	var jar struct {
		Cookies []cookie `json:"cookies"`
	}
	if chromedp.FromContext(b.ctx).Browser.Call(b.ctx, storage.CommandGetCookies, nil, &jar) != nil {
		return nil
	}
	return jar.Cookies
}

// cookieHeader joins the cookies that apply to the API. The first of a name wins.
func cookieHeader(jar []cookie, account *doubaoaccount.Account) string {
	var pairs []string
	seen := map[string]bool{}
	for _, c := range jar {
		if c.Name != "" && c.Value != "" && !seen[c.Name] && account.TakesCookie(c.Domain, c.Path) {
			pairs = append(pairs, c.Name+"="+c.Value)
			seen[c.Name] = true
		}
	}
	return strings.Join(pairs, "; ")
}

// commonQuery takes the query of the page's newest call of the first kind, in the order below, that it has made.
func commonQuery(resources []string, origin string) doubaoaccount.CommonQuery {
	for _, matches := range []func(*url.URL) bool{
		func(u *url.URL) bool { return u.Path == "/chat/completion" && u.RawQuery != "" },
		func(u *url.URL) bool {
			return u.Query().Get("device_id") != "" && u.Query().Get("version_code") == "20800"
		},
		func(u *url.URL) bool { return u.Query().Get("device_id") != "" && u.Scheme+"://"+u.Host == origin },
	} {
		for _, resource := range slices.Backward(resources) {
			if u, err := url.Parse(resource); err == nil && matches(u) {
				return doubaoaccount.CommonQueryOf(u.Query())
			}
		}
	}
	return doubaoaccount.CommonQuery{}
}
