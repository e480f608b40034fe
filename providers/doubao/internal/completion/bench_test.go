package completion_test

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/completion"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount/accounttest"
)

// BenchmarkSend reads a reply of 2,000 pieces of text, on both carriers.
func BenchmarkSend(b *testing.B) {
	var reply strings.Builder
	for i := range 1000 {
		reply.WriteString(event("STREAM_CHUNK", fmt.Sprintf(`{"message_id":"2","patch_op":[{"patch_object":1,"patch_value":`+
			`{"content_block":[{"block_type":10000,"block_id":"b","content":{"text_block":{"text":"word %d"}}}]}}]}`, i)))
		reply.WriteString(event("CHUNK_DELTA", fmt.Sprintf(`{"text":" and %d"}`, i)))
	}
	reply.WriteString(event("SSE_REPLY_END", `{"end_type":3}`))
	client := accounttest.On(b, func(*http.Request) io.Reader { return strings.NewReader(reply.String()) })
	b.ReportAllocs()
	for b.Loop() {
		err := completion.Send(b.Context(), client, &completion.Request{}, completion.Listener{
			Output: func([]providers.Event) {}, Log: slog.New(slog.DiscardHandler), MaxEventBytes: 1 << 20, Shape: client.NewShape(),
		})
		if err != nil {
			b.Fatal(err)
		}
	}
}
