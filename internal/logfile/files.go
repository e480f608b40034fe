package logfile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// File is one file of the log.
type File struct {
	Path string
	// Day is the UTC date of its lines, as 2006-01-02.
	Day  string
	Size int

	part int
	info fs.FileInfo
}

// list returns the files of the log with this base name, oldest first.
func list(base string) ([]File, error) {
	entries, err := os.ReadDir(filepath.Dir(base))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	stem, extension := split(filepath.Base(base))
	name := regexp.MustCompile(`^` + regexp.QuoteMeta(stem) + `-(\d{4}-\d\d-\d\d)(?:\.(\d+))?` + regexp.QuoteMeta(extension) + `$`)
	var files []File
	for _, entry := range entries {
		match := name.FindStringSubmatch(entry.Name())
		if match == nil {
			continue
		}
		path := filepath.Join(filepath.Dir(base), entry.Name())
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			part, _ := strconv.Atoi(match[2]) // the first part has no number
			files = append(files, File{Path: path, Day: match[1], Size: int(info.Size()), part: part, info: info})
		}
	}
	slices.SortFunc(files, func(a, b File) int { return cmp.Or(cmp.Compare(a.Day, b.Day), a.part-b.part) })
	return files, nil
}

func split(base string) (stem, extension string) {
	extension = filepath.Ext(base)
	return strings.ToValidUTF8(strings.TrimSuffix(base, extension), "_"), cmp.Or(extension, ".jsonl")
}
