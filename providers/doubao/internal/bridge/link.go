package bridge

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/completion"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount"
	"github.com/xadapter/x-adapter/providers/doubao/internal/turn"
	"github.com/xadapter/x-adapter/providers/internal/shape"
)

const (
	toolPaths = "/alice/office/tool_local/"
	// firstFrameWait is how long the message waits for the channel to prove that it is open.
	firstFrameWait   = 3 * time.Second
	maxQueuedUploads = 256
)

// Hub knows the turns that are live. A channel belongs to the device, and may carry
// the frames of any of them. The zero value is ready.
type Hub struct {
	links sync.Map // sandbox ID to *Link
}

// Link joins one turn to the service's tool channel.
type Link struct {
	Client        *doubaoaccount.Client
	Sandbox       *completion.Sandbox
	Tools         *Tools
	Turn          *turn.Turn
	MaxEventBytes int
	// Shape gets the count of the channel's frames.
	Shape *shape.Recorder

	hub     *Hub
	uploads chan func(context.Context) error

	mu             sync.Mutex
	conversationID string
	commands       map[string]bool
	frames         [len(frameKinds)]int
}

// Open starts the link, and returns once the message may be sent. The link ends
// with its turn, and wait returns when it has.
func (h *Hub) Open(l *Link) (wait func()) {
	l.hub, l.uploads, l.commands = h, make(chan func(context.Context) error, maxQueuedUploads), map[string]bool{}
	h.links.Store(l.Sandbox.ID, l)

	ctx, heard := l.Turn.Context(), make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		defer l.Turn.Recover()
		l.Turn.Fail(l.listen(ctx, sync.OnceFunc(func() { close(heard) })))
	})
	running.Go(func() {
		defer l.Turn.Recover()
		defer h.links.Delete(l.Sandbox.ID)
		l.Turn.Fail(l.uploadInOrder(ctx))
	})
	select {
	case <-heard:
	case <-ctx.Done():
	case <-time.After(firstFrameWait):
	}
	return running.Wait
}

// SetConversation names the turn's conversation, once that is known.
func (l *Link) SetConversation(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conversationID = id
}

func (l *Link) conversation() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.conversationID
}

type frame struct {
	Type      jsonx.Value `json:"event_type"`
	Heartbeat jsonx.Value `json:"heartbeat"`

	SandboxID  jsonx.Value `json:"sandbox_id"`
	SandBoxID  jsonx.Value `json:"sandBoxID"`
	InstanceID jsonx.Value `json:"instance_id"`

	Call    *order `json:"tool_call"`
	Command *order `json:"command"`
}

// order is a call or a command.
type order struct {
	ID        jsonx.Value `json:"id"`
	Name      jsonx.Value `json:"name"`
	Input     jsonx.Value `json:"input"`
	Option    jsonx.Value `json:"option"`
	SandboxID jsonx.Value `json:"sandbox_id"`
	NeedAck   jsonx.Value `json:"need_ack"`
}

// route drops the frames of turns that are not ours, or no longer: the channel replays old ones.
func (h *Hub) route(f *frame) {
	o := cmp.Or(f.Call, f.Command)
	if o == nil || jsonx.Text(o.ID) == "" {
		return
	}
	found, ok := h.links.Load(cmp.Or(jsonx.Text(f.SandboxID), jsonx.Text(f.SandBoxID), jsonx.Text(f.InstanceID), jsonx.Text(o.SandboxID)))
	if !ok {
		return
	}
	l := found.(*Link)
	var option struct {
		ConversationID jsonx.Value `json:"conversation_id"`
	}
	_ = jsonx.Unmarshal([]byte(jsonText(o.Option)), &option) // most calls have none
	if named, own := jsonx.Text(option.ConversationID), l.conversation(); named != "" && named != "0" && own != "" && named != own {
		return
	}
	if o == f.Call {
		l.takeCall(o)
	} else {
		l.takeCommand(o)
	}
}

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

func (l *Link) takeCall(o *order) {
	id, name, input := jsonx.Text(o.ID), jsonx.Text(o.Name), jsonText(o.Input)
	call := l.Tools.classify(l.Sandbox.ConnectorID, name, input)
	call.ID = id
	call.Answer = func(text string, isError bool) {
		l.enqueue(func(ctx context.Context) error {
			upload := resultUpload{DeviceID: l.Sandbox.DeviceID, SandboxID: l.Sandbox.ID}
			upload.Result.ID, upload.Result.Name, upload.Result.Input = id, name, input
			if output := jsonx.Marshal(toolOutput{[]textContent{{"text", text}}, isError}); name == connectorCall {
				upload.Result.Raw = string(output)
			} else {
				upload.Result.Plain = output
			}
			return l.upload(ctx, "upload_tool_call_result", &upload)
		})
	}
	l.Turn.Call(call)
}

func (l *Link) takeCommand(o *order) {
	id := jsonx.Text(o.ID)
	l.mu.Lock()
	again := l.commands[id]
	l.commands[id] = true
	l.mu.Unlock()
	if again {
		return
	}
	l.enqueue(func(ctx context.Context) error {
		ack := obey(jsonx.Text(o.Name), jsonText(o.Input), l.Sandbox.Workspace)
		if wanted := cmp.Or(jsonx.Text(o.NeedAck), string(o.NeedAck)); wanted != "true" && wanted != "1" {
			return nil
		}
		ack.DeviceID, ack.Result.ID = l.Sandbox.DeviceID, id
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

// isRefusal is true of what must be reported, never tried again.
func isRefusal(err error) bool {
	switch providers.AsError(err).Kind {
	case providers.KindAuth, providers.KindForbidden, providers.KindRateLimit, providers.KindQuota:
		return true
	default:
		return errors.Is(err, doubaoaccount.ErrBlocked)
	}
}
