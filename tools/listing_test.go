package tools

import (
	"strings"
	"testing"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

func TestToolDefinitions(t *testing.T) {
	const schema = `"inputSchema":{"type":"object"}`
	for _, c := range []struct{ members, listed, problem string }{
		{members: schema + `,"novel":1.50`, listed: schema + `,"novel":1.50`},
		{members: schema + `,"description":null,"annotations":{"title":null}`, listed: schema + `,"annotations":{}`},
		{members: `"inputSchema":{}`, listed: schema},
		{members: `"inputSchema":{"type":"object","anyOf":[]}`, listed: "anyOf", problem: "some clients refuse anyOf"},
		{members: `"inputSchema":{"type":"object","properties":{"a[]":{}}}`, listed: "a[]", problem: "property name"},
		{members: `"inputSchema":{"type":"object","$defs":{"a/b":{}},"not":{"$ref":"#/$defs/a~1b"},"default":{"$ref":"#/x"}}`, listed: "$defs"},
		{members: `"inputSchema":{"type":"object","properties":{"default":{"$ref":"#/x"}}}`, problem: "does not define"},
		{members: `"inputSchema":{"type":"object","properties":{"a":true,"b":false},"required":null}`, listed: `{"a":{},"b":{"not":{}}}}`},
		{members: `"inputSchema":{"type":"object","$defs":{"a":{"$anchor":"A"},"b":{"$id":"http://x/b"}},"if":{"$ref":"#A"},"then":{"$ref":"b#/x"}}`, listed: "$defs"},
		{members: schema + `,"outputSchema":{"type":"object","required":true}`, listed: schema + "}", problem: "outputSchema was dropped"},
		{members: schema + `,"outputSchema":{"$ref":"Pet"}`, listed: schema + "}", problem: "Pet"},
		{members: `"inputSchema":{"type":"object","properties":{"a":"string"}}`, problem: "not a schema"},
		{members: `"inputSchema":{"type":"object","required":[1]}`, problem: "required"},
		{members: `"inputSchema":{"type":"string"}`, problem: `type "object"`},
		{members: `"inputSchema":{"type":"object","required":true}`, problem: "required"},
		{members: schema + `,"description":5`, problem: "description is not a string"},
		{members: schema + `,"annotations":{"readOnlyHint":"true"}`, problem: "readOnlyHint is not a boolean"},
		{members: `"inputSchema":{"type":"object","properties":{"a":{"x-mcp-header":"a b"}}}`, problem: "x-mcp-header"},
	} {
		var offer Offer
		offer.Lists[Tools] = []wire.Value{wire.Value(`{"name":"t",` + c.members + `}`)}
		listing, listed, problem := NewListing("s", offer), "", ""
		for _, item := range listing.Items[Tools] {
			listed = string(item.Append(nil, Tools, item.Key, wire.Stateless))
		}
		for _, found := range listing.Problems {
			if problem = found.Reason; found.LeftOut != (listed == "") {
				t.Errorf("%s: leftOut is %v", c.members, found.LeftOut)
			}
		}
		if !strings.Contains(listed, c.listed) || (listed == "") != (c.listed == "") || !strings.Contains(problem, c.problem) || (problem == "") != (c.problem == "") {
			t.Errorf("%s: listed as %q with the problem %q", c.members, listed, problem)
		}
	}
}

func TestURIPatterns(t *testing.T) {
	for _, c := range []struct {
		template, uri string
		matches       bool
	}{
		{"file:///{path}", "file:///a/b", true},
		{"db://{table}/rows/{id}.json", "db://t/rows/1.json", true},
		{"db://{table}/rows/{id}.json", "db://t/columns/1.json", false},
		{"db://{table}/rows/{id}.json", "db://t/rows/1.xml", false},
		{"fixed://one", "fixed://one/more", false},
	} {
		if got := newURIPattern(c.template).matches(c.uri); got != c.matches {
			t.Errorf("%s against %s: %v", c.uri, c.template, got)
		}
	}
}
