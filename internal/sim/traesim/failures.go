package traesim

import (
	"net/http"

	"github.com/xadapter/x-adapter/internal/sim"
)

const (
	codeTokenRefused = 1001
	codeBadParameter = 4001
	codeUnknownModel = 4023
)

// The codes of an account host. Only the device limit has been seen with its
// cause known; the others are paired with theirs by report or by guess.
const (
	codeWrongClient  = "10101"
	codeInvalidGrant = "20101"
	codeDeviceLimit  = "20401"
	codeOtherDevice  = "20403"
)

// Clients go by these words to decide whether another function is worth a try,
// so the real reason for a refusal is never added to them.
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

// ErrorEvent is a reply with HTTP 200 whose first and only event is an error.
func ErrorEvent(code int, message string) http.HandlerFunc {
	return sim.Stream(Event("error", sim.JSON(failure{code, message})))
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

func unauthorized() http.HandlerFunc {
	return ErrorStatus(http.StatusUnauthorized, codeTokenRefused, "authentication failed")
}

func badRequest() http.HandlerFunc {
	return ErrorStatus(http.StatusBadRequest, codeBadParameter, invalidParameter)
}

func badCatalogRequest() http.HandlerFunc {
	return ErrorStatus(http.StatusOK, codeBadParameter, invalidParameter)
}
