package tools

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

const (
	// maxPublicName leaves room for the prefix that clients add before they cap names at 60 to 64.
	maxPublicName = 48
	maxSlug       = 24
	separator     = "__"
	reservedSlug  = "workflow"
)

var (
	notNameCharacters = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
	slugBreaks        = regexp.MustCompile(`[^a-z0-9]+`)
)

// NewSlug derives a slug from a source's name, with a number added if that is taken.
// A slug never holds the separator, so a public name splits in one way only.
func NewSlug(name string, taken map[string]bool) string {
	base := slugBreaks.ReplaceAllStringFunc(strings.ToLower(name), func(run string) string {
		if run == "_" {
			return run
		}
		return "-"
	})
	if base = strings.Trim(base, "-_"); base == "" {
		base = "server"
	}
	for n, suffix := 2, ""; ; n, suffix = n+1, "-"+strconv.Itoa(n) {
		slug := strings.TrimRight(base[:min(len(base), maxSlug-len(suffix))], "-_") + suffix
		if slug != reservedSlug && !taken[slug] {
			return slug
		}
	}
}

// PublicName is the name of a source's tool or prompt on /mcp. A name that must be changed to suit every
// client ends in a hash of the original, so it depends on no other tool. Built-in tools have no slug.
func PublicName(slug, name string) string {
	if slug == "" {
		return name
	} else if isWorkflow(slug) {
		return slug
	}
	return fitName(slug+separator+name, name)
}

// ToolName turns any text, such as "issues/list", into a name that every client accepts.
func ToolName(text string) string {
	return fitName(cmp.Or(strings.Trim(notNameCharacters.ReplaceAllString(text, "_"), "_"), "?"), text)
}

func fitName(name, original string) string {
	if len(name) <= maxPublicName && !strings.ContainsFunc(name, isNotNameCharacter) {
		return name
	}
	return HashedName(name, original)
}

// HashedName returns a name that every client accepts and that ends in a hash of original.
func HashedName(name, original string) string {
	hash := sha256.Sum256([]byte(original))
	suffix := "_" + hex.EncodeToString(hash[:4])
	name = notNameCharacters.ReplaceAllString(name, "_")
	return name[:min(len(name), maxPublicName-len(suffix))] + suffix
}

// CheckName returns an error for a source's name that could not be shown.
func CheckName(name string) error {
	if strings.TrimSpace(name) == "" || strings.ContainsFunc(name, unicode.IsControl) {
		return Invalid("name", "must be visible text on one line")
	}
	return nil
}

func isNotNameCharacter(r rune) bool {
	return r != '_' && r != '-' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
}

// MaxKey is the length of the longest property name that every client accepts.
const MaxKey = 64

// IsSafeKey reports whether every client accepts a property's name.
func IsSafeKey(name string) bool {
	return name != "" && len(name) <= MaxKey && !strings.ContainsFunc(name, func(r rune) bool { return r != '.' && isNotNameCharacter(r) })
}

const qualifiedScheme = "toolyard://"

// qualifyURI returns the form of a URI or template that names its source.
func qualifyURI(slug, uri string) string { return qualifiedScheme + slug + "/" + uri }

func splitQualifiedURI(qualified string) (slug, uri string, ok bool) {
	rest, ok := strings.CutPrefix(qualified, qualifiedScheme)
	if !ok {
		return "", "", false
	}
	return strings.Cut(rest, "/")
}
