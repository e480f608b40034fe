package connect

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/xadapter/x-adapter/providers"
)

// tokenVariable gives the token to a client that has no variable of its own for it.
const tokenVariable = "X_ADAPTER_RUN_TOKEN"

// Launch is one run of a client on the gateway, which leaves the client's own settings as they are.
type Launch struct {
	// Notes are sentences for the user.
	Notes []string

	client Client
	target Target
	// args come before the user's, and env is added to the environment.
	args, env []string
	// dir holds the temporary files, if there are any.
	dir string
	// before is the file in which the client's picker saves a choice. It is nil if that cannot be read.
	before *document
}

// Locate finds the client's program.
func (c Client) Locate() (string, error) {
	path, err := exec.LookPath(c.Name)
	if err != nil {
		return "", &providers.Error{
			Code: "client_not_installed", Message: fmt.Sprintf("%s is not installed: there is no program %q on PATH", c.Title, c.Name), Err: err,
			Hint: "add its directory to PATH, or install it: npm install -g " + c.npmPackage,
		}
	}
	return path, nil
}

// Prepare makes a launch, which the caller must close.
func (c Client) Prepare(target Target) (*Launch, error) {
	target = target.complete(c.Connection(os.Getenv), os.Getenv)
	var report Report
	report.noteWindow(c, target)
	l := &Launch{Notes: report.Notes, client: c, target: target}
	paths := c.paths(os.Getenv)
	l.before, _ = open(paths[len(paths)-1]) // the client will report it
	l.setenv("no_proxy", target.noProxy)
	l.setenv("NO_PROXY", target.noProxy)
	if err := c.launch(l, target, c.settings(target)[0]); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// Command returns the client's command, with the user's arguments after ours.
func (l *Launch) Command(program string, args []string) *exec.Cmd {
	isOwnCommand := len(args) > 0 && slices.Contains(l.client.commands, args[0])
	if !isOwnCommand {
		args = slices.Concat(l.args, args)
	}
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), l.env...)
	return cmd
}

// Close removes the temporary files, and what the client has saved of this run's models.
func (l *Launch) Close() error {
	return errors.Join(os.RemoveAll(l.dir), l.forgetChoice())
}

// forgetChoice takes back a choice that the client's picker saved as its default. Without the
// gateway, the client's next start would ask another service for that model.
func (l *Launch) forgetChoice() error {
	if l.before == nil || len(l.client.picked) == 0 || l.client.Connection(os.Getenv).URL == l.target.URL {
		return nil
	}
	doc, err := open(l.before.path)
	if err != nil {
		return err
	}
	model := l.client.picked[0]
	ours := l.target.choice(model, "").Choices
	earlier := l.before.stringAt(model)
	saved := doc.stringAt(model)
	// Claude Code's row "Default" removes the key. So does an undo, or the end of another run, if it held a model of ours.
	choseDefault := saved == "" && !slices.Contains(ours, earlier)
	choseOurs := choseDefault || slices.Contains(ours, saved)
	if !doc.exists || saved == earlier || !choseOurs {
		return nil
	}
	for _, at := range l.client.picked {
		if err := restoreKey(doc, l.before, at); err != nil {
			return err
		}
	}
	if same(doc.tree, l.before.tree) { // the client may have laid it out anew
		if err := doc.load(l.before.onDisk); err != nil {
			return err
		}
	}
	return writeAll([]*document{doc})
}

func (l *Launch) setenv(name, value string) { l.env = append(l.env, name+"="+value) }

// write makes a temporary file that only the user can read.
func (l *Launch) write(name, content string) (path string, err error) {
	if l.dir == "" {
		l.dir, err = os.MkdirTemp("", "x-adapter-run-")
	}
	if err == nil {
		path, err = filepath.Abs(filepath.Join(l.dir, name))
	}
	if err == nil {
		err = os.WriteFile(path, []byte(content), private)
	}
	if err != nil {
		return "", &providers.Error{
			Code: "client_not_started", Message: fmt.Sprintf("cannot write a temporary file: %v", err), Err: err,
			Hint: "set TMPDIR to a directory of yours",
		}
	}
	return path, nil
}

// render writes settings into a JSON text, which may be empty. It fails with a syntaxError if that is invalid.
func render(base string, settings []setting) (*document, error) {
	doc := &document{path: "the settings for this run", syntax: jsonSyntax{}}
	if err := doc.load(snapshot{Content: []byte(base)}); err != nil {
		return nil, err
	}
	for _, s := range settings {
		if _, err := doc.put(s.Key, s.valueOver("")); err != nil {
			return nil, err
		}
	}
	return doc, nil
}
