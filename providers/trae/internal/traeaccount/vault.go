package traeaccount

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/xadapter/x-adapter/providers"
)

const (
	saveEvery = 500 * time.Millisecond
	// LastSaveWait is how long a process that is ending waits for a disk that refuses a new token.
	LastSaveWait = 5 * time.Second
)

// Options is what an account needs to sign in and to renew its tokens.
type Options struct {
	HTTP *http.Client
	// Timeout bounds one request to Trae, and the wait for the browser.
	Timeout time.Duration
	// Skew is how long before its expiry a token is renewed.
	Skew time.Duration
	// Transient says that the process ends after one command, so that its memory
	// is no safe place for a token.
	Transient bool

	Log *slog.Logger
	// Exchanged hears how each exchange of a refresh token ended.
	Exchanged func(error)
	Vault     *Vault
}

// Vault is what a process knows of its sign-ins beyond the files. It outlives a
// reload, and closing it waits for the exchanges that are under way.
type Vault struct {
	closing context.Context
	close   context.CancelFunc

	mu      sync.Mutex
	memos   map[string]*memo // by the path of auth.json
	running sync.WaitGroup
	lost    error
}

// NewVault returns an empty vault.
func NewVault() *Vault {
	v := &Vault{memos: map[string]*memo{}}
	v.closing, v.close = context.WithCancel(context.Background())
	return v
}

// Close fails if a token could not be saved, and is therefore lost.
func (v *Vault) Close() error {
	v.mu.Lock()
	v.close()
	v.mu.Unlock()
	v.running.Wait()
	return v.lost
}

// memo is what the vault knows of one sign-in. The vault's mutex guards it.
type memo struct {
	// rotation is the one under way, or else the last.
	rotation *rotation
	// unsaved are credentials that the disk has refused so far. They replace
	// those with the refresh token spent.
	unsaved *Credentials
	spent   string
	// issued is the last access token that this process was given, at issuedAt.
	issued   string
	issuedAt time.Time
	// refusedAt is when this process last paused renewals.
	refusedAt Millis
}

// withMemo gives access to the memo of this account.
func (a *Account) withMemo(use func(*memo)) {
	v := a.options.Vault
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.memos[a.dir] == nil {
		v.memos[a.dir] = &memo{}
	}
	use(v.memos[a.dir])
}

// Load returns the current credentials: the stored ones, or newer ones that wait
// to be saved. It never changes the file. The error is a *providers.Error.
func (a *Account) Load() (Credentials, error) {
	var unsaved *Credentials
	var spent string
	// Memory is read before the file, since it is cleared only after the save.
	a.withMemo(func(m *memo) {
		unsaved = m.unsaved
		spent = m.spent
	})
	stored, err := a.read()
	if unsaved != nil && (err != nil || stored.Tokens.RefreshToken == spent) {
		return *unsaved, nil
	}
	return stored, err
}

// keep saves new credentials. If the disk refuses, they serve from memory while the
// save is tried again, and the lock stays held, since the file now holds a spent
// token that no other process may send.
func (a *Account) keep(next Credentials, spent string, unlock func()) {
	a.withMemo(func(m *memo) {
		m.issued = next.Tokens.AccessToken
		m.issuedAt = time.Now()
	})
	err := a.save(next)
	if err == nil {
		unlock()
		return
	}
	a.withMemo(func(m *memo) {
		m.unsaved = &next
		m.spent = spent
	})
	a.options.Log.Error("the renewed sign-in is only in memory; do not stop x-adapter before it is saved", "error", err.Error())
	a.options.Vault.running.Go(func() {
		defer unlock()
		err := a.retrySave(next, spent)
		a.withMemo(func(m *memo) {
			m.unsaved = nil
			a.options.Vault.lost = errors.Join(a.options.Vault.lost, err)
		})
		if err == nil {
			a.options.Log.Info("the renewed sign-in is saved")
		}
	})
}

func (a *Account) retrySave(next Credentials, spent string) error {
	var giveUp time.Time
	for {
		time.Sleep(saveEvery)
		if giveUp.IsZero() && a.options.Vault.closing.Err() != nil {
			giveUp = time.Now().Add(LastSaveWait)
		}
		if stored, err := a.read(); err == nil && stored.Tokens.RefreshToken != spent {
			return nil // the Node tool, which knows nothing of the lock, has stored another sign-in
		}
		err := a.save(next)
		if err == nil {
			return nil
		}
		if giveUp.IsZero() || time.Now().Before(giveUp) {
			continue
		}
		if err := a.overwrite(next); err == nil {
			return nil
		}
		lost := *providers.AsError(err)
		lost.Hint = "the renewed sign-in is lost; sign in again in the app, then run: " + a.realm.ImportCommand() + " --force"
		return &lost
	}
}

// overwrite is the last resort. It is not atomic, but it needs no free block, and
// the tokens that it replaces are spent.
func (a *Account) overwrite(next Credentials) error {
	file, err := os.OpenFile(a.Path(), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	data := encode(next)
	if _, err = file.Write(data); err == nil {
		err = errors.Join(file.Truncate(int64(len(data))), file.Sync())
	}
	return errors.Join(err, file.Close())
}
