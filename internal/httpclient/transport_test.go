package httpclient

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/test/sim/simnet"
	"github.com/xadapter/x-adapter/providers"
)

// network is a client and a server joined by pipes, which synctest's clock needs.
type network struct {
	t         *testing.T
	client    *http.Client
	links     simnet.Links
	accepted  chan net.Conn
	received  atomic.Int32
	slept     time.Duration
	addresses []string
}

func (n *network) Accept() (net.Conn, error) {
	conn, ok := <-n.accepted
	if !ok {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (n *network) Close() error   { close(n.accepted); return nil }
func (n *network) Addr() net.Addr { return &net.TCPAddr{} }

// ServeHTTP answers after a second, and ends its reply after the pause in the query.
func (n *network) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	n.received.Add(1)
	_, _ = io.Copy(io.Discard, r.Body)
	time.Sleep(time.Second)
	_ = http.NewResponseController(w).Flush()
	pause, _ := time.ParseDuration(r.URL.RawQuery)
	select {
	case <-time.After(pause):
	case <-r.Context().Done():
		panic(http.ErrAbortHandler)
	}
}

func onNetwork(t *testing.T, http2 bool, test func(*testing.T, *network)) {
	certified := httptest.NewTLSServer(nil) // for its certificate only
	certified.Close()
	roots := x509.NewCertPool()
	roots.AddCert(certified.Certificate())

	synctest.Test(t, func(t *testing.T) {
		client, err := New(config.Defaults())
		if err != nil {
			t.Fatal(err)
		}
		n := &network{t: t, client: client, accepted: make(chan net.Conn), addresses: []string{"home"}}
		protocols := &http.Protocols{}
		protocols.SetHTTP1(!http2)
		protocols.SetHTTP2(http2)
		own := client.Transport.(*transport)
		own.machine.readSlept = func() time.Duration { return n.slept }
		own.machine.readAddresses = func() []string { return n.addresses }
		own.template.TLSClientConfig = &tls.Config{RootCAs: roots}
		own.template.DialContext = func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			n.accepted <- n.links.Add(far)
			return near, nil
		}
		own.retire(own.pool)

		server := &http.Server{Handler: n, Protocols: protocols, TLSConfig: &tls.Config{Certificates: certified.TLS.Certificates}}
		go func() { _ = server.ServeTLS(n, "", "") }()
		test(t, n)
		n.links.Sever()
		_ = server.Close()
		time.Sleep(time.Minute)
	})
}

func onBothProtocols(t *testing.T, test func(*testing.T, *network)) {
	t.Run("HTTP1", func(t *testing.T) { onNetwork(t, false, test) })
	t.Run("HTTP2", func(t *testing.T) { onNetwork(t, true, test) })
}

func (n *network) postWith(ctx context.Context, pause time.Duration) error {
	req := httptest.NewRequestWithContext(ctx, http.MethodPost, "https://127.0.0.1/?"+pause.String(), strings.NewReader("prompt"))
	req.RequestURI = ""
	resp, err := n.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, err = io.Copy(io.Discard, resp.Body)
	return err
}

// post gives up after four minutes, as the gateway does.
func (n *network) post(pause time.Duration) error {
	ctx, cancel := context.WithTimeoutCause(n.t.Context(), 4*time.Minute, &providers.Error{Kind: providers.KindTimeout})
	defer cancel()
	return n.postWith(ctx, pause)
}

func (n *network) fillPool() {
	var requests sync.WaitGroup
	for range 8 {
		requests.Go(func() {
			if err := n.post(0); err != nil {
				n.t.Error(err)
			}
		})
	}
	requests.Wait()
	synctest.Wait()
	n.received.Store(0)
}

func (n *network) wantFailuresOfEight(want int) {
	n.t.Helper()
	n.received.Store(0)
	failures := 0
	for range 8 {
		if n.post(0) != nil {
			failures++
		}
	}
	if received := int(n.received.Load()); failures != want || received != 8-want {
		n.t.Errorf("%d requests failed and %d arrived, want %d failures and none sent again", failures, received, want)
	}
}

func TestAPoolOfDeadConnectionsCostsOneRequest(t *testing.T) {
	for _, failure := range []simnet.Failure{simnet.Silent, simnet.Reset} {
		onBothProtocols(t, func(_ *testing.T, n *network) {
			n.fillPool()
			n.links.Break(failure)
			n.wantFailuresOfEight(1)
		})
	}
}

func TestAReplyThatBreaksOffIsThatOneRequest(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, n *network) {
		n.fillPool()
		time.AfterFunc(2*time.Second, func() { n.links.Break(simnet.Silent) })
		if n.post(5*time.Second) == nil {
			t.Error("the reply arrived")
		}
		n.wantFailuresOfEight(0)
	})
}

func TestASleepOrALostAddressCostsNoRequest(t *testing.T) {
	for _, change := range []func(*network){
		func(n *network) { n.slept += 3 * time.Second },
		func(n *network) { n.addresses = []string{"office"} },
	} {
		onBothProtocols(t, func(_ *testing.T, n *network) {
			n.fillPool()
			n.links.Break(simnet.Silent)
			change(n)
			n.wantFailuresOfEight(0)
		})
	}
}

func TestPingsFindASilentHTTP2ConnectionWithin30Seconds(t *testing.T) {
	onNetwork(t, true, func(t *testing.T, n *network) {
		n.fillPool()
		n.links.Break(simnet.Silent)
		began := time.Now()
		first, second := n.post(0), n.post(0)
		if took := time.Since(began); first == nil || second != nil || took > 30*time.Second {
			t.Errorf("got %v, then %v, after %v", first, second, took)
		}

		n.links.Break(simnet.Silent)
		time.Sleep(30 * time.Second)
		n.wantFailuresOfEight(0)
	})
}

func TestAConnectionOutlastsASlowModelAndAPauseOfFiveMinutes(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, n *network) {
		wantOpened := func(pause time.Duration, want int) {
			t.Helper()
			time.Sleep(pause)
			if err := n.post(3 * time.Minute); err != nil || n.links.Opened() != want {
				t.Errorf("after %v: %v, with %d connections, want %d", pause, err, n.links.Opened(), want)
			}
		}
		wantOpened(0, 1)
		n.addresses = []string{"home", "container"}
		wantOpened(5*time.Minute-time.Second, 1)
		wantOpened(5*time.Minute+time.Second, 2)
	})
}

func TestAHangUpDuringAReplyKeepsThePool(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, n *network) {
		n.fillPool()
		opened := n.links.Opened()
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(2*time.Second, cancel)
		if n.postWith(ctx, time.Minute) == nil {
			t.Error("the reply ended")
		}
		n.wantFailuresOfEight(0)
		if n.links.Opened() != opened {
			t.Error("a new connection was opened")
		}
	})
}

func TestAReplyOutlivesItsPoolAndThenClosesItsConnection(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, n *network) {
		ended := make(chan error)
		go func() { ended <- n.post(time.Minute) }()
		time.Sleep(2 * time.Second)
		synctest.Wait()
		n.slept += time.Hour
		n.wantFailuresOfEight(0)
		err := <-ended
		time.Sleep(time.Second)
		if err != nil || n.links.Alive() != 1 {
			t.Errorf("the reply ended with %v, and %d connections are open", err, n.links.Alive())
		}
	})
}
