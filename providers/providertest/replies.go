package providertest

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

// headStart lets a request that was sent in the background arrive.
const headStart = 200 * time.Millisecond

func checkLazy(s *suite) error {
	return s.tryTurn("before the stream is ranged over", func(tr *trial, req *providers.Request) error {
		before := tr.upstream.requests.Load()
		tr.Provider.Stream(tr.ctx, req)
		time.Sleep(headStart)
		if tr.upstream.requests.Load() != before {
			return errors.New("the upstream was called")
		}
		return nil
	})
}

func checkReply(s *suite) error {
	return errors.Join(s.tryTurn("in a plain turn", (*trial).getText), s.tryTurn("in a turn with a tool", (*trial).useTool))
}

func (tr *trial) getText(req *providers.Request) error {
	got, err := tr.succeed(req)
	if err == nil && !got.has(providers.Text) {
		return errors.New("the reply has no text")
	}
	return err
}

// useTool answers the model's calls, if it makes any.
func (tr *trial) useTool(req *providers.Request) error {
	got, err := tr.play(withTool(req))
	if err != nil {
		return err
	}
	if got.err != nil && providers.AsError(got.err).Kind != providers.KindUnsupported {
		return fmt.Errorf("the turn failed: %w", got.err)
	}
	calls := got.calls()
	if len(calls) > 1 && tr.Provider.Describe().SerialCalls {
		return fmt.Errorf("%d calls came in one reply, in spite of SerialCalls", len(calls))
	}
	if len(calls) == 0 {
		return nil
	}
	results := providers.Message{Role: providers.User}
	for _, call := range calls {
		results.Parts = append(results.Parts, providers.Part{Kind: providers.ResultPart, CallID: call.CallID, Content: text("rain")})
	}
	req.Messages = append(req.Messages, providers.Message{Role: providers.Assistant, Parts: calls}, results)
	return tr.getText(req)
}

// withTool also sets what an upstream may lack, to bring out Dropped events.
func withTool(req *providers.Request) *providers.Request {
	req.Tools = []providers.Tool{{
		Name: "weather", Description: "The weather in a city.",
		Schema: json.RawMessage(`{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}`),
	}}
	req.Temperature, req.Stop, req.MaxOutputTokens = new(0.5), []string{"THE END"}, 1000
	return req
}

func checkRequest(s *suite) error {
	unchanged := func(tr *trial, req *providers.Request) error {
		before := snapshot(req)
		if _, err := tr.play(req); err != nil {
			return err
		}
		if after := snapshot(req); after != before {
			return fmt.Errorf("the request was changed from %s to %s", before, after)
		}
		return nil
	}
	return errors.Join(
		s.tryTurn("in a plain turn", unchanged),
		s.tryTurn("in a turn with a tool", func(tr *trial, req *providers.Request) error { return unchanged(tr, withTool(req)) }),
	)
}
