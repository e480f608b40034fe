package opencode

import (
	"net/http"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// reclassify goes by OpenCode's own words, since it answers 403 both for a bad key
// and for refusals that no other key would fix.
func reclassify(c upstream.ErrorReply, failure *providers.Error) {
	says := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return c.Type == word || c.Code == word || strings.HasPrefix(c.Message, word) })
	}
	switch {
	case says("RegionError"):
		failure.Kind, failure.Hint = providers.KindUnsupported, "choose a model that OpenCode serves in your region"
	case says("FreeTierError"):
		failure.Kind, failure.Hint = providers.KindUnsupported, "choose a model outside OpenCode's free tier"
	case says("insufficient_quota", "quota_exceeded", "billing_hard_limit", "credit_balance_too_low"):
		failure.Kind, failure.Hint = providers.KindQuota, "add credit, or wait for the quota to renew"
	case says("invalid_api_key", "token_expired", "session_revoked", "Invalid credential"), failure.Kind == providers.KindForbidden:
		failure.Kind = providers.KindAuth
	case c.Status == http.StatusNotFound:
		failure.Hint = "check the model, and base_url if you set it: it is the site's address, without a path"
	}
}
