package connect

import (
	"cmp"
	"net"
	"net/url"
	"strings"
)

// Connection is what a client's own files say about the gateway.
type Connection struct {
	// Client is the client's command, and File the one that holds the address or the error.
	// URL is the origin, without /v1. Model is empty if the client's default is not one
	// of ours, and Token if the file holds none.
	Client, File, URL, Model, Token string
	// SmallModel is empty unless it differs from the model that was connected.
	SmallModel string
	// Proxy is the variable that sends the client's requests to a proxy in place of URL, if there is one.
	Proxy string
	// Err is a *providers.Error for a file that cannot be read. It quotes nothing from the file.
	Err error

	// variable, if set, returns a variable that the client's files give it.
	variable func(name string) string
}

func (c Connection) ownVariable(name string) string {
	if c.variable == nil {
		return ""
	}
	return c.variable(name)
}

// Connections reads the files of each client, and returns the clients that point at
// x-adapter or have an invalid file. Claude Code counts if its address is on loopback.
func Connections(getenv func(string) string) (connections []Connection) {
	for _, client := range Clients() {
		if found := client.Connection(getenv); found.URL != "" || found.Err != nil {
			connections = append(connections, found)
		}
	}
	return connections
}

// Connection reads the client's files. The URL is empty if they do not point at x-adapter.
func (c Client) Connection(getenv func(string) string) Connection {
	var docs []*document
	for _, path := range c.paths(getenv) {
		doc, err := open(path)
		if err != nil {
			return Connection{Client: c.Name, File: path, Err: err}
		}
		docs = append(docs, doc)
	}
	return c.connectionIn(docs, getenv)
}

func (c Client) connectionIn(docs []*document, getenv func(string) string) Connection {
	found := c.read(docs)
	found.Client = c.Name
	found.File = docs[0].path
	found.URL = strings.TrimSuffix(strings.TrimRight(found.URL, "/"), "/v1")
	if found.Token == noToken {
		found.Token = ""
	}
	found.Proxy = c.proxy.catching(found.URL, func(name string) string { return cmp.Or(found.ownVariable(name), getenv(name)) })
	return found
}

func isLoopback(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && (parsed.Hostname() == "localhost" || net.ParseIP(parsed.Hostname()).IsLoopback())
}
