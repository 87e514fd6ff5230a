package schema

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// The part of regular expressions that means the same to Go and to JavaScript in its Unicode mode.
const (
	sharedEscape = `\\[dDwWsSfnrtv^$\\.*+?()\[\]{}|/]|\\x[0-9a-fA-F]{2}|\\[pP]\{[A-Z][a-z]?\}`
	sharedClass  = `\[\^?(?:` + sharedEscape + `|[^\\\[\]])+\]`
	sharedToken  = sharedEscape + `|\\[bB]|\{\d+(?:,\d*)?\}|\(\?:|` + sharedClass + `|[^\\\[\]{}]`
)

var (
	patternTokens = regexp.MustCompile(sharedToken)
	// openRange is a range with a class such as \w at one end, which JavaScript refuses.
	openRange = regexp.MustCompile(`(\\[dDwWsS]|\\[pP]\{\w+\})-[^\]]|[^\[\\]-\\[dDwWsSpP]`)
	// slashed is a pattern written as a JavaScript literal, which as a pattern would match nothing.
	slashed = regexp.MustCompile(`^/.*/[a-z]*$`)
)

// portable returns a pattern as every client can compile it, or "". A client that cannot may drop all tools.
func (c *Converter) portable(pattern string) string {
	respelt, known := c.patterns[pattern]
	if !known {
		respelt = tokenOrBracket.ReplaceAllStringFunc(anyEscape.ReplaceAllStringFunc(pattern, respell), escapeLoneBracket)
		if _, err := syntax.Parse(respelt, syntax.Perl); err != nil || len(respelt) > 1000 || slashed.MatchString(respelt) || !isShared(respelt) {
			respelt = ""
		}
		c.patterns[pattern] = respelt
	}
	return respelt
}

var (
	anyEscape      = regexp.MustCompile(`\\(u[0-9a-fA-F]{4}|x\{[0-9a-fA-F]{1,4}\}|.)`)
	tokenOrBracket = regexp.MustCompile(sharedToken + `|\\.|[\]{}]`)
)

// escapeLoneBracket escapes a bracket that stands for itself, which JavaScript's Unicode mode refuses.
func escapeLoneBracket(token string) string {
	if token == "]" || token == "{" || token == "}" {
		return `\` + token
	}
	return token
}

// respell rewrites the escapes that only one of the two languages has: \u0041, and needless ones such as \_.
func respell(escape string) string {
	code, err := strconv.ParseUint(strings.Trim(escape[2:], "{}"), 16, 16)
	switch {
	case escape == `\-`:
		return `\x2d`
	case len(escape) == 2 && strings.ContainsAny(escape[1:], " !\"#%&',:;<=>@_`~"):
		return escape[1:]
	case err != nil || utf16.IsSurrogate(rune(code)):
		return escape
	case code < 0x100:
		return fmt.Sprintf(`\x%02x`, code)
	}
	return string(rune(code))
}

func isShared(pattern string) bool {
	tokens := patternTokens.FindAllString(pattern, -1)
	for i, token := range tokens {
		quantifiesNothing := i > 0 && strings.ContainsAny(token[:1], "*+?{") && slices.Contains([]string{"^", "$", "(", `\b`, `\B`}, tokens[i-1])
		if quantifiesNothing || token[0] == '[' && openRange.MatchString(token) {
			return false
		}
	}
	return strings.Join(tokens, "") == pattern
}
