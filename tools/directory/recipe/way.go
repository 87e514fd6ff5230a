package recipe

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/directory/service"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

const (
	maxWays     = 10
	maxSettings = 100
	maxHeaders  = 20
	maxValue    = 2000
	// maxText bounds the text of one way, in which a variable counts each time that it is used.
	maxText = 64 << 10
)

var (
	variable  = regexp.MustCompile(`\$?\{([A-Za-z_][\w-]{0,99})\}`)
	inputName = regexp.MustCompile(`^\w[\w.-]{0,99}$`)
	errNoLink = errors.New("its URL is not a plain http or https one")
)

// Way is one way to reach a server.
type Way struct {
	Name      string
	Transport api.Transport
	// Problem, if set, says why the way is not used.
	Problem error
	Inputs  []api.PlanInput

	url template
	// values are the headers or the variables.
	values []slot
	// command returns the words before the arguments, given the names of the variables that are set.
	command   func(variables []string) []string
	arguments []slot
	textSize  int
}

// slot is a header, a variable or an argument. It is left out if an input in its value has none.
type slot struct {
	name  string
	value template
}

// template is text with inputs in it.
type template []part

func (t template) has(input string) bool { return slices.Contains(t, part{input: input}) }

// part is text, or else the name of an input.
type part struct{ text, input string }

// Ways returns a manifest's ways, URLs first, since those run nothing on the gateway's machine.
func (m Manifest) Ways() (ways []*Way) {
	counts := map[string]int{}
	add := func(name string, transport api.Transport, build func(*Way) error) {
		if len(ways) == maxWays {
			return
		}
		if counts[name]++; counts[name] > 1 {
			name = fmt.Sprintf("%s-%d", name, counts[name])
		}
		way := &Way{Name: name, Transport: transport, Inputs: []api.PlanInput{}}
		way.refuse(build(way))
		ways = append(ways, way)
	}
	for _, transport := range []string{"streamable-http", "sse"} {
		for _, remote := range m.Remotes {
			if remote.Type == transport {
				add("remote", api.TransportSSE, func(w *Way) error { return w.addRemote(remote) })
			}
		}
	}
	for _, p := range m.Packages {
		add(service.Line(p.RegistryType, 20), api.TransportSTDIO, func(w *Way) error { return w.addPackage(p) })
	}
	return ways
}

// First returns the first way without a problem, or nil.
func First(ways []*Way) *Way {
	if i := slices.IndexFunc(ways, func(w *Way) bool { return w.Problem == nil }); i >= 0 {
		return ways[i]
	}
	return nil
}

func (w *Way) refuse(problem error) { w.Problem = cmp.Or(w.Problem, problem) }

func (w *Way) addRemote(remote Remote) error {
	if !strings.HasPrefix(remote.URL, "http") {
		return errNoLink
	} else if len(remote.Headers) > maxHeaders {
		return fmt.Errorf("it has more than %d headers", maxHeaders)
	}
	w.url = w.template("", Setting{Value: remote.URL, Variables: remote.Variables, IsRequired: true}, true)
	sample, _ := w.url.fill(func(string) (string, bool) { return "1", true })
	if service.ParseLink(sample) == nil {
		return errNoLink
	}
	for _, part := range w.url {
		if input := w.input(part.input); input != nil && input.Default == "" {
			input.Required = true // A URL cannot be left out.
		}
	}
	for _, header := range remote.Headers {
		if problem := egress.HeaderProblem(header.Name, header.Value); problem != "" {
			return fmt.Errorf("its header %.60q %s", header.Name, problem)
		}
		w.values = append(w.values, slot{header.Name, w.template(header.Name, header, true)})
	}
	return nil
}

// template notes the inputs of a setting. With guess, a {variable} that the setting does not declare is an input
// like the setting itself, which is how many entries write "Bearer {key}".
func (w *Way) template(settingName string, setting Setting, guess bool) (t template) {
	if setting.Value == "" {
		setting.IsSecret = setting.isSecret(settingName)
		return template{w.declare(settingName, setting, false)}
	}
	w.checkText(setting.Value)
	rest := 0
	for _, at := range variable.FindAllStringSubmatchIndex(setting.Value, maxSettings) {
		name := setting.Value[at[2]:at[3]]
		declared, isDeclared := setting.Variables[name]
		if !isDeclared && !guess {
			continue
		} else if !isDeclared {
			declared.IsRequired = setting.IsRequired
		}
		declared.Description, declared.IsSecret = cmp.Or(declared.Description, setting.Description), setting.IsSecret || declared.isSecret(settingName+" "+name)
		t = append(t, part{text: setting.Value[rest:at[0]]}, w.declare(name, declared, setting.IsRequired))
		rest = at[1]
	}
	return append(t, part{text: setting.Value[rest:]})
}

func (w *Way) declare(name string, setting Setting, isNeeded bool) part {
	if w.Problem != nil {
		return part{}
	}
	for _, text := range append([]string{setting.Value, setting.Default}, setting.Choices...) {
		w.checkText(text)
	}
	switch {
	case setting.Value != "":
		return part{text: setting.Value}
	case !inputName.MatchString(name):
		w.refuse(fmt.Errorf("it calls an input %.60q", name))
	case len(w.Inputs) == maxSettings:
		w.refuse(fmt.Errorf("it has more than %d inputs", maxSettings))
	}
	if w.input(name) == nil {
		w.Inputs = append(w.Inputs, api.PlanInput{
			Name: name, Description: service.Line(setting.Description, 300), IsPath: setting.Format == "filepath", Choices: setting.Choices,
		})
	}
	input := w.input(name)
	input.Default = cmp.Or(input.Default, setting.Default)
	if input.Secret = input.Secret || setting.IsSecret; input.Secret {
		input.Default = "" // A preview would not show it.
	}
	input.Required = (input.Required || setting.IsRequired || isNeeded) && input.Default == ""
	return part{input: name}
}

// checkText refuses text that a person could not check by looking at it.
func (w *Way) checkText(text string) {
	if len(text) > maxValue || strings.ContainsFunc(text, service.IsHidden) {
		w.refuse(fmt.Errorf("one of its values has hidden characters or more than %d bytes", maxValue))
	} else if w.textSize += len(text) + 1; w.textSize > maxText {
		w.refuse(fmt.Errorf("it has too much text, over %d KiB", maxText>>10))
	}
}

func (w *Way) input(name string) *api.PlanInput {
	if i := slices.IndexFunc(w.Inputs, func(input api.PlanInput) bool { return input.Name == name }); i >= 0 {
		return &w.Inputs[i]
	}
	return nil
}

// NeedsSecret reports whether the way requires a secret. It is nil if none is named, since a URL may still want a sign-in.
func (w *Way) NeedsSecret() *bool {
	return optional.Of(slices.ContainsFunc(w.Inputs, func(input api.PlanInput) bool { return input.Required && input.Secret }))
}

// SecretArguments returns the names of the secrets that would stand on a program's command line.
func (w *Way) SecretArguments() (names []string) {
	for _, input := range w.Inputs {
		if input.Secret && slices.ContainsFunc(w.arguments, func(argument slot) bool { return argument.value.has(input.Name) }) {
			names = append(names, input.Name)
		}
	}
	return names
}

// RequiredVariables returns the names of a program's variables that need a value from the user.
func (w *Way) RequiredVariables() (names []string) {
	for _, value := range w.values {
		if w.command != nil && slices.ContainsFunc(value.value, func(p part) bool { return p.input != "" && w.input(p.input).Required }) {
			names = append(names, value.name)
		}
	}
	return names
}
