package update

import (
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/control"
)

// crashLoop is a gateway that its manager has started again each time that it is asked.
type crashLoop struct {
	control.Gateway
	url    string
	starts atomic.Int32
}

func (c *crashLoop) Status() control.Daemon {
	return control.Daemon{PID: int(c.starts.Add(1)), URL: c.url, State: control.Serving}
}

func TestAGatewayThatKeepsEndingIsNotHealthy(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("/tmp", "xa") // t.TempDir is too long for a Unix socket on macOS
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	healthy := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer healthy.Close()
	socket, err := control.Listen(dir, &crashLoop{url: healthy.URL})
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()

	g := gateway{cfg: &config.Config{RuntimeDir: dir}}
	if _, err := g.awaitHealthy(t.Context()); err == nil || err.Error() != "it ended soon after its start" {
		t.Errorf("got %v", err)
	}
}
