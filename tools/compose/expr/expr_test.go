package expr

import (
	"slices"
	"strings"
	"testing"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

func fill(t *testing.T, template string) string {
	t.Helper()
	input, err := Decode(wire.Value(`{"count":5,"price":1.5,"id":9007199254740993,"wide":18446744073709551615,"huge":123456789012345678901234567890,
		"name":"a\"b","list":[1,2,3],"none":null,"long":"` + strings.Repeat("x", 1<<20) + `"}`))
	if err != nil {
		t.Fatal(err)
	}
	compiled, err := CompileTemplate(wire.Value(template), new(Uses))
	var filled wire.Value
	if err == nil {
		filled, err = compiled.Fill(t.Context(), Scope{Input: input, Nodes: map[string]Value{"a-b": input}})
	}
	if err != nil {
		return "error: " + err.Error()
	}
	return string(filled)
}

func TestValues(t *testing.T) {
	for expression, want := range map[string]string{
		"input.count + 1": "6", "input.price * 2": "3", "input.count * 2 + 0.5": "10.5", "input.count / 2": "2.5", "int(size(input.list) / 2)": "1",
		"input.count % 2": "1", "input.price < 2 && input.count == 5.0": "true", "1234567.0 * 1": "1234567",
		"input.id + 2": "9007199254740995", "[input.wide, input.huge]": "[18446744073709551615,123456789012345678901234567890]",
		"input.list.map(item, item * 2).filter(n, n > 2) + [0]": "[4,6,0]", "{'b': input.none, 'a': {'}': 1}}": `{"a":{"}":1},"b":null}`,
		"nodes['a-b'].count": "5", "has(nodes.other)": "false", "input.?missing.orValue('x')": `"x"`, "math.greatest(input.list)": "3",
		"['a', 'b'].join('-').replace('-', '+').upperAscii()": `"A+B"`, "timestamp('2026-01-01T00:00:00Z') + duration('1h')": `"2026-01-01T01:00:00Z"`,
	} {
		if got := fill(t, string(wire.String("${"+expression+"}"))); got != want {
			t.Errorf("%s gave %.200s, want %s", expression, got, want)
		}
	}
}

func TestTemplatesKeepAllElseAsWritten(t *testing.T) {
	got := fill(t, `{"${k}": [1.10, "${input.list}", "${input.name} has ${input.count}: ${[input.name]}", "$${HOME} \"costs\" $5"]}`)
	if want := `{"${k}": [1.10, [1,2,3], "a\"b has 5: [\"a\\\"b\"]", "${HOME} \"costs\" $5"]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRefusals(t *testing.T) {
	doubling := "[input.long]" + strings.Repeat(".map(s, s + s)", 7)
	for expression, want := range map[string]string{
		"input.": "Syntax error", "inptu.count": "undeclared reference", "'open": "no closing brace", "input.missing": "no such key",
		"input.id * input.id": "overflow", "input.huge + input.name": "no such overload", "input.count / 0": "division by zero", "input.price / 0": "JSON has no number",
		"{1: 2}": "must be strings", "input.list.map(n, [input.long, input.long])": "4 MiB", "input.long.replace('x', 'yyyyyyyy')": "4 MiB",
		"'abcdefgh'.split('').join(input.long)": "4 MiB", "size(" + doubling + "[0])": "limit",
		"size([input.list]" + strings.Repeat(".map(l, l + l)", 30) + "[0])": "limit", "size([input.list]" + strings.Repeat(".map(l, [l, l])", 30) + ")": "limit",
		"'%s'.format([1])": "not available", "input.list.map(n, size(input.long.split('')))": "limit",
		"size(" + strings.Repeat("[1,2,3,4,5,6,7,8,9,10].map(n, ", 7) + "n" + strings.Repeat(")", 8): "limit",
	} {
		if got := fill(t, string(wire.String("${"+expression+"}"))); !strings.HasPrefix(got, "error: ") || !strings.Contains(got, want) {
			t.Errorf("%s gave %.200s, want an error with %s", expression, got, want)
		}
	}
}

func TestUses(t *testing.T) {
	var uses Uses
	_, err := Compile("nodes.a.map(item, item + nodes['b-c'] + nodes.?d.orValue(0))", &uses)
	if slices.Sort(uses.Nodes); err != nil || !slices.Equal(uses.Nodes, []string{"a", "b-c", "d"}) || uses.Item || uses.AnyNode {
		t.Errorf("%+v, %v", uses, err)
	}
	if _, err := Compile("item.map(item, nodes[item])", &uses); err != nil || !uses.Item || !uses.AnyNode {
		t.Errorf("%+v, %v", uses, err)
	}
}
