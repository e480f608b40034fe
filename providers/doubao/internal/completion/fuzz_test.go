package completion_test

import (
	"encoding/json"
	"io"
	"iter"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/xadapter/x-adapter/internal/test/fuzztest"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/completion"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount/accounttest"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

func event(name, data string) string { return "event: " + name + "\ndata: " + data + "\n\n" }

func FuzzStream(f *testing.F) {
	patch := func(block string) string {
		return event("STREAM_CHUNK", `{"message_id":"1","patch_op":[{"patch_object":1,"patch_value":{"content_block":[`+block+`]}}]}`)
	}
	seeds := append(fuzztest.Samples(f, "../../testdata/*.sse"), fuzztest.Samples(f, "../../testdata/bridge/*completion.sse")...)
	fuzztest.Upstream{
		Read:  send,
		Delta: patch(`{"block_id":"b","content":{"text_block":{"text":%s}}}`),
		End:   event("SSE_REPLY_END", `{"end_type":3}`),
	}.Fuzz(f, append(seeds,
		event("CHUNK_DELTA", `"{\"text\":\"a\"}"`)+event("FETCH_STREAM", `{"fetch_type":2,"fetch_key":"k","append_scene":{"a":1}}`),
		patch(`{"block_id":1,"content":"{\"thinking_block\":{\"content\":\"a\"}}"}`)+patch(`{"block_id":1,"patch_type":3}`)+
			patch(`{"content":{"interaction_ask_block":{"status":1}}}`),
		event("gateway-error", "bad cookie "+fuzztest.Secret),
		`{"code":710012001,"msg":"expired"}`,
		"<html>",
	)...)
}

// send answers the message with reply, a hand-over with the end of a reply, and a read-back with a failure.
func send(t *testing.T, reply io.Reader) iter.Seq2[providers.Event, error] {
	client := accounttest.On(t, func(req *http.Request) io.Reader {
		if req.URL.Path == "/chat/completion" {
			return reply
		}
		if body, _ := io.ReadAll(req.Body); !json.Valid(body) || !utf8.Valid(body) {
			t.Fatalf("the rest of the reply is asked for with %q", body)
		}
		if req.URL.Path == "/im/conversation/batch_get" {
			return strings.NewReader(`{"status_code":7}`)
		}
		return strings.NewReader(event("CHUNK_DELTA", `{"text":"the rest"}`) + event("SSE_REPLY_END", `{"end_type":3}`))
	})
	return upstream.Stream(func(emit upstream.Emit) error {
		var heard []providers.Event
		err := completion.Send(t.Context(), client, &completion.Request{}, completion.Listener{
			Accepted: func(id string) {
				if id == "" || id == "0" {
					t.Fatalf("%q names no conversation", id)
				}
			},
			Output:        func(events []providers.Event) { heard = append(heard, events...) },
			Log:           slog.New(slog.DiscardHandler),
			MaxEventBytes: fuzztest.MaxEventBytes,
			Shape:         client.NewShape(),
			AfterResults:  func() bool { return false },
		})
		if err != nil && providers.AsError(err).Code == "doubao_plan_limit" {
			return err // how much of a notice gets out before its mark depends on the timing
		}
		emit.Batch(heard, false)
		if err == nil {
			emit(providers.Event{Kind: providers.Finish, Reason: providers.Stop})
		}
		return err
	})
}
