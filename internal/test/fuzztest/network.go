// Package fuzztest holds the properties that the fuzz targets share. Its network is
// in memory, since a socket would cost more than the parser under test.
package fuzztest

import (
	"io"
	"net/http"
)

// Secret is a credential, which no error may repeat.
const Secret = "FAKE-credential"

// Network answers each request with HTTP 200 and the body that it returns.
type Network func(*http.Request) io.Reader

// RoundTrip implements http.RoundTripper.
func (n Network) RoundTrip(req *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(n(req))}, nil
}

// MaxEventBytes is a limit on events that an input can reach.
const MaxEventBytes = 3000

// Pieces reads text in pieces, each one byte longer than the next of sizes, or
// whole for no sizes. It then returns end.
func Pieces(text string, sizes []byte, end error) io.Reader {
	return &pieces{text: text, sizes: sizes, end: end}
}

type pieces struct {
	text  string
	sizes []byte
	reads int
	end   error
}

func (p *pieces) Read(into []byte) (int, error) {
	if p.text == "" {
		return 0, p.end
	}
	if len(p.sizes) > 0 {
		into = into[:min(len(into), 1+int(p.sizes[p.reads%len(p.sizes)]))]
	}
	n := copy(into, p.text)
	p.text, p.reads = p.text[n:], p.reads+1
	return n, nil
}
