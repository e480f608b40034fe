package redact_test

import (
	"testing"

	"github.com/xadapter/x-adapter/internal/redact"
)

func TestTextInAnotherEncodingBecomesValid(t *testing.T) {
	const gbk, want = "error:\n\xb4\xed sk-secret-1", "error: \uFFFD <redacted>"
	if got := redact.Excerpt(gbk, nil, "sk-secret-1"); got != want {
		t.Errorf("Excerpt = %q, want %q", got, want)
	}
	if got := redact.Quote(gbk, "sk-secret-1"); got != want {
		t.Errorf("Quote = %q, want %q", got, want)
	}
}
