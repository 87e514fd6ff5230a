package store

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Packed is JSON of which the end, or all, may be compressed. A start reads megabytes of lists, and is quick if
// they are small. The gzip stream begins at the first byte 0x1f, which JSON never holds.
type Packed []byte

// smallestPacked is the length below which compressing gains nothing.
const smallestPacked = 1 << 10

var packers = sync.Pool{New: func() any {
	packer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // The level is valid.
	return packer
}}

// Pack compresses JSON from an offset on. What comes before stays as it is.
func Pack(text []byte, from int) Packed {
	if len(text)-from < smallestPacked {
		return text
	}
	packed, packer := bytes.NewBuffer(bytes.Clone(text[:from])), packers.Get().(*gzip.Writer)
	defer packers.Put(packer)
	packer.Reset(packed)
	_, _ = packer.Write(text[from:]) // A buffer takes all.
	_ = packer.Close()
	return packed.Bytes()
}

// Unpack returns the JSON.
func (p Packed) Unpack() ([]byte, error) {
	from := bytes.IndexByte(p, 0x1f)
	if from < 0 {
		return p, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(p[from:]))
	if err != nil {
		return nil, err
	}
	// The stream ends with its length, which deflate cannot make more than 1,032 times its own.
	length := min(int(binary.LittleEndian.Uint32(p[len(p)-4:])), 1032*len(p))
	text := bytes.NewBuffer(append(make([]byte, 0, from+length+bytes.MinRead), p[:from]...))
	_, err = text.ReadFrom(reader)
	return text.Bytes(), err
}

// Decode returns what some packed JSON holds. It accepts all that a peer may have sent.
func Decode[T any](p Packed) (value T, err error) {
	text, err := p.Unpack()
	if err == nil {
		err = json.Unmarshal(text, &value, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	}
	return value, err
}
