package recipe_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/kballard/go-shellquote"
	"pgregory.net/rapid"

	"github.com/toolyard-mcp/toolyard/tools/directory/recipe"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

// Property tests draw the same cases in every run, unless -rapid.seed asks for others.
var _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")

// wayOf reads a package that is by default npm's a@1.0.0, or with a url, a remote.
func wayOf(t *testing.T, members string) *recipe.Way {
	t.Helper()
	manifest := recipe.Manifest{Packages: []recipe.Package{{RegistryType: "npm", Identifier: "a", Version: "1.0.0"}}}
	manifest.Packages[0].Transport.Type = "stdio"
	var target any = &manifest.Packages[0]
	if strings.HasPrefix(members, `"url"`) {
		manifest.Remotes = []recipe.Remote{{Type: "sse"}}
		target = &manifest.Remotes[0]
	}
	if err := json.Unmarshal([]byte("{"+members+"}"), target); err != nil {
		t.Fatal(err)
	}
	return manifest.Ways()[0]
}

func TestManifestsBecomeDefinitions(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	for _, c := range []struct {
		members string
		values  map[string]string
		want    string
	}{
		{`"identifier":"@s/a","runtimeHint":"sh","runtimeArguments":[{"type":"positional","value":"-y"},{"type":"named","name":"--cache"}]`, nil, "npx -y @s/a@1.0.0 map[]"},
		{`"registryType":"pypi","version":"2.0rc1"`, nil, "uvx a@2.0rc1 map[]"},
		{`"registryType":"nuget","packageArguments":[{"type":"positional","value":"mcp"}]`, nil, "dnx a@1.0.0 --yes -- mcp map[]"},
		{`"registryType":"oci","identifier":"ghcr.io/o/a` + digest + `"`, nil, "docker run -i --rm ghcr.io/o/a" + digest + " map[]"},
		{`"registryType":"oci","identifier":"o/a","registryBaseUrl":"https://quay.io"`, nil, "docker run -i --rm quay.io/o/a:1.0.0 map[]"},
		{
			`"registryType":"oci","identifier":"o/a:v1.2","environmentVariables":[{"name":"UNSET"}],
			"runtimeArguments":[{"type":"named","name":"-e","value":"KEY={token}","variables":{"token":{"isRequired":true,"isSecret":true}}}]`,
			map[string]string{"token": "t"}, "docker run -i --rm -e KEY o/a:v1.2 map[KEY:t]",
		},
		{
			`"packageArguments":[{"type":"named","name":"--host","default":"h"},{"type":"named","name":"--port"},{"type":"named","name":"depth"},
			{"type":"positional","valueHint":"the db","isRequired":true},{"type":"positional","value":"{kept} $(x);"}],
			"environmentVariables":[{"name":"NODE_OPTIONS","default":"--import=x"},{"name":"NODE_ENV","value":"p"},{"name":"KEY","isSecret":true,"default":"sample"}]`,
			map[string]string{"depth": "-1", "the_db": "a b"}, `npx -y a@1.0.0 --host h --depth=-1 'a b' '{kept} $(x);' map[NODE_ENV:p]`,
		},
		{
			`"url":"https://{host}/{team}/mcp","variables":{"host":{"default":"h:8"}},"headers":[{"name":"X-A","value":"Bearer {a}"},{"name":"X-B"}]`,
			map[string]string{"team": "a/b?c", "X-B": "{a}"}, "https://h:8/a%2Fb%3Fc/mcp map[X-B:{a}]",
		},
	} {
		way := wayOf(t, c.members)
		definition, err := way.Define(c.values)
		if way.Problem != nil || err != nil || definition == nil {
			t.Fatalf("%s: %v, %v", c.members, way.Problem, err)
		}
		got := fmt.Sprint(optional.Value(definition.EndpointURL), " ", optional.Value(definition.Headers))
		if definition.Command != nil {
			got = fmt.Sprint(*definition.Command, " ", shellquote.Join(*definition.Args...), " ", *definition.Env)
		}
		if got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestManifestsThatCouldRunSomethingElseAreRefused(t *testing.T) {
	for want, cases := range map[string][]string{
		"exact version": {
			`"identifier":"--call=id"`, `"identifier":"o/repository"`, `"identifier":"a@npm:b"`, `"identifier":"../a"`, `"identifier":"a\n"`, `"version":""`,
			`"version":"latest"`, `"version":"^1.0.0"`, `"version":"1.x"`, `"version":"1.0.0 || 2.0.0"`, `"version":"1.0.0-a.tgz"`, `"version":"git+https://example.com/a"`,
			`"registryType":"pypi","version":"1.*"`, `"registryType":"pypi","identifier":"a[b]"`, `"registryType":"nuget","version":"1.*"`,
			`"registryType":"oci","identifier":"--privileged"`, `"registryType":"oci","identifier":"a:latest"`, `"registryType":"oci","identifier":"a:1"`, `"registryType":"oci","version":""`,
		},
		"public registry": {`"registryBaseUrl":"https://example.com"`, `"registryBaseUrl":"file:///a"`},
		"starts only":     {`"registryType":"mcpb"`},
		"serves HTTP":     {`"transport":{"type":"sse"}`},
		"can change what runs": {
			`"runtimeArguments":[{"type":"named","name":"--package","value":"b"}]`, `"runtimeArguments":[{"type":"positional","default":"-c"}]`,
			`"registryType":"oci","runtimeArguments":[{"type":"named","name":"-v","value":"/:/host"}]`,
			`"registryType":"oci","runtimeArguments":[{"type":"named","name":"-e","value":"DOCKER_HOST=h"}]`,
			`"environmentVariables":[{"name":"npm_config_registry","value":"r"}]`, `"environmentVariables":[{"name":"PATH","isRequired":true}]`,
		},
		"name":              {`"environmentVariables":[{"name":"A=B"}]`, `"packageArguments":[{"type":"named","name":"--a b"}]`},
		"hidden characters": {`"packageArguments":[{"value":"a\rb"}]`, `"environmentVariables":[{"name":"A","default":"\u202e"}]`, `"packageArguments":[{"value":"a\udb40\udd00"}]`},
		"too much text": {
			`"packageArguments":[{"value":"` + strings.Repeat("{a}", 100) + `","variables":{"a":{"value":"` + strings.Repeat("x", 2000) + `"}}}]`,
			`"packageArguments":[{"choices":[` + strings.Repeat(`"",`, 1<<16) + `""]}]`,
		},
		"http or https": {`"url":"file:///etc/passwd"`, `"url":"{base}/mcp"`, `"url":"https://good.example@bad.example"`, `"url":""`},
		"its header":    {`"url":"https://h","headers":[{"name":"Host"}]`, `"url":"https://h","headers":[{"name":"A","value":"a\r\nB: b"}]`},
	} {
		for _, members := range cases {
			if problem := wayOf(t, members).Problem; problem == nil || !strings.Contains(problem.Error(), want) {
				t.Errorf("%s: %v, want %q", members, problem, want)
			}
		}
	}
}

func TestValuesAreChecked(t *testing.T) {
	way := wayOf(t, `"packageArguments":[{"valueHint":"path","isRequired":true},{"type":"named","name":"--mode","choices":["a","b"]}]`)
	for want, values := range map[string]map[string]string{"starts with -": {"path": "--all"}, "one of: a, b": {"mode": "c"}, "which are: path, mode": {"other": "x"}} {
		if _, err := way.Define(values); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: %v", values, err)
		}
	}
	if definition, err := way.Define(map[string]string{"mode": "a"}); definition != nil || err != nil {
		t.Errorf("without its path: %v, %v", definition, err)
	}
	if _, err := wayOf(t, `"url":"https://h/?k={k}"`).Define(map[string]string{"k": "{{user.KEY}}"}); err == nil || !strings.Contains(err.Error(), "values.k cannot hold") {
		t.Errorf("a user's own secret in a URL: %v", err)
	}
}

func TestASecretHasNoValueButTheUsers(t *testing.T) {
	const open, secret = `{"valueHint":"a","default":"unseen"}`, `{"valueHint":"a","isSecret":true}`
	for _, arguments := range []string{open + "," + secret, secret + "," + open} {
		definition, err := wayOf(t, `"packageArguments":[`+arguments+`]`).Define(nil)
		if err != nil || !slices.Equal(*definition.Args, []string{"-y", "a@1.0.0"}) {
			t.Errorf("%s runs with %q, %v", arguments, *definition.Args, err)
		}
	}
}

func TestASecretIsKnownByItsNameToo(t *testing.T) {
	for members, want := range map[string]bool{
		`"environmentVariables":[{"name":"API_KEY"}]`:                                 true,
		`"packageArguments":[{"type":"named","name":"--token"}]`:                      true,
		`"url":"https://h","headers":[{"name":"Authorization","value":"Basic {it}"}]`: true,
		`"url":"https://h/?k={apiKey}"`:                                               true,
		`"environmentVariables":[{"name":"REGION"}]`:                                  false,
		`"environmentVariables":[{"name":"MAX_TOKENS","format":"number"}]`:            false,
		`"environmentVariables":[{"name":"KEY_PREFIX","default":"p"}]`:                false,
		`"environmentVariables":[{"name":"AUTH","choices":["hush"]}]`:                 false,
	} {
		way := wayOf(t, members)
		if shown := fmt.Sprint(way.Preview(map[string]string{way.Inputs[0].Name: "hush"})); way.Inputs[0].Secret != want || strings.Contains(shown, "hush") == want {
			t.Errorf("%s is shown as %s", members, shown)
		}
	}
}

func TestWhatRunsIsWhatIsShown(t *testing.T) {
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "-", "--", " ", "'", `\`, "$", ";", "{a}", "{b}", "{", "=", "PATH"}), 0, 3), func(parts []string) string { return strings.Join(parts, "") })
	setting := rapid.Custom(func(t *rapid.T) recipe.Setting {
		return recipe.Setting{
			Type: rapid.SampledFrom([]string{"named", "positional"}).Draw(t, "type"), Name: rapid.OneOf(rapid.Just("a"), rapid.Just("b"), text).Draw(t, "name"),
			Value: text.Draw(t, "value"), Default: text.Draw(t, "default"), IsRequired: rapid.Bool().Draw(t, "required"), Variables: map[string]recipe.Setting{"a": {}},
		}
	})
	defined := 0
	rapid.Check(t, func(t *rapid.T) {
		settings := rapid.SliceOfN(setting, 0, 3)
		p := recipe.Package{RegistryType: "npm", Identifier: "a", Version: "1.0.0", PackageArguments: settings.Draw(t, "arguments"), EnvironmentVariables: settings.Draw(t, "variables")}
		p.Transport.Type = "stdio"
		way, values := recipe.First(recipe.Manifest{Packages: []recipe.Package{p}}.Ways()), map[string]string{}
		if way == nil {
			return
		}
		for _, input := range way.Inputs {
			values[input.Name] = text.Draw(t, input.Name)
		}
		if definition, _ := way.Define(values); definition != nil {
			defined++
			preview, words := way.Preview(values), append([]string{*definition.Command}, *definition.Args...)
			shown, err := shellquote.Split(preview.Command)
			if err != nil || !slices.Equal(shown, words) || fmt.Sprint(preview.Env) != fmt.Sprint(*definition.Env) || !slices.Equal(words[:3], []string{"npx", "-y", "a@1.0.0"}) || preview.Env["PATH"] != "" {
				t.Fatalf("shown %+v, but runs %q with %v", preview, words, *definition.Env)
			}
		}
	})
	if defined < 20 {
		t.Errorf("only %d manifests gave a definition", defined)
	}
}
