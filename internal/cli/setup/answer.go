package setup

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// Question is what Ask sends.
const Question = "Say hello in one short sentence."

// Ask sends Question through the gateway, as a client would, and returns the model's text.
// The gateway's own limits bound the wait.
func Ask(ctx context.Context, gatewayURL, token, model string) (string, error) {
	question := fmt.Appendf(nil, `{"model":%s,"messages":[{"role":"user","content":%s}]}`, jsonx.Marshal(model), jsonx.Marshal(Question))
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, gatewayURL+"/v1/chat/completions", bytes.NewReader(question))
	if err != nil {
		return "", err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Authorization", "Bearer "+token)
	status, body, err := sendDirectly(req)
	if err != nil {
		return "", noAnswer("the request to the gateway failed: " + err.Error())
	}
	var reply struct {
		Choices []struct {
			Message struct {
				Content string `json:"content"`
			} `json:"message"`
		} `json:"choices"`
		Error struct {
			Code    string `json:"code"`
			Message string `json:"message"`
		} `json:"error"`
	}
	if jsonx.Unmarshal(body, &reply) != nil {
		return "", noAnswer(fmt.Sprintf("the gateway's reply, with the status %d, is not JSON", status))
	}
	if failure := reply.Error; failure.Message != "" {
		return "", &providers.Error{Code: cmp.Or(failure.Code, "no_answer"), Message: model + " did not answer", Detail: failure.Message}
	}
	if len(reply.Choices) == 0 || strings.TrimSpace(reply.Choices[0].Message.Content) == "" {
		return "", noAnswer(model + " ended its reply with no text")
	}
	return reply.Choices[0].Message.Content, nil
}

func noAnswer(cause string) error {
	return &providers.Error{Code: "no_answer", Message: cause, Hint: "run: x-adapter doctor --chat"}
}
