package document

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/rest/tree"
)

// Template matches an expression such as {id} in a path or a server's URL.
var Template = regexp.MustCompile(`\{([^{}]+)\}`)

// NoServer is the warning for a document that does not say where its API is.
const NoServer = "the document gives no whole http or https URL for its server, so baseUrl must be given"

func (p *parser) readServers() {
	servers := p.servers(p.root.Get("servers"))
	if p.swagger {
		servers = p.swaggerServers()
	} else if len(servers) == 0 && p.source.URL != nil {
		servers = []api.DocumentServer{{URL: p.absolute("/")}}
	}
	p.result.Servers = append([]api.DocumentServer{}, servers...)
	if whole := slices.IndexFunc(servers, isWhole); whole >= 0 {
		p.result.BaseURL = servers[whole].URL
	} else {
		p.warn(NoServer)
	}
}

func isWhole(server api.DocumentServer) bool {
	_, err := egress.ParseURL(server.URL)
	return err == nil && !Template.MatchString(server.URL)
}

func (p *parser) servers(list *tree.Node) (servers []api.DocumentServer) {
	for server := range list.Elements {
		text := Template.ReplaceAllStringFunc(strings.TrimSpace(server.Get("url").Text()), func(expression string) string {
			variable := server.Get("variables").Get(strings.Trim(expression, "{}"))
			if value := variable.Get("default"); value != nil {
				return value.Text()
			}
			for value := range variable.Get("enum").Elements {
				return value.Text()
			}
			p.warn(fmt.Sprintf("the server variable %.100s has no default", expression))
			return expression
		})
		servers = append(servers, api.DocumentServer{URL: p.absolute(text), Description: server.Get("description").Text()})
	}
	return servers
}

// absolute resolves a server's URL against the document's own, without that one's credentials.
func (p *parser) absolute(text string) string {
	reference, err := url.Parse(text)
	switch {
	case err != nil || reference.IsAbs() || Template.MatchString(text):
	case p.source.URL != nil:
		base := url.URL{Scheme: p.source.URL.Scheme, Host: p.source.URL.Host, Path: p.source.URL.Path}
		reference.Path = cmp.Or(reference.Path, "/")
		text = base.ResolveReference(reference).String()
	case reference.Host != "":
		text = "https:" + text
	}
	if text == "/" {
		return text
	}
	return strings.TrimSuffix(text, "/")
}

func (p *parser) swaggerServers() (servers []api.DocumentServer) {
	host, basePath := p.root.Get("host").Text(), "/"+strings.TrimPrefix(p.root.Get("basePath").Text(), "/")
	if _, afterScheme, has := strings.Cut(host, "://"); has {
		host = afterScheme
	}
	if host = strings.TrimSuffix(host, "/"); host == "" {
		return []api.DocumentServer{{URL: p.absolute(basePath)}}
	}
	declared := texts(p.root.Get("schemes"))
	for _, scheme := range []string{"https", "http"} {
		if slices.Contains(declared, scheme) {
			servers = append(servers, api.DocumentServer{URL: p.absolute(scheme + "://" + host + basePath)})
		}
	}
	if servers == nil {
		servers = []api.DocumentServer{{URL: p.absolute("//" + host + basePath)}}
	}
	return servers
}

// ownServer returns the server of an operation that does not use the document's. One on the same origin
// is returned as a path, so that it follows a base URL that the user replaces.
func (p *parser) ownServer(item, operation *tree.Node) string {
	servers := p.servers(operation.Get("servers"))
	if len(servers) == 0 {
		servers = p.servers(item.Get("servers"))
	}
	isUsual := func(server api.DocumentServer) bool {
		return server.URL == p.result.BaseURL || len(p.result.Servers) > 0 && server.URL == p.result.Servers[0].URL
	}
	if len(servers) == 0 || slices.ContainsFunc(servers, isUsual) {
		return ""
	}
	chosen := servers[max(slices.IndexFunc(servers, isWhole), 0)].URL
	own, ownErr := egress.ParseURL(chosen)
	base, baseErr := egress.ParseURL(p.result.BaseURL)
	switch {
	case ownErr != nil:
		return chosen
	case baseErr == nil && egress.SameOrigin(own, base):
		return cmp.Or(own.EscapedPath(), "/")
	}
	p.warn(fmt.Sprintf("it has its own server, %.200s, which gets no credentials unless that is the origin of baseUrl", egress.Origin(own)))
	return chosen
}

func texts(list *tree.Node) (all []string) {
	for element := range list.Elements {
		if text := element.Text(); text != "" {
			all = append(all, text)
		}
	}
	return all
}
