package clientconfig

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/joho/godotenv"
	"github.com/kballard/go-shellquote"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// conversion turns one server's settings into an entry. The clients' field names do not clash, so one
// conversion serves them all. It takes each field that it understands, and names those that remain.
type conversion struct {
	source
	Entry
	fields wire.Object
}

func (s source) convert(name string, settings wire.Value) Entry {
	c := conversion{source: s, fields: lastOfEach(wire.AsObject(settings))}
	kind := strings.ToLower(c.text("type"))
	hasURL := c.fields.Text("url") != "" || c.fields.Text("serverUrl") != ""
	switch {
	case slices.Contains([]string{"ws", "websocket", "sdk"}, kind):
		c.fail("the gateway has no %s transport", kind)
	case hasURL && (kind != "stdio" || c.fields.Get("command") == nil):
		c.Server = c.remoteServer()
	case c.fields.Get("command") != nil:
		c.Server = c.localServer()
	default:
		c.fail("it has neither a command nor a url")
	}
	c.Server.Name = name
	c.timeout("tool_timeout_sec", 1)
	c.timeout("timeout", 1000)
	off := []bool{string(c.take("disabled")) == "true", string(c.take("enabled")) == "false",
		slices.ContainsFunc(s.disabled, func(other wire.Value) bool { return wire.Text(other) == name })}
	if slices.Contains(off, true) {
		c.hold("it is disabled in the file")
	}
	c.nameTheRest()
	return c.Entry
}

func (c *conversion) remoteServer() api.NewServer {
	target := c.expand(cmp.Or(c.text("url"), c.text("serverUrl")))
	headers := api.Headers{}
	for _, field := range []string{"headers", "http_headers"} {
		for name, value := range c.values(field) {
			headers[name] = c.expand(value)
		}
	}
	for name, variable := range c.values("env_http_headers") {
		if value, _ := c.variable(variable); strings.TrimSpace(value) != "" {
			headers[name] = value
		} else {
			c.note("the header %s is left out, because %s is not set", name, variable)
		}
	}
	if token := c.text("bearer_token"); token != "" {
		headers["Authorization"] = "Bearer " + token
	}
	if variable := c.text("bearer_token_env_var"); variable != "" {
		token, _ := c.variable(variable)
		if token == "" {
			c.failUnset(variable)
		}
		headers["Authorization"] = "Bearer " + token
	}
	return api.NewServer{Transport: api.TransportSSE, EndpointURL: &target, Headers: &headers}
}

func (c *conversion) localServer() api.NewServer {
	base := cmp.Or(c.Workspace, filepath.Dir(c.path))
	program := Program{Env: c.environment(base), Argv: c.commandWords(c.expand(c.text("command")), base)}
	for _, arg := range c.list("args") {
		program.Argv = append(program.Argv, c.expandArgument(c.scalar("an element of args", arg), program.Env))
	}
	if program.Dir = c.expand(c.text("cwd")); program.Dir != "" && !c.pasted {
		program.Dir = absolute(base, program.Dir)
	}
	if c.Remote || len(c.Problems) > 0 {
		return program.Definition()
	}
	if err := program.Resolve(base); err != nil {
		c.note("%v; the command is kept as written", err)
	}
	return program.Definition()
}

