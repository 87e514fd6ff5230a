package transport

import (
	"bytes"
	"io"

	"golang.org/x/text/transform"
)

// blotter overwrites a secret in a stream with as many asterisks. It holds back only bytes that may be its start.
type blotter struct {
	transform.NopResetter
	secret []byte
}

func blot(body io.ReadCloser, secret string) io.ReadCloser {
	return struct {
		io.Reader
		io.Closer
	}{transform.NewReader(body, blotter{secret: []byte(secret)}), body}
}

func (b blotter) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for ; read < len(src); read++ {
		rest := src[read:]
		switch {
		case len(dst)-read < len(b.secret):
			return read, read, transform.ErrShortDst
		case bytes.HasPrefix(rest, b.secret):
			read += copy(dst[read:], bytes.Repeat([]byte("*"), len(b.secret))) - 1
		case !atEOF && bytes.HasPrefix(b.secret, rest):
			return read, read, transform.ErrShortSrc
		default:
			dst[read] = src[read]
		}
	}
	return read, read, nil
}
