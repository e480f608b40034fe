package traeaccount

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
	"github.com/xadapter/x-adapter/providers/internal/shape"
)

const (
	maxStorageBytes = 16 << 20

	machineIDKey    = "telemetry.machineId"
	loginKey        = "iCubeAuthInfo://icube.cloudide"
	deviceKeyPrefix = "iCubeAuthInfo://icube-dc:"
)

// storage is all that is taken from the official client's storage.json.
type storage struct {
	path      string
	machineID string
	login     officialLogin
	// loginFields names the fields of the sign-in and their types, for an error.
	loginFields string
	// deviceIDs are all that the file has. device is the one in use, or nil if that cannot be told.
	deviceIDs []string
	device    *officialDevice
}

type officialLogin struct {
	Token            string      `json:"token"`
	AccessToken      string      `json:"accessToken"`
	RefreshToken     string      `json:"refreshToken"`
	ExpiredAt        jsonx.Value `json:"expiredAt"`
	ExpiresAt        jsonx.Value `json:"expiresAt"`
	RefreshExpiredAt jsonx.Value `json:"refreshExpiredAt"`
	RefreshExpiresAt jsonx.Value `json:"refreshExpiresAt"`
	UserID           string      `json:"userId"`
	Host             string      `json:"host"`
	LoginHost        string      `json:"loginHost"`
	UserRegion       jsonx.Value `json:"userRegion"` // an object or a string
	Account          struct {
		Username     string `json:"username"`
		Organization string `json:"organization"`
		UserTag      string `json:"userTag"`
		StoreRegion  string `json:"storeRegion"`
	} `json:"account"`
}

type officialDevice struct {
	id         string
	PublicKey  string `json:"publicKeyPEM"`
	PrivateKey string `json:"privateKeyPEM"`
}

// regionTags are the account's own words for where it belongs, the most reliable first. Any may be empty.
func (l *officialLogin) regionTags() []string {
	var named struct {
		Region   string `json:"region"`
		AIRegion string `json:"_aiRegion"`
	}
	Decode(l.UserRegion, &named)
	return []string{named.Region, named.AIRegion, jsonx.Text(l.UserRegion), l.Account.UserTag, l.Account.StoreRegion}
}

// findStorage returns the path that the user gave, else the first storage that is
// signed in, else the first there is.
func (a *Account) findStorage(given string) (string, error) {
	if given != "" {
		return a.machine.expand(given), nil
	}
	candidates := a.machine.storagePaths(a.realm)
	var present []string
	for _, path := range candidates {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			present = append(present, path)
		}
	}
	if len(present) == 0 {
		return "", a.missingStorage(candidates[0] + ", and none of TRAE SOLO beside it")
	}
	if i := slices.IndexFunc(present, mayBeSignedIn); i >= 0 {
		return present[i], nil
	}
	return present[0], nil
}

func mayBeSignedIn(path string) bool {
	data, err := readStable(path)
	if errors.Is(err, errChanged) {
		return true // an app that is writing its file must not be passed over for the other one
	}
	var values map[string]jsonx.Value
	if err != nil || !Decode(data, &values) {
		return false
	}
	login := values[loginKey]
	return login.Kind() == '{' || First(jsonx.Text(login)) != ""
}

func (a *Account) missingStorage(where string) *providers.Error {
	hint := "sign in to the app on this machine, or name its storage.json with --storage"
	if a.machine.isWSL() {
		hint = fmt.Sprintf("under WSL the app is on the Windows side, so run: %s --storage '%s' (for TRAE SOLO, the folder is '%s')",
			a.realm.ImportCommand(), windowsStorage(a.realm), solo.folders(a.realm)[0])
	}
	return authError("missing_trae_official_storage", fmt.Sprintf("found no storage of the %s app at %s", a.realm.Name(), where), hint)
}

func (a *Account) readStorage(path string) (*storage, error) {
	data, err := readStable(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, a.missingStorage(path)
	case errors.Is(err, errChanged):
		return nil, authError("trae_official_storage_changed", path+" changed while it was read", "run the command again")
	case err != nil:
		return nil, a.refuse("invalid_trae_official_storage", path, withoutPath(err))
	}
	found, err := parseStorage(data)
	if err != nil {
		return nil, a.refuse("invalid_trae_official_storage", path, err)
	}
	found.path = path
	return found, nil
}

// refuse is the error for a storage that only the official client can fix.
func (a *Account) refuse(code, path string, cause error) *providers.Error {
	return authError(code, fmt.Sprintf("cannot import %s: %v", path, cause),
		fmt.Sprintf("open the %s app, sign in, and import again", editionOfStorage(path).appName(a.realm)))
}

var errChanged = errors.New("the file changed while it was read")

// readStable reads a file that a running program may be writing.
func readStable(path string) ([]byte, error) {
	before, err := os.Stat(path) // before opening, which a pipe would block
	switch {
	case err != nil:
		return nil, err
	case !before.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case before.Size() == 0:
		return nil, errors.New("it is empty")
	case before.Size() > maxStorageBytes:
		return nil, errors.New("it is larger than 16 MiB")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readUnchanged(file, before)
}

func readUnchanged(file fs.File, before fs.FileInfo) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(file, before.Size()))
	if err != nil {
		return nil, err
	}
	after, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime()) {
		return nil, errChanged
	}
	return data, nil
}

func parseStorage(data []byte) (*storage, error) {
	var values map[string]jsonx.Value
	if !Decode(data, &values) {
		return nil, errors.New("it is not a JSON object")
	}
	found := &storage{machineID: jsonx.Text(values[machineIDKey])}
	var login jsonx.Value
	if err := unwrap(values[loginKey], &login); err != nil {
		return nil, fmt.Errorf("the sign-in %w", err)
	}
	Decode(login, &found.login)
	names := shape.New(found.login.Token, found.login.AccessToken, found.login.RefreshToken)
	names.Unknown("login", login)
	found.loginFields = names.Fields()

	for key := range values {
		if id, ok := strings.CutPrefix(key, deviceKeyPrefix); ok {
			found.deviceIDs = append(found.deviceIDs, id)
		}
	}
	id, ok := deviceInUse(found.deviceIDs)
	if !ok {
		return found, nil
	}
	found.device = &officialDevice{id: id}
	if err := unwrap(values[deviceKeyPrefix+id], found.device); err != nil {
		return nil, fmt.Errorf("the device key %w", err)
	}
	return found, nil
}

// deviceInUse chooses as the app does. Beside the all-digit ID that it sends, an
// install can hold a second one, "aha-…", with a key of its own.
func deviceInUse(ids []string) (id string, ok bool) {
	if numeric := numericIDs(ids); len(numeric) == 1 {
		return numeric[0], true
	}
	if len(ids) == 1 {
		return ids[0], true
	}
	return "", false
}

func numericIDs(ids []string) (numeric []string) {
	for _, id := range ids {
		if id != "" && strings.Trim(id, "0123456789") == "" {
			numeric = append(numeric, id)
		}
	}
	return numeric
}
