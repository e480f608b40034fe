package trae

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/traeaccount"
	"github.com/xadapter/x-adapter/internal/upstream"
	"github.com/xadapter/x-adapter/providers"
)

const (
	codeAuthRejected     = "trae_auth_rejected"
	codeFunctionMismatch = "trae_function_mismatch"
	codeOverflow         = "context_length_exceeded"
)

// client talks to one realm's data host, for one request of the gateway.
type client struct {
	upstream.Service
	account *traeaccount.Account
	realm   traeaccount.Realm
	access  traeaccount.Access
	// replayed is set once a refused token has been renewed, which happens at most once.
	replayed bool
}

func (p *provider) connect(r *realm) (*client, error) {
	access, err := r.account.Access()
	if err != nil {
		return nil, err
	}
	name := r.account.Realm()
	return &client{
		Service: upstream.Service{Name: name.Name(), HTTP: p.env.HTTP, Secrets: access.Secrets()},
		account: r.account,
		realm:   name,
		access:  access,
	}, nil
}

// authorized runs attempt with a token that has not expired. If Trae refuses that with
// HTTP 401 or 403, the token is renewed and attempt runs once more. Nothing else is
// ever sent twice: Trae may already be charging for it.
func (c *client) authorized(ctx context.Context, attempt func() error) error {
	if err := c.use(c.account.Fresh(ctx, c.access)); err != nil {
		return err
	}
	err := attempt()
	if !errors.Is(err, errTokenRefused) || c.replayed {
		return err
	}
	c.replayed = true
	if err := c.use(c.account.Renew(ctx, c.access)); err != nil {
		return err
	}
	return attempt()
}

// errTokenRefused marks a refusal that came as an HTTP status, before any work was done.
var errTokenRefused = errors.New("the token was refused")

func (c *client) use(access traeaccount.Access, err error) error {
	if err == nil {
		c.access, c.Secrets = access, append(access.Secrets(), c.Secrets...)
	}
	return err
}

// post sends one request, once. Any HTTP status is a success.
func (c *client) post(ctx context.Context, path, accept string, body []byte) (*http.Response, error) {
	return c.Do(ctx, c.access.BaseURL+path, c.access.Header(accept), body)
}

func succeeded(resp *http.Response) bool { return resp.StatusCode/100 == 2 }

// isFailureCode reports whether the "code" of a reply with status 200 makes it a failure.
func isFailureCode(code string) bool { return code != "" && code != "0" }

// failure classifies a complaint by Trae's own codes. The kinds keep clients from
// retrying what cannot succeed.
func (c *client) failure(complaint upstream.Complaint) *providers.Error {
	failure := c.Failure(complaint)
	status, code := complaint.Status, complaint.Code
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden, code == "1001":
		failure.Kind, failure.Code = providers.KindAuth, codeAuthRejected
		failure.Hint = "run `x-adapter trae refresh --realm " + string(c.realm) + "`, or sign in to the app again and run: " + c.realm.ImportCommand() + " --force"
		if status == http.StatusUnauthorized || status == http.StatusForbidden {
			failure.Err = errTokenRefused
		}
	case code == "4008", code == "4222":
		failure.Kind, failure.Hint = providers.KindQuota, "the quota is used up; wait for it to renew, or choose another model"
	case status == http.StatusTooManyRequests, code == "4011":
		failure.Kind, failure.Hint = providers.KindRateLimit, "wait, then try again"
	case code == "1005", code == "4120":
		failure.Kind, failure.Hint = providers.KindForbidden, "the account may not use this model; choose another"
	case failure.Code == codeOverflow:
	case code == "4001", code == "4023":
		failure.Kind = providers.KindBadRequest
		failure.Hint = "try another model, or raise app_version and version_code in [providers.trae." + string(c.realm) + "]"
	default:
		failure.Kind = providers.KindServer
	}
	return failure
}

// chatFailure is failure for a chat request. started says that an event came first.
func (c *client) chatFailure(complaint upstream.Complaint, started bool) *providers.Error {
	failure := c.failure(complaint)
	if failure.Kind == providers.KindBadRequest && failure.Code != codeOverflow && blamesFunction(complaint) {
		failure.Code = codeFunctionMismatch
		if started {
			failure.Code = "upstream_stream_failed"
		}
	}
	return failure
}

// blamesFunction reports whether a refused parameter seems to be the pairing of
// model and function. Trae has no code of its own for that.
func blamesFunction(complaint upstream.Complaint) bool {
	if complaint.Status != 0 && complaint.Status != http.StatusBadRequest {
		return false
	}
	message := strings.ToLower(complaint.Message)
	return slices.ContainsFunc([]string{"function", "agent", "mode", "not found", "not support", "unsupported"},
		func(word string) bool { return strings.Contains(message, word) })
}
