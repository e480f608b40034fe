package statuspage

import (
	"cmp"

	"github.com/xadapter/x-adapter/providers"
)

// Problem is a failure in our own words.
type Problem struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Remedy  string `json:"remedy"`
}

// ProblemOf leaves out the failure's Detail, which may quote the request.
func ProblemOf(failure *providers.Error) *Problem {
	return &Problem{Code: failure.Code, Message: failure.Message, Remedy: cmp.Or(failure.Hint, usualRemedy(failure))}
}

// usualRemedy stands in where a failure relies on its Detail to say what to do.
func usualRemedy(failure *providers.Error) string {
	switch {
	case failure.Kind == providers.KindQuota:
		return "wait for the quota to renew, or use another provider"
	case failure.Kind == providers.KindServer:
		return "try again later, or use another provider"
	case failure.Detail != "":
		return "the client was sent the full explanation"
	default:
		return ""
	}
}
