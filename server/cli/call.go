package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

type callCommand struct {
	apiFlags
	Tool      string   `arg:"" help:"The tool's name, as toolyard tools lists it."`
	Arguments []string `arg:"" optional:"" help:"A JSON object, - to read one from stdin, or key=value and key:=JSON pairs."`
	Wait      *bool    `negatable:"" help:"If the call is held for approval, wait for the decision (default: only at a terminal)."`
}

func (c *callCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, err := c.reach(data)
	if err != nil {
		return err
	}
	arguments, err := c.arguments(ctx, t, g)
	if err != nil {
		return err
	}
	reply, err := c.send(ctx, t, g, arguments)
	if err != nil {
		return err
	}
	result := members(reply.Data)
	if c.JSON {
		err = printJSON(t.out, reply.Data)
	} else {
		err = printResult(t.out, result)
	}
	if err == nil && result.True("isError") {
		return fmt.Errorf("%s reported an error", c.Tool)
	}
	return err
}

func (c *callCommand) arguments(ctx context.Context, t terminal, g *gateway) (json.RawMessage, error) {
	switch {
	case len(c.Arguments) != 1:
	case c.Arguments[0] == "-":
		text, err := readAll(ctx, t.in)
		if err != nil {
			return nil, err
		}
		return jsonObject(text)
	case strings.IndexAny(strings.TrimSpace(c.Arguments[0]), "{[") == 0:
		return jsonObject([]byte(c.Arguments[0]))
	}
	properties := sync.OnceValues(func() (wire.Object, error) { return g.inputProperties(ctx, c.Tool) })
	arguments := wire.Object{}
	for _, pair := range c.Arguments {
		key, text, ok := strings.Cut(pair, "=")
		key, explicit := strings.CutSuffix(key, ":")
		value, isJSON := wire.Value(text), json.Valid([]byte(text))
		switch {
		case !ok || key == "":
			return nil, fmt.Errorf("%q is not key=value; give pairs, one JSON object, or - for stdin", pair)
		case arguments.Get(key) != nil:
			return nil, fmt.Errorf("%s is given twice; write a list as %[1]s='[1,2]'", key)
		case explicit && !isJSON:
			return nil, fmt.Errorf("what follows %s:= is not JSON", key)
		case !isJSON:
			value = wire.String(text)
		case !explicit:
			// Only the tool's schema knows whether 42 is a number or the name of a file.
			schemas, err := properties()
			if err != nil {
				return nil, err
			}
			if takesString(schemas.Object(key)) {
				value = wire.String(text)
			}
		}
		arguments = arguments.With(key, value)
	}
	return json.RawMessage(arguments.Value()), nil
}

func jsonObject(text []byte) (object json.RawMessage, err error) {
	if err := jsonv2.Unmarshal(text, &object, wire.Lenient); err != nil {
		return nil, fmt.Errorf("the arguments are not JSON: %w", err)
	}
	if object[0] != '{' {
		return nil, errors.New("the arguments must be a JSON object")
	}
	return object, nil
}

// inputProperties returns nothing for an unknown tool, and leaves it to the call to say so.
func (g *gateway) inputProperties(ctx context.Context, name string) (wire.Object, error) {
	listed, err := g.listTools(ctx, api.ListToolsParams{Name: &name})
	if len(listed) == 0 {
		return nil, err
	}
	return members(listed[0]).Object("inputSchema").Object("properties"), nil
}

func takesString(schema wire.Object) bool {
	isString := func(kind wire.Value) bool { return wire.Text(kind) == "string" }
	alternatives := slices.Concat(schema.Array("anyOf"), schema.Array("oneOf"))
	return isString(schema.Get("type")) || slices.ContainsFunc(schema.Array("type"), isString) ||
		slices.ContainsFunc(alternatives, func(other wire.Value) bool { return takesString(wire.AsObject(other)) })
}

// printResult prints a result's text and names its other content. A pipe or a file gets the text unchanged.
func printResult(w io.Writer, result wire.Object) error {
	content := result.Array("content")
	if structured := result.Get("structuredContent"); len(content) == 0 && structured != nil {
		return printJSON(w, json.RawMessage(structured))
	}
	for _, block := range content {
		text := blockText(wire.AsObject(block))
		if isTerminal(w) {
			text = printable(text)
		}
		if _, err := fmt.Fprintln(w, strings.TrimSuffix(text, "\n")); err != nil {
			return err
		}
	}
	return nil
}

func blockText(block wire.Object) string {
	kind := block.Text("type")
	if kind == "resource" {
		block = block.Object("resource")
	}
	if block.Get("text") != nil {
		return block.Text("text")
	}
	return fmt.Sprintf("[%s %s; --json prints it]", kind, cmp.Or(block.Text("uri"), block.Text("mimeType")))
}
