package trae

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/xadapter/x-adapter/internal/capture"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/shape"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
	"github.com/xadapter/x-adapter/providers/trae/internal/traeaccount"
)

// client talks to one realm's data host, for one request of the gateway.
type client struct {
	upstream.Service
	account *traeaccount.Account
	realm   traeaccount.Realm
	access  traeaccount.Access
	// shape describes what was exchanged with the present token.
	shape *shape.Recorder
	// renewed is set once the token has been renewed for this request, which happens at most once.
	renewed bool
	// replayed is set once a refused attempt has been repeated.
	replayed bool
}

func (p *provider) connect(r *realm) (*client, error) {
	access, err := r.account.Access()
	if err != nil {
		return nil, err
	}
	name := r.account.Realm()
	c := &client{Service: upstream.Service{Name: name.Name(), HTTP: p.env.HTTP}, account: r.account, realm: name}
	c.use(access)
	return c, nil
}

// use takes a token. A new shape starts, since a shape is given its secrets when it is made.
func (c *client) use(access traeaccount.Access) {
	c.access = access
	c.Secrets = append(access.Secrets(), c.Secrets...)
	c.shape = c.newRecorder()
	c.shape.Set("host", strings.TrimPrefix(access.BaseURL, "https://"))
	c.shape.Set("edition", access.Edition())
	c.shape.Set("ide_version", access.Product.AppVersion)
	c.shape.Set("version_code", access.Product.VersionCode)
}

func (c *client) newRecorder() *shape.Recorder {
	return shape.New(append(slices.Clip(c.Secrets), c.access.UID)...)
}

// authorized runs attempt with a token that has not expired. If Trae refuses that
// token with HTTP 401 or 403, it is renewed, unless it is new, and attempt runs once more.
func (c *client) authorized(ctx context.Context, attempt func() error) error {
	if err := c.renew(ctx, c.account.Fresh); err != nil {
		return err
	}
	err := attempt()
	if errors.Is(err, errTokenRefused) && !c.replayed {
		if c.renewed {
			c.account.PauseRenewals()
		}
		if !c.account.RenewsAfterRefusal(c.access) {
			c.shape.Set("renewal", "paused")
			return duringPause(err)
		}
		c.replayed = true
		if err := c.renew(ctx, c.account.Renew); err != nil {
			return err
		}
		err = attempt()
	}
	if c.replayed && isAuthRejected(err) {
		c.account.PauseRenewals()
		return duringPause(err)
	}
	return err
}

// renew takes the token that source gives, which may be the present one.
func (c *client) renew(ctx context.Context, source func(context.Context, traeaccount.Access) (traeaccount.Access, error)) error {
	access, err := source(ctx, c.access)
	if err != nil {
		c.shape.Set("renewal", "failed")
		return err
	}
	if !slices.Equal(access.Secrets(), c.access.Secrets()) {
		c.use(access)
		c.renewed = true
		c.shape.Set("renewal", "done")
	}
	return nil
}

func duringPause(refusal error) error {
	failure := providers.AsError(refusal)
	failure.Message += fmt.Sprintf(" (a renewal did not help, so x-adapter tries no other for %.0f minutes)", traeaccount.RenewalPause.Minutes())
	return failure
}

// post sends one request, once. Any HTTP status is a success.
func (c *client) post(ctx context.Context, path, accept string, body []byte) (*http.Response, error) {
	capture.Hide(ctx, c.Secrets) // a renewal may replace them before the request ends
	resp, err := c.Do(ctx, c.access.BaseURL+path, c.access.Header(accept), body)
	if err == nil {
		c.shape.Set("status", strconv.Itoa(resp.StatusCode))
	}
	return resp, err
}

func succeeded(resp *http.Response) bool { return resp.StatusCode/100 == 2 }
