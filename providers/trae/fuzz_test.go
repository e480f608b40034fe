package trae

import (
	"io"
	"iter"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/fuzztest"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

func FuzzStream(f *testing.F) {
	dir := f.TempDir()
	write(f, filepath.Join(dir, "trae/global/auth.json"), strings.Replace(sample(f, "auth.json"), "FAKE-access-token-1", fuzztest.Secret, 1))
	var next io.Reader
	p := openIn(f, dir, &http.Client{Transport: fuzztest.Network(func(*http.Request) io.Reader { return next })}, func(s *settings) {
		s.MaxSSEEventBytes, s.MaxOutputBytes = fuzztest.MaxEventBytes, 600
	})
	global, err := p.realm("global")
	if err != nil {
		f.Fatal(err)
	}
	fuzztest.Upstream{
		Read: func(t *testing.T, reply io.Reader) iter.Seq2[providers.Event, error] {
			next = reply
			c, err := p.connect(global)
			if err != nil {
				t.Fatal(err)
			}
			return upstream.Stream(func(emit upstream.Emit) error { return p.chat(t.Context(), c, &chatRequest{MaxTokens: 200}, emit) })
		},
		Delta: event("output", `{"response":%s,"reasoning_content":""}`),
		End:   done,
	}.Fuzz(f, append(fuzztest.Samples(f, "testdata/*.sse"),
		event("output", `{"reasoning_content":"`+strings.Repeat("长", 199)+`","response":"a长"}`)+done,
		event("output", `{"tool_calls":{"function":{"name":"f","arguments":{"x":1}}}}`)+event("TokenUsage", `{"input_tokens":"5","total_tokens":8}`)+done,
		event("output", `{"code":4011,"message":"bad token `+fuzztest.Secret+`"}`),
		event("error", `{"code":4001,"extra":"function not found"}`),
		event("token_usage", `{"prompt_tokens":2,"completion_tokens":1,"reasoning_tokens":4,"cache_read_input_tokens":8}`)+done,
		event("token_usage", `{"prompt_tokens":9223372036854775807,"completion_tokens":1}`)+done,
		`{"code":1001,"message":"expired"}`,
		"<html>",
	)...)
}
