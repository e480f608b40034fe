package doctor

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/xadapter/x-adapter/internal/cli/install"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/logfile"
	"github.com/xadapter/x-adapter/providers"
)

const (
	shortReplyTokens = 16
	// longReplyTokens is for a model that has spent the short reply on reasoning that it does not show.
	longReplyTokens = 1024

	// The gateway logs a request after its reply, so doctor waits for the line, among the last few.
	logWait     = time.Second
	logPoll     = 20 * time.Millisecond
	logTailSize = 200
)

// chatResult is the result of one request for a reply.
type chatResult struct {
	model string
	began time.Time
	// status is zero, and requestID empty, if no header came in time.
	status    int
	requestID string

	hasContent bool
	hasCall    bool
	finish     string
	errorCode  string
}

// checkChat counts the start of the content as an answer, since a model may think for longer than doctor waits.
func (e *checker) checkChat(ctx context.Context, name, id string, model providers.Model) Check {
	limit := timeLimit
	if isLocalModel(model) { // it may have to be loaded, and Ollama stops loading when the request ends
		limit = agentWait
		var cancel context.CancelFunc
		ctx, cancel = e.waitLonger(ctx, limit)
		defer cancel()
	}
	result := e.askForReply(ctx, id, shortRequest(id, shortReplyTokens))
	if !result.hasContent && result.finish == "length" {
		result = e.askForReply(ctx, id, shortRequest(id, longReplyTokens))
	}
	switch {
	case result.failed():
		return e.explained(ctx, Fault.of(name, "a request to %s failed", id), result)
	case result.hasContent:
		return OK.of(name, "%s answers", id)
	case result.finish != "":
		return Fault.of(name, "%s ended its reply with no text, reasoning or call", id).fixedBy(result.logCommand())
	default:
		logged := e.awaitLogLine(ctx, result)
		return Fault.of(name, "%s sent nothing within %v", id, limit).fixedBy("x-adapter doctor --chat").withExchange("", logged.Shape)
	}
}

func shortRequest(model string, maxTokens int) []byte {
	return fmt.Appendf(nil, `{"model":%s,"stream":true,"max_tokens":%d,"messages":[{"role":"user","content":"Say OK."}]}`, jsonx.Marshal(model), maxTokens)
}

// explained adds the cause of a failed request to its check. The reply's message is left out,
// since it can quote the upstream. The log has our own words for it.
func (e *checker) explained(ctx context.Context, check Check, result chatResult) Check {
	logged := e.awaitLogLine(ctx, result)
	check = check.fixedBy(result.logCommand()).withExchange(logged.UpstreamCode, logged.Shape)
	check.Code = result.errorCode
	if logged.Request.Explanation != "" {
		check.Message += ": " + logged.Request.Explanation
	}
	return check
}

func (r chatResult) failed() bool {
	return r.errorCode != "" || (r.status != 0 && r.status != http.StatusOK)
}

func (r chatResult) logCommand() string {
	if r.requestID == "" {
		return "x-adapter logs -n 5"
	}
	return install.ShellLine("x-adapter", "logs", "--request", r.requestID)
}

func (e *checker) askForReply(ctx context.Context, model string, body []byte) chatResult {
	result := chatResult{model: model, began: time.Now().Truncate(time.Millisecond)} // as the log has it
	reply := e.send(ctx, http.MethodPost, "/v1/chat/completions", body)
	result.status = reply.status
	result.requestID = reply.requestID
	for line := range bytes.Lines(reply.body) {
		result.read(bytes.TrimPrefix(line, []byte("data:")))
	}
	return result
}

// read parses an event of the stream, or an error that is the whole reply.
func (r *chatResult) read(data []byte) {
	var event struct {
		Choices []struct {
			Delta struct {
				Content   string        `json:"content"`
				Reasoning string        `json:"reasoning_content"`
				Calls     []jsonx.Value `json:"tool_calls"`
			} `json:"delta"`
			Finish string `json:"finish_reason"`
		} `json:"choices"`
		Error struct {
			Code string `json:"code"`
		} `json:"error"`
	}
	if jsonx.Unmarshal(data, &event) != nil {
		return
	}
	r.errorCode = cmp.Or(r.errorCode, event.Error.Code)
	for _, choice := range event.Choices {
		if delta := choice.Delta; delta.Content != "" || delta.Reasoning != "" || len(delta.Calls) > 0 {
			r.hasContent = true
		}
		r.hasCall = r.hasCall || len(choice.Delta.Calls) > 0
		r.finish = cmp.Or(r.finish, choice.Finish)
	}
}

// awaitLogLine returns the request's line, or an empty one if it does not come.
func (e *checker) awaitLogLine(ctx context.Context, result chatResult) (found logfile.Exchange) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), logWait)
	defer cancel()
	log := &logfile.Reader{Base: e.logFile()}
	err := log.SkipToLast(ctx, logTailSize)
	for err == nil {
		err = log.Read(ctx, func(line []byte) {
			var logged logfile.Exchange
			if jsonx.Unmarshal(line, &logged) == nil && result.isLoggedAs(logged.Request) {
				found = logged
			}
		})
		if found.Request.RequestID != "" || ctx.Err() != nil {
			break
		}
		time.Sleep(logPoll)
	}
	return found
}

// isLoggedAs matches the request's ID. If no ID came, it matches an aborted request to the same model.
func (r chatResult) isLoggedAs(line logfile.Request) bool {
	if r.requestID != "" {
		return line.RequestID == r.requestID && line.Code != ""
	}
	return line.Model == r.model && line.Kind == "aborted" && !line.Time.Before(r.began)
}
