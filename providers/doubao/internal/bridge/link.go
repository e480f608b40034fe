package bridge

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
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
	l.hub = h
	l.uploads = make(chan func(context.Context) error, maxQueuedUploads)
	l.commands = map[string]bool{}
	h.links.Store(l.Sandbox.ID, l)

	ctx := l.Turn.Context()
	heard := make(chan struct{})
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

	Call    *instruction `json:"tool_call"`
	Command *instruction `json:"command"`
}

// instruction is a call or a command.
type instruction struct {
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
	named := jsonx.Text(option.ConversationID)
	own := l.conversation()
	if named != "" && named != "0" && own != "" && named != own {
		return
	}
	if o == f.Call {
		l.takeCall(o)
	} else {
		l.takeCommand(o)
	}
}
