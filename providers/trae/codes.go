package trae

import (
	"fmt"
	"strings"

	"github.com/xadapter/x-adapter/providers"
)

// verdict is what one of Trae's codes means. The kind keeps clients from retrying what cannot succeed.
type verdict struct {
	kind    providers.ErrorKind
	meaning string
	hint    string
}

// verdictOf returns false for a code that is not known.
func (c *client) verdictOf(code string) (verdict, bool) {
	const (
		wait      = "wait, then try again"
		inTheApp  = "open the Trae app and do what it asks; x-adapter cannot lift this"
		elsewhere = "try again later, or choose another model"
		personal  = "signing in again will not help; use a personal account on the standard hosts"
	)
	var v verdict
	switch code {
	case "1001", "20101", "4216":
		v = verdict{providers.KindAuth, "the token was refused", c.signInHint()}
	case "4026", "4022":
		v = verdict{providers.KindBadRequest, tooLong, "shorten or compact the conversation"}
	case "4011", "3004", "4007":
		v = verdict{providers.KindRateLimit, "too many requests", wait}
	case "4050":
		v = verdict{providers.KindRateLimit, "the model's queue is full", elsewhere}
	case "4051":
		v = verdict{providers.KindRateLimit, "the wait in the model's queue timed out", elsewhere}
	case "4008", "4222":
		v = verdict{providers.KindQuota, "the quota is used up", "wait for it to renew, or choose another model"}
	case "4021", "4031", "4203", "4220", "4221", "4223", "4224":
		v = verdict{providers.KindQuota, "a daily or an enterprise quota is used up", "wait for it to renew, or choose another model"}
	case "1005", "4120":
		v = verdict{providers.KindForbidden, "the account's plan lacks this model", "choose another"}
	case "4010", "4015":
		v = verdict{providers.KindForbidden, "risk control has signed out or blocked the account", inTheApp}
	case "4017":
		v = verdict{providers.KindForbidden, "risk control has restricted the account for a time", inTheApp}
	case "4013":
		v = verdict{providers.KindForbidden, "the service is not offered in this country or region", "check in the Trae app where it is offered"}
	case "4200", "4202", "4214", "4215", "4245":
		v = verdict{providers.KindForbidden, "the account has no valid enterprise seat, and enterprise accounts are not supported", personal}
	case "40006":
		v = verdict{providers.KindForbidden, "accounts of the US cluster are not supported", personal}
	case "4001":
		v = verdict{providers.KindBadRequest, "a parameter, the version code or the model's function was refused", "try another model, or " + c.versionHint()}
	case "4023":
		v = verdict{providers.KindBadRequest, "the model is not known", "try another model, or " + c.versionHint()}
	case "4005", "4410":
		v = verdict{providers.KindBadRequest, "the content filter stopped the request", "change the prompt"}
	case "4027":
		v = verdict{providers.KindBadRequest, "a tool, a call or a result is malformed", "check the tools, or start a new conversation"}
	case "2001":
		v = verdict{providers.KindServer, "the function is not configured yet", elsewhere}
	case "3003":
		v = verdict{providers.KindServer, "the model's service is down", elsewhere}
	case "4028":
		v = verdict{providers.KindServer, "the model's own provider failed", elsewhere}
	default:
		return v, false
	}
	return v, true
}

// tooLong is the sentence by which Claude Code knows to compact.
const tooLong = "prompt is too long"

func (c *client) signInHint() string {
	return "run `x-adapter trae refresh --realm " + string(c.realm) + "`, or sign in to the app again and run: " + c.realm.ImportCommand() + " --force"
}

func (c *client) versionHint() string {
	return fmt.Sprintf("set a newer version_code in [providers.trae.%s] (X_ADAPTER_TRAE_%s_VERSION_CODE)", c.realm, strings.ToUpper(string(c.realm)))
}
