package schemaform

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Names in a posted form. A field's own is Whole, followed by the escaped keys and the rows that lead to it.
const (
	// Whole is the field that holds all the arguments as JSON.
	Whole = "arguments"
	// A button named Add has a list's name as its value, and one named Remove a row's.
	Add    = "add-row"
	Remove = "remove-row"
	// A button named Switch changes between the fields and JSON.
	Switch = "switch"
)

// maxFields bounds the rows that a form can be made to have.
const maxFields = 2000

// Field is a shape with what has been typed for it.
type Field struct {
	*Shape
	Name, Typed string
	// Problem reads on from the field's name.
	Problem string
	// Parts holds a group's members, or a list's rows. A list posts each row's Row under its own name.
	Parts []*Field
	Row   string
	// IsNew is set for a row that was just added, and for a list that just lost one.
	IsNew bool
}

// Form is a schema's fields, or one field of JSON in their place.
type Form struct {
	Root *Field
	// WasEdited is set if the post changed the form itself, and so asks for no call.
	WasEdited bool

	shape  *Shape
	values url.Values
	fields int
}

// New returns a schema's form with the posted values, which may be nil.
func New(schema wire.Value, posted url.Values) *Form {
	f := &Form{shape: compile(schema), WasEdited: posted.Has(Add) || posted.Has(Remove) || posted.Has(Switch)}
	f.load(posted)
	if !posted.Has(Switch) {
		return f
	}
	wasJSON := f.IsJSON()
	arguments, _ := f.Root.read(true, false)
	switch {
	case f.Root.HasProblem():
	case !wasJSON:
		f.showJSON(arguments)
	case !f.showFields(arguments):
		f.Root.Problem = "has something that the fields cannot hold, so it stays as JSON"
	}
	return f
}

// Filled returns a schema's form that holds some arguments.
func Filled(schema, arguments wire.Value) *Form {
	f := &Form{shape: compile(schema)}
	if !f.showFields(arguments) {
		f.showJSON(arguments)
	}
	return f
}

// IsJSON reports whether the arguments are typed whole.
func (f *Form) IsJSON() bool { return f.Root.Kind == JSON }

// HasFields reports whether the schema can be shown as anything but JSON.
func (f *Form) HasFields() bool { return f.shape.Kind == Group }

func (f *Form) load(values url.Values) {
	shape := f.shape
	if f.values, f.fields = values, 0; values.Has(Whole) || !f.HasFields() {
		shape = &Shape{Kind: JSON, Required: true, Default: wire.Value("{}")}
	}
	f.Root = f.field(shape, Whole)
}

func (f *Form) showJSON(arguments wire.Value) { f.load(url.Values{Whole: {wire.Legible(arguments)}}) }

// showFields leaves the form as it is unless the fields would give back the same arguments.
func (f *Form) showFields(arguments wire.Value) bool {
	values, trial := url.Values{}, Form{shape: f.shape, WasEdited: f.WasEdited}
	f.shape.fill(values, Whole, arguments)
	trial.load(values)
	back, _ := trial.Root.read(true, false)
	fits := !trial.IsJSON() && !trial.Root.HasProblem() && wire.Equivalent(back, arguments)
	if fits {
		*f = trial
	}
	return fits
}

// memberName has no dot, which in an error would mean a part of a field.
func memberName(name, key string) string {
	return name + "/" + strings.ReplaceAll(url.PathEscape(key), ".", "%2E")
}

func (s *Shape) fill(values url.Values, name string, value wire.Value) {
	switch {
	case value == nil:
	case s.Kind == Group:
		members := wire.AsObject(value)
		for _, part := range s.parts {
			part.fill(values, memberName(name, part.Key), members.Get(part.Key))
		}
	case s.Kind == List:
		items, _ := wire.ParseArray(value)
		for i, item := range items[:min(len(items), maxFields)] {
			values.Add(name, strconv.Itoa(i))
			s.parts[0].fill(values, memberName(name, strconv.Itoa(i)), item)
		}
	case s.Kind == Text:
		// A browser would change these, so the trial must not give them back.
		values.Set(name, strings.NewReplacer("\r", "", "\x00", "").Replace(wire.Text(value)))
	case s.Kind == JSON:
		values.Set(name, wire.Legible(value))
	default:
		values.Set(name, string(compact(value)))
	}
}

func (f *Form) field(s *Shape, name string) *Field {
	field := &Field{Shape: s, Name: name}
	switch f.fields++; s.Kind {
	case Group:
		for _, part := range s.parts {
			field.Parts = append(field.Parts, f.field(part, memberName(name, part.Key)))
		}
	case List:
		f.addRows(field)
	default:
		// A browser sends each line break as CRLF.
		field.Typed = strings.ReplaceAll(f.values.Get(name), "\r\n", "\n")
	}
	return field
}

