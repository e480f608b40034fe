package traeaccount

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

// Decode fills v from a document of Trae's, and reports whether that is a JSON
// object. Trae's formats are private and drift, so a field of an unexpected type
// is left empty and spoils nothing else; encoding/json does just that. A byte
// order mark, which an editor may have added to a file, is honoured.
func Decode(data []byte, v any) bool {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || jsonx.Value(data).Kind() != '{' {
		return false
	}
	err = json.Unmarshal(data, v)
	_, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	return err == nil || mistyped
}

// IsWebPage reports whether a reply is HTML, which is how a proxy or a firewall
// answers. A JSON object is none, whatever its content type says.
func IsWebPage(header http.Header, body []byte) bool {
	body = bytes.TrimLeft(body, " \t\r\n\uFEFF")
	if bytes.HasPrefix(body, []byte("{")) {
		return false
	}
	return bytes.HasPrefix(body, []byte("<")) || strings.Contains(strings.ToLower(header.Get("Content-Type")), "html")
}

// First returns the first value that is not blank, trimmed.
func First(values ...string) string {
	for _, value := range values {
		if trimmed := strings.TrimSpace(value); trimmed != "" {
			return trimmed
		}
	}
	return ""
}

// Millis is a Unix time in milliseconds. Zero means unknown.
type Millis int64

// UnmarshalJSON takes a number or a numeric string. Anything else is zero.
func (m *Millis) UnmarshalJSON(data []byte) error {
	number, _ := strconv.ParseFloat(First(jsonx.Text(data)), 64)
	*m = toMillis(number)
	return nil
}

func toMillis(number float64) Millis {
	const year10000 = 253402300800000
	if number > 0 && number < year10000 {
		return Millis(number)
	}
	return 0
}

// Time returns the time in UTC, or the zero time if it is unknown.
func (m Millis) Time() time.Time {
	if m == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(m)).UTC()
}

// String writes the time as JavaScript does, which the files and scripts of the
// earlier Node tool expect.
func (m Millis) String() string { return m.Time().Format("2006-01-02T15:04:05.000Z") }

// timestamp reads a time as Trae writes it: in seconds, milliseconds or RFC 3339.
func timestamp(value jsonx.Value) Millis {
	text := First(jsonx.Text(value))
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return toMillis(float64(at.UnixMilli()))
	}
	number, _ := strconv.ParseFloat(text, 64)
	if number < 1e11 {
		number *= 1000
	}
	return toMillis(number)
}

// jwtExpiry returns the expiry that a token claims, unverified.
func jwtExpiry(token string) Millis {
	_, rest, _ := strings.Cut(token, ".")
	segment, _, _ := strings.Cut(rest, ".")
	payload, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(segment, "="))
	var claims struct {
		Exp jsonx.Value `json:"exp"`
	}
	if err != nil || !Decode(payload, &claims) {
		return 0
	}
	return timestamp(claims.Exp)
}
