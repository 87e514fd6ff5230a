package expr

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

func TestMain(m *testing.M) {
	maxTime = time.Minute
	m.Run()
}

var sample = sync.OnceValues(func() (Value, error) {
	return Decode(wire.Value(`{"count":5,"price":1.5,"id":9007199254740993,"wide":18446744073709551615,"huge":123456789012345678901234567890,
		"name":"a\"b","list":[1,2,3],"none":null,"order":{"z":19.90,"a":[1e2, "\u00e9"]},"amount":12345678901234567.89,"near":1.000000000000000001,
		"tiny":0.00000001,"total":120.1,"two":2.0,"vast":1e9999,"long":"` + strings.Repeat("x", 1<<20) + `"}`))
})

func fill(t *testing.T, template string) string {
	t.Helper()
	input, err := sample()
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
	wantValues(t, map[string]string{
		"input.count + 1": "6", "input.price * 2": "3", "input.count * 2 + 0.5": "10.5", "input.count / 2": "2.5", "int(size(input.list) / 2)": "1",
		"input.count % 2": "1", "input.price < 2 && input.count == 5.0": "true", "1234567.0 * 1": "1234567",
		"input.id + 2": "9007199254740995", "[input.wide, input.huge]": "[18446744073709551615,123456789012345678901234567890]",
		"input.list.map(item, item * 2).filter(n, n > 2) + [0]": "[4,6,0]", "{'b': input.none, 'a': {'}': 1}}": `{"b":null,"a":{"}":1}}`,
		"nodes['a-b'].count": "5", "has(nodes.other)": "false", "input.?missing.orValue('x')": `"x"`, "math.greatest(input.list)": "3",
		"['a', 'b'].join('-').replace('-', '+').upperAscii()": `"A+B"`, "timestamp('2026-01-01T00:00:00Z') + duration('1h')": `"2026-01-01T01:00:00Z"`,
	})
}

func wantValues(t *testing.T, cases map[string]string) {
	t.Helper()
	for expression, want := range cases {
		if got := fill(t, string(wire.String("${"+expression+"}"))); got != want {
			t.Errorf("%s gave %.200s, want %s", expression, got, want)
		}
	}
}

func TestWhatPassesThroughKeepsItsText(t *testing.T) {
	wantValues(t, map[string]string{
		"input.order": `{"z":19.90,"a":[1e2, "\u00e9"]}`, "[input.amount, input.near, input.vast]": "[12345678901234567.89,1.000000000000000001,1e9999]",
		"{'p': input.order.z, ?'q': input.?none2, ?'r': input.?two}": `{"p":19.90,"r":2.0}`, "input.order.map(key, key)": `["z","a"]`,
		"string(input.order.z)": `"19.90"`, "math.greatest(input.order.z, 3)": "19.90", "[input.order.z].filter(n, n > 1)": "[19.90]",
	})
}

func TestArithmeticIsDecimal(t *testing.T) {
	wantValues(t, map[string]string{
		"input.total - 100": "20.1", "0.1 + 0.2 == 0.3": "true", "input.wide + 1": "18446744073709551616", "input.id * input.id": "81129638414606699710187514626049",
		"input.amount + 0.01": "12345678901234567.9", "-input.huge": "-123456789012345678901234567890", "input.tiny * 1": "0.00000001", "string(1e-8)": `"0.00000001"`,
		"4.0 % 2": "0", "5.5 % 2": "1.5", "2 / 3": "0.6666666666666667", "input.huge / 10": "12345678901234567890123456789", "5 / 2 == 2.5": "true", "1 == 1.0": "true",
		"[input.near > 1, input.near == 1, 1 == input.near, 2 == input.two, input.two in input.list, [input.two] == [2], {'a': 2} == {'a': input.two}]": "[true,false,false,true,true,true,true]",
		"[math.round(-2.5), math.floor(-0.1), math.ceil(input.near), math.trunc(2.9), math.round(7), math.abs(-input.price), int(input.amount)]":        "[-3,-1,2,2,7,1.5,12345678901234567]",
		"[input.list[input.two], 'abc'.substring(input.two), math.sqrt(input.two * 2), double(input.price), type(input.price) == double]":               `[3,"c",2,1.5,true]`,
	})
}

func TestListFunctions(t *testing.T) {
	wantValues(t, map[string]string{
		"[3, input.two, 1.5].sort()": "[1.5,2.0,3]", "['b', 'a'].sort().reverse()": `["b","a"]`, "['bb', 'c', 'aa'].sortBy(s, size(s))": `["c","bb","aa"]`,
		"input.list.slice(1, 10)": "[2,3]", "input.list.slice(5, 6)": "[]", "[2, input.two, '2', {'a': 1, 'b': 2}, {'b': 2.0, 'a': 1}].distinct()": `[2,"2",{"a":1,"b":2}]`,
		"[[1], [2, [3]]].flatten()": "[1,2,[3]]", "[0.1, 0.2, 3].sum()": "3.3", "[].sum()": "0", "[] + input.list + [] == input.list": "true",
		"input.?list.optMap(l, l + [4]).orValue([])": "[1,2,3,4]", "input.name.matches('^a') && input.name.indexOf('b') == 2": "true",
	})
}

