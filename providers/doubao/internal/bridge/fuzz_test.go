package bridge

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"golang.org/x/net/http/httpguts"

	"github.com/xadapter/x-adapter/internal/test/fuzztest"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/doubao/internal/completion"
	"github.com/xadapter/x-adapter/providers/doubao/internal/doubaoaccount/accounttest"
	"github.com/xadapter/x-adapter/providers/doubao/internal/turn"
	"github.com/xadapter/x-adapter/providers/internal/shape"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// FuzzChannel checks that frames have the same effect however their bytes are split
// and when the service replays them, and none on a turn that they do not name.
func FuzzChannel(f *testing.F) {
	const sandbox = "sandbox-00000000-0000-4000-8000-000000000021"
	// No frame can name this workspace, so a command is refused before it touches a file.
	own := completion.Sandbox{ID: sandbox, DeviceID: "device", ConnectorID: "40000000000000001", Workspace: filepath.Join(f.TempDir(), "absent")}
	other := own
	other.ID = uuid.NewString()

	frame := func(fields string) string { return `data: {"sandBoxID":"` + sandbox + `",` + fields + "}\n\n" }
	for _, seed := range append(fuzztest.Samples(f, "../../testdata/bridge/*channel.sse"),
		frame(`"tool_call":{"id":1,"name":"Bash","input":{"command":"ls","justification":"j"},"option":"{\"conversation_id\":7}"}`)+
			frame(`"tool_call":{"id":2,"name":"Bash","input":{},"option":{"conversation_id":"8"}}`),
		frame(`"tool_call":{"id":1,"name":"connector.call","input":{"connector_id":40000000000000001,"remote_tool_name":"x_adapter_wait"}}`)+
			frame(`"tool_call":{"id":2,"name":"connector.call","input":{"connector_id":40000000000000001,"remote_tool_name":"get_weather","arguments":{"a":1}}}`),
		frame(`"tool_call":{"id":1,"name":"Write"}`)+frame(`"command":{"id":1,"name":"other","need_ack":1}`),
	) {
		f.Add(seed, []byte{40, 0, 255})
	}
	f.Fuzz(func(t *testing.T, frames string, sizes []byte) {
		if strings.Count(frames, "data") >= maxQueuedUploads {
			t.Skip("the uploads are taken only after the last frame")
		}
		frames = "id: 0\n" + frames + "\n\n"
		synctest.Test(t, func(t *testing.T) {
			once := play(t, &own, strings.NewReader(frames))
			if replayed := play(t, &own, fuzztest.Pieces(frames+frames, sizes, io.EOF)); !reflect.DeepEqual(once, replayed) {
				t.Fatalf("once:             %+v\ntwice, in pieces: %+v", once, replayed)
			}
			if foreign := play(t, &other, strings.NewReader(frames)); len(foreign.uploads) > 0 || len(foreign.client.Events) != 1 {
				t.Fatalf("another turn's frames led to %+v", foreign)
			}
		})
	})
}

// effect is the client's first response, and what the service gets back.
type effect struct {
	client  fuzztest.Transcript
	uploads []string
}

// play runs a turn whose channel carries frames, with a client that answers its call.
func play(t *testing.T, sandbox *completion.Sandbox, frames io.Reader) (got effect) {
	tools, err := NewTools(&providers.Request{Tools: []providers.Tool{{Name: "get_weather"}, {Name: "Bash"}}}, true)
	if err != nil {
		t.Fatal(err)
	}
	link := &Link{
		Shape:   shape.New(),
		Sandbox: sandbox, Tools: tools, MaxEventBytes: fuzztest.MaxEventBytes, conversationID: "7",
		hub: &Hub{}, uploads: make(chan func(context.Context) error, maxQueuedUploads), commands: map[string]bool{},
		Turn: turn.Start(t.Context(), turn.Options{
			Wait: time.Minute, Limit: time.Hour, MaxBuffered: 1 << 20, NameCall: func(id string) string { return id }, Log: slog.New(slog.DiscardHandler),
		}),
		Client: accounttest.On(t, func(req *http.Request) io.Reader {
			if strings.HasSuffix(req.URL.Path, "/chunk_stream") {
				return frames
			}
			body, _ := io.ReadAll(req.Body) // it is in memory
			got.uploads = append(got.uploads, string(body))
			return strings.NewReader("{}")
		}),
	}
	link.hub.links.Store(sandbox.ID, link)
	c := channel{Link: link, heard: func() {}}
	_ = fuzztest.Failure(t, c.connect(t.Context())) // any classified end will do
	if !httpguts.ValidHeaderFieldValue(c.lastEventID) {
		t.Fatalf("no reconnect could send the event ID %q", c.lastEventID)
	}

	defer time.AfterFunc(time.Second, link.Turn.End).Stop()
	respond := func(results ...turn.Result) fuzztest.Transcript {
		return fuzztest.Record(t, upstream.Stream(func(emit upstream.Emit) error { return link.Turn.Respond(t.Context(), results, "", emit) }))
	}
	got.client = respond()
	var callID string
	if events := got.client.Events; len(events) > 1 {
		call, arguments := events[0], events[1].Text
		if call.Name != "get_weather" && call.Name != "Bash" || json.Unmarshal([]byte(arguments), new(struct{})) != nil || arguments == "null" {
			t.Fatalf("the client cannot run %+v", events)
		}
		callID = call.CallID
		respond(turn.Result{CallID: callID, Text: "the result"})
	}
	link.Turn.Wait()
	for len(link.uploads) > 0 {
		if err := (<-link.uploads)(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	checkUploads(t, got.uploads, callID)
	slices.Sort(got.uploads) // the channel answers commands and the turn answers calls, each at its own pace
	return got
}

// checkUploads wants each call and command answered at most once, and the client's
// result to go to the call that the client got, if it got one.
func checkUploads(t *testing.T, uploads []string, callID string) {
	answered, delivered := map[[2]string]bool{}, ""
	for _, body := range uploads {
		var upload struct {
			Call struct {
				ID      string        `json:"id"`
				Raw     string        `json:"raw_result"`
				Content []textContent `json:"content"`
			} `json:"tool_result"`
			Command struct {
				ID string `json:"id"`
			} `json:"command_result"`
		}
		err := json.Unmarshal([]byte(body), &upload)
		key := [2]string{upload.Call.ID, upload.Command.ID}
		if err != nil || !utf8.ValidString(body) || key == [2]string{} || answered[key] {
			t.Fatalf("%q is malformed or a second answer: %v", body, err)
		}
		answered[key] = true
		if content := upload.Call.Content; strings.Contains(upload.Call.Raw, `"the result"`) || len(content) == 1 && content[0].Text == "the result" {
			delivered += upload.Call.ID
		}
	}
	if delivered != callID {
		t.Fatalf("the result of call %q went to %q", callID, delivered)
	}
}
