package traeaccount

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/xadapter/x-adapter/providers"
)

// errWebPage marks a reply of an account host that is a web page.
var errWebPage = errors.New("a web page came")

// isRefusal reports whether a renewal failed in a way that sending the same refresh token again cannot fix.
func isRefusal(err error) bool {
	if err == nil {
		return false
	}
	failure := providers.AsError(err)
	switch failure.UpstreamCode {
	case "10101", "20101", "20403", "20405": // with any HTTP status
		return true
	default:
		return failure.Code == codeExpired
	}
}

// renewalFailure is the error for an exchange of the stored refresh token that failed with this HTTP status.
func (a *Account) renewalFailure(stored Credentials, status int, failure *providers.Error) *providers.Error {
	meaning, remedy := a.explainRefusal(stored, failure)
	if meaning != "" {
		failure.Message += ", which means that " + meaning
		failure.Hint = remedy
	}
	if status != http.StatusBadRequest && status != http.StatusUnauthorized && status != http.StatusForbidden {
		return a.refreshFailed(failure)
	}
	failure.Kind = providers.KindAuth
	failure.Code = codeExpired
	failure.Message = "the sign-in cannot be renewed: " + failure.Message
	failure.Hint = remedy
	return failure
}

// explainRefusal gives no meaning for a code that is not known. The remedy is the
// user's to apply: x-adapter never tries another client ID or key by itself.
func (a *Account) explainRefusal(stored Credentials, failure *providers.Error) (meaning, remedy string) {
	signIn := a.signInAgain(stored)
	if errors.Is(failure, errWebPage) {
		return "a proxy or a firewall may have answered in its place", "check the network and the [network] proxy"
	}
	switch failure.UpstreamCode {
	case "10101":
		other := editionOfClient(stored.Tokens.ClientID).other()
		return "the token was issued to the client ID of the other edition, " + other.appName(a.realm),
			fmt.Sprintf("set client_id = %q in [providers.trae.%s], then run: %s --force", other.clientID, a.realm, a.realm.ImportCommand())
	case "20403":
		return "the token was issued to another device, key or platform", signIn
	case "20405":
		return "the device's proof is missing or was not accepted", "check this machine's clock; or " + signIn
	case "20101":
		return "the refresh token is already spent, usually by the app", signIn
	default:
		return "", signIn
	}
}
