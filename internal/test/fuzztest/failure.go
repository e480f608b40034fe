package fuzztest

import (
	"errors"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/xadapter/x-adapter/providers"
)

// Failure holds an error to what a client and the log need of it.
func Failure(t testing.TB, err error) *providers.Error {
	failure, ok := errors.AsType[*providers.Error](err)
	if !ok || failure.Code == "" || failure.Message == "" || failure.Kind == "" || failure.Kind == providers.KindUnknown {
		t.Fatalf("the error is not classified: %#v", err)
	}
	text := failure.Explain()
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		t.Fatalf("the error is not one line of text: %q", text)
	}
	if strings.Contains(text, Secret) {
		t.Fatalf("the error repeats the credential: %q", text)
	}
	return failure
}