// commandWords splits a command that is a whole command line, but not a path with spaces.
func (c *conversion) commandWords(command, base string) []string {
	words, _ := shellquote.Split(command)
	if len(words) < 2 || strings.Contains(command, `\`) {
		return []string{command}
	} else if c.pasted {
		return words
	}
	if first, err := os.Stat(absolute(base, words[0])); strings.Contains(words[0], "/") && (err != nil || first.IsDir()) {
		return []string{command}
	}
	return words
}

// environment merges a command's variables. Those written in the entry win.
func (c *conversion) environment(base string) map[string]string {
	env := map[string]string{}
	if file := c.expand(c.text("envFile")); file != "" && c.pasted {
		c.fail("envFile is not read here; write its variables in env")
	} else if file != "" && len(c.Problems) == 0 {
		maps.Copy(env, c.readEnvFile(absolute(base, file)))
	}
	for _, forwarded := range c.list("env_vars") {
		name := cmp.Or(wire.Text(forwarded), wire.AsObject(forwarded).Text("name"))
		if value, set := c.variable(name); set {
			env[name] = value
		} else {
			c.note("%s of env_vars is left out, because it is not set", name)
		}
	}
	for name, value := range c.values("env") {
		env[name] = c.expand(value)
	}
	return env
}

func (c *conversion) readEnvFile(path string) map[string]string {
	text, err := readText(path)
	if err != nil {
		c.fail("envFile: %v", err)
		return nil
	}
	// The library expands $NAME and the clients do not. No variable can hold the NUL that hides the sign from it.
	env, err := godotenv.Unmarshal(strings.ReplaceAll(string(text), "$", "\x00"))
	if err != nil {
		c.fail("envFile: %s has a line that is not NAME=VALUE", path) // The library's error quotes the secrets.
	}
	for name, value := range env {
		env[name] = strings.ReplaceAll(value, "\x00", "$")
	}
	return env
}

// timeout takes a limit on calls, in a unit of which perSecond make a second.
func (c *conversion) timeout(field string, perSecond float64) {
	const maxSeconds = 86400
	// Less than a second is taken for another client's unit, and is left to be named.
	if amount, err := strconv.ParseFloat(string(c.fields.Get(field)), 64); err == nil && amount >= perSecond {
		c.take(field)
		c.Server.CallTimeout = new(int(min(math.Ceil(amount/perSecond), maxSeconds)))
	}
}

var (
	signInFields      = []string{"oauth", "auth", "scopes", "oauth_resource"}
	restrictingFields = []string{"sandboxEnabled", "enabled_tools", "disabled_tools", "disabledTools"}
)

func (c *conversion) nameTheRest() {
	var unknown []string
	for _, field := range c.fields {
		isEmpty := slices.Contains([]string{"null", "false", `""`, "[]", "{}"}, strings.Join(strings.Fields(string(field.Value)), ""))
		switch {
		case isEmpty && field.Name != "enabled_tools": // An empty list of those allows none.
		case slices.Contains(signInFields, field.Name):
			c.note("not carried over: %s; the gateway signs in as an OAuth client of its own", field.Name)
		case field.Name == "headersHelper":
			c.note("not carried over: %s; the gateway runs no program to get headers", field.Name)
		case slices.Contains(restrictingFields, field.Name):
			c.hold("the gateway does not enforce " + field.Name)
		default:
			unknown = append(unknown, field.Name)
		}
	}
	if len(unknown) > 0 {
		c.note("not carried over: %s", strings.Join(unknown, ", "))
	}
}

// take removes a field and returns its value. Null counts as absent.
func (c *conversion) take(field string) wire.Value {
	value := c.fields.Get(field)
	if c.fields = c.fields.Without(field); value.Kind() == 'n' {
		return nil
	}
	return value
}

func (c *conversion) text(field string) string {
	if value := c.take(field); value != nil {
		return c.scalar(field, value)
	}
	return ""
}

// scalar also accepts a number or a boolean, as it was written.
func (c *conversion) scalar(what string, value wire.Value) string {
	switch value.Kind() {
	case '"':
		return wire.Text(value)
	case '0', 't', 'f':
		return string(value)
	}
	c.fail("%s must be text", what)
	return ""
}

func (c *conversion) list(field string) []wire.Value {
	elements := c.fields.Array(field)
	if value := c.take(field); value != nil && value.Kind() != '[' {
		c.fail("%s must be a list", field)
	}
	return elements
}

// values yields an object's members as text, in the file's order, without those that are null.
func (c *conversion) values(field string) iter.Seq2[string, string] {
	object := c.take(field)
	if object != nil && object.Kind() != '{' {
		c.fail("%s must be an object", field)
	}
	return func(yield func(name, value string) bool) {
		for _, member := range wire.AsObject(object) {
			if member.Value.Kind() != 'n' && !yield(member.Name, c.scalar(field+"."+member.Name, member.Value)) {
				return
			}
		}
	}
}
