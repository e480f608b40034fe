package doctor

import (
	"bytes"
	"context"
	"fmt"
	"net/http"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

// checkChat takes the start of a reply for an answer, since a model may think for longer than doctor waits.
func (e *exam) checkChat(ctx context.Context, name, model string) Check {
	body := fmt.Appendf(nil, `{"model":%s,"stream":true,"max_tokens":16,"messages":[{"role":"user","content":"Say OK."}]}`, jsonx.Marshal(model))
	status, reply, _ := e.send(ctx, http.MethodPost, "/v1/chat/completions", body) // status tells
	if status == 0 {
		return Fault.of(name, "%s sent nothing within %v", model, patience).run("x-adapter doctor --chat")
	}
	check := OK.of(name, "%s answers", model)
	// The message is left out, since it can quote the upstream. The log has our own words for it.
	if code := errorCodeIn(reply); code != "" || status != http.StatusOK {
		check = Fault.of(name, "a request to %s failed", model).run("x-adapter logs -n 5")
		check.Code = code
	}
	return check
}

// errorCodeIn reads an error that is the whole reply, or an event of its stream.
func errorCodeIn(reply []byte) string {
	for line := range bytes.Lines(reply) {
		var event struct {
			Error struct {
				Code string `json:"code"`
			} `json:"error"`
		}
		if jsonx.Unmarshal(bytes.TrimPrefix(line, []byte("data:")), &event) == nil && event.Error.Code != "" {
			return event.Error.Code
		}
	}
	return ""
}
