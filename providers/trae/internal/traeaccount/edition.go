package traeaccount

import (
	"path/filepath"
	"strings"
)

// edition is one of the two apps of a realm. They share hosts and formats, but
// Trae renews a token only for the edition that it was issued to.
type edition struct {
	// line is the edition's key among the client IDs of a manifest.
	line     string
	clientID string
	platform string
}

var (
	ide  = edition{line: "TRAE", clientID: "ono9krqynydwx5", platform: "IDE_PC"}
	solo = edition{line: "SOLO", clientID: "en1oxy7wnw8j9n", platform: "SOLO_PC"}
)

// folders lists the names under which the edition is installed, the usual one first.
func (e edition) folders(realm Realm) []string {
	switch {
	case e == solo && realm == CN:
		return []string{"TRAE SOLO CN", "trae-solo-cn"}
	case e == solo:
		return []string{"TRAE SOLO", "trae-solo"}
	case realm == CN:
		return []string{"Trae CN", "TRAE CN", "trae-cn"}
	default:
		return []string{"Trae", "TRAE", "trae"}
	}
}

// appName is the app's name for people.
func (e edition) appName(realm Realm) string {
	if e == solo {
		return "TRAE SOLO " + realm.Label()
	}
	return realm.Name()
}

func (e edition) other() edition {
	if e == solo {
		return ide
	}
	return solo
}

func editionOfClient(clientID string) edition {
	if clientID == solo.clientID {
		return solo
	}
	return ide
}

// editionOfStorage goes by the folder above "User", since the file does not name its app.
func editionOfStorage(path string) edition {
	folder := appFolder(path)
	if target, err := filepath.EvalSymlinks(path); err == nil && folder == "" {
		folder = appFolder(target)
	}
	if strings.Contains(strings.ToLower(folder), "solo") {
		return solo
	}
	return ide
}

// appFolder returns <name> of <name>/User/globalStorage/storage.json, or "" for another layout.
func appFolder(path string) string {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return ""
	}
	user := filepath.Dir(filepath.Dir(absolute))
	if !strings.EqualFold(filepath.Base(user), "User") {
		return ""
	}
	return filepath.Base(filepath.Dir(user))
}

// AppName names the app that the sign-in belongs to.
func (c Credentials) AppName() string { return editionOfClient(c.Tokens.ClientID).appName(c.Realm) }
