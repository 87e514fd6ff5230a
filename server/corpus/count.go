package main

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var methods = []string{"get", "put", "post", "delete", "options", "head", "patch", "trace", "query"}

// lenient reads JSON as people save it.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

type members = map[string]jsontext.Value

// countOperations counts the operations under a document's paths. Webhooks and callbacks are not among
// them, since it is the API that sends those.
func countOperations(document []byte) (int, error) {
	var root struct {
		Paths members `json:"paths"`
	}
	if err := json.Unmarshal(document, &root, lenient); err != nil {
		return 0, err
	}
	count := 0
	for path, item := range root.Paths {
		if strings.HasPrefix(path, "x-") {
			continue
		}
		found, err := methodsOf(document, item)
		if err != nil {
			return 0, fmt.Errorf("path %s: %w", path, err)
		}
		count += len(found)
	}
	return count, nil
}

// methodsOf returns the methods of a path item, with those of the items in this document that it refers to.
func methodsOf(document []byte, item jsontext.Value) (map[string]bool, error) {
	found, followed := map[string]bool{}, map[string]bool{}
	for item != nil {
		var fields struct {
			Ref        string  `json:"$ref"`
			Additional members `json:"additionalOperations"`
			Rest       members `json:",embed"`
		}
		if err := json.Unmarshal(item, &fields, lenient); err != nil {
			return nil, err
		}
		for key := range fields.Rest {
			if slices.Contains(methods, key) {
				found[key] = true
			}
		}
		for key := range fields.Additional {
			found[key] = true
		}
		if fields.Ref == "" || followed[fields.Ref] {
			break
		}
		followed[fields.Ref], item = true, resolve(document, fields.Ref)
	}
	return found, nil
}

// resolve returns what a reference such as #/a/0 points to in a JSON text, or nil.
func resolve(value jsontext.Value, ref string) jsontext.Value {
	pointer, err := url.PathUnescape(ref)
	if err != nil || pointer != "#" && !strings.HasPrefix(pointer, "#/") {
		return nil
	}
	for token := range jsontext.Pointer(pointer[1:]).Tokens() {
		var object members
		var array []jsontext.Value
		index, err := strconv.Atoi(token)
		switch {
		case json.Unmarshal(value, &object, lenient) == nil:
			value = object[token]
		case err == nil && json.Unmarshal(value, &array, lenient) == nil && index >= 0 && index < len(array):
			value = array[index]
		default:
			return nil
		}
	}
	return value
}
