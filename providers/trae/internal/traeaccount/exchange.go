package traeaccount

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers/internal/upstream"
)

const (
	exchangePath  = "/trae/api/v3/oauth/ExchangeToken"
	maxReplyBytes = 1 << 20

	// assumedTokenLife is for an access token whose expiry is not known.
	assumedTokenLife = time.Hour
)

// exchangeRequest trades an authorization code, or a refresh token, for new tokens.
type exchangeRequest struct {
	ClientID     string       `json:"ClientID"`
	ClientSecret *string      `json:"ClientSecret,omitzero"`
	RefreshToken string       `json:"RefreshToken,omitzero"`
	Code         string       `json:"AuthCode,omitzero"`
	Verifier     string       `json:"CodeVerifier,omitzero"`
	Device       deviceInfo   `json:"DeviceInfo"`
	Proof        *deviceProof `json:"DeviceProof,omitzero"`
	Version      string       `json:"IDEVersion"`
}

type deviceInfo struct {
	DeviceID        string
	MachineID       string
	PlatformCode    string
	DeviceType      string
	DeviceName      string
	DeviceModel     string
	ClientVersion   string
	DevicePublicKey string
	DeviceBrand     string
	DeviceCPU       string
	OSInfo          string
	OSVersion       string
}

func (a *Account) deviceInfo(clientID string, device Device, product Product) deviceInfo {
	name, _ := os.Hostname() // only a label in the account's list of devices
	system := a.machine.system()
	return deviceInfo{
		DeviceID: device.DeviceID, MachineID: device.MachineID, PlatformCode: editionOfClient(clientID).platform, DeviceType: "PC", DeviceName: name,
		DeviceModel: system.brand, ClientVersion: product.AppVersion, DevicePublicKey: device.PublicKey, DeviceBrand: system.brand,
		OSInfo: system.kind, OSVersion: system.version,
	}
}

// exchange sends the request once, and cannot be cancelled: Trae may have spent
// what it carries. The status is zero if there was no reply.
func (a *Account) exchange(host string, request exchangeRequest, secrets ...string) (_ grant, status int, _ error) {
	header := http.Header{"X-Cloudide-Token": {""}}
	if request.Code != "" {
		header.Set("User-Agent", "Trae/"+request.Version)
	}
	if request.Proof != nil {
		secrets = append(secrets, request.Proof.Signature)
	}
	reply, status, err := a.ask(context.Background(), host+exchangePath, header, request, secrets)
	if err != nil {
		return grant{}, status, err
	}
	return grantOf(reply.object("Result").or(reply)), status, nil
}

// ask posts JSON to a host that handles sign-ins. The error is a *providers.Error.
func (a *Account) ask(ctx context.Context, address string, header http.Header, body any, secrets []string) (_ fields, status int, _ error) {
	ctx, cancel := context.WithTimeout(ctx, a.options.Timeout)
	defer cancel()
	header.Set("Accept", "application/json")
	header.Set("Content-Type", "application/json")
	service := upstream.Service{Name: a.realm.Name(), HTTP: a.options.HTTP, Secrets: secrets}
	resp, err := service.Do(ctx, address, header, jsonx.Marshal(body))
	if err != nil {
		return nil, 0, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes))
	reply := fieldsOf(data)
	problem := reply.object("ResponseMetadata").object("Error").or(reply.object("Error"))
	code := problem.text("Code")
	switch {
	case IsWebPage(resp.Header, data):
		failure := service.Failure(upstream.ErrorReply{Status: resp.StatusCode})
		failure.Message += " with a web page"
		failure.Err = errWebPage
		return nil, resp.StatusCode, failure
	case resp.StatusCode/100 != 2, code != "" && code != "0":
		return nil, resp.StatusCode, service.Failure(upstream.ErrorReply{Status: resp.StatusCode, Code: code, Message: problem.text("Message")})
	case reply == nil && err != nil:
		return nil, resp.StatusCode, service.Broken(err)
	case reply == nil:
		return nil, resp.StatusCode, service.Invalid("a reply that is not a JSON object")
	}
	return reply, resp.StatusCode, nil
}

// grant is what Trae says of a sign-in. Any field may be empty.
type grant struct {
	accessToken, refreshToken   string
	expiresAt, refreshExpiresAt Millis
	user                        User
	regionSignals               []string
	// tags are all of the region tags, since any one can mark an account that is not supported.
	tags []string
}

func grantOf(result fields) grant {
	info := result.object("UserInfo")
	g := grant{
		accessToken:      strings.TrimPrefix(result.text("Token", "AccessToken"), tokenScheme),
		refreshToken:     result.text("RefreshToken"),
		expiresAt:        result.time("TokenExpireAt", "ExpiresAt"),
		refreshExpiresAt: result.time("RefreshTokenExpireAt", "RefreshExpireAt"),
		user:             userOf(info),
		regionSignals:    []string{info.text("AIRegion", "UserTag", "Region")},
		tags:             tagsOf(info),
	}
	g.user.UID = cmp.Or(g.user.UID, result.text("UserID"))
	return g
}

func tagsOf(info fields) []string {
	return []string{info.text("AIRegion"), info.text("UserTag"), info.text("Region")}
}

func userOf(info fields) User {
	return User{UID: info.text("UserID", "uid"), Nickname: info.text("ScreenName", "nickname"), EnterpriseID: info.text("EnterpriseID", "TenantID")}
}

// onto returns c updated with the grant. A field that the grant lacks keeps its value.
func (g grant) onto(c Credentials) Credentials {
	if g.accessToken != "" {
		c.Tokens.AccessToken = g.accessToken
		c.Tokens.ExpiresAt = cmp.Or(g.expiresAt, jwtExpiry(g.accessToken), Millis(time.Now().Add(assumedTokenLife).UnixMilli()))
	}
	c.Tokens.RefreshToken = cmp.Or(g.refreshToken, c.Tokens.RefreshToken)
	c.Tokens.RefreshExpiresAt = cmp.Or(g.refreshExpiresAt, c.Tokens.RefreshExpiresAt)
	c.User.UID = cmp.Or(g.user.UID, c.User.UID)
	c.User.Nickname = cmp.Or(g.user.Nickname, c.User.Nickname)
	c.User.EnterpriseID = cmp.Or(g.user.EnterpriseID, c.User.EnterpriseID)
	return c
}
