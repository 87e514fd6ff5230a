package cli_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
)

// warnings returns the stderr of a command that must succeed.
func (s shell) warnings(args ...string) string {
	s.t.Helper()
	_, stderr, err := s.run(args...)
	if err != nil {
		s.t.Fatalf("toolyard %q: %v\n%s", args, err, stderr)
	}
	return stderr
}

func (b bridged) toolNames(t *testing.T) string {
	names := tools.Map(must(b.ListTools(t.Context(), nil)).Tools, func(tool *mcp.Tool) string { return tool.Name })
	return strings.Join(slices.Sorted(slices.Values(names)), " ")
}

func TestToolsetsAreMadeChangedAndServed(t *testing.T) {
	s, rest := newShell(t), newRESTAPI(t)
	s.serve()
	s.ok("add", "demo", "--", "fixture")
	s.ok("add", "pets", "--openapi", rest.documentURL)
	equal(t, s.warnings("toolset", "create", "desk", "--include", "pets", "--include", "demo__e*", "--exclude", "*__listSt*",
		"--alias", "demo__echo=say", "--describe", "demo__echo=Says a, or b=c", "--description", "For the desk"), "")
	url := s.profile().URL + "/mcp/toolsets/desk"
	contains(t, s.ok("toolset", "list"), "desk 3 list no (personal) "+url)
	contains(t, s.ok("toolset", "show", "desk"), "URL: "+url, "Alias: demo__echo=say", "Tools: 3 say pets__")
	b := s.bridge("2025-11-25", "--toolset", "desk")
	equal(t, b.toolNames(t), "pets__addPet pets__listPets say")
	equal(t, must(b.ListTools(t.Context(), nil)).Tools[0].Description, "Says a, or b=c")
	contains(t, b.InitializeResult().Instructions, "For the desk")
	equal(t, b.call(t.Context(), "say", map[string]string{}), "{}")

	contains(t, s.ok("toolset", "update", "desk", "--exclude", "pets__addPet", "--alias", "demo__echo="), "It has 2 tools, and had 3")
	equal(t, b.toolNames(t), "demo__echo pets__listPets")
	s.ok("toolset", "update", "desk", "--drop", "*__listSt*", "--read-only")
	equal(t, b.toolNames(t), "pets__listPets pets__listStaff pets__listStores")
	set := parse[api.Toolset](t, s.ok("toolset", "update", "desk", "--search", "--no-read-only", "--json"))
	equal(t, len(set.Tools), 4)
	equal(t, set.Description, "For the desk")
	equal(t, b.toolNames(t), "call_tool search_tools")

	for words, want := range map[string]string{
		"create other":                    "needs --include",
		"create desk --include demo":      "is taken",
		"create Other --include demo":     "lower-case",
		"update desk":                     "nothing to change",
		"update desk --exclude a,b":       "a comma",
		"update desk --exclude=":          "exclude",
		"update desk --drop demo":         `no pattern "demo"`,
		"update desk --alias say":         "--alias takes",
		"update desk --alias demo__echo=": "nothing to remove",
		"show absent":                     "there is no toolset",
	} {
		contains(t, s.fails(strings.Fields("toolset "+words)...), want)
	}
	equal(t, parse[api.Toolset](t, s.ok("toolset", "show", set.ID, "--json")).UpdatedAt.Equal(set.UpdatedAt), true)
}

func TestToolsetRulesThatDoNothingAreNamed(t *testing.T) {
	s, rest := newShell(t), newRESTAPI(t)
	s.serve()
	const long = "listEveryPetThatWasEverSoldOrGivenAwayForGood"
	rest.paths.Store(new(petPaths + "  /all:\n    get: {operationId: " + long + "}\n"))
	s.ok("add", "pets", "--openapi", rest.documentURL)
	s.ok("add", "demo", "--", "fixture")
	equal(t, s.warnings("toolset", "create", "sound", "--include", "*", "--exclude", "tasks_*", "--exclude", "pets__"+long, "--exclude", "demo"), "")

	warned := s.warnings("toolset", "create", "typos", "--include", "demo", "--include", "dmeo", "--exclude", "demo_fail",
		"--alias", "demo__echo=say", "--alias", "pets__listPets=pets", "--describe", "say=Says")
	contains(t, warned, `--include "dmeo" matches no tool`, `--exclude "demo_fail" matches no tool`, `--alias names "pets__listPets"`, `--describe names "say"`)
	equal(t, strings.Count(warned, "\n"), 4)
	equal(t, s.warnings("toolset", "show", "typos", "--json"), warned)
	contains(t, s.warnings("toolset", "update", "typos", "--read-only"), "no tools now", "readOnlyHint")
	s.ok("disconnect", "demo")
	equal(t, s.warnings("toolset", "create", "asleep", "--include", "demo"), "Warning: asleep has no tools now.\n")
}

