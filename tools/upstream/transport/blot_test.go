package transport

import (
	"flag"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Property tests draw the same cases in every run, unless -rapid.seed asks for others.
var _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")

func TestASecretIsBlottedHoweverTheStreamIsCut(t *testing.T) {
	const secret = "abac"
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{"a", "ab", "ac", "bac", "c", secret, strings.Repeat("x", 4093)})).Draw(t, "pieces")
		var reads []io.Reader
		for _, piece := range pieces {
			reads = append(reads, strings.NewReader(piece))
		}
		got, err := io.ReadAll(blot(io.NopCloser(io.MultiReader(reads...)), secret))
		if want := strings.ReplaceAll(strings.Join(pieces, ""), secret, "****"); err != nil || string(got) != want {
			t.Fatalf("%q, %v", got, err)
		}
	})
}
