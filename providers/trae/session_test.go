package trae

import (
	"strings"
	"testing"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

func TestOneSessionIDForAConversation(t *testing.T) {
	type request = providers.Request
	pro, _ := sampleModels(t)
	idOf := func(req request) string {
		req.Model = pro
		body, _ := sent(t, &req)
		if req.Session != "" && strings.Contains(body, req.Session) {
			t.Errorf("the client's identifier was sent: %s", body)
		}
		var chat chatRequest
		if err := jsonx.Unmarshal([]byte(body), &chat); err != nil {
			t.Fatal(err)
		}
		return chat.SessionID
	}
	first := []providers.Message{says(providers.System, "It is 9:00."), says(providers.User, "fix the bug")}
	later := []providers.Message{says(providers.System, "It is 9:01."), first[1], says(providers.Assistant, "Done."), says(providers.User, "go on")}
	other := []providers.Message{first[0], says(providers.User, "write a poem")}

	seen := map[string]string{}
	for name, turns := range map[string][]request{
		"unnamed": {
			{Messages: first},
			{Messages: later},
			{Messages: first, Session: "resp_1", SessionImplied: true},
			{Messages: later, Session: "resp_2", SessionImplied: true},
		},
		"another opening":  {{Messages: other}},
		"named, compacted": {{Messages: first, Session: "client-1"}, {Messages: other, Session: "client-1"}},
		"another name":     {{Messages: first, Session: "client-2"}},
	} {
		id := idOf(turns[0])
		for i, turn := range turns {
			if got := idOf(turn); got != id {
				t.Errorf("%s: turn %d has %s, want %s", name, i, got, id)
			}
		}
		if seen[id] != "" {
			t.Errorf("%q and %q share %s", name, seen[id], id)
		}
		seen[id] = name
	}
	if sessionID("1", &request{Messages: first}) == sessionID("2", &request{Messages: first}) {
		t.Error("two accounts share an ID")
	}
}
