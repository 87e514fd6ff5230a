package arguments

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
)

// awkward ends some marked strings, so that each place in a request has something to escape.
const awkward = "&+%41/?#"

// mark matches the strings that are made where a schema leaves a free choice.
var mark = regexp.MustCompile(`^zq\d{6}(` + regexp.QuoteMeta(awkward) + `)?$`)

var formats = map[string]string{
	"date-time": "2024-02-29T12:30:45+01:00", "date": "2024-02-29", "time": "12:30:45Z", "duration": "P1DT2H",
	"period": "2024-02-29T12:30:45Z/P1D", "email": "user@example.com", "idn-email": "user@example.com",
	"hostname": "example.com", "idn-hostname": "example.com", "ipv4": "192.0.2.1", "ipv6": "2001:db8::1",
	"uri": "https://example.com/a?b=c", "iri": "https://example.com/a?b=c", "uri-reference": "/a?b=c", "iri-reference": "/a?b=c",
	"uri-template": "https://example.com/{a}", "uuid": "123e4567-e89b-42d3-a456-426614174000",
	"json-pointer": "/a/0", "relative-json-pointer": "1/a", "regex": "^a+$", "semver": "1.2.3",
}

// Marks returns the marked strings within a generated value, those of files decoded. Each is distinct enough
// to be looked for in a request.
func Marks(value any) (marks []string) {
	switch value := value.(type) {
	case string:
		if file, err := base64.StdEncoding.DecodeString(value); err == nil && mark.Match(file) {
			return []string{string(file)}
		}
		return mark.FindAllString(value, 1)
	case []any:
		for _, item := range value {
			marks = append(marks, Marks(item)...)
		}
	case map[string]any:
		for _, member := range value {
			marks = append(marks, Marks(member)...)
		}
	}
	return marks
}

func (g *generator) text(schemas all, attempt int) string {
	text := fmt.Sprintf("zq%06d", g.random.IntN(1e6))
	least, most, pattern := 1, math.MaxInt, ""
	for _, schema := range schemas {
		if schema.MinLength != nil {
			least = max(least, min(*schema.MinLength, 1<<20))
		}
		if schema.MaxLength != nil {
			most = min(most, *schema.MaxLength)
		}
		if schema.Pattern != nil {
			pattern = schema.Pattern.String()
		}
	}
	for _, schema := range schemas {
		switch {
		case attempt > 0 && pattern != "":
		case schema.ContentEncoding != nil || schema.Format != nil && schema.Format.Name == "byte":
			return base64.StdEncoding.EncodeToString([]byte(text + strings.Repeat("x", max(0, least-len(text)))))
		case schema.Format != nil && formats[schema.Format.Name] != "":
			return formats[schema.Format.Name]
		}
	}
	if tree, err := syntax.Parse(pattern, syntax.Perl); pattern != "" && err == nil {
		return g.matching(tree, least, most)
	}
	if g.random.IntN(3) == 0 {
		text += awkward
	}
	text += strings.Repeat("x", max(0, least-len(text)))
	return text[:min(len(text), most)]
}

// matching returns a string that matches a pattern, and tries for one whose length is within bounds.
func (g *generator) matching(pattern *syntax.Regexp, least, most int) string {
	var text []rune
	for range 50 {
		repeats := 1 + g.random.IntN(4)
		if least > 1 && g.random.IntN(2) == 0 {
			repeats += g.random.IntN(least + 1)
		}
		if text = g.spell(nil, pattern, repeats); len(text) >= least && len(text) <= most {
			break
		}
	}
	return string(text)
}

// spell appends a match of a pattern, with each open repetition taken about the given number of times.
func (g *generator) spell(text []rune, pattern *syntax.Regexp, repeats int) []rune {
	count := 1
	switch pattern.Op {
	case syntax.OpLiteral:
		return append(text, pattern.Rune...)
	case syntax.OpCharClass:
		return append(text, g.among(pattern.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return append(text, g.among([]rune{'a', 'z'}))
	case syntax.OpAlternate:
		return g.spell(text, pick(g, pattern.Sub), repeats)
	case syntax.OpQuest:
		count = g.random.IntN(2)
	case syntax.OpStar, syntax.OpPlus:
		count, repeats = repeats, min(repeats, 2)
	case syntax.OpRepeat:
		if count, repeats = max(pattern.Min, repeats), min(repeats, 2); pattern.Max >= 0 {
			count = min(count, pattern.Max)
		}
	}
	for range count {
		for _, part := range pattern.Sub {
			text = g.spell(text, part, repeats)
		}
	}
	return text
}

// among picks a character from pairs of bounds: a letter or digit if there is one, as a real value would have.
func (g *generator) among(ranges []rune) rune {
	for _, wanted := range [][]rune{{'0', '9', 'A', 'Z', 'a', 'z'}, {'!', '~'}, {' ', 0xFF}} {
		var choices []rune
		for i := 0; i < len(ranges); i += 2 {
			for j := 0; j < len(wanted); j += 2 {
				for r := max(ranges[i], wanted[j]); r <= min(ranges[i+1], wanted[j+1]); r++ {
					choices = append(choices, r)
				}
			}
		}
		if len(choices) > 0 {
			return pick(g, choices)
		}
	}
	if len(ranges) == 0 {
		return 'a' // Nothing matches an empty class, as validation will say.
	}
	return ranges[0]
}

// number prefers seven digits, which is where a float begins to print with an exponent.
func (g *generator) number(schemas all, whole bool) json.Number {
	step, low, high := 0.25, math.Inf(-1), math.Inf(1)
	if whole {
		step = 1
	}
	for _, schema := range schemas {
		if schema.MultipleOf != nil && (!whole || schema.MultipleOf.IsInt()) {
			step = float(schema.MultipleOf)
		}
	}
	// From here on, values are counted in steps.
	for _, schema := range schemas {
		if schema.Minimum != nil {
			low = max(low, math.Ceil(float(schema.Minimum)/step))
		}
		if schema.ExclusiveMinimum != nil {
			low = max(low, math.Floor(float(schema.ExclusiveMinimum)/step)+1)
		}
		if schema.Maximum != nil {
			high = min(high, math.Floor(float(schema.Maximum)/step))
		}
		if schema.ExclusiveMaximum != nil {
			high = min(high, math.Ceil(float(schema.ExclusiveMaximum)/step)-1)
		}
	}
	steps := pick(g, []float64{1, math.Ceil(1234567 / step)}) + float64(g.random.IntN(100))
	return json.Number(strconv.FormatFloat(min(max(steps, low), high)*step, 'f', -1, 64))
}

func float(exact *big.Rat) float64 {
	value, _ := exact.Float64()
	return value
}