func (f *Form) addRows(list *Field) {
	rows, item, next := slices.Clone(f.values[list.Name]), list.parts[0], 0
	for _, row := range rows {
		number, _ := strconv.Atoi(row)
		next = max(next, number+1)
	}
	isAdded := f.values.Get(Add) == list.Name
	if isAdded || len(rows) == 0 && (list.Required || item.Kind != Group && item.Kind != List) {
		rows = append(rows, strconv.Itoa(next))
	}
	for i, row := range rows {
		name := memberName(list.Name, row)
		if f.fields >= maxFields && i > 0 {
			list.Problem = fmt.Sprintf("has more rows than fit in a form of %d fields", maxFields)
			return
		} else if name == f.values.Get(Remove) {
			list.IsNew = true
			continue
		}
		part := f.field(item, name)
		part.Row, part.IsNew = row, isAdded && i == len(rows)-1
		list.Parts = append(list.Parts, part)
	}
}

// Arguments returns what was typed as a JSON object, or marks the fields at fault and returns their error.
func (f *Form) Arguments() (wire.Value, error) {
	arguments, _ := f.Root.read(true, true)
	return arguments, f.Err()
}

// Err returns the problems that have been found, under their fields' names, or nil.
func (f *Form) Err() error {
	invalid := &tools.Error{Code: tools.CodeValidation, Fields: map[string][]string{}}
	if f.Root.collect("", invalid); invalid.Message == "" {
		return nil
	}
	return invalid
}

func (f *Field) collect(path string, invalid *tools.Error) {
	if f.Problem != "" {
		invalid.Fields[f.Name] = []string{f.Problem}
		invalid.Message = cmp.Or(invalid.Message, fmt.Sprintf("the field %.200s %s", cmp.Or(strings.TrimPrefix(path, "."), Whole), f.Problem))
	}
	for i, part := range f.Parts {
		key := part.Key
		if f.Kind == List {
			key = strconv.Itoa(i + 1)
		}
		part.collect(path+"."+key, invalid)
	}
}

// IsTouched reports whether anything has been entered in the field or within it.
func (f *Field) IsTouched() bool {
	return f.Kind == Text && f.Typed != "" || strings.TrimSpace(f.Typed) != "" || slices.ContainsFunc(f.Parts, (*Field).IsTouched)
}

// HasProblem reports whether the field, or one within it, is at fault.
func (f *Field) HasProblem() bool {
	return f.Problem != "" || slices.ContainsFunc(f.Parts, (*Field).HasProblem)
}

// HasNews reports whether a row has just been added or removed within the field.
func (f *Field) HasNews() bool { return f.IsNew || slices.ContainsFunc(f.Parts, (*Field).HasNews) }

// read returns a field's value, and whether it has one. An untouched field has none unless it is needed. A form
// that is not final is only being shown in another way, so nothing in it is missing yet.
func (f *Field) read(needed, final bool) (wire.Value, bool) {
	switch {
	case f.IsTouched():
	case f.Name == Whole && f.Kind == JSON:
		return f.Default, true
	case !needed, !final && f.Name != Whole:
		return nil, false
	case f.Default != nil:
		return f.Default, true
	case len(f.Options) == 1:
		return wire.Value(f.Options[0].Value), true
	case f.Kind != Group && f.Kind != List:
		f.Problem = "is required"
		return nil, false
	}
	members, items := wire.Object{}, []wire.Value{}
	for _, part := range f.Parts {
		if value, has := part.read(part.Required, final); has {
			members, items = append(members, wire.Member{Name: part.Key, Value: value}), append(items, value)
		}
	}
	switch f.Kind {
	case Group:
		return members.Value(), true
	case List:
		return wire.Array(items...), true
	}
	value, err := f.parse()
	if err != nil {
		f.Problem = err.Error()
	}
	return value, err == nil
}

var wholeNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)$`)

func (f *Field) parse() (wire.Value, error) {
	value := wire.Value(strings.TrimSpace(f.Typed))
	switch {
	case f.Kind == Text:
		return wire.String(f.Typed), nil
	case f.Kind == Integer && !wholeNumber.Match(value):
		return nil, errors.New("must be a whole number, such as 42")
	case f.Kind == Number && (value.Kind() != '0' || !value.IsValid()):
		return nil, errors.New("must be a number, such as 0.5")
	case f.Kind == Choice && !slices.ContainsFunc(f.Options, func(option Option) bool { return option.Value == f.Typed }):
		return nil, errors.New("must be one of the choices")
	}
	value, err := ParseJSON(f.Typed)
	if err == nil && f.Name == Whole && value.Kind() != '{' {
		return nil, errors.New("must be a JSON object")
	}
	return value, err
}

// ParseJSON returns typed JSON less its white space. Its error reads on from a field's name, and gives the line.
func ParseJSON(typed string) (wire.Value, error) {
	value := wire.Value(typed)
	err := value.Format(jsontext.PreserveRawStrings(true))
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line := 1 + strings.Count(typed[:min(int(syntax.ByteOffset), len(typed))], "\n")
		return nil, fmt.Errorf("is not valid JSON: %.200s, on line %d", syntax.Err.Error(), line)
	} else if err != nil {
		return nil, errors.New("is not valid JSON")
	}
	return value, nil
}