func TestArithmeticAgreesWithFractions(t *testing.T) {
	compiled, err := Compile("[input[0] + input[1], input[0] - input[1], input[0] * input[1], input[0] < input[1] ? -1 : input[0] == input[1] ? 0 : 1]", new(Uses))
	if err != nil {
		t.Fatal(err)
	}
	numbers := rapid.StringMatching(`-?(0|[1-9][0-9]{0,21})(\.[0-9]{1,20})?(e-?[0-9])?`)
	exact := func(text string) *big.Rat {
		value, _ := new(big.Rat).SetString(text)
		return value
	}
	rapid.Check(t, func(t *rapid.T) {
		a, b := numbers.Draw(t, "a"), numbers.Draw(t, "b")
		input, _ := Decode(wire.Value("[" + a + "," + b + "]"))
		text, err := compiled.JSON(t.Context(), Scope{Input: input})
		if err != nil {
			t.Fatal(err)
		}
		got, _ := wire.ParseArray(text)
		x, y := exact(a), exact(b)
		for i, want := range []*big.Rat{new(big.Rat).Add(x, y), new(big.Rat).Sub(x, y), new(big.Rat).Mul(x, y), big.NewRat(int64(x.Cmp(y)), 1)} {
			if exact(string(got[i])).Cmp(want) != 0 {
				t.Fatalf("result %d of %s is not %v", i, text, want)
			}
		}
	})
}

// If a loop copied or weighed its result at each step, these would pass a limit.
func TestLoopsWorkNearTheSizeLimit(t *testing.T) {
	wide := `{"id":1`
	for i := range 60 {
		wide += fmt.Sprintf(`,"field%d":"short"`, i)
	}
	for _, element := range []string{wide + "}", `{"id":1,"text":"` + strings.Repeat("x", 120) + `"}`} {
		count := MaxValue/(len(element)+1) - 1
		input, err := Decode(wire.Value("[" + strings.Repeat(element+",", count-1) + element + "]"))
		if err != nil {
			t.Fatal(err)
		}
		for _, expression := range []string{"input.filter(e, e.id >= 0).size()", "input.map(e, e.id).sum()", "input.map(e, {'e': e}).size()"} {
			compiled, _ := Compile(expression, new(Uses))
			if got, err := compiled.JSON(t.Context(), Scope{Input: input}); string(got) != strconv.Itoa(count) {
				t.Errorf("%s over %d gave %s, %v", expression, count, got, err)
			}
		}
	}
}

// Were the checker to follow these types, each would double its time a hundred times.
func TestCheckingIsBounded(t *testing.T) {
	for _, expression := range []string{"[1]" + strings.Repeat(".map(x, {x: x})", 100), "optional.of(1)" + strings.Repeat(".optMap(x, {x: x})", 100)} {
		if _, err := Compile(expression, new(Uses)); err != nil {
			t.Error(err)
		}
	}
	if _, err := CompileTemplate(wire.String(strings.Repeat("${1}", 5001)), new(Uses)); !errors.Is(err, errMuchToCompile) {
		t.Errorf("5,001 expressions gave %v", err)
	}
}

func TestTemplatesKeepAllElseAsWritten(t *testing.T) {
	got := fill(t, `{"${k}": [1.10, "${input.list}", "${input.name} has ${input.count}: ${[input.name]}", "$${HOME} \"costs\" $5", "${'$'}${input.order.z} ${input.tiny}"]}`)
	if want := `{"${k}": [1.10, [1,2,3], "a\"b has 5: [\"a\\\"b\"]", "${HOME} \"costs\" $5", "$19.90 0.00000001"]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRefusals(t *testing.T) {
	for expression, want := range map[string]string{
		"input.": "Syntax error", "inptu.count": "undeclared reference", "'open": "no closing brace", "input.missing": "no such key", "'n: ' + size(input.list)": "no matching overload",
		"input.huge + input.name": "no such overload", "input.count / 0": "division by zero", "input.price % 0": "division by zero", "math.sqrt(-1)": "JSON has no number",
		"{1: 2}": "must be strings", "{'a': 1, 'a': 2}": "twice", "[1, 'a'].sort()": "no order", "['a'].sum()": "list of numbers", "input.list.slice(-1, 2)": "from 0",
		"'%s'.format([1])": "not available", "google.protobuf.Struct{}": "before a map", "input.vast + 1": "1,000 digits",

		"input.list.map(n, [input.long, input.long])": "4 MiB", "input.long.replace('x', 'yyyyyyyy')": "4 MiB", "'abcdefgh'.split('').join(input.long)": "4 MiB",
		"[input.long]" + strings.Repeat(".map(s, s + s)", 7):                "limit of 16 MiB",
		"[input.list]" + strings.Repeat(".map(l, [l, l])", 30):              "limit of 16 MiB",
		"lists.range(40).all(n, size(input.long + 'x') > 0)":                "limit of 32 MiB",
		"[lists.range(100000)].all(l, l.all(n, size(l + l) > 0))":           "limit of 5,000,000",
		"[[input.long]].all(l, lists.range(200).all(n, l.flatten() != []))": "limit of 100,000,000",
		"[1]" + strings.Repeat(".map(x, [[[x]]])", 70):                      "limit of 200 levels",
		"1" + strings.Repeat(" + 1", 300):                                   "limit of 250 levels",
		"input.long.indexOf(input.long + 'y')":                              "limit of 1,000,000,000",
		"input.name.matches('a{900}b{900}' + input.name)":                   "1000",
	} {
		if got := fill(t, string(wire.String("${"+expression+"}"))); !strings.HasPrefix(got, "error: ") || !strings.Contains(got, want) {
			t.Errorf("%.100s gave %.200s, want an error with %s", expression, got, want)
		}
	}
}

func TestALongLoopIsStopped(t *testing.T) {
	defer func(usual time.Duration) { maxTime = usual }(maxTime)
	maxTime = time.Millisecond
	if got := fill(t, `"${[lists.range(9000)].all(l, l.all(a, l.all(b, true)))}"`); got != "error: the expression ran past the limit of 1ms" {
		t.Errorf("got %s", got)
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
