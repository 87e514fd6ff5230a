package operation

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/rest/document"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

func (o *Operation) writeBody(r *Request, v *values) (err error) {
	if v.body == nil && v.fields == nil {
		return nil
	}
	contentType, fields := o.contentType(), v.fields
	if v.body != nil && (o.format == document.Form || o.format == document.Multipart) {
		fields = wire.AsObject(v.body)
	}
	switch {
	case o.format == document.JSON && v.body == nil:
		r.Body = fields.Value()
	case o.format == document.JSON:
		r.Body = v.body.Clone()
	case o.format == document.Form && fields != nil:
		r.Body = []byte(join(formPairs(fields, o.body.Encoding), true, "&", "="))
	case o.format == document.Multipart && fields != nil:
		r.Body, contentType, err = o.writeMultipart(fields)
	case o.format == document.Multipart:
		return tools.Invalid(bodyArgument, "must be an object of the form's fields")
	case v.body.Kind() != '"':
		return tools.Invalid(bodyArgument, "must be a string, since it is sent as "+contentType)
	case o.format == document.Binary:
		var content file
		content, err = decodeFile(bodyArgument, wire.Text(v.body), contentType)
		r.Body, contentType = content.data, content.mediaType
	default:
		r.Body = []byte(wire.Text(v.body))
		if strings.Contains(contentType, "*") {
			contentType = "text/plain; charset=utf-8"
		}
	}
	r.Header.Set("Content-Type", contentType)
	return err
}

func hasStyle(encoding api.Encoding) bool {
	return encoding.Style != nil || encoding.Explode != nil || encoding.AllowReserved
}

// formPairs writes a form. A field with no style of its own repeats if it is an array, and is JSON if it is an object.
func formPairs(fields wire.Object, encodings map[string]api.Encoding) (pairs []pair) {
	for _, field := range fields {
		encoding, value := encodings[field.Name], field.Value
		s := newStyle(encoding.Style, encoding.Explode, api.StyleForm, escapeAll)
		switch {
		case value.Kind() == 'n':
			continue
		case encoding.AllowReserved:
			s.escape = escapeReserved
		case !hasStyle(encoding) && (value.Kind() == '{' || document.FormatOf(encoding.ContentType) == document.JSON):
			value = wire.String(string(wire.Marshal(value)))
		}
		pairs = append(pairs, s.pairs(field.Name, value)...)
	}
	return pairs
}

func (o *Operation) writeMultipart(fields wire.Object) (body []byte, contentType string, err error) {
	var buffer bytes.Buffer
	parts := multipart.NewWriter(&buffer)
	described := o.checks.bodySchema
	for _, field := range fields {
		if err := writeParts(parts, field, fieldSchema(described, field.Name), o.body.Encoding[field.Name]); err != nil {
			return nil, "", err
		}
	}
	_ = parts.Close() // It writes to memory.
	base, _, _ := strings.Cut(o.contentType(), ";")
	if strings.Contains(base, "*") {
		base = "multipart/form-data"
	}
	return buffer.Bytes(), base + "; boundary=" + parts.Boundary(), nil
}

// fieldSchema finds a field's schema in an object's, or in its alternatives.
func fieldSchema(object wire.Object, name string) wire.Object {
	found := object.Object("properties").Object(name)
	for _, alternative := range object.Array("anyOf") {
		if found == nil {
			found = fieldSchema(wire.AsObject(alternative), name)
		}
	}
	if found == nil {
		return object.Object("additionalProperties")
	}
	return found
}

// fileSchema returns the schema by which a field, its items or one of its alternatives is a file, or nil.
func fileSchema(described wire.Object) wire.Object {
	if described == nil || described.Text("format") == "binary" {
		return described
	}
	found := fileSchema(described.Object("items"))
	for _, alternative := range described.Array("anyOf") {
		if found == nil {
			found = fileSchema(wire.AsObject(alternative))
		}
	}
	return found
}

