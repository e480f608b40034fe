package gateway

import (
	"crypto/sha256"
	"crypto/subtle"
	"mime"
	"net/http"
	"strings"

	"github.com/xadapter/x-adapter/providers"
)

func refuse(status int, code, message, hint string) error {
	return &providers.Error{Kind: providers.KindBadRequest, Status: status, Code: code, Message: message, Hint: hint}
}

func guardOutage(x *exchange) error {
	if x.outage != nil {
		return x.outage
	}
	return nil
}

func guardToken(x *exchange) error { return checkToken(x.r.Header, x.cfg.Server.ClientToken) }

func checkToken(header http.Header, token string) error {
	if token == "" {
		return nil
	}
	want := sha256.Sum256([]byte(token))
	matches := func(given string) bool {
		got := sha256.Sum256([]byte(strings.TrimSpace(given))) // hashed, so that not even the length shows
		return subtle.ConstantTimeCompare(got[:], want[:]) == 1
	}
	scheme, bearer, _ := strings.Cut(header.Get("Authorization"), " ")
	if (strings.EqualFold(scheme, "Bearer") && matches(bearer)) || matches(header.Get("X-Api-Key")) {
		return nil
	}
	return refuse(http.StatusUnauthorized, "invalid_api_key", "the API key is missing or wrong",
		"send the value of server.client_token as a Bearer token or as x-api-key")
}

// guardJSON also keeps out HTML forms, which cannot send this type.
func guardJSON(x *exchange) error {
	mediaType, _, _ := mime.ParseMediaType(x.r.Header.Get("Content-Type"))
	isJSON := mediaType == "application/json" || (strings.HasPrefix(mediaType, "application/") && strings.HasSuffix(mediaType, "+json"))
	encoding := x.r.Header.Get("Content-Encoding")
	compressed := encoding != "" && encoding != "identity"
	if !isJSON || compressed {
		return refuse(http.StatusUnsupportedMediaType, "unsupported_content_type", "the body must be uncompressed JSON", "send Content-Type: application/json")
	}
	return nil
}
