package bridge

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

const (
	applyCommand  = "local.workspace.apply"
	maxOperations = 256
	maxWriteBytes = 1 << 20
)

type application struct {
	RequestID jsonx.Value `json:"request_id"`
	Workspace struct {
		Root string `json:"root"`
	} `json:"workspace"`
	Operations []operation `json:"operations"`
}

type operation struct {
	Type     string      `json:"type"`
	Path     string      `json:"path"`
	Mode     string      `json:"mode"`
	Content  string      `json:"content"`
	Sequence jsonx.Value `json:"sequence"`
}

type acknowledgement struct {
	DeviceID string `json:"device_id"`
	Result   struct {
		ID      string `json:"id"`
		Code    int    `json:"code"`
		Message string `json:"message,omitzero"`
	} `json:"command_result"`
	Applied *applied `json:"workspace_apply_response,omitzero"`
}

type applied struct {
	RequestID string            `json:"request_id"`
	Status    string            `json:"status"`
	Ready     bool              `json:"workspace_ready"`
	Results   []operationResult `json:"operation_results"`
	Code      string            `json:"error_code,omitzero"`
	Message   string            `json:"error_message,omitzero"`
}

type operationResult struct {
	Index    int         `json:"operation_index"`
	Path     string      `json:"path"`
	Status   string      `json:"status"`
	Sequence jsonx.Value `json:"sequence,omitzero"`
}

// runCommand runs the one command that is allowed: small writes inside the workspace.
func runCommand(name, input, workspace string) *acknowledgement {
	var ack acknowledgement
	if name != applyCommand {
		ack.fail("x-adapter does not run this command")
		return &ack
	}
	ack.Applied = &applied{Status: "success", Ready: true}
	if err := apply(input, workspace, ack.Applied); err != nil {
		ack.fail(err.Error())
		ack.Applied.Status = "failed"
		ack.Applied.Ready = false
		ack.Applied.Code = "workspace_apply_failed"
		ack.Applied.Message = err.Error()
	}
	return &ack
}

func (a *acknowledgement) fail(message string) {
	a.Result.Code = 1
	a.Result.Message = message
}

func apply(input, workspace string, report *applied) error {
	var request application
	err := jsonx.Unmarshal([]byte(input), &request)
	report.RequestID = jsonx.Text(request.RequestID)
	size := 0
	for _, op := range request.Operations {
		size += len(op.Content)
	}
	switch {
	case err != nil:
		return jsonx.Explain(err)
	case filepath.Clean(request.Workspace.Root) != workspace:
		return errors.New("the root is not this conversation's workspace")
	case len(request.Operations) > maxOperations || size > maxWriteBytes:
		return fmt.Errorf("a command may have %d operations and write %d bytes", maxOperations, maxWriteBytes)
	}

	root, err := os.OpenRoot(workspace)
	if err != nil {
		return err
	}
	defer root.Close()
	for i, op := range request.Operations {
		result := operationResult{Index: i, Path: op.Path, Status: "success", Sequence: op.Sequence}
		if err = op.run(root); err != nil {
			result.Status = "failed"
		}
		report.Results = append(report.Results, result)
		if err != nil {
			return err
		}
	}
	return nil
}

func (op operation) run(root *os.Root) (err error) {
	path := op.Path
	if filepath.IsAbs(path) {
		if path, err = filepath.Rel(root.Name(), path); err != nil { // the root refuses one that leads out
			return err
		}
	}
	if op.Type == "ensure_dir" {
		return root.MkdirAll(path, 0o700)
	}

	flags := os.O_WRONLY | os.O_CREATE
	keep := op.Type == "ensure_file" || op.Mode == "keep"
	switch {
	case op.Type != "ensure_file" && op.Type != "write_file":
		return errors.New("the operation is of an unknown type")
	case keep || op.Mode == "create_only":
		flags |= os.O_EXCL
	case op.Mode == "append":
		flags |= os.O_APPEND
	case op.Mode == "replace" || op.Mode == "":
		flags |= os.O_TRUNC
	default:
		return errors.New("the operation has an unknown mode")
	}
	if err := root.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := root.OpenFile(path, flags, 0o600)
	if keep && errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = file.WriteString(op.Content)
	return errors.Join(err, file.Close())
}
