package main

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// Bounds on the mock, so that "forever" and "endless" are safe to ask for.
const (
	maxLineBytes = 512 << 20
	maxSilence   = 15 * time.Minute
	batchBytes   = 32 << 10
)

const (
	chunkOpen     = `data: {"id":"chatcmpl-benchmark","object":"chat.completion.chunk","created":1700000000,"model":"` + mockModel + `","choices":[`
	choiceOpen    = chunkOpen + `{"index":0,"delta":`
	choiceClose   = `,"finish_reason":null}]}` + "\n\n"
	deltaOpen     = choiceOpen + `{"content":"`
	deltaClose    = `"}` + choiceClose
	fragmentOpen  = choiceOpen + `{"tool_calls":[{"index":0,"function":{"arguments":`
	fragmentClose = `}}]}` + choiceClose

	roleChunk = choiceOpen + `{"role":"assistant","content":""}` + choiceClose
	callChunk = choiceOpen + `{"tool_calls":[{"index":0,"id":"call_bench","type":"function","function":{"name":"` +
		calledTool + `","arguments":""` + fragmentClose
)

// A stream is one reply being written.
type stream struct {
	w              http.ResponseWriter
	gone, released <-chan struct{}
	buf            []byte
}

func (o *stream) play(s script) {
	if s.mode == modeStall {
		o.fallSilent()
	}
	o.w.Header().Set("Content-Type", "text/event-stream")
	o.buf = append(o.buf, roleChunk...)
	if s.mode == modeCall {
		o.buf = append(o.buf, callChunk...)
	}
	for i := range s.deltas {
		if i > 0 && s.gap > 0 && !o.wait(s.gap) {
			return
		}
		o.add(s, i)
		if (i == 0 || s.gap > 0 || len(o.buf) >= batchBytes) && !o.flush() {
			return
		}
	}
	switch s.mode {
	case modeMute:
		o.flush()
		o.fallSilent()
	case modeEndless:
		filler := bytes.Repeat([]byte("x"), batchBytes)
		o.buf = append(o.buf, deltaOpen...)
		for n := 0; n < maxLineBytes && o.flush(); n += len(filler) {
			o.buf = append(o.buf, filler...)
		}
		o.fallSilent()
	case modeCall:
		o.end("tool_calls", s.deltas)
	default:
		o.end("stop", s.deltas)
	}
}

func (o *stream) add(s script, i int) {
	if s.mode == modeCall {
		o.buf = append(strconv.AppendQuote(append(o.buf, fragmentOpen...), s.fragment(i)), fragmentClose...)
		return
	}
	_, spelled := deltaTail(i)
	o.buf = append(appendDeltaNumber(append(o.buf, deltaOpen...), i), spelled...)
	if s.mode == modeStamp {
		o.buf = strconv.AppendInt(o.buf, time.Now().UnixNano(), 10)
	}
	o.buf = append(o.buf, deltaClose...)
}

func (o *stream) end(reason string, tokens int) {
	o.buf = fmt.Appendf(o.buf, choiceOpen+`{},"finish_reason":%q}]}`+"\n\n", reason)
	o.buf = fmt.Appendf(o.buf, chunkOpen+`],"usage":{"prompt_tokens":100,"completion_tokens":%d,"total_tokens":%d}}`+"\n\ndata: [DONE]\n\n", tokens, tokens+100)
	_, _ = o.w.Write(o.buf)
}

func (o *stream) flush() bool {
	_, err := o.w.Write(o.buf)
	o.buf = o.buf[:0]
	return err == nil && http.NewResponseController(o.w).Flush() == nil
}

// fallSilent waits for the gateway to give up, and never returns.
func (o *stream) fallSilent() {
	o.wait(maxSilence)
	panic(http.ErrAbortHandler)
}

// wait pauses for d, or until the run is released. It reports whether to go on.
func (o *stream) wait(d time.Duration) bool {
	select {
	case <-o.gone:
		return false
	case <-o.released:
	case <-time.After(d):
	}
	return true
}