// writeParts writes one part for a field, or one for each element of an array.
func writeParts(parts *multipart.Writer, field wire.Member, described wire.Object, encoding api.Encoding) error {
	asFile := fileSchema(described)
	if hasStyle(encoding) && asFile == nil {
		for _, each := range newStyle(encoding.Style, encoding.Explode, api.StyleForm, verbatim).pairs(field.Name, field.Value) {
			writePart(parts, each.name, file{data: []byte(each.value)})
		}
		return nil
	}
	elements, err := wire.ParseArray(field.Value)
	if err != nil || asFile == nil && document.FormatOf(encoding.ContentType) == document.JSON {
		elements = []wire.Value{field.Value}
	}
	declared, _, _ := strings.Cut(encoding.ContentType, ",")
	for _, element := range elements {
		var content file
		switch {
		case element.Kind() == 'n':
			continue
		case asFile != nil && element.Kind() == '"':
			if content, err = decodeFile(field.Name, wire.Text(element), cmp.Or(encoding.ContentType, asFile.Text("contentMediaType"))); err != nil {
				return err
			}
		case element.Kind() == '{' || element.Kind() == '[' || document.FormatOf(declared) == document.JSON:
			content = file{data: wire.Marshal(element), mediaType: document.JSONType}
			if document.FormatOf(declared) == document.JSON && !strings.Contains(declared, "*") {
				content.mediaType = declared
			}
		default:
			if content.data = []byte(plain(element)); !strings.Contains(declared, "*") {
				content.mediaType = declared
			}
		}
		writePart(parts, field.Name, content)
	}
	return nil
}

// dispositionText escapes a name as browsers do, so that it cannot end its header.
var dispositionText = strings.NewReplacer(`"`, "%22", "\r", "%0D", "\n", "%0A", `\`, `\\`)

func writePart(parts *multipart.Writer, name string, content file) {
	disposition := `form-data; name="` + dispositionText.Replace(name) + `"`
	if content.name != "" {
		disposition += `; filename="` + dispositionText.Replace(content.name) + `"`
	}
	header := textproto.MIMEHeader{"Content-Disposition": {disposition}}
	if mediaRange.MatchString(content.mediaType) {
		header.Set("Content-Type", content.mediaType)
	}
	part, _ := parts.CreatePart(header) // It writes to memory.
	_, _ = part.Write(content.data)
}

// file is the content of a part or of a binary body.
type file struct {
	data            []byte
	mediaType, name string
}

// decodeFile reads base64, or a data URL such as data:image/png;name=a.png;base64,…. The media type is the
// document's if that names exactly one, or else the URL's, or else what the bytes look like.
func decodeFile(label, text, declared string) (content file, err error) {
	if header, encoded, found := strings.Cut(text, ";base64,"); found && strings.HasPrefix(header, "data:") {
		mediaType, parameters, _ := mime.ParseMediaType(cmp.Or(header[len("data:"):], "x/x"))
		if text, content.name = encoded, parameters["name"]; mediaType != "x/x" {
			content.mediaType = mediaType
		}
		if name, err := url.PathUnescape(content.name); err == nil {
			content.name = name
		}
	}
	if content.data, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=\r\n")); err != nil {
		return file{}, tools.Invalid(label, "must be base64, or a data: URL with base64")
	}
	sniffed, _, _ := strings.Cut(http.DetectContentType(content.data), ";")
	if declared != "" && !strings.ContainsAny(declared, "*,") {
		content.mediaType = declared
	}
	content.mediaType = cmp.Or(content.mediaType, sniffed)
	content.name = cmp.Or(content.name, label+cmp.Or(extensions[content.mediaType], extensions[sniffed]))
	return content, nil
}

// extensions is for servers that go by a file's name. The mime package's answer depends on the machine.
var extensions = map[string]string{
	"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp", "application/pdf": ".pdf",
	"application/zip": ".zip", "application/json": ".json", "text/plain": ".txt", "text/csv": ".csv", "audio/mpeg": ".mp3", "audio/wave": ".wav",
}
