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

func unauthorized() http.HandlerFunc {
	return ErrorStatus(http.StatusUnauthorized, codeTokenRefused, "authentication failed")
}

func badRequest() http.HandlerFunc {
	return ErrorStatus(http.StatusBadRequest, codeBadParameter, invalidParameter)
}

func badCatalogRequest() http.HandlerFunc {
	return ErrorStatus(http.StatusOK, codeBadParameter, invalidParameter)
}
