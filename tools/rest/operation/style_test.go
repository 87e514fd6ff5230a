package operation

import (
	"encoding/json"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/rest/schema"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// row is one of OpenAPI's style table: how a parameter "c" is written for a scalar A, an array [A, B] and an
// object {K: A, L: B}. An empty cell is undefined.
type row struct {
	in                    api.ParameterLocation
	style                 api.Style
	explode               bool
	scalar, array, object string
}

var styleTable = []row{
	{"path", "simple", false, "A", "A,B", "K,A,L,B"},
	{"path", "simple", true, "A", "A,B", "K=A,L=B"},
	{"path", "label", false, ".A", ".A,B", ".K,A,L,B"},
	{"path", "label", true, ".A", ".A.B", ".K=A.L=B"},
	{"path", "matrix", false, ";c=A", ";c=A,B", ";c=K,A,L,B"},
	{"path", "matrix", true, ";c=A", ";c=A;c=B", ";K=A;L=B"},
	{"query", "form", false, "c=A", "c=A,B", "c=K,A,L,B"},
	{"query", "form", true, "c=A", "c=A&c=B", "K=A&L=B"},
	{"query", "spaceDelimited", false, "", "c=A%20B", "c=K%20A%20L%20B"},
	{"query", "pipeDelimited", false, "", "c=A%7CB", "c=K%7CA%7CL%7CB"},
	{"query", "tabDelimited", false, "", "c=A%09B", ""},
	{"query", "deepObject", true, "", "", "c%5bK%5d=A&c%5bL%5d=B"},
	{"header", "simple", false, "A", "A,B", "K,A,L,B"},
	{"header", "simple", true, "A", "A,B", "K=A,L=B"},
	{"cookie", "form", false, "c=A", "c=A,B", "c=K,A,L,B"},
	{"cookie", "cookie", true, "c=A", "c=A; c=B", "K=A; L=B"},
}

// percentEncode is written from RFC 3986, apart from the code under test.
func percentEncode(text string) (encoded string) {
	for _, b := range []byte(text) {
		if strings.IndexByte("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~", b) >= 0 {
			encoded += string(b)
		} else {
			encoded += "%" + string("0123456789ABCDEF"[b>>4]) + string("0123456789ABCDEF"[b&15])
		}
	}
	return encoded
}

func TestEveryCellOfTheStyleTable(t *testing.T) {
	for _, r := range styleTable {
		escape, texts := percentEncode, rapid.StringMatching(`x[ -.0-\[\]-~é世]{0,8}`)
		if r.in == "header" || r.style == "cookie" {
			escape, texts = verbatim, rapid.StringMatching(`x[a-z0-9%&+]{0,8}`)
		}
		// A scalar is drawn as its JSON, which for a number is also the text that must go out.
		scalars := rapid.OneOf(rapid.Map(texts, func(text string) string { return string(wire.String(text)) }),
			rapid.StringMatching(`-?[1-9][0-9]{0,22}(\.[0-9]{0,3}0)?(e[0-9])?`), rapid.Just("true"))
		template := "/p"
		if r.in == "path" {
			template += "/{c}"
		}
		parameters := []api.Parameter{{Name: "c", In: r.in, Style: &r.style, Explode: &r.explode}}
		o, _, _ := New(&api.Endpoint{Method: "GET", Path: template, Parameters: &parameters}, nil, new(schema.Standalone))
		rapid.Check(t, func(t *rapid.T) {
			a, b, k := scalars.Draw(t, "a"), scalars.Draw(t, "b"), texts.Draw(t, "k")
			l := k + "2"
			spelt := func(scalar string) string {
				var text string
				if json.Unmarshal([]byte(scalar), &text) != nil {
					text = scalar
				}
				return escape(text)
			}
			fill := strings.NewReplacer("%7C", "%7C", "%5b", "%5B", "%5d", "%5D", "A", spelt(a), "B", spelt(b), "K", escape(k), "L", escape(l))
			object := string(wire.Object{{Name: k, Value: wire.Value(a)}, {Name: l, Value: wire.Value(b)}}.Value())
			for value, cell := range map[string]string{a: r.scalar, "[" + a + "," + b + "]": r.array, object: r.object} {
				request, err := o.Request(wire.Value(`{"c":`+value+`}`), false)
				if err != nil {
					t.Fatalf("%+v with %s: %v", r, value, err)
				}
				got := strings.TrimPrefix(request.Path[2:], "/") + strings.Join(request.Query, "&") + request.Header.Get("c") + strings.Join(request.Cookies, "; ")
				if want := fill.Replace(cell); cell != "" && got != want {
					t.Fatalf("%+v with %s gave %s, want %s", r, value, got, want)
				}
			}
		})
	}
}

func TestNoValueChangesTheShapeOfTheURL(t *testing.T) {
	parameters := []api.Parameter{{Name: "q", In: "query"}, {Name: "r", In: "query", AllowReserved: true}}
	o, _, _ := New(&api.Endpoint{Method: "GET", Path: "/a b/{p}.json?fixed#fragment", Parameters: &parameters}, nil, new(schema.Standalone))
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[./\\?#&=+;a ]{0,6}`)).Filter(func(text string) bool { return !strings.Contains(text, "%") }).Draw(t, "text")
		value := string(wire.String(text))
		request, err := o.Request(wire.Value(`{"p":`+value+`,"q":`+value+`,"r":`+value+`}`), false)
		if err != nil {
			if text != "" && !strings.ContainsAny(text, ".\r\n\x00") {
				t.Fatal(err)
			}
			return
		}
		sent, err := http.NewRequestWithContext(t.Context(), request.Method, "http://h"+request.Path+"?"+strings.Join(request.Query, "&"), nil)
		if err != nil || sent.URL.Path != "/a b/"+text+".json" || strings.Count(sent.URL.EscapedPath(), "/") != 2 ||
			!reflect.DeepEqual(sent.URL.Query(), url.Values{"fixed": {""}, "q": {text}, "r": {text}}) {
			t.Fatalf("%q gave %+v, %v", text, request, err)
		}
	})
}

func TestHugeInputsStillFit(t *testing.T) {
	var parameters []api.Parameter
	for i := range 3000 {
		parameters = append(parameters, api.Parameter{Name: "parameter" + string(wire.Int(int64(i))), In: "query", Description: strings.Repeat("words ", 50)})
	}
	for _, count := range []int{200, 3000} {
		o, input, notes := New(&api.Endpoint{Method: "GET", Path: "/", Parameters: new(parameters[:count])}, nil, new(schema.Standalone))
		request, err := o.Request(wire.Value(`{"parameter199":1}`), false)
		if len(input) > maxInputSchema || len(notes) == 0 || wire.AsObject(input).Text("type") != "object" || err != nil || len(request.Query) != 1 {
			t.Errorf("%d parameters: %d bytes, notes %v, %v", count, len(input), notes, err)
		}
	}
}

func TestInputSchemaSaysWhatIsRequired(t *testing.T) {
	body := &api.RequestBody{Schema: api.RawObject(`{"required":["a"],"properties":{"a":{},"b":{}}}`)}
	for method, want := range map[string]string{"POST": `["id","a"]`, "DELETE": `["id"]`} {
		o, input, _ := New(&api.Endpoint{Method: method, Path: "/#env/{id}", RequestBody: body}, nil, new(schema.Standalone))
		request, err := o.Request(wire.Value(`{"id":1}`), false)
		if got := string(wire.AsObject(input).Get("required")); got != want || err != nil || request.Body != nil || request.Path != "/%23env/1" {
			t.Errorf("%s requires %s and sends %+v, %v", method, got, request, err)
		}
	}
}
