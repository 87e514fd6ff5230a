package recipe

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/directory/service"
	"github.com/toolyard-mcp/toolyard/tools/personal"
)

// lookUp gives an input's text, or false if what holds the input is to be left out.
type lookUp func(input string) (string, bool)

func (t template) fill(value lookUp) (string, bool) {
	var filled strings.Builder
	for _, part := range t {
		if part.input == "" {
			filled.WriteString(part.text)
		} else if text, ok := value(part.input); ok {
			filled.WriteString(text)
		} else {
			return "", false
		}
	}
	return filled.String(), true
}

// filled is a way with text in the place of its inputs.
type filled struct {
	url    string
	words  []string
	values map[string]string
}

var escapedInput = regexp.MustCompile(`\\\{([\w-]+)\}`)

// urlEscapes leave a value one segment or one query value, or a host with its port.
var urlEscapes = strings.NewReplacer("+", "%20", "%3A", ":")

// fill puts in the given values and the defaults. For a preview, a secret and a missing value stand as {NAME}.
func (w *Way) fill(given map[string]string, preview bool) (f filled) {
	escaped := func(escape func(string) string) lookUp {
		return func(name string) (string, bool) {
			input := w.input(name)
			value := cmp.Or(given[name], input.Default)
			if preview && (input.Secret || value == "") {
				return "{" + name + "}", value != "" || input.Required
			}
			return escape(value), value != ""
		}
	}
	plain := escaped(func(value string) string { return value })
	f.url, _ = w.url.fill(escaped(func(value string) string { return urlEscapes.Replace(url.QueryEscape(value)) }))
	f.values = map[string]string{}
	for _, slot := range w.values {
		if value, ok := slot.value.fill(plain); ok {
			f.values[slot.name] = value
		}
	}
	if w.command == nil {
		return f
	}
	f.words = w.command(slices.Sorted(maps.Keys(f.values)))
	for _, argument := range w.arguments {
		value, ok := argument.value.fill(plain)
		switch {
		case !ok:
		case argument.name == "":
			f.words = append(f.words, value)
		case strings.HasPrefix(value, "-"):
			f.words = append(f.words, argument.name+"="+value)
		default:
			f.words = append(f.words, argument.name, value)
		}
	}
	return f
}

// Preview shows what the way does with some values.
func (w *Way) Preview(given map[string]string) api.PlanPreview {
	f := w.fill(given, true)
	if w.command == nil {
		return api.PlanPreview{EndpointURL: f.url, Headers: f.values}
	}
	// A shell leaves {NAME} alone, so it needs no escapes.
	return api.PlanPreview{Command: escapedInput.ReplaceAllString(shellquote.Join(f.words...), "{$1}"), Env: f.values}
}

// Define returns a definition with no name, or nil if a required input has no value.
func (w *Way) Define(given map[string]string) (*api.NewServer, error) {
	if err := w.check(given); err != nil {
		return nil, err
	} else if slices.ContainsFunc(w.Inputs, func(input api.PlanInput) bool { return input.Required && given[input.Name] == "" }) {
		return nil, nil
	}
	f := w.fill(given, false)
	if w.command != nil {
		return &api.NewServer{Transport: w.Transport, Command: &f.words[0], Args: new(f.words[1:]), Env: new(api.Env(f.values))}, nil
	} else if service.ParseLink(f.url) == nil {
		return nil, tools.Invalid("values", "do not make a URL of "+w.Preview(nil).EndpointURL)
	}
	return &api.NewServer{Transport: w.Transport, EndpointURL: &f.url, Headers: new(api.Headers(f.values))}, nil
}

func (w *Way) check(given map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		input, value, field := w.input(name), given[name], "values."+service.Line(name, 100)
		startsArgument := func(argument slot) bool {
			first := slices.IndexFunc(argument.value, func(p part) bool { return p != part{} })
			return argument.name == "" && argument.value[first].input == name
		}
		switch {
		case input == nil:
			names := tools.Map(w.Inputs, func(input api.PlanInput) string { return input.Name })
			return tools.Invalid(field, "is not among the inputs, which are: "+cmp.Or(strings.Join(names, ", "), "none"))
		case value == "":
		case len(input.Choices) > 0 && !slices.Contains(input.Choices, value):
			return tools.Invalid(field, "must be one of: "+strings.Join(input.Choices, ", "))
		case strings.HasPrefix(value, "-") && len(input.Choices) == 0 && slices.ContainsFunc(w.arguments, startsArgument):
			return tools.Invalid(field, "starts with -, so the program would take it for an option")
		case w.url.has(name):
			// Once it is escaped, the server's own check would take it for plain text.
			if err := personal.RefusePlaceholders(field, value); err != nil {
				return err
			}
		}
	}
	return nil
}
