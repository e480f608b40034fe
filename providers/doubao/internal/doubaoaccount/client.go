package doubaoaccount

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/shape"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

// BotID names Doubao Work among the site's bots.
const BotID = "7338286299411103781"

// maxReplyBytes leaves room for a page of a conversation's messages.
const maxReplyBytes = 32 << 20

// Client calls Doubao with one credential. It is safe for concurrent use.
type Client struct {
	upstream.Service
	base       string
	timeout    time.Duration
	credential Credential
}

// Client reads the credential, so that a new login needs no restart.
func (a *Account) Client() (*Client, error) {
	credential, err := a.Credential()
	if err != nil {
		return nil, err
	}
	return a.ClientWith(credential), nil
}

// ClientWith uses a credential that need not be stored.
func (a *Account) ClientWith(credential Credential) *Client {
	return &Client{
		Service:    upstream.Service{Name: serviceName, HTTP: a.http, Secrets: credential.secrets()},
		base:       a.BaseURL(),
		timeout:    a.settings.Timeout,
		credential: credential,
	}
}

// Identity differs between logins, and gives none of them away.
func (c *Client) Identity() string { return c.credential.identity() }

// AppID is the aid of the query.
func (c *Client) AppID() string { return cmp.Or(c.credential.Query["aid"], webAppID) }

// NewShape starts the shape of an exchange with Doubao.
func (c *Client) NewShape() *shape.Recorder {
	recorder := shape.New(c.Secrets...)
	_, host, _ := strings.Cut(c.base, "://")
	recorder.Set("host", host)
	query := c.credential.Query.values()
	for _, name := range []string{"aid", "version_code", "pc_version"} {
		if value := query.Get(name); isVersion(value) {
			recorder.Set(name, value)
		}
	}
	recorder.Set("has_device_id", strconv.FormatBool(c.credential.Query.DeviceID() != ""))
	return recorder
}

// isVersion keeps out of a shape whatever else a stored query may hold under a version's name.
func isVersion(value string) bool {
	return value != "" && len(value) <= 12 && strings.Trim(value, "0123456789.") == ""
}

// DeviceID is the ID that Doubao gave to the browser of the login.
func (c *Client) DeviceID() (string, error) {
	if id := c.credential.Query.DeviceID(); id != "" {
		return id, nil
	}
	failure := c.credential.invalid("the login to " + serviceName + " has no device ID, which the tool bridge needs")
	failure.Hint = c.credential.deviceHint()
	return "", failure
}

// Request is one POST. Query and Header add to what every call carries.
type Request struct {
	Path string
	// ConversationID is set when the call concerns one conversation.
	ConversationID string
	Query          url.Values
	Header         http.Header
	// Body is encoded with jsonx.Body, unless it is a []byte.
	Body any
	// Shape gets the path, the status and the type of the reply. If it is nil, a failure has a shape of its own.
	Shape *shape.Recorder
}

func (c *Client) withShape(req Request) Request {
	if req.Shape == nil {
		req.Shape = c.NewShape()
	}
	req.Shape.Set("path", req.Path)
	return req
}

func noteResponse(recorder *shape.Recorder, resp *http.Response) {
	recorder.Set("status", strconv.Itoa(resp.StatusCode))
	switch kind := mediaType(resp); kind {
	case "application/json", "text/event-stream", "text/html", "text/plain":
		recorder.Set("content_type", kind)
	default:
		recorder.Set("content_type", "other")
	}
}

// noteReply names the fields of a JSON reply that are not part of every reply.
func noteReply(recorder *shape.Recorder, reply []byte) {
	recorder.Unknown("reply", reply, "code", "msg", "status_code", "status_desc", "data", "downlink_body", "cmd", "sequence_id", "version")
}

