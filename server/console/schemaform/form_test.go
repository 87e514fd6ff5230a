package schemaform

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

var order = wire.Value(`{"type":"object","required":["id","currency"],"$defs":{
	"address":{"type":"object","required":["city","kind"],"properties":{"city":{"type":"string"},"kind":{"const":"home"},"next":{"$ref":"#/$defs/address"}}}},
	"properties":{
		"note":{"anyOf":[{"type":"string"},{"type":"null"}],"default":null},
		"id":{"type":"integer"}, "price":{"type":["number","null"],"default":1}, "gift":{"type":"boolean"},
		"currency":{"enum":["eur","usd"],"default":"eur"},
		"to":{"allOf":[{"$ref":"#/$defs/address"},{"properties":{"a/b c":{"type":"string"}}}]},
		"tags":{"type":"array","items":{"type":"string"}},
		"stops":{"type":"array","items":{"$ref":"#/$defs/address"}},
		"either":{"oneOf":[{"type":"string"},{"type":"integer"}]}}}`)

// post returns values from names, less the prefix that they share, and values in turn.
func post(pairs ...string) url.Values {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if name := pairs[i]; name[0] == '/' {
			values.Add(Whole+name, pairs[i+1])
		} else {
			values.Add(name, pairs[i+1])
		}
	}
	return values
}

// resubmit returns what a browser would post for a field as it is shown.
func resubmit(f *Field, values url.Values) url.Values {
	if f.Kind != Group && f.Kind != List {
		values.Set(f.Name, strings.NewReplacer("\r\n", "\r\n", "\r", "\r\n", "\n", "\r\n", "\x00", "\ufffd").Replace(f.Typed))
	}
	for _, part := range f.Parts {
		if resubmit(part, values); f.Kind == List {
			values.Add(f.Name, part.Row)
		}
	}
	return values
}

func TestWhatIsTypedBecomesTheArguments(t *testing.T) {
	for want, typed := range map[string]url.Values{
		`{"id":9007199254740993,"currency":"eur"}`:                           post("/id", " 9007199254740993 ", "/price", "", "/tags", "0", "/to/city", ""),
		`{"id":1,"currency":"usd","note":" a\nb","price":1.50,"gift":false}`: post("/id", "1", "/currency", `"usd"`, "/note", " a\r\nb", "/price", "1.50", "/gift", "false"),
		`{"id":1,"currency":"eur","to":{"city":"7","kind":"home","next":{"n":1e400},"a/b c":"x"}}`: post(
			"/id", "1", "/to/city", "7", "/to/next", `{ "n": 1e400 }`, "/to/a%2Fb%20c", "x"),
		`{"id":1,"currency":"eur","tags":["b","a"],"either":"x"}`: post("/id", "1", "/tags", "4", "/tags", "1", "/tags", "2", "/tags/4", "b", "/tags/2", "a", "/either", `"x"`),
		`{"any":1.0}`: post(Whole, `{"any": 1.0}`),
		`{}`:          post(Whole, " "),

		"id is required":                                      post("/note", "x"),
		"id must be a whole number, such as 42":               post("/id", "1.5"),
		"price must be a number, such as 0.5":                 post("/id", "1", "/price", `1,"admin":true`),
		"gift must be one of the choices":                     post("/id", "1", "/gift", "1"),
		"stops.1.city is required":                            post("/id", "1", "/stops", "3", "/stops/3/kind", `"home"`),
		"arguments must be a JSON object":                     post(Whole, "[]"),
		"either is not valid JSON: unexpected EOF, on line 2": post("/id", "1", "/either", "{\r\n"),
	} {
		arguments, err := New(order, typed).Arguments()
		got := string(arguments)
		if err != nil {
			got = strings.TrimPrefix(err.Error(), "the field ")
		}
		if got != want {
			t.Errorf("%v gives\n%s, want\n%s", typed, got, want)
		}
	}
}

func TestRowsAreAddedAndRemovedAndTheRestStays(t *testing.T) {
	values := post("/id", "1", "/tags", "0", "/tags", "1", "/tags/0", "a", "/tags/1", "b", Remove, Whole+"/tags/0")
	values = resubmit(New(order, values).Root, post(Add, Whole+"/tags"))
	form := New(order, values)
	if values = resubmit(form.Root, url.Values{}); !form.WasEdited || fmt.Sprint(values[Whole+"/tags"]) != "[1 2]" {
		t.Fatalf("the form has %v", values)
	}
	values.Set(Whole+"/tags/2", "c")
	if got, err := New(order, values).Arguments(); string(got) != `{"id":1,"currency":"eur","tags":["b","c"]}` {
		t.Errorf("the arguments are %s, %v", got, err)
	}
}

