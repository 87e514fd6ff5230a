package oauth

import (
	"net/url"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/toolyard-mcp/toolyard/tools/egress"
)

func drawURI(t *rapid.T, label string) string {
	part := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, label) }
	return part("http://", "http://", "https://", "HTTP://", "app://", "http:", "//") + part("", "", "", "localhost@", "a:b@") +
		part("localhost", "127.0.0.1", "[::1]", "client.example", "localhost.client.example", `127.0.0.1\.client.example`) +
		part("", ":1", ":65535", ":") + part("/cb", "/cb", "/cb/", "/cb/../x", "/%63b", "") + part("", "", "?a=b", "#x")
}

func TestARedirectDiffersFromItsRegistrationOnlyInLoopbackHostAndPort(t *testing.T) {
	var inexact int
	rapid.Check(t, func(t *rapid.T) {
		registered := "http://localhost:3000/cb"
		if rapid.Bool().Draw(t, "other") {
			registered = drawURI(t, "registered")
		}
		for range 50 {
			asked := drawURI(t, "asked")
			if checkRedirect(registered) != nil || asked == registered || !redirectMatches(registered, asked) {
				continue
			}
			inexact++
			one, _ := url.Parse(registered)
			other, _ := url.Parse(asked)
			if !egress.IsLoopback(one.Hostname()) || !egress.IsLoopback(other.Hostname()) || other.Scheme != "http" ||
				one.EscapedPath() != other.EscapedPath() || one.RawQuery != other.RawQuery || strings.ContainsAny(asked, `@#\`) {
				t.Fatalf("%s passes for %s", asked, registered)
			}
		}
	})
	if inexact == 0 {
		t.Error("no inexact match was drawn")
	}
}

// browsersLoopback is a URL that a browser takes for plain http on this machine, with its path and query.
var browsersLoopback = regexp.MustCompile(`^(?i:http)://(?i:localhost|127(?:\.\d{1,3}){3}|\[[0-9a-f:.]+\])(?::\d*)?([/?][^#\\\s]*)?$`)

// A code goes to a URI that was not registered only on loopback, by a reading that does not use net/url, and
// only with the registered path and query.
func FuzzRedirect(f *testing.F) {
	f.Add("http://127.0.0.1/cb?a=1", "http://localhost:8080/cb?a=1")
	f.Add("http://[::1]:1/", "http://localhost:80@example.com/")
	f.Add("http://localhost/a", "http://[::1]/a")
	f.Add("cursor://a/b", "https://example.com/b#c")
	f.Fuzz(func(t *testing.T, registered, asked string) {
		if checkRedirect(registered) != nil || registered == asked || !redirectMatches(registered, asked) {
			return
		}
		place := func(text string) string {
			parts := browsersLoopback.FindStringSubmatch(text)
			if parts == nil {
				t.Fatalf("%q passes for %q, and %q is not on loopback", asked, registered, text)
			}
			path, query, _ := strings.Cut(parts[1], "?")
			path, _ = url.PathUnescape(path)
			return strings.TrimPrefix(path, "/") + "?" + query
		}
		if place(registered) != place(asked) {
			t.Fatalf("%q passes for %q", asked, registered)
		}
	})
}
