package doubaosim

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
)

const (
	bridgeName    = "X Adapter Bridge"
	personalSkill = 1
)

// Connector is an entry of the account's list of MCP connectors.
type Connector struct {
	ID        string `json:"connector_id"`
	Name      string `json:"name"`
	SkillType int    `json:"skill_type"`
	Enabled   bool   `json:"enabled"`
}

// Bridge is the connector through which a client's tools are registered.
func Bridge() Connector { return Connector{"40000000000000001", bridgeName, personalSkill, true} }

// SetConnectors replaces the account's connectors.
func (s *Server) SetConnectors(connectors ...Connector) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.connectors = slices.Clone(connectors)
}

// listConnectors gives one connector a page, so that every client has to page.
func (s *Server) listConnectors(req request) (http.HandlerFunc, error) {
	var body struct {
		Token string `json:"page_token"`
	}
	if err := json.Unmarshal(req.Body, &body); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	at, err := strconv.Atoi("0" + body.Token)
	if err != nil || at > len(s.connectors) {
		return nil, fmt.Errorf("page_token %q was not given out", body.Token)
	}
	next := min(at+1, len(s.connectors))
	page := fill(`{"code":0,"data":{"items":%s,"has_more":%s,"next_page_token":%s}}`,
		append([]Connector{}, s.connectors[at:next]...), next < len(s.connectors), strconv.Itoa(next))
	return answer(page), errors.Join(req.checkReferer(""), match(req.Body, fill(`{"keyword":"","page_size":100,"page_token":%s}`, body.Token)))
}

func (s *Server) createConnector(req request) (http.HandlerFunc, error) {
	want := fill(`{"name":%s,"mcp_config":{"transport_type":3,"stdio_config":{"command":"/usr/bin/false","params":[],"env":{}}}}`, bridgeName)
	return func(w http.ResponseWriter, r *http.Request) {
		created := Connector{s.newID(), bridgeName, personalSkill, true}
		s.mu.Lock()
		s.connectors = append(s.connectors, created)
		s.mu.Unlock()
		answer(fill(`{"code":0,"data":{"connector":%s}}`, created))(w, r)
	}, errors.Join(req.checkReferer(""), match(req.Body, want))
}
