// Package simnet stands in for the internet: a CONNECT proxy on loopback that
// serves chosen HTTPS hosts from handlers in this process. It has no code that
// dials out. The product can so be tested with its real host allowlists.
package simnet

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"
)

// Net is a running proxy and the hosts behind it.
type Net struct {
	hosts   map[string]http.Handler
	links   map[string]*Links // by host
	url     *url.URL
	caFile  string
	client  *http.Client
	tunnels *tunnels
	proxy   *http.Server
	origin  *http.Server
	serving sync.WaitGroup

	mu        sync.Mutex
	refused   []string
	http1Only map[string]bool
}

// Start serves each host name on port 443 of a new network. The caller closes it.
func Start(hosts map[string]http.Handler) (*Net, error) {
	caPEM, leaf, err := issue(slices.Collect(maps.Keys(hosts)))
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	caFile, err := writeTemp(caPEM)
	if err != nil {
		listener.Close()
		return nil, err
	}

	n := &Net{
		hosts:     maps.Clone(hosts),
		url:       &url.URL{Scheme: "http", Host: listener.Addr().String()},
		caFile:    caFile,
		links:     map[string]*Links{},
		http1Only: map[string]bool{},
		tunnels:   newTunnels(listener.Addr()),
	}
	for host := range hosts {
		n.links[host] = &Links{}
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(caPEM)
	n.client = &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyURL(n.url), TLSClientConfig: &tls.Config{RootCAs: roots}},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	n.proxy = &http.Server{Handler: http.HandlerFunc(n.connect), ReadHeaderTimeout: time.Minute}
	n.origin = &http.Server{
		Handler:           http.HandlerFunc(n.route),
		TLSConfig:         n.serverTLS(leaf),
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0), // tests abandon handshakes on purpose
	}
	n.serving.Go(func() { _ = n.proxy.Serve(listener) })
	n.serving.Go(func() { _ = n.origin.ServeTLS(n.tunnels, "", "") })
	return n, nil
}

// Client reaches the hosts from this process. It follows no redirect.
func (n *Net) Client() *http.Client { return n.client }

// ProxyURL is the address of the proxy.
func (n *Net) ProxyURL() string { return n.url.String() }

// CAFile is a PEM file with the authority that vouches for the hosts.
func (n *Net) CAFile() string { return n.caFile }

// Env holds the variables that put another process on this network.
func (n *Net) Env() []string {
	return []string{"HTTPS_PROXY=" + n.ProxyURL(), "SSL_CERT_FILE=" + n.caFile}
}

// Refused lists each attempt to reach something that is not served here.
func (n *Net) Refused() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.refused)
}

// Sever drops every open connection without a word, as a failing network does.
// A handler that aborts only resets its own HTTP/2 stream.
func (n *Net) Sever() {
	for _, links := range n.links {
		links.Sever()
	}
}

// Links are the connections to one host.
func (n *Net) Links(host string) *Links { return n.links[host] }

// DisableHTTP2 makes a host offer only HTTP/1.1 on new connections.
func (n *Net) DisableHTTP2(host string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.http1Only[host] = true
}

func (n *Net) serverTLS(leaf tls.Certificate) *tls.Config {
	certificates := []tls.Certificate{leaf}
	forHost := func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		n.mu.Lock()
		defer n.mu.Unlock()
		protocols := []string{"h2", "http/1.1"}
		if n.http1Only[hello.ServerName] {
			protocols = []string{"http/1.1"}
		}
		return &tls.Config{Certificates: certificates, NextProtos: protocols}, nil
	}
	return &tls.Config{Certificates: certificates, GetConfigForClient: forHost}
}

// Close cuts every connection and removes the CA file.
func (n *Net) Close() {
	n.client.CloseIdleConnections()
	n.proxy.Close()
	n.origin.Close()
	n.tunnels.Close()
	n.Sever()
	n.serving.Wait()
	os.Remove(n.caFile)
}

func (n *Net) connect(w http.ResponseWriter, r *http.Request) {
	host, port, _ := net.SplitHostPort(r.Host)
	if r.Method != http.MethodConnect || port != "443" || n.hosts[host] == nil {
		n.refuse(w, r, http.StatusForbidden)
		return
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	if _, err := io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		conn.Close()
		return
	}
	n.tunnels.hand(n.links[host].Add(conn))
}

func (n *Net) route(w http.ResponseWriter, r *http.Request) {
	handler := n.hosts[r.Host]
	if handler == nil || r.Host != r.TLS.ServerName {
		n.refuse(w, r, http.StatusMisdirectedRequest)
		return
	}
	handler.ServeHTTP(w, r)
}

func (n *Net) refuse(w http.ResponseWriter, r *http.Request, status int) {
	n.mu.Lock()
	n.refused = append(n.refused, r.Method+" "+r.Host)
	n.mu.Unlock()
	http.Error(w, r.Host+" is not on the simulated network", status)
}

// tunnels is the listener of the TLS server: it accepts the connections that
// the proxy has opened.
type tunnels struct {
	addr   net.Addr
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newTunnels(addr net.Addr) *tunnels {
	return &tunnels{addr: addr, conns: make(chan net.Conn), closed: make(chan struct{})}
}

func (t *tunnels) hand(conn net.Conn) {
	select {
	case t.conns <- conn:
	case <-t.closed:
		conn.Close()
	}
}

func (t *tunnels) Accept() (net.Conn, error) {
	select {
	case conn := <-t.conns:
		return conn, nil
	case <-t.closed:
		return nil, net.ErrClosed
	}
}

func (t *tunnels) Close() error {
	t.once.Do(func() { close(t.closed) })
	return nil
}

func (t *tunnels) Addr() net.Addr { return t.addr }