func TestToolsetsOfOrganizations(t *testing.T) {
	s := newShell(t)
	s.serve()
	lab := parse[api.Organization](t, s.ok("org", "create", "Lab", "--json"))
	s.ok("add", "bench", "--org", "Lab", "--", "fixture")
	contains(t, s.ok("toolset", "create", "kit", "--org", "Lab", "--include", "bench__echo"), "with 1 tool", "--toolset kit --org "+lab.ID)
	equal(t, s.warnings("toolset", "update", "kit", "--exclude", "bench__fail"), "")
	contains(t, s.warnings("toolset", "create", "elsewhere", "--org", "Default", "--include", "bench"), `"bench" matches no tool`)
	contains(t, s.ok("toolset", "list", "--org", "Lab"), "kit 1 list no Lab")
	lacks(t, s.ok("toolset", "list", "--org", "Default"), "kit")

	contains(t, s.fails("key", "create", "--toolset", "kit"), "no toolset")
	key := s.line("key", "create", "--toolset", "kit", "--org", "Lab")
	s.with("TOOLYARD_KEY="+key).ok("call", "bench__echo", "--server", s.profile().URL)
}

func TestKeysAreConfinedWithTheGatewayUpOrDown(t *testing.T) {
	s := newShell(t)
	stop := s.serve()
	s.ok("add", "demo", "--", "fixture")
	s.ok("toolset", "create", "kit", "--include", "demo__echo")
	keys := []string{s.line("key", "create", "--toolset", "kit")}
	stop(syscall.SIGTERM)
	keys = append(keys, s.line("key", "create", "--toolset", "kit"))
	contains(t, s.fails("key", "create", "--toolset", ""), "name is empty")
	contains(t, s.fails("key", "create", "--toolset", "absent"), "no toolset")
	contains(t, s.fails("key", "create", "--toolset", "kit", "--scopes", "mcp,manage"), "cannot have manage")
	contains(t, s.warnings("setup", "cursor", "--toolset", "kit"), "was not checked")

	s.serve()
	remote := s.with("TOOLYARD_SERVER=" + s.profile().URL)
	for _, key := range keys {
		confined := remote.with("TOOLYARD_KEY=" + key)
		confined.ok("call", "demo__echo")
		contains(t, confined.fails("call", "demo__origin"), "unknown tool")
		contains(t, s.ok("key", "list"), key[:9]+"… mcp kit Default")
		contains(t, confined.ok("setup", "cursor", "--toolset", "kit"), key, "/mcp/toolsets/kit")
	}
	s.ok("toolset", "delete", "kit")
	remote.with("TOOLYARD_KEY=" + keys[0]).fails("tools")
	lacks(t, s.ok("key", "list"), keys[0][:9], "TOOLSET")
}

func TestSetupPointsAtAToolsetOrTheSearch(t *testing.T) {
	s := newShell(t)
	s.serve()
	s.ok("toolset", "create", "kit", "--include", "tasks_*")
	origin := s.profile().URL
	contains(t, s.warnings("setup", "cursor", "--toolset", "kit", "--write"), "its key can call every tool")
	contains(t, read(s.path(".cursor/mcp.json")), `"`+origin+`/mcp/toolsets/kit"`)
	contains(t, s.fails("setup", "cursor", "--toolset", "absent", "--write"), "no toolset")
	lacks(t, read(s.path(".cursor/mcp.json")), "absent")
	contains(t, s.ok("setup", "codex", "--search", "--oauth"), origin+"/mcp/search")

	for flag, want := range map[string]string{"--search": "call_tool search_tools", "--toolset=kit": "tasks_create"} {
		entry := parse[map[string]map[string]struct{ Args []string }](t, s.ok("setup", "claude-desktop", flag))["mcpServers"]["toolyard"]
		names := s.bridge("2026-07-28", entry.Args[1:]...).toolNames(t)
		contains(t, names, want)
		equal(t, len(strings.Fields(names)) < builtinTools, true)
	}
	contains(t, s.fails("setup", "cursor", "--toolset", "kit", "--search"), "can't be used together")
	contains(t, s.fails("stdio", "--toolset", ""), "name is empty")
	contains(t, s.fails("stdio", "some-id", "--search"), "does not go with")
}

func TestToolsAreSearched(t *testing.T) {
	s, rest := newShell(t), newRESTAPI(t)
	s.serve()
	s.ok("add", "shop", "--openapi", rest.documentURL)
	contains(t, s.ok("tools", "--search", "add a pet"), "DESCRIPTION shop__addPet write", "shop__listPets read")
	found := parse[[]struct{ Name string }](t, s.ok("tools", "--search", "list the staff", "--limit", "1", "--json"))
	equal(t, len(found), 1)
	equal(t, found[0].Name, "shop__listStaff")
	contains(t, s.warnings("tools", "--search", "zzyzx"), "No tool fits")
	equal(t, s.ok("tools", "--search", "zzyzx", "--json"), "[]\n")
	contains(t, s.fails("tools", "--search", " "), "needs some words")
	contains(t, s.fails("tools", "--search", "add", "pet"), "in quotes")
	contains(t, s.fails("tools", "--search", "pet", "--limit", "0"), "limit")
	contains(t, s.fails("tools", "--limit", "3"), "only with --search")
}
