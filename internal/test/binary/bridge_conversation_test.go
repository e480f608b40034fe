package binary

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/xadapter/x-adapter/internal/test/sim/doubaosim"
)

// say has a turn without calls, and returns its completion.
func (c *bridgeClient) say(text string) doubaosim.Completion {
	c.w.t.Helper()
	c.w.wantAnswer(c.ask(text), "A secret answer.")
	return c.w.latest()
}

func (w *bridgeFixture) wantContinued(got, earlier doubaosim.Completion, prompt string) {
	w.t.Helper()
	if got.Conversation != earlier.Conversation || got.Prompt != prompt {
		w.t.Errorf("want %q in the conversation %s, got %+v", prompt, earlier.Conversation, got)
	}
}

// wantFresh checks for a new conversation that was told the parts, in their order.
func (w *bridgeFixture) wantFresh(got doubaosim.Completion, parts ...string) {
	w.t.Helper()
	rest, found := got.Prompt, true
	for _, part := range parts {
		if _, rest, found = strings.Cut(rest, part); !found {
			break
		}
	}
	if !got.First || !found {
		w.t.Errorf("want a new conversation with %q, got %+v", parts, got)
	}
}

func TestBridgeConversationGetsOnlyWhatItHasNotSeen(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	for _, protocol := range []string{viaChat, viaResponses, viaMessages} {
		c := w.chatter(protocol)
		c.protocol = protocol
		first := c.say("secret 0")
		if want := "系统指令:\nA secret instruction.\n\n用户消息:\nsecret 0"; !first.First || first.Prompt != want {
			t.Errorf("the first turn is %+v", first)
		}
		for i := 1; i < 7; i++ { // until the cursor has two digits
			w.wantContinued(c.say(fmt.Sprint("secret ", i)), first, fmt.Sprint("secret ", i))
		}

		c.addText("user", "secret unsent")
		c.addText("assistant", "secret from another model")
		if got := c.say("secret after it"); got.Conversation != first.Conversation || strings.Contains(got.Prompt, "secret 6") {
			t.Errorf("after a turn elsewhere: %+v", got)
		}
		wantText(t, w.latest().Prompt, "secret unsent", "secret from another model", "secret after it")

		c.history, c.system = nil, ""
		w.wantContinued(c.say("secret alone"), first, "secret alone")
	}
	w.wantRequests(doubaosim.ModifyPath, 0)

	keyless := w.chatter("")
	keyless.say("secret 0")
	w.wantFresh(keyless.say("secret 1"), "用户消息:\nsecret 0\n\n助手历史回复:\nA secret answer.\n\n用户消息:\nsecret 1")
}

func TestBridgeConversationIsNotCorruptedUnderItsKey(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	c := w.chatter("s")
	first := c.say("secret 0")

	title := w.chatter("s")
	title.system = "Write a secret title."
	w.wantFresh(title.say("secret 0"), title.system, "secret 0")
	w.wantContinued(c.say("secret 1"), first, "secret 1")

	instructed := c
	instructed.system = "Another secret instruction."
	w.wantFresh(instructed.say("secret aside"), instructed.system, "secret 0", "secret 1", "secret aside")
	w.wantContinued(c.say("secret 2"), first, "secret 2")

	compacted := w.chatter("s")
	compacted.addText("user", "A secret summary.")
	compacted.addText("assistant", "Noted.")
	rewritten := compacted.say("secret anew")
	w.wantFresh(rewritten, c.system, "A secret summary.", "Noted.", "secret anew")
	w.wantContinued(c.say("secret 3"), first, "secret 3")
	w.wantContinued(compacted.say("secret again"), rewritten, "secret again")

	other := c
	other.session = "another"
	w.wantFresh(other.say("secret 4"), "secret 0", "secret 4")
}

func TestBridgeTitleRequestLeavesAParkedTurnAlone(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	c := w.agent("s")
	call := c.call()
	title := w.chatter("s")
	title.system = "Write a secret title."
	w.wantFresh(title.say(weatherQuestion), title.system)
	c.finish(call)
}

