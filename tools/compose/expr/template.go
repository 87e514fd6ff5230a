package expr

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Template is JSON in whose strings ${…} is an expression. A string that is one expression becomes its value,
// of any type; elsewhere the value is written into the text. $${ stands for a plain ${.
type Template []piece

// piece is text as it was written, and then perhaps an expression.
type piece struct {
	text       []byte
	expression *Expression
	// inString is set if the value goes into a string that text has opened.
	inString bool
}

// CompileTemplate checks a template, and adds what it refers to.
func CompileTemplate(text wire.Value, uses *Uses) (Template, error) {
	t, copied := Template{{}}, 0
	for decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true)); ; {
		isString := decoder.PeekKind() == '"'
		var raw wire.Value
		var err error
		if isString {
			raw, err = decoder.ReadValue()
		} else {
			_, err = decoder.ReadToken()
		}
		if err != nil {
			return nil, err
		}
		within, position := decoder.StackIndex(decoder.StackDepth())
		if isName := within == '{' && position%2 == 1; isString && !isName && strings.Contains(wire.Text(raw), "${") {
			end := int(decoder.InputOffset())
			t.write(text[copied : end-len(raw)])
			if err := t.addString(wire.Text(raw), uses); err != nil {
				return nil, err
			}
			copied = end
		}
		if decoder.StackDepth() == 0 {
			t.write(text[copied:])
			return t, nil
		}
	}
}

func (t Template) write(text []byte) { t[len(t)-1].text = append(t[len(t)-1].text, text...) }

func (t *Template) addExpression(text string, inString bool, uses *Uses) (err error) {
	last := &(*t)[len(*t)-1]
	last.inString = inString
	last.expression, err = Compile(text, uses)
	*t = append(*t, piece{})
	return err
}

func (t *Template) addString(text string, uses *Uses) error {
	if inner, ok := strings.CutPrefix(text, "${"); ok && closingBrace(inner) == len(inner)-1 {
		return t.addExpression(strings.TrimSuffix(inner, "}"), false, uses)
	}
	t.write([]byte{'"'})
	for {
		before, after, found := strings.Cut(text, "${")
		if plain, escaped := strings.CutSuffix(before, "$"); found && escaped {
			t.write(unquoted(wire.String(plain + "${")))
			text = after
			continue
		}
		if t.write(unquoted(wire.String(before))); !found {
			t.write([]byte{'"'})
			return nil
		}
		end := closingBrace(after)
		if end < 0 {
			return fmt.Errorf("%.100q has no closing brace", "${"+after)
		}
		if err := t.addExpression(after[:end], true, uses); err != nil {
			return err
		}
		text = after[end+1:]
	}
}

func unquoted(text wire.Value) []byte { return text[1 : len(text)-1] }

// closingBrace returns where an expression ends, past the braces of its maps and strings, or -1.
func closingBrace(text string) int {
	depth, quote := 0, byte(0)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '{':
			depth++
		case c == '}':
			if depth--; depth < 0 {
				return i
			}
		}
	}
	return -1
}

// Fill returns the JSON with the value of each expression in its place.
func (t Template) Fill(ctx context.Context, scope Scope) (filled wire.Value, _ error) {
	for _, each := range t {
		if filled = append(filled, each.text...); each.expression == nil {
			continue
		}
		text, err := each.expression.JSON(ctx, scope)
		if err != nil {
			return nil, err
		}
		if each.inString {
			if text.Kind() != '"' {
				text = wire.String(string(text))
			}
			text = unquoted(text)
		}
		if filled = append(filled, text...); len(filled) > MaxValue {
			return nil, errTooLarge
		}
	}
	return filled, nil
}
