package server_test

import (
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
)

// siteMap is what links lead to from the overview: the pages, and each form's fields by its action.
type siteMap struct {
	pages []string
	forms map[string][]string
}

// unswept leaves out the API, pages that are many and alike, signing out, and presets, whose forms reach the outside.
var unswept = regexp.MustCompile(`^/(api/|openapi|logout|reference/|servers/new/entry|tools/[a-z]+(_[a-z]+)+$)`)

func mapSite(b *Browser, origin string) siteMap {
	site := siteMap{[]string{"/"}, map[string][]string{}}
	for i := 0; i < len(site.pages); i++ {
		action := ""
		for node := range Must(html.Parse(strings.NewReader(b.Open(origin + site.pages[i]).Shows().Body))).Descendants() {
			for _, attribute := range node.Attr {
				switch path, _, _ := strings.Cut(attribute.Val, "#"); {
				case node.Data == "a" && attribute.Key == "href":
					if strings.HasPrefix(path, "/") && !unswept.MatchString(path) && !slices.Contains(site.pages, path) {
						site.pages = append(site.pages, path)
					}
				case node.Data == "form" && attribute.Key == "action":
					if action = path; unswept.MatchString(path) || node.Attr[0].Val != "post" {
						action = ""
					}
				case attribute.Key == "name" && action != "" && !slices.Contains(site.forms[action], attribute.Val):
					site.forms[action] = append(site.forms[action], attribute.Val)
				}
			}
		}
	}
	return site
}

// furnish gives the operator one personal thing of each kind, all named secluded, and returns their browser.
func furnish(t *testing.T, g *Gateway) *Browser {
	t.Helper()
	g.Add("secluded", Remote(t, Script{}))
	g.Import("secluded-api", `"baseUrl":"`+NewAPI(t, nil).URL+`","endpoints":[{"operationId":"put","method":"PUT","path":"/"}]`)
	b := g.Browser()
	b.Open(g.URL+"/toolsets/new").Press("Create", "name", "secluded-set", "include", "secluded").Press("Create a key").Shows("not shown again")
	b.Open(g.URL+"/compositions/new").Press("Create", "name", "secluded graph").Press("Publish").Follow("Run").Press("Run").Shows("A run of")
	b.Open(g.URL+"/hosts/new").Press("Add", "name", "secluded host").Shows("TOOLYARD_KEY")
	b.Open(g.URL + "/tools/secluded-api__put").Press("Run").Shows("needs approval")
	return b
}

func TestNoPageOrFormReachesAnothersThings(t *testing.T) {
	t.Parallel()
	g := Start(t)
	owner := furnish(t, g)
	site, particular := mapSite(owner, g.URL), regexp.MustCompile(`^[^?]*(/[a-z]+_[a-z0-9]{16,}|/[0-9a-f]{32}|secluded)`)
	if len(site.pages) < 50 || len(site.forms) < 30 {
		t.Fatalf("found only %d pages and %d forms", len(site.pages), len(site.forms))
	}
	changes := func() string {
		return JSON(Data[[]api.LogEntry](g.Do("GET", "/api/logs?action=change&outcome=ok&via=console", "").Want(200)))
	}
	before := changes()
	for who, other := range map[string]*User{"an admin": g.NewUser(store.RoleAdmin), "a stranger": g.NewStranger()} {
		browser := other.Browser()
		home := browser.Open(g.URL + "/account")
		for _, path := range site.pages {
			page := browser.Open(g.URL + path)
			if particular.MatchString(path) && page.Status != http.StatusNotFound || !strings.Contains(path, "secluded") && strings.Contains(page.Body, "secluded") {
				t.Errorf("%s got %s with the status %d", who, path, page.Status)
			}
		}
		for action := range site.forms {
			if !particular.MatchString(action) || strings.HasPrefix(action, "/settings/members") {
				continue
			}
			if page := home.Submit(action, "name", "taken", "action", "deny"); page.Status != http.StatusNotFound && page.Status != http.StatusForbidden {
				t.Errorf("%s posted to %s with the status %d", who, action, page.Status)
			}
		}
	}
	for action := range site.forms {
		owner.Send("POST", g.URL+action, "name=forged", "Content-Type", "application/x-www-form-urlencoded", "Origin", g.URL).Want(403, "another sign-in")
	}
	if after := changes(); after != before {
		t.Errorf("the log had %s\nand now has %s", before, after)
	}
}

func TestOddInputBreaksNoPage(t *testing.T) {
	t.Parallel()
	g := Start(t)
	owner := furnish(t, g)
	site, home := mapSite(owner, g.URL), owner.Open(g.URL+"/account")
	wantSound := func(what string, page Page) {
		if page.Status >= http.StatusInternalServerError || strings.Contains(page.Body, "<odd>") {
			t.Errorf("%s gave %d: %.600s", what, page.Status, page.Main())
		}
	}
	odd := []string{"\"><odd>\x00", "\xff", "-9223372036854775808", "9223372036854775807"}
	for _, value := range odd {
		query := url.Values{}
		for _, name := range strings.Fields("q page cursor source tool status node tag period client open") {
			query.Set(name, value)
		}
		for _, page := range site.pages {
			path, _, _ := strings.Cut(page, "?")
			wantSound(path+"?"+query.Encode(), owner.Open(g.URL+path+"?"+query.Encode()))
		}
	}
	for _, action := range slices.Sorted(maps.Keys(site.forms)) {
		for _, value := range odd {
			var fields []string
			for _, name := range site.forms[action] {
				fields = append(fields, name, value)
			}
			// A form with nothing to fill in would just be obeyed.
			if len(site.forms[action]) > 1 {
				wantSound("posting "+url.QueryEscape(value)+" to "+action, home.Submit(action, fields...))
			}
		}
	}
}
