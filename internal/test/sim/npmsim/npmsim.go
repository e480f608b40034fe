// Package npmsim is an npm registry that has one release of this platform's package.
package npmsim

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
)

// TarballPath is where the release is downloaded from.
const TarballPath = "/-/package.tgz"

// Registry serves a release. Its fields are set before the first request.
type Registry struct {
	Version string
	Tarball []byte
	// Integrity is listed in place of the tarball's true hash.
	Integrity string
	// Authorization is the header that every request must have, if it is set.
	Authorization string
	// Deliver sends the tarball, in place of a faithful download.
	Deliver http.HandlerFunc

	Downloads atomic.Int32
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	arch := map[string]string{"amd64": "x64", "arm64": "arm64"}[runtime.GOARCH]
	listing := "/@xadapter%2fx-adapter-" + runtime.GOOS + "-" + arch
	switch given := req.Header.Get("Authorization"); {
	case r.Authorization != "" && given != r.Authorization:
		http.Error(w, fmt.Sprintf(`{"error":%q}`, "refused: "+given), http.StatusUnauthorized) // a careless registry repeats it
	case strings.EqualFold(req.URL.EscapedPath(), listing):
		r.list(w, req)
	case req.URL.Path != TarballPath:
		http.Error(w, `{"error":"Not found"}`, http.StatusNotFound)
	case r.Deliver != nil:
		r.Downloads.Add(1)
		r.Deliver(w, req)
	default:
		r.Downloads.Add(1)
		w.Header().Set("Content-Length", strconv.Itoa(len(r.Tarball)))
		_, _ = w.Write(r.Tarball) // the client may have gone
	}
}

func (r *Registry) list(w http.ResponseWriter, req *http.Request) {
	integrity, scheme := r.Integrity, "http://"
	if integrity == "" {
		integrity = Integrity(r.Tarball)
	}
	if req.TLS != nil {
		scheme = "https://"
	}
	w.Header().Set("Content-Type", "application/vnd.npm.install-v1+json")
	fmt.Fprintf(w, `{"name":%q,"dist-tags":{"latest":%[2]q},"versions":{%[2]q:{"version":%[2]q,"dist":{"tarball":%q,"integrity":%q}}}}`,
		req.URL.Path[1:], r.Version, scheme+req.Host+TarballPath, integrity)
}

// Half sends the first half of the tarball, as the start of all of it.
func (r *Registry) Half(w http.ResponseWriter) {
	w.Header().Set("Content-Length", strconv.Itoa(len(r.Tarball)))
	_, _ = w.Write(r.Tarball[:len(r.Tarball)/2]) // the client may have gone
	_ = http.NewResponseController(w).Flush()
}

// Integrity is a hash as npm writes it.
func Integrity(tarball []byte) string {
	sum := sha512.Sum512(tarball)
	return "sha512-" + base64.StdEncoding.EncodeToString(sum[:])
}

// Entry is a file in a tarball, or a symbolic link if LinkTo is set.
type Entry struct {
	Name, LinkTo string
	Content      []byte
}

// Binary is the entry that holds the program.
func Binary(content []byte) Entry { return Entry{Name: "package/bin/x-adapter", Content: content} }

// Renumber turns a built program into a higher version of itself, with no second build.
// The version's length stays, and so does every address.
func Renumber(program []byte, version string) (higher []byte, higherVersion string) {
	higherVersion = "9" + version[1:]
	return bytes.ReplaceAll(program, []byte(version), []byte(higherVersion)), higherVersion
}

// Pack makes a tarball. It does not compress, which would cost a test seconds.
func Pack(entries ...Entry) []byte {
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	var tarball bytes.Buffer
	zipped, err := gzip.NewWriterLevel(&tarball, gzip.NoCompression)
	must(err)
	archive := tar.NewWriter(zipped)
	for _, entry := range append([]Entry{{Name: "package/package.json", Content: []byte("{}")}}, entries...) {
		header := tar.Header{Name: entry.Name, Mode: 0o755, Size: int64(len(entry.Content))}
		if entry.LinkTo != "" {
			header.Typeflag, header.Linkname = tar.TypeSymlink, entry.LinkTo
		}
		must(archive.WriteHeader(&header))
		_, err := archive.Write(entry.Content)
		must(err)
	}
	must(archive.Close())
	must(zipped.Close())
	return tarball.Bytes()
}
