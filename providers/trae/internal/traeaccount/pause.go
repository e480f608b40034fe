package traeaccount

import (
	"os"
	"path/filepath"
	"time"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/internal/privatefile"
)

// RenewalPause is how long a refused token is not renewed, once Trae has refused a
// new one too. The token is then not the cause, and each renewal can sign the app out.
const RenewalPause = 5 * time.Minute

// pauseFile tells the other processes, and the next command, of the pause.
type pauseFile struct {
	Version   int    `json:"version"`
	RefusedAt Millis `json:"refusedAt"`
}

func (a *Account) pausePath() string { return filepath.Join(a.dir, "renewal-pause.json") }

// PauseRenewals notes that Trae has just refused a token that was renewed for the request.
func (a *Account) PauseRenewals() {
	now := Millis(time.Now().UnixMilli())
	a.withMemo(func(m *memo) { m.refusedAt = now })
	if a.readOnly {
		return
	}
	if err := privatefile.Write(a.pausePath(), jsonx.Indent(pauseFile{Version: 1, RefusedAt: now})); err != nil {
		a.options.Log.Warn("cannot tell other processes to pause renewals", "error", err)
	}
}

// RenewsAfterRefusal reports whether Renew may be called for a token that Trae has
// refused. During a pause it may only if that takes no exchange.
func (a *Account) RenewsAfterRefusal(refused Access) bool {
	if !a.paused() {
		return true
	}
	stored, err := a.Load()
	return err == nil && stored.Tokens.AccessToken != refused.tokens.AccessToken
}

func (a *Account) paused() bool {
	var here Millis
	a.withMemo(func(m *memo) { here = m.refusedAt })
	if startsPause(here) {
		return true
	}
	var file pauseFile
	data, err := os.ReadFile(a.pausePath())
	return err == nil && Decode(data, &file) && file.Version == 1 && startsPause(file.RefusedAt)
}

// startsPause is false for a time in the future too, which a clock that was set back leaves behind.
func startsPause(refusedAt Millis) bool {
	age := time.Since(refusedAt.Time())
	return age >= 0 && age < RenewalPause
}
