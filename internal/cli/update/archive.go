package update

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/xadapter/x-adapter/providers"
)

const (
	binaryEntry      = "package/bin/x-adapter"
	maxUnpackedBytes = 256 << 20
)

// unpack returns the binary in a package's tarball. No name in the archive ever
// becomes a path, but the whole package is refused if a name leads out of it.
func unpack(tarball []byte) (binary []byte, err error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(tarball))
	if err != nil {
		return nil, invalidPackage("is not a gzip archive")
	}
	entries := tar.NewReader(io.LimitReader(unzipped, maxUnpackedBytes))
	for {
		entry, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF) && len(binary) == 0:
			return nil, invalidPackage("lacks " + binaryEntry)
		case errors.Is(err, io.EOF):
			return binary, nil
		case err != nil || entry.Size > maxUnpackedBytes:
			return nil, invalidPackage("is damaged or too large")
		case filepath.IsAbs(entry.Name) || slices.Contains(strings.Split(entry.Name, "/"), ".."):
			return nil, invalidPackage("has a path that leads out of it")
		case entry.Typeflag == tar.TypeSymlink || entry.Typeflag == tar.TypeLink:
			return nil, invalidPackage("has a link")
		case filepath.Clean(entry.Name) != binaryEntry:
			continue
		case binary != nil:
			return nil, invalidPackage("has two binaries")
		}
		binary = make([]byte, entry.Size)
		if _, err := io.ReadFull(entries, binary); err != nil {
			return nil, invalidPackage("is damaged or too large")
		}
	}
}

func invalidPackage(problem string) error {
	return &providers.Error{Code: "invalid_package", Message: "the package " + problem, Hint: "nothing was installed; report it, and wait for the next version"}
}
