package console

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/toolyard-mcp/toolyard/server/console/schemaform"
)

// longText matches the names of strings that tend to have several lines. Any other can be given them as JSON.
var longText = regexp.MustCompile(`(?i)(content|contents|body|text|message|prompt|description|instructions|code|script|sql|markdown|html|comment|note|notes|thought)$`)

func argumentInput(f *schemaform.Field, label string) input {
	in := input{
		Name: f.Name, Label: label, Value: f.Typed, Help: clip(f.Description, 400),
		Optional: !f.Required || f.Default != nil, Code: f.Kind != schemaform.Text,
	}
	if f.Default != nil {
		in.Placeholder = "Default: " + clip(schemaform.Plain(f.Default), 100)
	}
	switch {
	case f.Kind == schemaform.Choice:
		unset := "Not set"
		if f.Required && len(f.Options) == 1 {
			unset = "Always " + f.Options[0].Label
		} else if f.Required {
			unset = "Choose one"
		}
		in.Options, in.Placeholder, in.Code = []option{{"", cmp.Or(in.Placeholder, unset)}}, "", false
		for _, each := range f.Options {
			in.Options = append(in.Options, option{each.Value, clip(each.Label, 100)})
		}
	case f.Name == schemaform.Whole:
		in.Rows, in.Placeholder = 12, "{}"
	case f.Kind == schemaform.JSON, strings.Contains(f.Typed, "\n"), f.Kind == schemaform.Text && longText.MatchString(f.Key):
		in.Rows = 2
	}
	return in
}

// argumentNote says in a few words what a field takes.
func argumentNote(f *schemaform.Field) string {
	var words []string
	switch f.Kind {
	case schemaform.JSON:
		words = append(words, strings.TrimPrefix(clip(f.Type(), 40)+" as JSON", " as "))
	case schemaform.Text:
		words = append(words, cmp.Or(clip(f.Schema.Text("format"), 30), "text"))
	case schemaform.Number, schemaform.Integer:
		words = append(words, f.Type())
	case schemaform.List:
		words = append(words, "list")
	}
	if f.Required && f.Name != schemaform.Whole {
		words = append(words, "required")
	}
	return strings.Join(words, ", ")
}
