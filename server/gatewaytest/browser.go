package gatewaytest

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/toolyard-mcp/toolyard/server/auth"
)

// Browser keeps cookies, follows redirects and fills in forms. It stops at any path that ends in /app,
// which stands for a client's own redirect URI.
type Browser struct {
	t    testing.TB
	http *http.Client
}

// NewBrowser returns one that is signed in nowhere.
func NewBrowser(t testing.TB) *Browser {
	b := &Browser{t, &http.Client{Jar: Must(cookiejar.New(nil)), Transport: new(http.Transport)}}
	b.http.CheckRedirect = func(next *http.Request, _ []*http.Request) error {
		if next.Header.Del("Origin"); strings.HasSuffix(next.URL.Path, "/app") || next.URL.Hostname() != "127.0.0.1" {
			return http.ErrUseLastResponse
		}
		return nil
	}
	t.Cleanup(b.http.CloseIdleConnections)
	return b
}

// LoginLink returns a link such as a shell would print for the user.
func (u *User) LoginLink() string {
	g := u.gateway
	return Must(auth.NewLoginLink(g.t.Context(), g.Store, g.URL, auth.LoginLink{UserID: u.Member.UserID})).URL
}

// Browser returns one that is signed in as the user.
func (u *User) Browser() *Browser {
	b := NewBrowser(u.gateway.t)
	b.Open(u.LoginLink()).Want(http.StatusOK)
	return b
}

// Page is where a browser has ended up.
type Page struct {
	Reply
	URL     *url.URL
	browser *Browser
}

// Open goes to an address.
func (b *Browser) Open(address string) Page { return b.Send("GET", address, "") }

// Send makes a request with the browser's cookies. Headers come as names and values in turn.
func (b *Browser) Send(method, address, body string, headers ...string) Page {
	request := Must(http.NewRequestWithContext(b.t.Context(), method, address, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := b.http.Do(request)
	Check(b.t, err)
	defer response.Body.Close()
	return Page{Reply{response.StatusCode, response.Header, string(Must(io.ReadAll(response.Body))), b.t}, response.Request.URL, b}
}

// Shows checks that the page came with the status 200 and has some texts.
func (p Page) Shows(texts ...string) Page {
	p.t.Helper()
	p.Want(http.StatusOK, texts...)
	return p
}

// Reload asks for the page's address again.
func (p Page) Reload() Page { return p.browser.Open(p.URL.String()) }

// Follow opens the first link whose text starts with a label.
func (p Page) Follow(label string) Page {
	p.t.Helper()
	return p.browser.Open(Must(p.URL.Parse(attribute(p.find("a", label), "href"))).String())
}

// Press submits the form of the first button whose text starts with a label, as a browser would. Fields come as
// names and values in turn. A button that only asks first is passed over for the one that confirms.
func (p Page) Press(label string, fields ...string) Page {
	p.t.Helper()
	button := p.find("button", label)
	form := button.Parent
	for form.Data != "form" {
		form = form.Parent
	}
	values := url.Values{}
	for field := range form.Descendants() {
		if value, sent := fieldValue(field); attribute(field, "name") != "" && (sent || field == button) {
			values.Add(attribute(field, "name"), value)
		}
	}
	maps.Copy(values, valuesOf(fields))
	return p.post(cmp.Or(attribute(button, "formaction"), attribute(form, "action")), values)
}

// Submit posts fields to a path with the page's token, whether or not the page has such a form.
func (p Page) Submit(path string, fields ...string) Page {
	_, rest, _ := strings.Cut(p.Body, `name="csrf" value="`)
	token, _, _ := strings.Cut(rest, `"`)
	values := valuesOf(fields)
	values.Set("csrf", token)
	return p.post(path, values)
}

func valuesOf(fields []string) url.Values {
	values := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		values.Add(fields[i], fields[i+1])
	}
	return values
}

func (p Page) post(action string, values url.Values) Page {
	return p.browser.Send("POST", Must(p.URL.Parse(action)).String(), values.Encode(), "Content-Type", formType, "Origin", "http://"+p.URL.Host)
}

// find looks in the page's own part before the navigation.
func (p Page) find(element, label string) *html.Node {
	p.t.Helper()
	for _, part := range []string{p.Main(), p.Body} {
		for node := range Must(html.Parse(strings.NewReader(part))).Descendants() {
			if node.Type == html.ElementNode && node.Data == element && attribute(node, "type") != "button" && strings.HasPrefix(strings.TrimSpace(textOf(node)), label) {
				return node
			}
		}
	}
	p.t.Fatalf("the page has no %s %q: %d %.3000s", element, label, p.Status, p.Main())
	return nil
}

// Main returns the page's own part, without the navigation.
func (p Page) Main() string { return p.Body[max(strings.Index(p.Body, "<main"), 0):] }

// fieldValue returns a field's value, and whether a browser sends it unasked.
func fieldValue(field *html.Node) (value string, sent bool) {
	switch kind := attribute(field, "type"); {
	case field.Data == "textarea":
		return textOf(field), true
	case field.Data == "select":
		for option := range field.Descendants() {
			if option.Data == "option" && (!sent || has(option, "selected")) {
				value, sent = attribute(option, "value"), true
			}
		}
		return value, sent
	case kind == "checkbox" || kind == "radio":
		return attribute(field, "value"), has(field, "checked")
	}
	return attribute(field, "value"), field.Data == "input"
}

func textOf(node *html.Node) (text string) {
	for each := range node.Descendants() {
		if each.Type == html.TextNode {
			text += each.Data
		}
	}
	return text
}

func has(node *html.Node, name string) bool {
	return slices.ContainsFunc(node.Attr, func(each html.Attribute) bool { return each.Key == name })
}

func attribute(node *html.Node, name string) string {
	for _, each := range node.Attr {
		if each.Key == name {
			return each.Val
		}
	}
	return ""
}

// Answer returns the query with which the browser was sent back to a client.
func (p Page) Answer() url.Values {
	p.t.Helper()
	if p.Header.Get("Location") == "" {
		p.t.Fatalf("no redirect: %d %.2000s", p.Status, p.Body)
	}
	return Must(url.Parse(p.Header.Get("Location"))).Query()
}
