package conformance

import (
	"fmt"
	"net/http/httptest"
	"regexp"
	"sync"
	"testing"

	"github.com/xadapter/x-adapter/internal/test/sim"
	"github.com/xadapter/x-adapter/internal/test/sim/doubaosim"
	"github.com/xadapter/x-adapter/providers/doubao"
)

var sessionMark = regexp.MustCompile(`mark-\d+`)

// markedModel makes two calls and answers, and puts the mark of the prompt on everything.
func markedModel(c sim.Conversation) sim.Reply {
	mark, results := sessionMark.FindString(c.Turns[0].Text), c.Results()
	if len(results) == 2 {
		return sim.Reply{Text: fmt.Sprint(results)}
	}
	return sim.Reply{Reasoning: mark + "?", Text: mark + "!", Calls: []sim.Call{{Name: "probe", Arguments: fmt.Sprintf(`{"mark":%q}`, mark)}}}
}

// toolDialects has each protocol's request, given its history, and its result, given an id and a text.
var toolDialects = map[string]struct{ request, result string }{
	chatAPI.name: {
		`{"tools":[{"type":"function","function":{"name":"probe"}}],"messages":[%s]}`,
		`{"role":"tool","tool_call_id":%q,"content":%q}`,
	},
	responsesAPI.name: {
		`{"tools":[{"type":"function","name":"probe"}],"input":[%s]}`,
		`{"type":"function_call_output","call_id":%q,"output":%q}`,
	},
	messagesAPI.name: {
		`{"tools":[{"name":"probe","input_schema":{"type":"object"}}],"messages":[%s]}`,
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":%q,"content":%q}]}`,
	},
}

// The channel belongs to the device, so each session's frames travel on another's
// channel, and are replayed as channels open and close.
func TestDoubaoSessionsStayApart(t *testing.T) {
	const sessions = 100
	upstream := doubaosim.New(markedModel)
	server := httptest.NewServer(upstream)
	t.Cleanup(server.Close)
	t.Cleanup(upstream.Close)
	account := upstream.Account()
	settings := fmt.Sprintf("[providers.doubao]\nbase_url = %q\ncookie = %q\ncommon_query = %q\nuser_agent = %q\n",
		server.URL, account.Cookie, sim.JSON(account.Query), account.UserAgent)
	g := new(rig).start(t, settings, doubao.Factory())

	var parked, done sync.WaitGroup
	parked.Add(sessions)
	for i := range sessions {
		done.Go(func() {
			park := sync.OnceFunc(parked.Done)
			defer park()
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				markedSession(t, g, i, func() {
					park()
					parked.Wait()
				})
			})
		})
	}
	done.Wait()
	must(t, len(upstream.Refusals()) == 0, "Doubao refused %q", upstream.Refusals())
	must(t, len(upstream.Completions()) == sessions, "there were %d completions", len(upstream.Completions()))
}

// markedSession calls meet while its first call is outstanding.
func markedSession(t *testing.T, g *rig, i int, meet func()) {
	p, mark := protocols[i%3], fmt.Sprint("mark-", i)
	options := fmt.Sprintf(`{"model":"doubao-work-auto","stream":%t}`, i%2 == 0)
	if i%5 > 0 {
		options = fmt.Sprintf(`{"metadata":{"session_id":%q},%s`, mark, options[1:])
	}
	dialect, history := toolDialects[p.name], fmt.Sprintf(`{"role":"user","content":%q}`, mark)
	var text, reasoning string
	for step := range 3 {
		got := g.post(t, p, p.request(options, fmt.Sprintf(dialect.request, history)))
		must(t, got.failure == nil, "%s", got.raw)
		text, reasoning = text+got.text, reasoning+got.reasoning
		if step == 2 {
			must(t, got.finish == "stop", "%s", got.raw)
			break
		}
		must(t, len(got.calls) == 1 && got.calls[0].equal(call{Name: "probe", Arguments: fmt.Appendf(nil, `{"mark":%q}`, mark)}), "%s", got.raw)
		history += "," + got.replay + "," + fmt.Sprintf(dialect.result, got.calls[0].id, fmt.Sprint(mark, "/", step))
		meet()
	}
	must(t, text == fmt.Sprintf("%[1]s!%[1]s![%[1]s/0 %[1]s/1]", mark) && reasoning == mark+"?"+mark+"?", "the text is %q and the reasoning %q", text, reasoning)
}
