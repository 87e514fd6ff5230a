package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
)

// referring is a document with one operation for each file, whose parameter that file defines.
func referring(server string, files ...string) string {
	paths := "\n"
	for i, file := range files {
		paths += fmt.Sprintf("  /n%d: {get: {operationId: n%[1]d, parameters: [{$ref: %q}]}}\n", i, file)
	}
	return openAPI(server, paths+"  /plain: {get: {operationId: plain}}\n")
}

func parameter(name string) string {
	return "{name: " + name + ", in: query, schema: {type: string}}\n"
}

func TestAddADocumentInSeveralFiles(t *testing.T) {
	s, rest := newShell(t), newRESTAPI(t)
	s.serve()
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	s.write("my project/api/openapi.yaml", windows(openAPI(rest.url, "\n  /pets:\n    $ref: paths/pets.yaml\n")))
	s.write("my project/api/paths/pets.yaml", windows("get:\n  operationId: listPets\n  parameters:\n    - $ref: ../../common/all.yaml#/Limit\n"))
	s.write("my project/common/all.yaml", windows("Limit:\n  name: limit\n  in: query\n  description: Höchstens so viele\n  schema: {type: integer}\n"))
	check(t, os.Symlink(s.path("my project", "api", "openapi.yaml"), s.path("link.yaml")))

	s.dir = s.path("my project")
	for name, file := range map[string]string{"pets": "api/openapi.yaml", "linked": "~/link.yaml"} {
		contains(t, s.ok("add", name, "--openapi", file), "1 tool, named "+name+"__*")
		contains(t, s.ok("tools", name, "--json"), "Höchstens so viele")
		equal(t, rest.call(s, name+"__listPets", "limit=3").URI, "/pets?limit=3")
	}
}

func TestALocalDocumentMayReferToAURL(t *testing.T) {
	s := newShell(t)
	// Nobody entered the URL in a document, so it has no operator's right to a private address.
	s.with("TOOLYARD_ALLOW_PRIVATE=127.0.0.1/32").serve()
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, parameter("fetched")) }))
	t.Cleanup(web.Close)
	s.ok("add", "pets", "--openapi", s.write("openapi.yaml", referring(web.URL, web.URL+"/parameter.yaml")))
	contains(t, s.ok("tools", "pets", "--json"), `"fetched"`)
}

func TestADocumentCannotUploadArbitraryFiles(t *testing.T) {
	s, rest := newShell(t), newRESTAPI(t)
	s.serve()
	s.write("api/inside.yaml", parameter("welcome"))
	s.write("api/.keys/key.yaml", parameter("private"))
	outside := s.write("api-secrets/outside.yaml", parameter("private"))
	check(t, os.Symlink(outside, s.path("api", "link.yaml")))
	check(t, syscall.Mkfifo(s.path("api", "pipe.yaml"), 0o600))
	check(t, os.Truncate(s.write("api/huge.yaml", ""), 128<<20+1))
	s.write("api/openapi.yaml", referring(rest.url,
		"inside.yaml", "../api-secrets/outside.yaml", outside, "link.yaml", ".keys/key.yaml", "pipe.yaml", "huge.yaml", "absent.yaml"))

	s.dir = s.path("api")
	stdout, stderr, err := s.run("add", "pets", "--openapi", "openapi.yaml", "--json")
	contains(t, stderr, "Not sent: ../api-secrets/outside.yaml: it is outside", "link.yaml: it is outside",
		".keys/key.yaml: it is hidden", "pipe.yaml: it is not a regular file", "huge.yaml: a document and its files may hold at most 128 MiB")
	check(t, err)
	added := parse[api.Integration](t, stdout)
	contains(t, fmt.Sprint(added.Warnings, added.Skipped), "outside.yaml", "link.yaml", "key.yaml", "pipe.yaml", "huge.yaml", "absent.yaml")
	listing := s.ok("tools", "--json")
	contains(t, listing, "welcome")
	lacks(t, listing, `"private"`)

	contains(t, s.ok("add", "brief", "--openapi", "openapi.yaml"), "more; --json prints them all")
}

func TestAddNamesWhatIsWrongWithAFile(t *testing.T) {
	s := newShell(t)
	s.serve()
	check(t, os.Truncate(s.write("huge.json", ""), 128<<20+1))
	s.write("page.html", "<!DOCTYPE html>\n<html><body>Sign in</body></html>")
	for file, want := range map[string]string{
		"absent.yaml": "cannot read absent.yaml: no such file",
		"bin":         "not a regular file",
		"huge.json":   "at most 128 MiB",
		"page.html":   "HTML",
	} {
		contains(t, s.fails("add", "pets", "--openapi", file), want)
	}
	equal(t, s.ok("status", "--json"), "[]\n")
}
