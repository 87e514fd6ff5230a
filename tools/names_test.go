package tools

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestPublicNamesSuitEveryClientAndNeverCollide(t *testing.T) {
	accepted := regexp.MustCompile(`^[A-Za-z0-9_-]{1,48}$`)
	names := rapid.OneOf(rapid.StringN(1, 80, -1), rapid.StringMatching(`[ab_. -]{1,4}`), rapid.StringMatching(`x{50}[a-c]`), rapid.Just("Workflow"))
	rapid.Check(t, func(t *rapid.T) {
		taken, seen := map[string]bool{}, map[string]bool{}
		for _, source := range rapid.SliceOfN(names, 1, 6).Draw(t, "sources") {
			slug := NewSlug(source, taken)
			if taken[slug] || slug == reservedSlug {
				t.Fatalf("the slug %q is not free", slug)
			}
			taken[slug] = true
			for _, tool := range rapid.SliceOfNDistinct(names, 1, 8, rapid.ID).Draw(t, "tools") {
				public := PublicName(slug, tool)
				if prefix, _, _ := strings.Cut(public, separator); !accepted.MatchString(public) || seen[public] || prefix != slug {
					t.Fatalf("%q of %q became %q", tool, slug, public)
				}
				seen[public] = true
			}
		}
	})
}

// Clients store these names in their permission lists, so the form must never change.
func TestPublicNamesAreStable(t *testing.T) {
	for name, want := range map[string]string{
		"read_text_file": "files__read_text_file",
		"a.b":            "files__a_b_2e7336dc",
	} {
		if got := PublicName("files", name); got != want {
			t.Errorf("%q became %q, want %q", name, got, want)
		}
	}
}