func TestSwitchingToJSONAndBackLosesNothing(t *testing.T) {
	form := New(order, post("/price", "1.50", "/to/city", "Oslo", Switch, ""))
	if !form.IsJSON() || !wire.Equivalent(wire.Value(form.Root.Typed), wire.Value(`{"price":1.50,"to":{"city":"Oslo"}}`)) {
		t.Fatalf("the JSON is %q", form.Root.Typed)
	}
	if back := resubmit(New(order, resubmit(form.Root, post(Switch, ""))).Root, url.Values{}); back.Get(Whole+"/price") != "1.50" || back.Get(Whole+"/to/city") != "Oslo" {
		t.Errorf("the fields have %v", back)
	}
	for _, typed := range []string{`{"unknown":1}`, `{"note":""}`, `{"note":null}`, `{"id":"1"}`, `{"tags":[]}`, `{`} {
		if form := New(order, post(Whole, typed, Switch, "")); form.Root.Typed != typed || form.Root.Problem == "" {
			t.Errorf("%s became %v", typed, resubmit(form.Root, url.Values{}))
		}
	}
}

func drawSchema(t *rapid.T, depth int) (schema, value wire.Value) {
	pick := func(values ...string) wire.Value { return wire.Value(rapid.SampledFrom(values).Draw(t, "value")) }
	switch kind := rapid.IntRange(0, 7).Draw(t, "kind"); {
	case depth == 0 || kind < 2 && depth < 7:
		var properties, members wire.Object
		for _, key := range rapid.SliceOfNDistinct(rapid.StringOfN(rapid.RuneFrom([]rune("a0/%. \n")), 0, 2, -1), 0, 4, rapid.ID).Draw(t, "keys") {
			schema, value := drawSchema(t, depth+1)
			if properties = properties.With(key, schema); rapid.IntRange(0, 3).Draw(t, "given") > 0 {
				members = members.With(key, value)
			}
		}
		return wire.Object{{Name: "properties", Value: properties.Value()}}.Value(), members.Value()
	case kind == 2 && depth < 7:
		schema, value := drawSchema(t, depth+1)
		return fmt.Appendf(nil, `{"type":"array","items":%s}`, schema), wire.Array([]wire.Value{value, value}[:rapid.IntRange(0, 2).Draw(t, "rows")]...)
	case kind == 3:
		return wire.Value(`{"type":"number"}`), pick("1.50", "-0", "1e400", "12345678901234567890", `"1"`)
	case kind == 4:
		return wire.Value(`{"enum":["",1,null,{"a": 1}]}`), pick(`""`, "1", "null", `{"a":1}`, "2")
	case kind == 5:
		return wire.Value(`{"$ref":"#"}`), pick("{}", `[" "]`)
	}
	return wire.Value(`{"type":"string"}`), wire.String(rapid.StringOf(rapid.RuneFrom([]rune("a \n\r\x00\"é"))).Draw(t, "text"))
}

func TestAFilledFormGivesBackItsArguments(t *testing.T) {
	asFields := 0
	rapid.Check(t, func(t *rapid.T) {
		schema, arguments := drawSchema(t, 0)
		form := Filled(schema, arguments)
		if !form.IsJSON() && form.Root.IsTouched() {
			asFields++
		}
		if back, err := New(schema, resubmit(form.Root, url.Values{})).Arguments(); err != nil || !wire.Equivalent(back, arguments) {
			t.Fatalf("%s came back as %s, %v, with the schema %s", arguments, back, err, schema)
		}
	})
	if asFields < 10 {
		t.Errorf("only %d forms had fields", asFields)
	}
}

func TestNoSchemaOrPostMakesAHugeForm(t *testing.T) {
	var definitions []string
	for i := range 50 {
		next := fmt.Sprintf(`{"$ref":"#/$defs/%d"}`, i+1)
		definitions = append(definitions, fmt.Sprintf(`"%d":{"properties":{"a":%s,"b":%[2]s,"c":%[2]s,"d":%[2]s,"e":%[2]s,"f":{"allOf":[%[2]s,%[2]s]}}}`, i, next))
	}
	wide := wire.Value(`{"$ref":"#/$defs/0","$defs":{` + strings.Join(definitions, ",") + `}}`)
	if form := New(wide, nil); form.IsJSON() || form.fields > maxShapes+1 {
		t.Errorf("a branching schema has %d fields", form.fields)
	}
	if form := New(wire.Value(`{"properties":{"a":{"$ref":"#/properties/a"}}}`), nil); form.Root.Parts[0].Kind != JSON {
		t.Error("a reference to itself is not entered as JSON")
	}
	values := post("/id", "1")
	for i := range 5000 {
		values.Add(Whole+"/stops", fmt.Sprint(i))
	}
	form := New(order, values)
	if _, err := form.Arguments(); form.fields > maxFields+maxShapes || err == nil {
		t.Errorf("5,000 rows gave %d fields and %v", form.fields, err)
	}
}
