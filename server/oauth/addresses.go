package oauth

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/toolyard-mcp/toolyard/tools/egress"
)

// MainResource is the resource of /mcp, and of the other ways to the same tools.
const MainResource = "/mcp"

const searchResource = "/mcp/search"

var (
	mainPaths  = []string{"", MainResource, "/api/v2/agent/mcp", "/api/tools", "/api/mcp/sse", "/api/mcp/messages"}
	sourcePath = regexp.MustCompile(`^/mcp/(servers|integrations|toolsets)/([\w-]{1,200})$`)
)

// ResourceAt returns the resource that a token must have to open a path that calls tools.
func ResourceAt(path string) string {
	if strings.HasPrefix(path, MainResource+"/") {
		return path
	}
	return MainResource
}

// IsAlias reports whether a host is another name for a gateway on loopback, as localhost is for 127.0.0.1.
func IsAlias(issuer *url.URL, host string) bool {
	other := url.URL{Host: host}
	return egress.IsLoopback(issuer.Hostname()) && egress.IsLoopback(other.Hostname()) && other.Port() == issuer.Port()
}

// parseResource returns the resource that a client's URL names. A query and a final slash do not count.
func (s *Server) parseResource(text string) (string, *Error) {
	target, err := url.Parse(text)
	if err == nil && target.Fragment == "" && (egress.SameOrigin(target, s.Issuer) || target.Scheme == s.Issuer.Scheme && IsAlias(s.Issuer, target.Host)) {
		if path := strings.TrimSuffix(target.Path, "/"); slices.Contains(mainPaths, path) || path == searchResource || sourcePath.MatchString(path) {
			return ResourceAt(path), nil
		}
	}
	return "", refuse("invalid_target", "the resource %.200q is not an MCP endpoint of this gateway, such as %s%s", text, s.Issuer, MainResource)
}

// browserSchemes are those that a browser acts on by itself, so that no application can claim them.
var browserSchemes = []string{"javascript", "vbscript", "data", "file", "blob", "about", "filesystem", "view-source", "ftp", "ws", "wss", "mailto", "intent"}

// checkRedirect says why a code must not be sent to a URI.
func checkRedirect(text string) error {
	target, err := url.Parse(text)
	switch {
	case err != nil || target.Scheme == "" || strings.ContainsFunc(text, func(r rune) bool { return r == '\\' || unicode.IsSpace(r) }):
		return errors.New("is not an absolute URI")
	case strings.Contains(text, "#") || target.User != nil:
		return errors.New("has a fragment or a user name")
	case slices.Contains(browserSchemes, target.Scheme):
		return errors.New("has a scheme that is not an application's")
	case target.Scheme == "http" && !egress.IsLoopback(target.Hostname()):
		return errors.New("is plain http, which only loopback addresses may be")
	case target.Scheme == "https" && (target.Hostname() == "" || strings.ContainsFunc(target.Host, func(r rune) bool { return r > unicode.MaxASCII })):
		return errors.New("has no host name in ASCII")
	}
	return nil
}

// redirectMatches compares exactly, except that a loopback URI may come back under any loopback name and port.
func redirectMatches(registered, asked string) bool {
	if registered == asked {
		return true
	}
	onLoopback := func(text string) (rest string, ok bool) {
		target, err := url.Parse(text)
		if err != nil || checkRedirect(text) != nil || target.Scheme != "http" {
			return "", false
		}
		return target.RequestURI(), true
	}
	one, isOne := onLoopback(registered)
	other, isOther := onLoopback(asked)
	return isOne && isOther && one == other
}
