package traeaccount

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// ImportOptions are the flags of the import command.
type ImportOptions struct {
	// Storage is the official client's storage.json; empty means its usual place.
	Storage string
	// Force allows the stored credentials to be replaced.
	Force bool
}

// Import copies the official client's sign-in. It only reads that client's
// storage, makes no request, and on failure leaves auth.json as it was. The error
// is a *providers.Error.
func (a *Account) Import(ctx context.Context, options ImportOptions) (Credentials, error) {
	if err := a.checkReplace(options.Force, Tokens{}); err != nil {
		return Credentials{}, err
	}
	path, err := a.findStorage(options.Storage)
	if err != nil {
		return Credentials{}, err
	}
	found, err := a.readStorage(path)
	if err != nil {
		return Credentials{}, err
	}
	next, err := a.credentialsFrom(found)
	if err != nil {
		return Credentials{}, err
	}

	unlock, err := a.lock(ctx)
	if err != nil {
		return Credentials{}, err
	}
	defer unlock()
	// Another process may have stored credentials since the first look.
	if err := a.checkReplace(options.Force, next.Tokens); err != nil {
		return Credentials{}, err
	}
	return next, a.save(next)
}

// checkReplace fails if the stored sign-in must not be replaced by next. The same
// token under another client ID is a change: it corrects the edition.
func (a *Account) checkReplace(force bool, next Tokens) error {
	stored, err := a.Load()
	switch {
	case IsSignedOut(err), err != nil && force:
		return nil
	case err != nil:
		return err
	case !force:
		return authError("trae_credentials_exist", a.realm.Name()+" is already signed in",
			"to replace that sign-in, run: "+a.realm.ImportCommand()+" --force")
	case stored.Tokens.RefreshToken == next.RefreshToken && stored.Tokens.ClientID == next.ClientID:
		return authError("trae_official_credentials_unchanged",
			fmt.Sprintf("the %s app holds the same sign-in as x-adapter", a.realm.Name()),
			"if that one no longer works, sign in again in the app, and then import")
	case stored.SpentImport == digest(next.RefreshToken):
		return authError("trae_official_credentials_unchanged",
			fmt.Sprintf("the %s app still holds the sign-in that x-adapter has since renewed, which no longer works", a.realm.Name()),
			"keep x-adapter's, or sign in again in the app, and then import")
	}
	return nil
}

func (a *Account) credentialsFrom(found *storage) (Credentials, error) {
	device, err := found.checkedDevice()
	if err != nil {
		refusal := a.refuse("invalid_trae_official_device", found.path, err)
		refusal.Hint += "; or sign in without the app: x-adapter trae login --realm " + string(a.realm)
		return Credentials{}, refusal
	}
	login := &found.login
	tags := login.regionTags()
	signal := strings.ToLower(First(tags...))
	belongsTo := Global
	if signal == "cn" {
		belongsTo = CN
	}
	if signal != "" && belongsTo != a.realm {
		return Credentials{}, authError("trae_official_realm_mismatch",
			fmt.Sprintf("%s holds an account of %s", found.path, belongsTo.Name()), "import it with --realm "+string(belongsTo))
	}
	if err := checkSupported(append(tags, login.Host, login.LoginHost)...); err != nil {
		return Credentials{}, err
	}
	region := a.realm.pinRegion(signal, login.Host, login.LoginHost)
	authURL, ok := a.accountURL(First(login.Host, login.LoginHost), region)
	if !ok {
		return Credentials{}, a.unknownAccountHost(found)
	}

	product, clientID := a.identity(editionOfStorage(found.path))
	accessToken := strings.TrimPrefix(First(login.Token, login.AccessToken), tokenScheme)
	next := Credentials{
		Version: 1,
		Source:  "official-client",
		Realm:   a.realm,
		Region:  region,
		User:    User{UID: login.UserID, Nickname: login.Account.Username, EnterpriseID: login.Account.Organization},
		Tokens: Tokens{
			AccessToken:      accessToken,
			RefreshToken:     login.RefreshToken,
			ExpiresAt:        cmp.Or(timestamp(login.ExpiredAt), timestamp(login.ExpiresAt), jwtExpiry(accessToken)),
			RefreshExpiresAt: cmp.Or(timestamp(login.RefreshExpiredAt), timestamp(login.RefreshExpiresAt)),
			ClientID:         clientID,
			AuthBaseURL:      authURL,
		},
		Product: product,
		Device:  device,
	}
	err = next.normalize(a.realm)
	if err == nil && next.Tokens.ExpiresAt == 0 {
		err = errors.New("the token has no expiry")
	}
	if isUnsupported(err) { // by the setting auth_base_url
		return Credentials{}, err
	}
	if err != nil {
		cause := fmt.Errorf("%w (fields found: %s)", err, found.loginFields)
		return Credentials{}, a.refuse("invalid_trae_official_credentials", found.path, cause)
	}
	return next, nil
}

func (a *Account) unknownAccountHost(found *storage) error {
	source := "the account host in " + found.path
	if host := bareHost(First(found.login.Host, found.login.LoginHost)); host != "" {
		source += " (" + host + ")"
	}
	return a.realm.invalidHost(source, accountRole)
}

// accountURL returns where a sign-in is renewed, given the host that the official
// client noted. That can be a login host, which is never sent a token.
func (a *Account) accountURL(noted string, region Region) (base string, ok bool) {
	if base, ok = a.realm.baseURL(accountRole, withScheme(noted)); ok {
		return base, true
	}
	_, ok = a.realm.baseURL(loginRole, withScheme(noted))
	return cmp.Or(a.overrides.AuthBaseURL, region.accountURL()), ok || noted == ""
}

// checkedDevice returns the device that the tokens were issued to. A field that is
// absent stays empty, to be reported with the other gaps of a sign-in.
func (s *storage) checkedDevice() (device Device, err error) {
	if len(s.deviceIDs) == 0 {
		return Device{}, errors.New("it holds no device key")
	}
	if s.device == nil {
		return Device{}, fmt.Errorf("it holds %d device keys, %d of them with an all-digit ID, and nothing tells which is in use",
			len(s.deviceIDs), len(numericIDs(s.deviceIDs)))
	}
	only := s.device
	if !regexp.MustCompile(`^[A-Za-z0-9._-]{1,128}$`).MatchString(only.id) {
		return Device{}, errors.New("the device ID is malformed")
	}
	device = Device{MachineID: s.machineID, DeviceID: only.id, PublicKey: First(only.PublicKey), PrivateKey: First(only.PrivateKey)}
	if device.PublicKey != "" && device.PrivateKey != "" {
		device.PublicKey, device.PrivateKey, err = checkedKeys(device.PublicKey, device.PrivateKey)
	}
	return device, err
}
