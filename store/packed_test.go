package store

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestPackedJSONComesBackAndKeepsItsStart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := slices.Repeat([]string{rapid.String().Draw(t, "word"), "\x1f"}, rapid.IntRange(0, 400).Draw(t, "times"))
		text := must(json.Marshal(words))
		from := rapid.IntRange(0, len(text)).Draw(t, "from")
		packed := Pack(text, from)
		if back, err := packed.Unpack(); err != nil || !bytes.Equal(back, text) || !bytes.HasPrefix(packed, text[:from]) {
			t.Fatalf("%q came back as %q, %v", text, back, err)
		}
		if _, err := packed[:len(packed)-1].Unpack(); err == nil && !bytes.Equal(packed, text) {
			t.Fatal("a stream that was cut short was unpacked")
		}
	})
}
