package main

import (
	"io"
	"net/http"
	"testing"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/providertest"
)

func TestConformance(t *testing.T) {
	const key = "FAKE-acme-key"
	providertest.Run(t, func(t *testing.T, env providers.Env, url string) providertest.Subject {
		p, err := open(env, settings{URL: url, APIKey: key})
		if err != nil {
			t.Fatal(err)
		}
		return providertest.Subject{
			Provider: p,
			Upstream: reply(200, `{"text":"It is"}`+"\n"+`{"text":" raining."}`+"\n"+`{"done":true}`),
			TurnPath: "/generate",
			Begin:    reply(200, `{"text":"It is"}`+"\n"),
			Refusals: map[providers.ErrorKind][]http.HandlerFunc{
				providers.KindAuth:      {reply(401, "no such key")},
				providers.KindRateLimit: {reply(429, "slow down")},
				providers.KindServer:    {reply(503, "overloaded")},
			},
			Echo:    func(message string) http.HandlerFunc { return reply(401, message) },
			Secrets: func() []string { return []string{key} },
		}
	})
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}
