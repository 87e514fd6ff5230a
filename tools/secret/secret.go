// Package secret keeps credentials out of replies and logs, and masks out of stored values.
package secret

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools"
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

// IsSecretName reports whether a setting's name says that its value is a secret.
func IsSecretName(name string) bool { return secretName.MatchString(name) }

// Masker hides the credentials in commands and URLs, and remembers what it hid.
type Masker struct{ hidden []string }

// Hide returns the mask for a value that is secret as a whole.
func (m *Masker) Hide(secret string) string {
	m.hidden = append(m.hidden, secret)
	return Redacted
}

// Misses reports whether one of the known secrets is in a text, and was not hidden in masking it.
func (m *Masker) Misses(text, masked string, known []string) bool {
	return slices.ContainsFunc(known, func(secret string) bool {
		covered := slices.ContainsFunc(m.hidden, func(hidden string) bool { return strings.Contains(hidden, secret) })
		return strings.Contains(text, secret) && (!covered || strings.Contains(masked, secret))
	})
}

func looksLikeToken(text string) bool {
	return slices.ContainsFunc(tokenRun.FindAllString(text, -1), func(run string) bool {
		return strings.ContainsAny(run, "0123456789") && strings.Trim(run, "0123456789") != ""
	})
}

// URL hides the user information, every query value, and path segments that look like tokens.
func (m *Masker) URL(text string) string {
	scheme, rest, _ := strings.Cut(text, "://")
	rest, query, hasQuery := strings.Cut(rest, "?")
	// Passwords are often left unescaped, so the last @ counts unless a host and a path come before it.
	if at := strings.LastIndexByte(rest, '@'); at >= 0 && !hostAndPath.MatchString(rest) {
		if _, password, ok := strings.Cut(rest[:at], ":"); ok {
			m.Hide(password)
		}
		rest = m.Hide(rest[:at]) + rest[at:]
	}
	segments := strings.Split(rest, "/")
	for i, segment := range segments[1:] {
		if looksLikeToken(segment) {
			segments[i+1] = m.Hide(segment)
		}
	}
	masked := scheme + "://" + strings.Join(segments, "/")
	if !hasQuery {
		return masked
	}
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		if name, value, _ := strings.Cut(pair, "="); value != "" {
			pairs[i] = name + "=" + m.Hide(value)
		} else if looksLikeToken(pair) {
			pairs[i] = m.Hide(pair)
		}
	}
	return masked + "?" + strings.Join(pairs, "&")
}

// Words hides what follows a flag with a secret's name, and words that hold a secret. The word before the
// first is given, since a flag may end the command and have its value in the arguments.
func (m *Masker) Words(before string, words []string) []string {
	masked := make([]string, len(words))
	for i, word := range words {
		isFlag := strings.HasPrefix(before, "-") && !strings.Contains(before, "=")
		if isFlag && secretName.MatchString(before) && !strings.HasPrefix(word, "--") {
			masked[i] = m.Hide(word)
		} else {
			masked[i] = m.word(word)
		}
		before = word
	}
	return masked
}

func (m *Masker) word(word string) string {
	named := namedValue.FindStringSubmatch(word)
	switch {
	case named != nil && strings.HasPrefix(named[2], "//"):
		return m.URL(word)
	case named != nil && secretName.MatchString(named[1]):
		return named[1] + m.Hide(named[2])
	case named != nil:
		return named[1] + m.word(named[2])
	case strings.Contains(word, "://") && !strings.ContainsAny(word, " {"):
		return m.URL(word)
	case strings.ContainsAny(word, " {") && secretName.MatchString(word) && strings.ContainsAny(word, "=:"):
		return m.Hide(word) // A script or a JSON document.
	case looksLikeToken(word) && !strings.ContainsAny(word[:1], "/.~@"):
		return m.Hide(word)
	}
	return word
}

// minRedacted keeps values such as "1" and "true" from blotting out ordinary text.
const minRedacted = 6

// jsonEscapes are how the JSON writers of PHP, .NET, Gson and Go spell a string, and the plain way.
var jsonEscapes = []*strings.Replacer{
	strings.NewReplacer(`\`, `\\`, `"`, `\"`, "/", `\/`),
	strings.NewReplacer(`\`, `\\`, `"`, `\u0022`, "+", `\u002B`, "&", `\u0026`, "'", `\u0027`, "<", `\u003C`, ">", `\u003E`),
	strings.NewReplacer(`\`, `\\`, `"`, `\"`, "=", `\u003d`, "&", `\u0026`, "'", `\u0027`, "<", `\u003c`, ">", `\u003e`),
	strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", `\u0026`, "<", `\u003c`, ">", `\u003e`),
	strings.NewReplacer(`\`, `\\`, `"`, `\"`),
}

// Spellings returns a secret as it is, and as it stands in a URL or in JSON.
func Spellings(secret string) []string {
	all := []string{secret, url.QueryEscape(secret)}
	for _, escapes := range jsonEscapes {
		all = append(all, escapes.Replace(secret))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Redactor returns a replacer that takes what was hidden out of text that someone else may have written.
func (m *Masker) Redactor() *strings.Replacer {
	var secrets []string
	for _, secret := range m.hidden {
		// A credential may come back without its scheme, encoded or decoded, or one line at a time.
		_, afterScheme, _ := strings.Cut(secret, " ")
		decoded, _ := url.QueryUnescape(secret)
		for _, form := range append(strings.Split(secret, "\n"), secret, afterScheme, decoded) {
			secrets = append(secrets, Spellings(form)...)
		}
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

// Unmask returns the value that a field is to have. One that is absent, or came back as it was shown,
// keeps what is stored; a mask anywhere else is refused, so that it never becomes the value.
func Unmask(field string, given *string, stored, shown string) (string, error) {
	switch {
	case given == nil || *given == shown && shown != "":
		return stored, nil
	case strings.Contains(*given, Redacted):
		return "", tools.Invalid(field, "holds the mask "+Redacted+"; send the real value, or the field exactly as it was shown")
	case strings.Contains(*given, "\x00"):
		return "", tools.Invalid(field, "holds a NUL character")
	}
	return *given, nil
}
