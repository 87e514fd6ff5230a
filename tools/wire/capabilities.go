package wire

// Capabilities is the set of questions that a client can answer.
type Capabilities uint8

// What a client can be asked for.
const (
	CanSample Capabilities = 1 << iota
	CanSampleWithTools
	CanElicitForm
	CanElicitURL
	CanListRoots

	CanAll = CanListRoots<<1 - 1
)

// ParseCapabilities reads a client's declaration.
func ParseCapabilities(declared Object) Capabilities {
	var c Capabilities
	if sampling := declared.Object("sampling"); sampling != nil {
		c |= CanSample
		if sampling.Object("tools") != nil {
			c |= CanSampleWithTools
		}
	}
	if elicitation := declared.Object("elicitation"); elicitation != nil {
		if elicitation.Object("url") != nil {
			c |= CanElicitURL
		}
		// A declaration that names no mode means forms.
		if elicitation.Object("form") != nil || c&CanElicitURL == 0 {
			c |= CanElicitForm
		}
	}
	if declared.Object("roots") != nil {
		c |= CanListRoots
	}
	return c
}

// Declaration is the inverse of ParseCapabilities.
func (c Capabilities) Declaration() Object {
	declared, empty := Object{}, Value("{}")
	if c&CanSampleWithTools != 0 {
		declared = declared.With("sampling", Object{{"tools", empty}}.Value())
	} else if c&CanSample != 0 {
		declared = declared.With("sampling", empty)
	}
	var modes Object
	if c&CanElicitForm != 0 {
		modes = modes.With("form", empty)
	}
	if c&CanElicitURL != 0 {
		modes = modes.With("url", empty)
	}
	if modes != nil {
		declared = declared.With("elicitation", modes.Value())
	}
	if c&CanListRoots != 0 {
		declared = declared.With("roots", empty)
	}
	return declared
}

// Check returns an error unless the client can be sent this request.
func (c Capabilities) Check(method string, params Object) *Error {
	var needed Capabilities
	switch {
	case method == Sample && params.Get("tools") != nil:
		needed = CanSampleWithTools
	case method == Sample:
		needed = CanSample
	case method == Elicit && params.Text("mode") == "url":
		needed = CanElicitURL
	case method == Elicit:
		needed = CanElicitForm
	case method == ListRoots:
		needed = CanListRoots
	default:
		return Errorf(CodeMethodNotFound, "clients cannot be sent %.80q", method)
	}
	if c&needed != 0 {
		return nil
	}
	missing := needed.Declaration().Value()
	fault := Errorf(CodeMissingCapability, "the client did not declare the capability %s, which %s needs", missing, method)
	fault.Data = Object{{"requiredCapabilities", missing}}.Value()
	return fault
}

// WithoutTasks removes the tasks extension from a declaration. The gateway does not route its methods,
// so an upstream must not answer with a task.
func WithoutTasks(declared Object) Object {
	const tasks = "io.modelcontextprotocol/tasks"
	if extensions := declared.Object("extensions"); extensions.Get(tasks) != nil {
		return declared.With("extensions", extensions.Without(tasks).Value())
	}
	return declared
}
