package upstream

import (
	"bufio"
	"compress/gzip"
	"io"
	"net/http"
	"strings"
)

// unpack makes a gzip reply readable. Some proxies compress whatever the request allows.
func unpack(resp *http.Response) {
	if strings.HasSuffix(strings.ToLower(resp.Header.Get("Content-Encoding")), "gzip") {
		resp.Body = &gzipBody{ReadCloser: resp.Body}
		resp.Header.Del("Content-Encoding")
		resp.ContentLength = -1
	}
}

// gzipBody waits for the gzip header at the first Read, not before.
type gzipBody struct {
	io.ReadCloser
	plain io.Reader
}

func (b *gzipBody) Read(p []byte) (int, error) {
	if b.plain == nil {
		plain, err := openGzip(b.ReadCloser)
		if err != nil {
			return 0, err
		}
		b.plain = plain
	}
	return b.plain.Read(p)
}

func openGzip(body io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(body)
	if magic, _ := buffered.Peek(2); string(magic) != "\x1f\x8b" {
		return buffered, nil // a proxy has unpacked it and kept the header
	}
	return gzip.NewReader(buffered)
}
