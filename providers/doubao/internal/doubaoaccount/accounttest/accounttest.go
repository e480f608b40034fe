// Package accounttest puts a Doubao client on the fuzz tests' network.
package accounttest

import (
	"net/http"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/fuzztest"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
)

// On returns a client with fuzztest.Secret in its cookie.
func On(t testing.TB, network fuzztest.Network) *doubaoaccount.Client {
	account, err := doubaoaccount.New(doubaoaccount.Settings{BaseURL: "http://127.0.0.1"}, "", &http.Client{Transport: network})
	if err != nil {
		t.Fatal(err)
	}
	return account.ClientWith(doubaoaccount.Credential{Cookie: "sessionid=" + fuzztest.Secret})
}
