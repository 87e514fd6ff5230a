package configfile

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/secret"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const hidden = "hunter2: #\n"

func environment(name string) string { return map[string]string{"SET": hidden}[name] }

var faulty = map[string]string{
	"":                              "f is empty",
	"# Only this\n---\n":            "f is empty",
	"- a":                           "f:1: a configuration is a mapping",
	"version: 1\nservers:\n\ta: {}": "not tabs",
	"servers: {}":                   "f:1: version is required",
	"version: 2":                    "f:1: version is not valid",
	"version: 1\n---\na: 1":         "f:2: a second YAML document",
	"version: 1\nservers:":          "f:2: servers has no value",
	"version: 1\nservers:\n  a: {args: [${SET}]}":                        "needs quotes",
	"version: 1\nservers:\n  a: {}\n  a: {}":                             "f:4: servers.a is given twice, first on line 3",
	"version: 1\nservers:\n  a:\n    URL: x":                             "f:4: servers.a.URL is not a known key",
	"version: 1\nservers:\n  a:\n    shared: yes":                        "f:4: servers.a.shared must be of type boolean",
	"version: 1\nservers:\n  a:\n    url: !env URL":                      "f:4: servers.a.url has the tag",
	"version: 1\nservers:\n  a:\n    url: ${A:-b}":                       "f:4: servers.a.url has a ${ that",
	"version: 1\nservers:\n  a:\n    env: {A: $SET}":                     "f:4: servers.a.env.A ends in $",
	"version: 1\nservers:\n  a:\n    env: {A: __REDACTED__}":             "f:4: servers.a.env.A holds the mask",
	"version: 1\nservers:\n  a:\n    env:\n      A: {{user.A}}":          "f:5: servers.a.env.A has a key that is not text",
	"version: 1\nservers:\n  a:\n    url: ${SET}${A}\n    cwd: ${B}":     "f:4: servers.a.url needs the variable A, which is not set or is empty\nf:5: servers.a.cwd needs the variable B",
	"version: 1\ncompositions:\n  a:\n    nodes: &a [{config: {a: *a}}]": "nests more than",
}

func TestEachFaultIsNamedWithItsLine(t *testing.T) {
	for text, want := range faulty {
		if _, err := Read("f", []byte(text), environment); err == nil || !strings.Contains(errorText(err), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func errorText(err error) string {
	if explained, ok := err.(interface{ Explained() string }); ok {
		return explained.Explained()
	}
	return err.Error()
}

const sound = "\ufeffversion: 1\r\nx-base: &base {command: run, env: {A: '${SET}', PORT: 010, V: 1.10}}\r\nservers:\r\n" +
	"  a: {<<: *base, args: [8080, true, '$${SET}', '$$${SET}', 'a$$b', '${UNSET?}']}\r\n...\r\n# The end\r\n"

func TestTextIsTakenAsWritten(t *testing.T) {
	file, err := Read("f", []byte(sound), environment)
	if err != nil {
		t.Fatal(err)
	}
	want := wire.Marshal(api.ConfiguredServer{
		Command: "run", Env: &api.Env{"A": hidden, "PORT": "010", "V": "1.10"}, Args: &api.Args{"8080", "true", "${SET}", "$" + hidden, "a$$b", secret.Redacted},
	})
	if got := wire.Marshal((*file.Configuration.Servers)["a"]); !wire.Equivalent(got, want) || !file.Ended || len(file.Secrets["servers.a"]) != 1 {
		t.Errorf("got %s, want %s, in %+v", got, want, file)
	}
}

func TestNoBeginningOfAFileCountsAsEnded(t *testing.T) {
	text, _, _ := strings.Cut(sound, "...")
	for i := range len(text) + len("..") {
		if file, err := Read("f", []byte(sound[:i+1]), environment); err == nil && file.Ended {
			t.Errorf("%q counts as ended", sound[:i+1])
		}
	}
}

func wantRoundTrip(t *testing.T, configuration api.Configuration) {
	text, err := Write(configuration)
	if err != nil {
		t.Fatal(err)
	}
	again, err := Read("f", text, func(string) string { return "" })
	if err != nil || !again.Ended || !wire.Equivalent(wire.Marshal(again.Configuration), wire.Marshal(configuration)) {
		t.Fatalf("%s does not come back from\n%s\n%v", wire.Marshal(configuration), text, err)
	}
}

// A refusal holds no secret, and what is accepted is written so that it reads the same.
func FuzzRead(f *testing.F) {
	for text := range faulty {
		f.Add(text)
	}
	f.Add(sound)
	f.Add("version: 1\napis: {a: {document: {b: [1.50, 0x1f, ~, 2024-01-01]}}}\ntoolsets: {a: {include: ['*']}}\ncompositions: {a: {nodes: [{id: a, config: {b: '${c}'}}]}}")
	f.Fuzz(func(t *testing.T, text string) {
		if file, err := Read("f", []byte(text), environment); err == nil {
			wantRoundTrip(t, file.Configuration)
		} else if strings.Contains(err.Error(), "hunter2") && !strings.Contains(text, "hunter2") {
			t.Fatalf("the error holds a secret: %v", err)
		}
	})
}

// Any text comes back from a file, as a key, as a value, and where variables work.
func FuzzWrite(f *testing.F) {
	for _, text := range []string{"<<", "$" + secret.Redacted + "${a}$${", " a\n\tb\n\n", "1e3", "0o7", "a, b", "\u2028"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || len(text) > 2000 {
			t.Skip()
		}
		config, _ := json.Marshal(map[string][]string{text: {text}})
		wantRoundTrip(t, api.Configuration{
			Version: 1, Servers: &map[string]api.ConfiguredServer{"a": {Command: text, Args: &api.Args{text}}},
			Compositions: &map[string]api.ConfiguredComposition{"a": {Description: text, Nodes: api.CompositionNodes{{ID: "a", Config: config}}}},
		})
	})
}