// send returns a reply whose status is a success.
func (c *Client) send(ctx context.Context, req Request, header http.Header) (*http.Response, error) {
	query := c.credential.Query.values()
	query.Set("web_tab_id", uuid.NewString())
	maps.Copy(query, req.Query)

	header.Set("Cookie", c.credential.Cookie)
	header.Set("User-Agent", cmp.Or(c.credential.UserAgent, defaultUserAgent))
	header.Set("Origin", c.base)
	header.Set("Referer", c.base+"/chat/"+url.PathEscape(req.ConversationID))
	header.Set("Content-Type", "application/json")
	header.Set("Agw-Js-Conv", "str") // asks for 64-bit IDs as strings
	switch {
	case req.Path == "/chat/completion":
		header.Set("Agw-Js-Conv", "str, str")
	case strings.HasPrefix(req.Path, "/im/"), strings.HasPrefix(req.Path, "/alice/office/"):
		header.Set("Content-Type", "application/json; encoding=utf-8")
	}
	for name, values := range req.Header {
		header[http.CanonicalHeaderKey(name)] = values
	}

	body, encoded := req.Body.([]byte)
	if !encoded {
		body = jsonx.Body(req.Body)
	}
	resp, err := c.Do(ctx, c.base+req.Path+"?"+query.Encode(), header, body)
	if err != nil {
		return nil, err
	}
	noteResponse(req.Shape, resp)
	if resp.StatusCode/100 != 2 {
		defer resp.Body.Close()
		return nil, c.statusError(resp)
	}
	return resp, nil
}

// Call makes a short call, and decodes the whole reply into into, unless that is
// nil. A failure inside an HTTP 200 is an error too.
func (c *Client) Call(ctx context.Context, req Request, into any) error {
	req = c.withShape(req)
	return req.Shape.Attach(c.call(ctx, req, into))
}

func (c *Client) call(ctx context.Context, req Request, into any) error {
	limited, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	reply, err := c.fetch(limited, req)
	if err != nil && ctx.Err() == nil && errors.Is(limited.Err(), context.DeadlineExceeded) {
		return &providers.Error{
			Kind:    providers.KindTimeout,
			Code:    "doubao_request_timeout",
			Message: fmt.Sprintf("%s did not answer within %s", serviceName, c.timeout),
			Hint:    "try again, or raise the provider's timeout",
			Err:     limited.Err(),
		}
	}
	if err != nil {
		return err
	}
	err = c.replyError(reply)
	if err == nil {
		err = c.decode(reply, into)
	}
	if err != nil {
		noteReply(req.Shape, reply)
	}
	return err
}

func (c *Client) fetch(ctx context.Context, req Request) ([]byte, error) {
	resp, err := c.send(ctx, req, http.Header{"Accept": {"application/json, text/plain, */*"}})
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	reply, err := c.ReadAll(resp.Body, maxReplyBytes)
	return bytes.TrimPrefix(reply, []byte("\uFEFF")), err
}

func (c *Client) decode(data []byte, into any) error {
	if into != nil && jsonx.Unmarshal(data, into) != nil {
		return c.Invalid("a reply of an unknown shape")
	}
	return nil
}

// IM sends one command of the messaging API, and decodes the reply's downlink_body
// into downlinkBody, unless that is nil.
func (c *Client) IM(ctx context.Context, path string, cmd int, conversationID, uplinkName string, uplink, downlinkBody any) error {
	envelope := struct {
		Cmd        int         `json:"cmd"`
		UplinkBody jsonx.Value `json:"uplink_body"`
		SequenceID string      `json:"sequence_id"`
		Channel    int         `json:"channel"`
		Version    string      `json:"version"`
	}{
		Cmd: cmd, UplinkBody: jsonx.Object([]jsonx.Member{{Name: uplinkName, Value: jsonx.Marshal(uplink)}}),
		SequenceID: uuid.NewString(), Channel: 2, Version: "1",
	}
	var reply struct {
		DownlinkBody jsonx.Value `json:"downlink_body"`
		Other        jsonx.Value `json:",embed"`
	}
	req := Request{Path: path, ConversationID: conversationID, Body: envelope, Shape: c.NewShape()}
	if err := c.Call(ctx, req, &reply); err != nil {
		return err
	}
	err := c.decode(reply.DownlinkBody, downlinkBody)
	if err != nil {
		noteReply(req.Shape, reply.Other)
		req.Shape.Unknown("downlink_body", reply.DownlinkBody)
	}
	return req.Shape.Attach(err)
}
