package opencode_test

import (
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/opencode"
	"github.com/xadapter/x-adapter/providers/providertest"
)

func TestConformance(t *testing.T) {
	for _, family := range []struct{ model, route, begin string }{
		{"glm-5", chatRoute, `data: {"choices":[{"delta":{"content":"by chat"}}]}` + "\n\n"},
		{"claude-x", messagesRoute, strings.Split(replies[messagesRoute], "event: message_delta")[0]},
		{"muse", responsesRoute, strings.Split(replies[responsesRoute], "event: response.completed")[0]},
	} {
		t.Run(family.model, func(t *testing.T) {
			providertest.Run(t, func(t *testing.T, env providers.Env, url string) providertest.Subject {
				keys := []string{"oc_sk_full", "oc_sk_inference"}
				settings := opencode.Factory().Defaults()
				fields := reflect.ValueOf(settings).Elem() // the type is not exported
				fields.FieldByName("BaseURL").SetString(url)
				fields.FieldByName("PricingURL").SetString(url + "/api.json")
				fields.FieldByName("APIKeys").Set(reflect.ValueOf(keys))
				p, err := opencode.Factory().Open(env, settings)
				if err != nil {
					t.Fatal(err)
				}
				refuse := func(status int, typ, message string) http.HandlerFunc {
					return sim.Status(status, refusal(typ, message))
				}
				return providertest.Subject{
					Provider: p,
					Model:    family.model,
					Upstream: &simulator{t: t, calls: map[string]int{}},
					TurnPath: strings.TrimPrefix(family.route, "POST "),
					Begin:    sim.Stream(family.begin),
					Refusals: map[providers.ErrorKind][]http.HandlerFunc{
						providers.KindAuth:  {refuse(401, "AuthError", "Invalid credential"), refuse(403, "session_revoked", "sign in again")},
						providers.KindQuota: {refuse(400, "credit_balance_too_low", "add credit")},
						providers.KindUnsupported: {
							refuse(403, "RegionError", "not available in your country"),
							refuse(403, "FreeTierError", "only from within OpenCode"),
						},
					},
					Echo:    func(message string) http.HandlerFunc { return refuse(401, "AuthError", message) },
					Secrets: func() []string { return keys },
				}
			})
		})
	}
}
