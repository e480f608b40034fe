package traesim

import (
	"net/http"

	"github.com/xadapter/x-adapter/internal/test/sim"
)

const (
	codeTokenRefused = 1001
	codeBadParameter = 4001
	codeUnknownModel = 4023
	codeOtherEdition = 4120
)

// The codes of an account host.
const (
	codeWrongClient  = "10101"
	codeInvalidGrant = "20101"
	codeDeviceLimit  = "20401"
	codeOtherDevice  = "20403"
	codeBadProof     = "20405"
)

// Trae's words do not say which parameter is wrong, so the real reason is never added to them.
const (
	invalidParameter = "param is invalid"
	unknownModel     = "the model is unknown"
)

type failure struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// ErrorStatus is a reply that carries one of Trae's codes under an HTTP status.
// Headers are name, value pairs.
func ErrorStatus(status, code int, message string, headers ...string) http.HandlerFunc {
	return sim.Status(status, sim.JSON(failure{code, message}), headers...)
}

// ErrorEvent is a reply with HTTP 200 that has an error in place of content, and then ends as usual.
func ErrorEvent(code int, message string) http.HandlerFunc {
	return sim.Stream(Event("error", sim.JSON(failure{code, message})), Event("done", `{"finish_reason":"stop"}`))
}

// AccountError is a failure in the form of the guidance and account hosts.
func AccountError(status int, code, message string) http.HandlerFunc {
	var reply struct {
		ResponseMetadata struct {
			Error struct{ Code, Message string }
		}
	}
	reply.ResponseMetadata.Error.Code, reply.ResponseMetadata.Error.Message = code, message
	return sim.Status(status, sim.JSON(reply))
}

func badAccountRequest() http.HandlerFunc {
	return AccountError(http.StatusBadRequest, codeInvalidGrant, invalidParameter)
}

func invalidGrant() http.HandlerFunc {
	return AccountError(http.StatusUnauthorized, codeInvalidGrant, "the grant is invalid")
}

func wrongClient() http.HandlerFunc {
	return AccountError(http.StatusBadRequest, codeWrongClient, "the grant belongs to another client")
}

func otherDevice() http.HandlerFunc {
	return AccountError(http.StatusUnauthorized, codeOtherDevice, "the grant belongs to another device")
}

func badProof() http.HandlerFunc {
	return AccountError(http.StatusUnauthorized, codeBadProof, "the device proof is not accepted")
}

func unauthorized() http.HandlerFunc {
	return ErrorStatus(http.StatusUnauthorized, codeTokenRefused, "authentication failed")
}

func badRequest() http.HandlerFunc {
	return ErrorStatus(http.StatusBadRequest, codeBadParameter, invalidParameter)
}

func badCatalogRequest() http.HandlerFunc {
	return ErrorStatus(http.StatusOK, codeBadParameter, invalidParameter)
}
