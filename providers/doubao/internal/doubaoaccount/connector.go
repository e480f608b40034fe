package doubaoaccount

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/xadapter/x-adapter/internal/capture"
	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

// ConnectorName is the personal connector under which a client's tools are declared.
const ConnectorName = "X Adapter Bridge"

const (
	connectorPath     = "/alice/office/skills/manage/connector/"
	maxConnectorPages = 10
	// The list can lag behind a creation for this long.
	connectorLag  = 30 * time.Second
	connectorPoll = time.Second

	orNoBridge = `, or set tool_route = "prompt" under [providers.doubao]`
)

var errNoConnector = errors.New("no connector")

type connectorQuery struct {
	Keyword   string `json:"keyword"`
	PageSize  int    `json:"page_size"`
	PageToken string `json:"page_token"`
}

type connectorPage struct {
	Items []struct {
		ID        jsonx.Value `json:"connector_id"`
		Name      string      `json:"name"`
		SkillType jsonx.Value `json:"skill_type"`
		Enabled   jsonx.Value `json:"enabled"`
	} `json:"items"`
	HasMore       jsonx.Value `json:"has_more"`
	NextPageToken jsonx.Value `json:"next_page_token"`
	PageToken     jsonx.Value `json:"page_token"`
}

// IsSet reads one of the service's flags, which it writes as true, 1, "true" or "1".
func IsSet(flag jsonx.Value) bool {
	text := jsonx.Text(flag)
	return flag.Kind() == 't' || text == "1" || text == "true"
}

// Connector returns the ID of the account's enabled bridge connector.
func (c *Client) Connector(ctx context.Context) (id string, err error) {
	ctx = capture.Without(ctx) // the list has the user's other connectors, whose settings may hold keys
	query := connectorQuery{PageSize: 100}
	disabled := false
	for range maxConnectorPages {
		var reply struct {
			Page connectorPage `json:"data"`
		}
		if err := c.Call(ctx, Request{Path: connectorPath + "list_by_user", Body: query}, &reply); err != nil {
			return "", err
		}
		for _, item := range reply.Page.Items {
			if id := nonZero(item.ID); id != "" && item.Name == ConnectorName && jsonx.Text(item.SkillType) == "1" {
				if IsSet(item.Enabled) {
					return id, nil
				}
				disabled = true
			}
		}
		next := cmp.Or(jsonx.Text(reply.Page.NextPageToken), jsonx.Text(reply.Page.PageToken))
		if !IsSet(reply.Page.HasMore) || next == "" || next == query.PageToken {
			break
		}
		query.PageToken = next
	}
	if disabled {
		return "", &providers.Error{
			Kind:    providers.KindConflict,
			Code:    "doubao_bridge_disabled",
			Message: fmt.Sprintf("the tool bridge needs the connector %q, which is turned off", ConnectorName),
			Hint:    "turn it on among your connectors in " + serviceName + orNoBridge,
		}
	}
	return "", &providers.Error{
		Kind:    providers.KindConflict,
		Code:    "missing_doubao_bridge",
		Message: fmt.Sprintf("the tool bridge needs the connector %q, which this account lacks", ConnectorName),
		Hint:    "run: " + loginCommand + " --create-bridge" + orNoBridge,
		Err:     errNoConnector,
	}
}

// Bridge is the outcome of EnsureConnector.
type Bridge struct {
	ConnectorID string `json:"connectorId"`
	Created     bool   `json:"created"`
	// Listed is false while Doubao's list lacks a new connector. The bridge is not used until then.
	Listed bool `json:"listed"`
}

// EnsureConnector creates the connector, unless the account has one. This changes
// the account, so it takes the user's consent. A disabled connector stays so.
func (c *Client) EnsureConnector(ctx context.Context) (Bridge, error) {
	id, err := c.Connector(ctx)
	if !errors.Is(err, errNoConnector) {
		return Bridge{ConnectorID: id, Listed: err == nil}, err
	}
	if id, err = c.createConnector(ctx); err != nil {
		return Bridge{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectorLag)
	defer cancel()
	for {
		_, err := c.Connector(ctx)
		if err == nil || ctx.Err() != nil {
			return Bridge{ConnectorID: id, Created: true, Listed: err == nil}, nil
		}
		if !errors.Is(err, errNoConnector) {
			return Bridge{}, err
		}
		select {
		case <-ctx.Done():
		case <-time.After(connectorPoll):
		}
	}
}

// createConnector is never retried: after a lost reply, that would make a second one.
func (c *Client) createConnector(ctx context.Context) (string, error) {
	// Doubao wants a command for a local connector. Nothing here runs it.
	const placeholder = `{"transport_type":3,"stdio_config":{"command":"/usr/bin/false","params":[],"env":{}}}`
	request := struct {
		Name   string      `json:"name"`
		Config jsonx.Value `json:"mcp_config"`
	}{ConnectorName, jsonx.Value(placeholder)}
	var reply struct {
		Data struct {
			Connector struct {
				ID jsonx.Value `json:"connector_id"`
			} `json:"connector"`
		} `json:"data"`
	}
	if err := c.Call(ctx, Request{Path: connectorPath + "create_personal", Body: request}, &reply); err != nil {
		return "", err
	}
	if id := nonZero(reply.Data.Connector.ID); id != "" {
		return id, nil
	}
	return "", c.Invalid("no ID for the new connector")
}
