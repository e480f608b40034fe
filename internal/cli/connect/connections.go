package connect

import (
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
	// Err is a *providers.Error for a file that cannot be read. It quotes nothing from the file.
	Err error
}

// Connections reads the files of each client, and returns the clients that point at
// x-adapter or have an invalid file. Claude Code counts if its address is on loopback.
func Connections(getenv func(string) string) (connections []Connection) {
	for _, client := range Clients() {
		if found := client.connection(getenv); found.URL != "" || found.Err != nil {
			found.Client = client.Name
			connections = append(connections, found)
		}
	}
	return connections
}

func (c Client) connection(getenv func(string) string) Connection {
	var docs []*document
	for _, path := range c.paths(getenv) {
		doc, err := open(path)
		if err != nil {
			return Connection{File: path, Err: err}
		}
		docs = append(docs, doc)
	}
	found := c.read(docs)
	found.File = docs[0].path
	found.URL = strings.TrimSuffix(strings.TrimRight(found.URL, "/"), "/v1")
	if found.Token == noToken {
		found.Token = ""
	}
	return found
}

func isLoopback(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && (parsed.Hostname() == "localhost" || net.ParseIP(parsed.Hostname()).IsLoopback())
}
