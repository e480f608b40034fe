package bridge

import (
	"context"
	"errors"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
)

type textContent struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type toolOutput struct {
	Content []textContent `json:"content"`
	IsError bool          `json:"isError"`
}

type resultUpload struct {
	DeviceID  string `json:"device_id"`
	SandboxID string `json:"sandbox_id"`
	Result    struct {
		ID    string `json:"id"`
		Name  string `json:"name"`
		Input string `json:"tool_input"`
		// A connector's result is JSON text; a platform tool's fields stand here themselves.
		Raw   string      `json:"raw_result,omitzero"`
		Plain jsonx.Value `json:",embed"`
	} `json:"tool_result"`
}

func (l *Link) takeCall(o *instruction) {
	id := jsonx.Text(o.ID)
	name := jsonx.Text(o.Name)
	input := jsonText(o.Input)
	call := l.Tools.classify(l.Sandbox.ConnectorID, name, input)
	call.ID = id
	call.Answer = func(text string, isError bool) {
		l.enqueue(func(ctx context.Context) error {
			upload := resultUpload{DeviceID: l.Sandbox.DeviceID, SandboxID: l.Sandbox.ID}
			upload.Result.ID = id
			upload.Result.Name = name
			upload.Result.Input = input
			output := jsonx.Marshal(toolOutput{Content: []textContent{{Type: "text", Text: text}}, IsError: isError})
			if name == connectorCall {
				upload.Result.Raw = string(output)
			} else {
				upload.Result.Plain = output
			}
			return l.upload(ctx, "upload_tool_call_result", &upload)
		})
	}
	l.Turn.Call(call)
}

func (l *Link) takeCommand(o *instruction) {
	id := jsonx.Text(o.ID)
	l.mu.Lock()
	again := l.commands[id]
	l.commands[id] = true
	l.mu.Unlock()
	if again {
		return
	}
	l.enqueue(func(ctx context.Context) error {
		ack := runCommand(jsonx.Text(o.Name), jsonText(o.Input), l.Sandbox.Workspace)
		if !doubaoaccount.IsSet(o.NeedAck) {
			return nil
		}
		ack.DeviceID = l.Sandbox.DeviceID
		ack.Result.ID = id
		return l.upload(ctx, "upload_command_result", ack)
	})
}

func (l *Link) enqueue(upload func(context.Context) error) {
	select {
	case l.uploads <- upload:
	default:
		l.Turn.Fail(l.Client.Invalid("calls faster than it takes their results"))
	}
}

func (l *Link) uploadInOrder(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case upload := <-l.uploads:
			if err := upload(ctx); err != nil {
				return err
			}
		}
	}
}

// upload tries twice, since without the result the turn is lost.
func (l *Link) upload(ctx context.Context, name string, body any) error {
	request := doubaoaccount.Request{Path: toolPaths + name, ConversationID: l.conversation(), Body: body}
	err := l.Client.Call(ctx, request, nil)
	if err != nil && !isRefusal(err) && ctx.Err() == nil {
		err = l.Client.Call(ctx, request, nil)
	}
	return err
}

// isRefusal reports whether the service refused the request, which must then not be retried.
func isRefusal(err error) bool {
	switch providers.AsError(err).Kind {
	case providers.KindAuth, providers.KindForbidden, providers.KindRateLimit, providers.KindQuota:
		return true
	default:
		return errors.Is(err, doubaoaccount.ErrBlocked)
	}
}