func TestBridgeConversationNamedByTheClient(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	old := doubaosim.Completion{Conversation: doubaosim.OldConversation}
	c := w.chatter("s")
	c.system, c.extra = "", fmt.Sprintf(`"metadata":{"conversation_id":%q}`, old.Conversation)
	w.wantContinued(c.say("secret 0"), old, "secret 0")
	w.wantRequests(doubaosim.ModifyPath, 1) // its model was unknown

	c = w.chatter("another")
	c.extra = fmt.Sprintf(`"conversation_id":%q`, old.Conversation)
	if got := c.say("secret 1"); got.Conversation != old.Conversation || !strings.HasSuffix(got.Prompt, "secret 1") {
		t.Errorf("under other instructions and another key: %+v", got)
	}
}

func TestBridgeConversationTakesItsTurnsOneAtATime(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	replies := make(chan bridgeReply)
	for i := range 8 {
		c := w.chatter(fmt.Sprint(i))
		c.extra = fmt.Sprintf(`"conversation_id":%q`, doubaosim.OldConversation)
		go func() { replies <- c.ask("A secret.") }()
	}
	for range 8 {
		if r := <-replies; r.text != "A secret answer." {
			t.Errorf("HTTP %d: %s", r.status, r.raw)
		}
	}
}

func TestBridgeConversationChangesModelEffortAndRuntime(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t)
	c := w.chatter("s")
	first := c.say("secret 0")
	for _, step := range []struct {
		model, asked, key, effort string
		modifications             int
	}{
		{"auto", "high", "9", "high", 0},
		{"auto", "none", "9", "low", 1},
		{"pro", "", "5", "medium", 2}, // the catalog's default
		{"gpt-sol", "xhigh", "2123520258", "high", 3},
		{"gpt-sol", "", "2123520258", "high", 3},
		{"simulated-v2", "xhigh", "person-simulated-v2-261017", "max", 4},
		{"simulated-5-5", "medium", "5255447810", "medium", 5},
		{"auto", "medium", "9", "medium", 6},
	} {
		c.model, c.extra = "doubao-work-"+step.model, ""
		if step.asked != "" {
			c.extra = fmt.Sprintf(`"reasoning_effort":%q`, step.asked)
		}
		if got := c.say("secret"); got.Conversation != first.Conversation || got.Model != step.key || got.Effort != step.effort {
			t.Errorf("%+v gave %+v", step, got)
		}
		w.wantRequests(doubaosim.ModifyPath, step.modifications)
	}

	c.tools = []string{weatherCall.Name}
	c.finish(c.call())
	c.tools = nil
	w.wantContinued(c.say("secret again"), first, "secret again")
}

func TestBridgeConversationsAreCapped(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t, "DOUBAO_SESSION_MAX_ENTRIES=2")
	a, b, c := w.chatter("a"), w.agent("b"), w.chatter("c")
	first := a.say("secret 0")
	b.finish(b.call())
	workspace := w.latest().Workspace
	a.say("secret 1")
	c.say("secret 0")
	w.wantContinued(a.say("secret 2"), first, "secret 2")
	until(t, "the forgotten conversation's workspace is gone", func() bool {
		_, err := os.Stat(workspace)
		return os.IsNotExist(err)
	})
	b.tools = nil
	w.wantFresh(b.say("secret 1"), weatherQuestion, "[tool_use ", "[tool_result ", weatherResult, "secret 1")
}

func TestBridgeConversationsExpire(t *testing.T) {
	t.Parallel()
	w := newBridgeFixture(t, "DOUBAO_SESSION_TTL_MS=50")
	c := w.chatter("s")
	c.say("secret 0")
	time.Sleep(150 * time.Millisecond)
	w.wantFresh(c.say("secret 1"), "secret 0", "secret 1")
}
