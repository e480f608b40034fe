package gateway

import (
	"cmp"
	"net/http"

	"github.com/xadapter/x-adapter/internal/capture"
	"github.com/xadapter/x-adapter/providers"
)

// endRecording hands a request that was captured to the recorder, once the client has been sent all of its reply.
func (s *requestState) endRecording(failure *providers.Error) {
	if s.recording == nil {
		return
	}
	outcome := capture.Outcome{Model: s.route.ID, Status: http.StatusOK, Dropped: s.dropped, Fallback: s.chain.summary()}
	if causes := s.chain.causes(); causes != "" {
		outcome.Fallback += ": " + causes
	}
	if s.request != nil {
		outcome.Model = cmp.Or(outcome.Model, s.request.ModelName)
	}
	if failure != nil {
		outcome.Status = failure.HTTPStatus()
		outcome.ErrorCode = failure.Code
		outcome.Error = failure.Explain()
	}
	if s.streamStarted() {
		s.recordAnswer()
	}
	s.recording.End(outcome, s.set.Secrets())
}

// recordAnswer writes out what a stream has said, which is hard to read from its deltas.
func (s *requestState) recordAnswer() {
	for _, block := range s.writer.reply.Blocks {
		switch block.Kind {
		case providers.TextPart:
			s.recording.Answered(block.Text.String() + "\n")
		case providers.ReasoningPart:
			s.recording.Answered("[reasoning] " + block.Text.String() + "\n")
		case providers.CallPart:
			s.recording.Answered("[call " + block.Name + "] " + block.Text.String() + "\n")
		}
	}
}
