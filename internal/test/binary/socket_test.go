package binary

import (
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"
)

func dialSocket(t *testing.T, url string) *websocket.Conn {
	t.Helper()
	conn, _, err := websocket.Dial(t.Context(), url+"/v1/responses", nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.CloseNow() })
	return conn
}

// beginOnSocket returns once the reply has started.
func beginOnSocket(t *testing.T, url string) *websocket.Conn {
	t.Helper()
	conn := dialSocket(t, url)
	if err := conn.Write(t.Context(), websocket.MessageText, []byte(`{"type":"response.create","model":"slow-m","input":"hi"}`)); err != nil {
		t.Fatal(err)
	}
	_, first, err := conn.Read(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, string(first), "response.created")
	return conn
}

// readUntilShutdown returns the messages before the gateway's closing handshake.
func readUntilShutdown(t *testing.T, conn *websocket.Conn) string {
	t.Helper()
	var all strings.Builder
	for {
		_, message, err := conn.Read(t.Context())
		if websocket.CloseStatus(err) == websocket.StatusGoingAway {
			return all.String()
		}
		if err != nil {
			t.Fatalf("the socket was cut after %q: %v", all.String(), err)
		}
		all.Write(message)
	}
}

func TestADrainClosesEachSocketOnceItIsIdle(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	slow, resume := pausingEndpoint(t)
	h.write(t, tomlFile, "[server]\ndrain_timeout = '1h'\n"+slow)
	running := h.start(t)
	idle, busy := dialSocket(t, running.URL), beginOnSocket(t, running.URL)
	h.ok(t, "reload")
	if err := syscall.Kill(running.PID, syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if got := readUntilShutdown(t, idle); got != "" {
		t.Errorf("the idle socket got %s", got)
	}
	close(resume)
	wantText(t, readUntilShutdown(t, busy), "second half", "response.completed")
}

func TestASocketThatOutlastsTheDrainGetsAnError(t *testing.T) {
	t.Parallel()
	h := daemonHome(t)
	slow, _ := pausingEndpoint(t)
	h.write(t, tomlFile, "[server]\ndrain_timeout = '10ms'\n"+slow)
	running := h.start(t)
	busy := beginOnSocket(t, running.URL)
	if err := syscall.Kill(running.PID, syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	wantText(t, readUntilShutdown(t, busy), "response.failed", `"code":"shutting_down"`)
}
