package cli_test

import (
	"os"
	"slices"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/gatewaytest"
)

// shellWithDirectory has a gateway whose registry lists one package, and an npx that is the fixture.
func shellWithDirectory(t *testing.T) (shell, *gatewaytest.Outside) {
	o := gatewaytest.NewOutside(t)
	o.Registry.List(gatewaytest.RegistryItem("io.github.ann/notes-mcp", `"description":"Keeps \u001b[2Jnotes"`, `"packages":[{
		"registryType":"npm","identifier":"notes","version":"1.2.3","transport":{"type":"stdio"},
		"packageArguments":[{"type":"positional","value":"."},{"type":"positional","valueHint":"folder","format":"filepath","isRequired":true}],
		"environmentVariables":[{"name":"TOKEN","description":"Your token","isRequired":true,"isSecret":true},{"name":"LEVEL"}]}]`))
	s := newShell(t).with(o.Variables()...)
	check(t, os.Chmod(s.write("bin/npx", "#!/bin/sh\nexec '"+s.path("bin", "fixture")+"' \"$@\"\n"), 0o700))
	s.serve()
	return s, o
}

const notesID = "registry:io.github.ann/notes-mcp"

func TestFindAndAddFromTheDirectory(t *testing.T) {
	s, o := shellWithDirectory(t)
	o.Composio.List(`{"slug":"gmail","name":"Gmail"}`)
	o.APIsGuru.List(`"example.com":{"preferred":"1","versions":{"1":{"swaggerUrl":"https://example.com/a.json","info":{"title":"Desk"}}}}`)
	contains(t, s.ok("find", "keeps", "notes"), notesID+" no command Keeps notes")
	contains(t, s.ok("find", "--apis", "desk"), "Desk example.com https://example.com/a.json")
	equal(t, parse[api.DirectoryPage](t, s.ok("find", "gmail", "--json")).Total, 1)
	contains(t, s.fails("find", "--source", "npm"), "source must be")

	// The shell's variable of that name is not read unasked.
	s = s.with("TOKEN=hush-hush")
	s.dir = s.path("bin")
	contains(t, s.fails("add", "--from", notesID, "--yes"), "npx -y notes@1.2.3 . {folder}", "it needs TOKEN (Your token) and folder")
	shown := s.fails("add", "--from", notesID, "-i", "TOKEN", "-i", "folder=~/my notes")
	contains(t, shown, "Publisher: io.github.ann", "Verified: no", "TOKEN={TOKEN}", "'"+s.path("my notes")+"'", "also set: LEVEL", "use --yes")
	lacks(t, shown, "hush")
	equal(t, len(s.servers()), 0)

	contains(t, s.ok("add", "--from", notesID, "-i", "TOKEN", "-i", "folder=~/my notes", "--yes"), "Added notes.")
	started := parse[origin](t, s.ok("call", "notes__origin"))
	equal(t, slices.Equal(started.Args, []string{"-y", "notes@1.2.3", ".", s.path("my notes")}), true)
	equal(t, started.Token+started.Dir, "hush-hush"+s.home)
	contains(t, s.fails("add", "--from", notesID), `named "notes" exists`)

	s.ok("add", "code", "--from", "github", "-i", "GITHUB_TOKEN={{user.TOKEN}}", "--no-connect", "--yes")
	equal(t, *s.server("code").EndpointURL, "https://api.githubcopilot.com/mcp/")
	contains(t, s.ok("secret", "list"), "code TOKEN no")

	contains(t, s.fails("add", "--from", "composio:gmail", "--shared", "--yes"), "takes no --shared")
	contains(t, s.ok("add", "--from", "composio:gmail", "--yes"), "Added composio-gmail. Clients see 3 tools")
	contains(t, s.fails("add", "--yes"), "need --from")
	contains(t, s.fails("add", "--from", "time", "--url", "https://example.com"), "takes no URL")
}

func TestFindWorksOffline(t *testing.T) {
	s := newShell(t)
	s.serve()
	stdout, stderr, err := s.run("find", "postgres")
	check(t, err)
	contains(t, stdout, "dbhub yes command")
	contains(t, stderr, "--offline: registry, smithery, glama")
}

func TestServeChecksTheServicesURLs(t *testing.T) {
	s := newShell(t)
	contains(t, s.fails("serve", "--listen", "127.0.0.1:0", "--glama-url", "ftp://example.com"), "--glama-url must be")
	for _, url := range []string{"https://{integration}.example.com/", "https://example.com/mcp", "https://example.com{integration}/{integration}"} {
		contains(t, s.fails("serve", "--listen", "127.0.0.1:0", "--arcade-mcp-url", url), "once, in its path")
	}
}
