package schema

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// The part of regular expressions that means the same to Go and to JavaScript in its Unicode mode.
const (
	sharedEscape = `\\[dDwWsSfnrtv^$\\.*+?()\[\]{}|/]|\\x[0-9a-fA-F]{2}|\\[pP]\{[A-Z][a-z]?\}`
	sharedClass  = `\[\^?(?:` + sharedEscape + `|\\-|[^\\\[\]])+\]`
	sharedToken  = sharedEscape + `|\\[bB]|\{\d+(?:,\d*)?\}|\(\?:|` + sharedClass + `|[^\\\[\]{}]`
)

var (
	patternTokens = regexp.MustCompile(sharedToken)
	// openRange is a range with a class such as \w at one end, which JavaScript refuses.
	openRange = regexp.MustCompile(`(\\[dDwWsS]|\\[pP]\{\w+\})-[^\]]|[^\[\\]-\\[dDwWsSpP]`)
	// slashed is a pattern written as a JavaScript literal, which as a pattern would match nothing.
	slashed = regexp.MustCompile(`^/.*/[a-z]*$`)
)

// isPortable reports whether every client can compile a pattern. One that cannot may drop all tools.
func (c *Converter) isPortable(pattern string) bool {
	portable, known := c.patterns[pattern]
	if !known {
		_, err := syntax.Parse(pattern, syntax.Perl)
		portable = err == nil && len(pattern) <= 1000 && !slashed.MatchString(pattern) && isShared(pattern)
		c.patterns[pattern] = portable
	}
	return portable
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
