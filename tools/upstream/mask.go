package upstream

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/toolyard-mcp/toolyard/store"
)

// Redacted stands for a secret in replies and logs.
const Redacted = "__REDACTED__"

var (
	secretName = regexp.MustCompile(`(?i)token|secret|passw|pwd|credential|bearer|cookie|authorization|(^|[^a-z])(auth|pass|pat)($|[^a-z])|key($|[^a-z])`)
	// namedValue matches NAME=value, --name=value and "Name: value".
	namedValue  = regexp.MustCompile(`(?s)^([\w.-]+(?:=|: ?))(.+)$`)
	hostAndPath = regexp.MustCompile(`^(\[[^]]*\]|[^/:@]*)(:\d+)?/`)
	// tokenRun matches a stretch that is too long and too mixed to be a word.
	tokenRun = regexp.MustCompile(`[A-Za-z0-9]{16,}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// masker hides the credentials in commands and URLs, and remembers what it hid.
type masker struct{ hidden []string }

func (m *masker) hide(secret string) string {
	m.hidden = append(m.hidden, secret)
	return Redacted
}

func looksLikeToken(text string) bool {
	return slices.ContainsFunc(tokenRun.FindAllString(text, -1), func(run string) bool {
		return strings.ContainsAny(run, "0123456789") && strings.Trim(run, "0123456789") != ""
	})
}

// url hides the user information, every query value, and path segments that look like tokens.
func (m *masker) url(text string) string {
	scheme, rest, _ := strings.Cut(text, "://")
	rest, query, hasQuery := strings.Cut(rest, "?")
	// Passwords are often left unescaped, so the last @ counts unless a host and a path come before it.
	if at := strings.LastIndexByte(rest, '@'); at >= 0 && !hostAndPath.MatchString(rest) {
		if _, password, ok := strings.Cut(rest[:at], ":"); ok {
			m.hide(password)
		}
		rest = m.hide(rest[:at]) + rest[at:]
	}
	segments := strings.Split(rest, "/")
	for i, segment := range segments[1:] {
		if looksLikeToken(segment) {
			segments[i+1] = m.hide(segment)
		}
	}
	masked := scheme + "://" + strings.Join(segments, "/")
	if !hasQuery {
		return masked
	}
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		if name, value, _ := strings.Cut(pair, "="); value != "" {
			pairs[i] = name + "=" + m.hide(value)
		} else if looksLikeToken(pair) {
			pairs[i] = m.hide(pair)
		}
	}
	return masked + "?" + strings.Join(pairs, "&")
}

// words hides what follows a flag with a secret's name, and words that hold a secret. The word before the
// first is given, since a flag may end the command and have its value in the arguments.
func (m *masker) words(before string, words []string) []string {
	masked := make([]string, len(words))
	for i, word := range words {
		isFlag := strings.HasPrefix(before, "-") && !strings.Contains(before, "=")
		if isFlag && secretName.MatchString(before) && !strings.HasPrefix(word, "--") {
			masked[i] = m.hide(word)
		} else {
			masked[i] = m.word(word)
		}
		before = word
	}
	return masked
}

func (m *masker) word(word string) string {
	named := namedValue.FindStringSubmatch(word)
	switch {
	case named != nil && strings.HasPrefix(named[2], "//"):
		return m.url(word)
	case named != nil && secretName.MatchString(named[1]):
		return named[1] + m.hide(named[2])
	case named != nil:
		return named[1] + m.word(named[2])
	case strings.Contains(word, "://") && !strings.ContainsAny(word, " {"):
		return m.url(word)
	case strings.ContainsAny(word, " {") && secretName.MatchString(word) && strings.ContainsAny(word, "=:"):
		return m.hide(word) // A script or a JSON document.
	case looksLikeToken(word) && !strings.ContainsAny(word[:1], "/.~@"):
		return m.hide(word)
	}
	return word
}

// location returns a location as its owner sees it.
func (m *masker) location(location store.Location) store.Location {
	if location.URL != "" {
		location.URL = m.url(location.URL)
	}
	if words, _ := shellquote.Split(location.Command); len(words) > 0 {
		if masked := slices.Concat(words[:1], m.words("", words[1:])); !slices.Equal(masked, words) {
			location.Command = shellquote.Join(masked...)
		}
		location.Args = m.words(words[len(words)-1], location.Args)
	}
	location.Values = maps.Clone(location.Values)
	for name, value := range location.Values {
		location.Values[name] = m.hide(value)
	}
	return location
}

func maskLocation(location store.Location) store.Location { return new(masker).location(location) }

// minRedacted keeps values such as "1" and "true" from blotting out ordinary text.
const minRedacted = 6

// newRedactor returns a replacer that takes a server's secrets out of text that the server may have written.
func newRedactor(record *store.Server) *strings.Replacer {
	var m masker
	m.location(record.Location)
	var secrets []string
	for _, secret := range m.hidden {
		// A credential may come back without its scheme, decoded, or one line at a time.
		_, afterScheme, _ := strings.Cut(secret, " ")
		decoded, _ := url.QueryUnescape(secret)
		secrets = append(append(secrets, secret, afterScheme, decoded), strings.Split(secret, "\n")...)
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		if len(secret) >= minRedacted {
			pairs = append(pairs, secret, Redacted)
		}
	}
	return strings.NewReplacer(pairs...)
}
