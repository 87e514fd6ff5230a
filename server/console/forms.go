package console

import (
	"cmp"
	"crypto/subtle"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"github.com/toolyard-mcp/toolyard/tools"
)

// Limits on a form, which are the API's on a request.
const (
	strangerFormLimit = 64 << 10
	usualFormLimit    = 4 << 20
)

var errStaleForm = tools.Errorf(tools.CodeForbidden, "this form is from another sign-in").WithHint("Go back, reload the page and try again.")

// readForm reads and checks what was posted. An uploaded file stays in memory, and v.FormFile returns it.
func (v *visit) readForm(r route) error {
	request, limit := v.Request(), int64(strangerFormLimit)
	if v.session != nil {
		limit = cmp.Or(r.formLimit, usualFormLimit)
	}
	request.Body = http.MaxBytesReader(v.Response(), request.Body, limit)
	err := request.ParseForm()
	if err == nil && strings.HasPrefix(request.Header.Get("Content-Type"), echo.MIMEMultipartForm) {
		err = request.ParseMultipartForm(limit)
	}
	if errors.As(err, new(*http.MaxBytesError)) {
		return tools.Errorf(tools.CodeTooLarge, "the form is larger than the limit of %s", sizeText(limit))
	} else if err != nil {
		return tools.Errorf(tools.CodeBadRequest, "the form cannot be read")
	}
	if v.form = request.PostForm; v.session != nil && subtle.ConstantTimeCompare([]byte(v.form.Get("csrf")), []byte(v.csrf)) != 1 {
		return errStaleForm
	}
	for field, values := range v.form {
		if !utf8.ValidString(field) || slices.ContainsFunc(values, func(value string) bool { return !utf8.ValidString(value) }) {
			return tools.Errorf(tools.CodeBadRequest, "the form's field %.100q is not UTF-8", field)
		}
	}
	return nil
}

// text returns a posted field without the space around it, and with a browser's line ends made plain.
func (v *visit) text(field string) string {
	return strings.TrimSpace(strings.ReplaceAll(v.form.Get(field), "\r\n", "\n"))
}

// list returns the items of a field that has commas between them.
func (v *visit) list(field string) *[]string {
	items := []string{}
	for item := range strings.SplitSeq(v.text(field), ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return &items
}

// number returns a posted whole number, or nil for an empty field.
func (v *visit) number(field string) (number *int, err error) {
	if v.text(field) != "" {
		number = new(int)
		if *number, err = strconv.Atoi(v.text(field)); err != nil {
			return nil, tools.Invalid(field, "must be a whole number")
		}
	}
	return number, nil
}

// enterForm notes whether the form that is drawn next is the posted one, since forms on one page may share
// the names of fields.
func (v *visit) enterForm(action string) {
	target, err := url.Parse(action)
	v.inOtherForm = err != nil || target.Path != cmp.Or(v.postedTo, v.path())
}

func (v *visit) wasPosted() bool { return v.form != nil && !v.inOtherForm }

// typed returns what was posted for a field, or before any post, its stored value.
func (v *visit) typed(field, stored string) string {
	if v.wasPosted() && v.form.Has(field) {
		return v.form.Get(field)
	}
	return stored
}

// ticked is typed for a checkbox, which a browser leaves out unless it is ticked.
func (v *visit) ticked(field string, stored bool) bool {
	if v.wasPosted() {
		return v.form.Has(field)
	}
	return stored
}

// faultIn returns what the refusal says of a field or of a part of it, or nothing.
func (v *visit) faultIn(field string) (fault string) {
	if v.failure == nil || v.inOtherForm {
		return ""
	} else if problems := v.failure.Fields[field]; problems != nil {
		return "This " + problems[0] + "."
	}
	for path, problems := range v.failure.Fields {
		if part, within := strings.CutPrefix(path, field+"."); within {
			fault = max(fault, fmt.Sprintf("%s %s.", part, problems[0]))
		}
	}
	return fault
}

// anyFaultIn tells whether fields that are folded away must be shown.
func (v *visit) anyFaultIn(fields ...string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return v.faultIn(field) != "" })
}

// input describes a labelled field. Name it as the contract does, so that a refusal finds it.
type input struct {
	Name, Label, Value, Help, Placeholder string
	// Type and Autocomplete are an input element's. They default to text and off.
	Type, Autocomplete string
	Optional           bool
	// Code sets the field in monospace, with no spelling help.
	Code bool
	// Rows makes it a text area, and Options a list to choose from.
	Rows    int
	Options []option
}

type option struct{ Value, Label string }

// controlAttributes are those that every kind of field has.
func controlAttributes(id string, in input, fault string) map[string]any {
	attributes := map[string]any{"id": id, "name": in.Name, "required": !in.Optional && in.Options == nil}
	if in.Options == nil {
		attributes["autocomplete"] = cmp.Or(in.Autocomplete, "off")
	}
	if in.Placeholder != "" {
		attributes["placeholder"] = in.Placeholder
	}
	if in.Code {
		attributes["class"], attributes["spellcheck"], attributes["autocapitalize"] = "mono", "false", "off"
	}
	if in.Help != "" || fault != "" {
		attributes["aria-describedby"] = id + "-note"
	}
	if fault != "" {
		attributes["aria-invalid"], attributes["autofocus"] = "true", true
	}
	return attributes
}

func optionLabel(options []option, value string) string {
	if i := slices.IndexFunc(options, func(each option) bool { return each.Value == value }); i >= 0 {
		return options[i].Label
	}
	return value
}

// pairs reads a field with a name, a separator and a value on each line. Its error never repeats a line, which
// may hold a secret.
func (v *visit) pairs(field, separator string) (map[string]string, error) {
	values := map[string]string{}
	for i, line := range strings.Split(v.text(field), "\n") {
		name, value, found := strings.Cut(line, separator)
		name = strings.TrimSpace(name)
		switch _, repeated := values[name]; {
		case name == "" && !found:
		case name == "" || !found:
			return nil, tools.Invalid(field, fmt.Sprintf("needs NAME%sVALUE on line %d", separator, i+1))
		case repeated:
			return nil, tools.Invalid(field, fmt.Sprintf("repeats a name on line %d", i+1))
		default:
			values[name] = strings.TrimSpace(value)
		}
	}
	return values, nil
}

func pairsText(values map[string]string, separator string) string {
	return strings.Join(tools.Map(slices.Sorted(maps.Keys(values)), func(name string) string { return name + separator + values[name] }), "\n")
}

// withOption adds the option for a stored value that a list lacks, so that saving the form keeps it.
func withOption(options []option, stored option) []option {
	if stored.Value == "" || slices.ContainsFunc(options, func(each option) bool { return each.Value == stored.Value }) {
		return options
	}
	return append(options, stored)
}

// require refuses a blank field that an update would take for one that is left as it is.
func (v *visit) require(fields ...string) error {
	for _, field := range fields {
		if v.text(field) == "" {
			return tools.Invalid(field, "must not be blank")
		}
	}
	return nil
}

// renderer shows a page, with the refusal of one of its forms or with nil.
type renderer func(v *visit, refusal error) error

func plainly(render renderer) handler {
	return signedIn(func(v *visit) error { return render(v, nil) })
}

// end finishes a form of a page: with the page and the refusal, or by going back to it with a message.
func (render renderer) end(v *visit, err error, page, message string) error {
	if err != nil {
		return render(v, err)
	}
	return v.done(page, message)
}
