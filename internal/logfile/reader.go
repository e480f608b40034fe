package logfile

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"

	"github.com/xadapter/x-adapter/internal/jsonx"
)

// All is the count with which SkipToLast skips nothing.
const All = math.MaxInt

const blockBytes = 64 << 10

// Reader reads the log while it is written, split and pruned. It passes over
// every line that is not one JSON object.
type Reader struct {
	// Base is the log's base name.
	Base string
	// RequestID, if set, selects the lines of one request.
	RequestID string

	// places has an entry for each file, since the next line need not go to the last
	// of them: the clock can be set back, and the user can delete files.
	places map[string]place
}

// place is how far one file has been read.
type place struct {
	file   fs.FileInfo
	offset int64
}

// SkipToLast makes Read start with the last n lines. It reads from the end, and no
// further back than those.
func (r *Reader) SkipToLast(ctx context.Context, n int) error {
	r.places = map[string]place{}
	if n == All {
		return nil
	}
	files, err := list(r.Base)
	if err != nil {
		return err
	}
	for _, file := range slices.Backward(files) {
		at := place{file.info, file.info.Size()}
		if n > 0 {
			at.offset, n, err = r.rewind(ctx, file, n)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		r.places[file.Path] = at
	}
	return nil
}

// rewind returns where a file's last n lines start, and how many of them it lacks.
func (r *Reader) rewind(ctx context.Context, file File, n int) (offset int64, lacking int, err error) {
	f, err := os.Open(file.Path)
	if err != nil {
		return 0, n, err
	}
	defer f.Close()
	var unseen []byte // the bytes from start up to the last line that was counted
	for start := file.info.Size(); ctx.Err() == nil; {
		lineStart := bytes.LastIndexByte(unseen, '\n') + 1
		if lineStart == 0 && start > 0 {
			block := make([]byte, min(start, int64(max(blockBytes, len(unseen)))))
			start -= int64(len(block))
			if _, err := f.ReadAt(block, start); err != nil && !errors.Is(err, io.EOF) { // EOF: it has been cut since
				return 0, n, err
			}
			unseen = slices.Concat(block, unseen)
			continue
		}
		if r.selects(unseen[lineStart:]) {
			n--
		}
		if n == 0 || lineStart == 0 {
			return start + int64(lineStart), n, nil
		}
		unseen = unseen[:lineStart-1]
	}
	return 0, n, ctx.Err()
}

// Read calls emit with each line that has not been read yet, oldest first and
// without its line end. To follow the log, call it again.
func (r *Reader) Read(ctx context.Context, emit func(line []byte)) error {
	files, err := list(r.Base)
	if err != nil {
		return err
	}
	places := make(map[string]place, len(files))
	for _, file := range files {
		at := r.places[file.Path]
		if !os.SameFile(at.file, file.info) || file.info.Size() < at.offset {
			at = place{file: file.info} // new, replaced or emptied
		}
		if at.offset < file.info.Size() {
			at.offset, err = r.readFrom(ctx, file.Path, at.offset, emit)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		places[file.Path] = at
	}
	r.places = places
	return nil
}

// readFrom returns the offset after the last whole line.
func (r *Reader) readFrom(ctx context.Context, path string, offset int64, emit func([]byte)) (int64, error) {
	f, err := os.Open(path)
	if err != nil {
		return offset, err
	}
	defer f.Close()
	return readLines(ctx, f, offset, func(line []byte) {
		if r.selects(line) {
			emit(bytes.TrimSpace(line))
		}
	})
}

// readLines calls emit with each whole line, and returns the offset after the last.
func readLines(ctx context.Context, f io.ReaderAt, offset int64, emit func([]byte)) (int64, error) {
	lines := bufio.NewReaderSize(io.NewSectionReader(f, offset, math.MaxInt64-offset), blockBytes)
	for ctx.Err() == nil {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) && !jsonx.IsObject(line) {
			return offset, nil // the rest of the line may be on its way
		} else if err != nil && !errors.Is(err, io.EOF) {
			return offset, err
		}
		offset += int64(len(line))
		emit(line)
	}
	return offset, ctx.Err()
}

func (r *Reader) selects(line []byte) bool {
	if r.RequestID == "" {
		return jsonx.IsObject(line)
	}
	var fields struct {
		RequestID string `json:"request_id"`
	}
	return bytes.Contains(line, []byte(r.RequestID)) && jsonx.Unmarshal(line, &fields) == nil && fields.RequestID == r.RequestID
}
