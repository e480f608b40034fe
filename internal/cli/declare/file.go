package declare

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/xadapter/x-adapter/internal/config"
	"github.com/xadapter/x-adapter/internal/filelock"
	"github.com/xadapter/x-adapter/internal/privatefile"
	"github.com/xadapter/x-adapter/providers"
)

const (
	// newFileText keeps a file that add has created from being blank after a remove. A blank one is taken for an accident.
	newFileText = "# The settings of x-adapter. To see them all, run: x-adapter config show\n"

	lockWait = 10 * time.Second
)

// configFile is config.toml, with all that is needed to save it as the user did.
type configFile struct {
	path string
	// text is UTF-8, without a byte order mark.
	text     string
	encoding encoding.Encoding
	mode     fs.FileMode
}

// readConfig gives a missing file the text of a new one. It fails for a file that cannot be edited.
func readConfig(path string) (*configFile, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return &configFile{path: path, text: newFileText, encoding: encoding.Nop, mode: 0o600}, nil
	case err != nil:
		return nil, config.Invalid("cannot read the configuration: "+err.Error(), "")
	case !info.Mode().IsRegular(): // for example a link to /dev/null, which a write would replace
		return nil, notEditable(path+" is not a regular file", "name another with --config")
	case info.Mode()&0o200 == 0: // the rename would succeed, but the mode says that the file is not to be changed
		return nil, notEditable(path+" is read-only", "allow it with chmod u+w, or edit it yourself")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, config.Invalid("cannot read the configuration: "+err.Error(), "")
	}
	file := &configFile{path: path, encoding: encodingOf(data), mode: info.Mode().Perm()}
	text, decodeErr := file.encoding.NewDecoder().Bytes(data)
	file.text = string(text)
	saved, encodeErr := file.encode(file.text)
	if decodeErr != nil || encodeErr != nil || !bytes.Equal(saved, data) {
		return nil, notEditable(path+" is not valid text in the encoding that it is marked with", "save it as UTF-8")
	}
	if _, inline := providersTable(file.text); inline {
		return nil, notEditable(path+" has all providers in one inline table, providers = {…}", "write each as [providers.NAME], or edit it yourself")
	}
	return file, nil
}

func encodingOf(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xEF\xBB\xBF")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(data, []byte("\xFF\xFE")):
		return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)
	case bytes.HasPrefix(data, []byte("\xFE\xFF")):
		return unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM)
	default:
		return encoding.Nop
	}
}

func (f *configFile) encode(text string) ([]byte, error) {
	return f.encoding.NewEncoder().Bytes([]byte(text))
}

// save replaces the file in one step. Its mode stays, and so does a symbolic link to it.
func (f *configFile) save(text string) error {
	data, err := f.encode(text)
	if err != nil {
		return notSaved(f.path, err)
	}
	target := privatefile.LinkTarget(f.path)
	if err := privatefile.Replace(target, data); err != nil {
		return notSaved(f.path, err)
	}
	_ = os.Chmod(target, f.mode) // fails on a file system without modes, and the edit stands
	return nil
}

// lock keeps another add or remove from overwriting this one's edit.
func lock(ctx context.Context, path string) (unlock func(), err error) {
	dir := filepath.Dir(privatefile.LinkTarget(path))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, notSaved(path, err)
	}
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	unlock, err = filelock.Dir(ctx, dir)
	if err != nil {
		return nil, &providers.Error{Code: "config_not_saved", Message: fmt.Sprintf("cannot lock %s: %v", dir, err), Hint: "try again; nothing was changed", Err: err}
	}
	return unlock, nil
}

func notEditable(problem, remedy string) error {
	return &providers.Error{Code: "config_not_editable", Message: problem, Hint: remedy + "; nothing was changed"}
}

func notSaved(path string, cause error) error {
	return &providers.Error{
		Code: "config_not_saved", Message: fmt.Sprintf("cannot write %s: %v", path, cause), Err: cause,
		Hint: "check that its directory is yours and that the disk has room; nothing was changed",
	}
}
