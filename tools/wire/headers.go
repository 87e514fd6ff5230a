package wire

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Headers of the Streamable HTTP transport, in canonical form.
const (
	HeaderSession = "Mcp-Session-Id"
	HeaderVersion = "Mcp-Protocol-Version"
	headerMethod  = "Mcp-Method"
	headerName    = "Mcp-Name"

	encodedPrefix, encodedSuffix = "=?base64?", "?="
)

// MirroredParam is a tool argument that the stateless era repeats in a header.
type MirroredParam struct {
	Header string
	Path   []string
}

// MirroredParams collects the x-mcp-header annotations of an input schema's properties.
func MirroredParams(schema Object) ([]MirroredParam, error) {
	var found []MirroredParam
	return found, collectMirrored(schema, nil, &found)
}

// maxMirrorDepth keeps the cost of parsing each level again in proportion to the schema's size.
const maxMirrorDepth = 32

func collectMirrored(schema Object, path []string, found *[]MirroredParam) error {
	if annotation := schema.Get("x-mcp-header"); annotation != nil {
		name := Text(annotation)
		header := http.CanonicalHeaderKey("Mcp-Param-" + name)
		switch kind := schema.Text("type"); {
		case !httpguts.ValidHeaderFieldName(name):
			return fmt.Errorf("x-mcp-header %.80s is not a header name", annotation)
		case len(path) == 0 || kind == "number" || kind == "object" || kind == "array":
			return fmt.Errorf("x-mcp-header %q is not on a string, integer or boolean property", name)
		case slices.ContainsFunc(*found, func(p MirroredParam) bool { return p.Header == header }):
			return fmt.Errorf("x-mcp-header %q is used twice", name)
		}
		*found = append(*found, MirroredParam{header, slices.Clone(path)})
	}
	if len(path) == maxMirrorDepth {
		return nil
	}
	for _, property := range schema.Object("properties") {
		if err := collectMirrored(AsObject(property.Value), append(path, property.Name), found); err != nil {
			return err
		}
	}
	return nil
}

// text returns the argument as its header spells it, if the call has it.
func (p MirroredParam) text(params Object) (string, bool) {
	value := params.Get("arguments")
	for _, name := range p.Path {
		value = AsObject(value).Get(name)
	}
	switch value.Kind() {
	case '"':
		return Text(value), true
	case '0':
		return plainNumber(string(value)), true
	case 't', 'f':
		return string(value), true
	}
	return "", false
}

// plainNumber spells 42.0 and 4.2e1 as 42.
func plainNumber(text string) string {
	if number, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, ".eE") {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return text
}

// Target returns the name or URI that a request acts on, for the methods that have one.
func Target(method string, params Object) (target string, ok bool) {
	switch method {
	case CallTool, GetPrompt:
		return params.Text("name"), true
	case ReadResource:
		return params.Text("uri"), true
	}
	return "", false
}

// RoutingHeaders returns the headers that repeat parts of a stateless request.
func RoutingHeaders(m *Message, version string, mirrored []MirroredParam) http.Header {
	header := http.Header{HeaderVersion: {version}, headerMethod: {m.Method}}
	if target, ok := Target(m.Method, m.Params); ok {
		header.Set(headerName, encodeHeader(target))
	}
	for _, param := range mirrored {
		if text, ok := param.text(m.Params); ok {
			header.Set(param.Header, encodeHeader(text))
		}
	}
	return header
}

// CheckRoutingHeaders returns an error unless the headers repeat the request's method and target.
func CheckRoutingHeaders(header http.Header, m *Message) *Error {
	if sent := header[headerMethod]; len(sent) != 1 || sent[0] != m.Method {
		return mismatch(header, headerMethod, m.Method)
	}
	if target, ok := Target(m.Method, m.Params); ok {
		if text, ok := decodeHeader(header[headerName]); !ok || text != target {
			return mismatch(header, headerName, target)
		}
	}
	return nil
}

// CheckMirroredHeaders returns an error unless the headers repeat a call's mirrored arguments.
func CheckMirroredHeaders(header http.Header, params Object, mirrored []MirroredParam) *Error {
	for _, param := range mirrored {
		want, present := param.text(params)
		if !present {
			if header[param.Header] != nil {
				return Errorf(CodeHeaderMismatch, "the %s header has no argument to match", param.Header)
			}
			continue
		}
		if text, ok := decodeHeader(header[param.Header]); !ok || text != want && plainNumber(text) != want {
			return mismatch(header, param.Header, want)
		}
	}
	return nil
}

func mismatch(header http.Header, name, want string) *Error {
	if header[name] == nil {
		return Errorf(CodeHeaderMismatch, "the %s header is missing; it must repeat %.200q from the body", name, want)
	}
	return Errorf(CodeHeaderMismatch, "the %s header is %.200q but the body has %.200q", name, header.Get(name), want)
}

func encodeHeader(text string) string {
	if isPrintable(text) && strings.TrimSpace(text) == text && !isEncoded(text) {
		return text
	}
	return encodedPrefix + base64.StdEncoding.EncodeToString([]byte(text)) + encodedSuffix
}

func decodeHeader(values []string) (string, bool) {
	if len(values) != 1 {
		return "", false
	}
	value := values[0]
	if !isEncoded(value) {
		return value, isPrintable(value)
	}
	text, err := base64.StdEncoding.DecodeString(value[len(encodedPrefix) : len(value)-len(encodedSuffix)])
	return string(text), err == nil
}

func isEncoded(text string) bool {
	rest, ok := strings.CutPrefix(text, encodedPrefix)
	return ok && strings.HasSuffix(rest, encodedSuffix)
}

func isPrintable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > '~' || r < ' ' && r != '\t' })
}
