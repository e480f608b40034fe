package traeaccount

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"

	"github.com/google/uuid"

	"github.com/xadapter/x-adapter/providers"
)

const (
	sourceLogin  = "oauth"
	guidancePath = "/cloudide/api/v3/trae/GetLoginGuidance"
)

// login is one attempt to sign in through the browser.
type login struct {
	*Account
	// draft has the device and the product, and gains the rest step by step.
	draft                  Credentials
	trace, state, verifier string

	webURL, accountURL string
	regionSignals      []string
}

// Login signs in through the browser, to which visit sends the user. On failure the
// stored sign-in stays as it was. The error is a *providers.Error.
func (a *Account) Login(ctx context.Context, visit func(address string)) (Credentials, error) {
	if err := a.checkWritable(); err != nil { // before a device slot is taken
		return Credentials{}, err
	}
	l := &login{
		Account: a, draft: Credentials{Version: 1, Source: sourceLogin, Realm: a.realm},
		trace: uuid.NewString(), state: randomHex(24), verifier: base64.RawURLEncoding.EncodeToString(randomBytes(48)),
	}
	l.draft.Product, l.draft.Tokens.ClientID = a.identity(ide)
	device, err := a.loginDevice()
	if err != nil {
		return Credentials{}, err
	}
	l.draft.Device = device

	if err := l.askGuidance(ctx); err != nil {
		return Credentials{}, err
	}
	answer, err := l.awaitCallback(ctx, visit)
	if err != nil {
		return Credentials{}, err
	}

	unlock, err := a.lock(ctx)
	if err != nil {
		return Credentials{}, err
	}
	defer unlock()
	if err := l.redeem(answer); err != nil {
		return Credentials{}, err
	}
	return l.draft, a.save(l.draft)
}

// loginDevice reuses the stored device, since a new one would take another of the account's slots.
func (a *Account) loginDevice() (Device, error) {
	if stored, err := a.Load(); err == nil {
		return stored.Device, nil
	}
	return newDevice()
}

// askGuidance learns where this user signs in. It sends no secret, so it may try each host.
func (l *login) askGuidance(ctx context.Context) (err error) {
	body := struct {
		Camel string `json:"loginTraceID"`
		Snake string `json:"login_trace_id"`
	}{l.trace, l.trace}
	for _, host := range l.realm.hosts(guidanceRole) {
		var reply fields
		if reply, _, err = l.ask(ctx, "https://"+host+guidancePath, http.Header{}, body, nil); err == nil {
			err = l.follow(reply)
		}
		if err == nil || isUnsupported(err) {
			return err
		}
		if ctx.Err() != nil {
			return cancelled()
		}
	}
	last := providers.AsError(err)
	return &providers.Error{
		Kind: providers.KindNetwork, Code: "trae_login_guidance_failed", Detail: last.Detail,
		Message: "no host of " + l.realm.Name() + " said where to sign in; at the last, " + last.Message,
		Hint:    "check the network and the [network] proxy, or use: " + l.realm.ImportCommand(),
	}
}

func (l *login) follow(guidance fields) error {
	named := guidance.search("LoginHost", "LoginURL")
	accountHost := guidance.search("AuthHost", "APIHost")
	region := guidance.search("UserTag", "Region", "AIRegion")
	if err := checkSupported(named, accountHost, region); err != nil {
		return err
	}
	webURL, ok := l.realm.baseURL(webRole, withScheme(named))
	if !ok {
		return l.realm.invalidHost("the sign-in page that it named", webRole)
	}
	accountURL, ok := l.realm.baseURL(accountRole, withScheme(accountHost))
	if !ok && accountHost != "" {
		return l.realm.invalidHost("the account host that it named", accountRole)
	}
	l.webURL = cmp.Or(l.overrides.WebBaseURL, webURL)
	l.accountURL = cmp.Or(accountURL, l.overrides.AuthBaseURL)
	l.regionSignals = []string{accountURL, region}
	return nil
}

func (l *login) authorizationURL(callback string) string {
	device := l.draft.Device
	product := l.draft.Product
	system := l.machine.system()
	challenge := sha256.Sum256([]byte(l.verifier))
	return l.webURL + "/authorization?" + url.Values{
		"login_version": {"1"}, "auth_from": {"trae"}, "login_channel": {"native_ide"}, "auth_type": {"local"},
		"redirect": {"0"}, "channel_name": {"common"}, "x_env": {""},
		"client_id": {l.draft.Tokens.ClientID}, "plugin_version": {product.PluginVersion},
		"x_app_version": {product.AppVersion}, "x_app_type": {product.Quality},
		"machine_id": {device.MachineID}, "x_machine_id": {device.MachineID},
		"device_id": {device.DeviceID}, "x_device_id": {device.DeviceID},
		"x_device_brand": {system.brand}, "x_device_type": {system.kind}, "x_os_version": {system.version},
		"login_trace_id": {l.trace}, "state": {l.state}, "auth_callback_url": {callback},
		"code_challenge": {base64.RawURLEncoding.EncodeToString(challenge[:])}, "code_challenge_method": {"S256"},
	}.Encode()
}

// redeem completes the draft from the callback, and from the exchange of its code.
func (l *login) redeem(answer callback) error {
	l.draft = answer.onto(l.draft)
	signals := slices.Concat(l.regionSignals, answer.regionSignals)
	l.draft.Tokens.AuthBaseURL = cmp.Or(l.accountURL, l.realm.pinRegion(signals...).accountURL())
	// Before the exchange, which would take a device slot for nothing.
	if err := checkSupported(slices.Concat(signals, answer.tags, []string{l.draft.Tokens.AuthBaseURL})...); err != nil {
		return err
	}
	if answer.code != "" {
		granted, err := l.exchangeCode(answer.code)
		if err != nil {
			return err
		}
		if err := checkSupported(granted.tags...); err != nil {
			return err
		}
		l.draft = granted.onto(l.draft)
		signals = append(signals, granted.regionSignals...)
	}
	l.draft.Region = l.realm.pinRegion(signals...)
	return nil
}

// exchangeCode never tries again with another device: that would work round the limit on them.
func (l *login) exchangeCode(code string) (grant, error) {
	granted, status, err := l.exchange(l.draft.Tokens.AuthBaseURL, exchangeRequest{
		ClientID: l.draft.Tokens.ClientID, Code: code, Verifier: l.verifier,
		Device: l.deviceInfo(l.draft.Tokens.ClientID, l.draft.Device, l.draft.Product), Version: l.draft.Product.AppVersion,
	}, code, l.verifier)
	otherWay := "try again, or use: " + l.realm.ImportCommand()
	switch {
	case err == nil && granted.accessToken == "":
		return grant{}, authError("trae_oauth_token_missing", l.realm.Name()+" answered without an access token", otherWay)
	case err == nil && granted.refreshToken == "":
		return grant{}, authError("trae_oauth_refresh_missing", l.realm.Name()+" answered without a refresh token", otherWay)
	case err == nil:
		return granted, nil
	}
	failure := providers.AsError(err)
	if status == http.StatusForbidden && failure.UpstreamCode == "20401" {
		return grant{}, authError("trae_device_limit_reached", "the account is signed in on as many devices as "+l.realm.Name()+" allows",
			"sign out one that you do not use in the account's settings, or share the app's with: "+l.realm.ImportCommand())
	}
	failure.Code = "trae_oauth_exchange_failed"
	failure.Hint = otherWay
	return grant{}, failure
}

func cancelled() error {
	return &providers.Error{Kind: providers.KindUnknown, Code: "trae_login_cancelled", Message: "the sign-in was cancelled, and nothing has changed"}
}
