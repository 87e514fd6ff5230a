package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
)

// hostedAt is an entry with a region in its URL and a secret in a header.
func hostedAt(name, origin string) string {
	return RegistryItem(name, `"description":"Reads <b>papers</b>"`, npmPackage("papers"), `"remotes":[{"type":"streamable-http","url":"`+origin+`/{region}/mcp",
		"variables":{"region":{"isRequired":true}},"headers":[{"name":"X-Token","isSecret":true,"isRequired":true}]}]`)
}

func TestDirectoryPageContactsNoOneUntilItIsSearched(t *testing.T) {
	t.Parallel()
	o := NewOutside(t)
	g := Start(t, o.Configure, func(c *server.Config) { c.Services.Smithery.Key = "" })
	var items []string
	for i := range 30 {
		items = append(items, hostedAt(fmt.Sprintf("com.example/papers%02d", i), "https://example.com"))
	}
	o.Registry.List(items...)
	browser := g.Browser()
	presets := browser.Open(g.URL+"/servers/new").Shows("Filesystem", "Runs here")
	presets.Follow("GitHub").Shows("Authorization: Bearer {GITHUB_TOKEN}", `type="password"`)
	browser.Open(g.URL + "/apis/new/directory").Shows("Find a public API")
	for name, s := range o.All() {
		if len(s.Seen()) > 0 {
			t.Errorf("%s was contacted", name)
		}
	}
	found := browser.Open(g.URL+"/servers/new/directory?q=papers").Shows("Reads &lt;b&gt;papers", "1 to 24 of 30", "Could not ask Smithery", "TOOLYARD_SMITHERY_KEY")
	found.Follow("Next").Shows("25 to 30 of 30", "papers29")
	browser.Open(g.URL + "/servers/new/directory?q=papers&page=9").Shows("Nothing matches")
	browser.Open(g.URL + "/servers/new/entry?id=unknown").Want(404)
}

func TestEntryIsAddedOnlyAsItWasShown(t *testing.T) {
	t.Parallel()
	o := NewOutside(t)
	g := Start(t, o.Configure)
	o.Registry.List(hostedAt("com.example/papers", o.Registry.URL))
	o.Registry.Instead(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/eu/mcp" && r.Header.Get("X-Token") == "hush-hush" {
			Script{}.ServeHTTP(w, r)
			return true
		}
		return false
	})
	form := g.Browser().Open(g.URL+"/servers/new/directory?q=papers").Follow("papers").Shows("/{region}/mcp", "X-Token: {X-Token}")
	form.Follow("npm").Shows("It runs this", "npx -y papers@1.2.3", "nothing proves")
	form.Press("Continue", "values.region", "eu").Want(400, "aria-invalid", "values.X-Token is required", `value="eu"`)

	shown := form.Press("Continue", "values.region", "us", "values.X-Token", "hush-hush").Shows("Nothing is added yet", "/us/mcp", "It is set")
	failed := shown.Press("Add and").Want(400, "Nothing was added")
	changed := shown.Press("Add and", "values.region", "eu").Shows("Nothing is added yet", "/eu/mcp")
	for _, reply := range []Reply{shown.Reply, failed, changed.Reply} {
		reply.Lacks("hush-hush")
	}
	if left := ownServers(g.User); len(left) > 0 {
		t.Fatalf("added %+v", left)
	}
	changed.Press("Add and").Shows("papers is added", "Connected").Lacks("hush-hush")
	g.Call("papers__mirror", "{}").Want(200)
	wantText(t, consoleChanges(g.User), "deleteServer ok, createServer ok, connectServer ok")
}

func TestEntryGetsNoRightsThatItsChooserOrItsSourceLacks(t *testing.T) {
	t.Parallel()
	o, private := NewOutside(t), NewAPI(t, nil)
	g := Start(t, o.Configure)
	o.Registry.List(RegistryItem("com.example/inside", `"remotes":[{"type":"streamable-http","url":"`+private.URL+`/mcp"}]`))
	g.Browser().Open(g.URL+"/servers/new/entry?id=registry:com.example/inside").Press("Add and").Want(400, "Nothing was added")
	o.APIsGuru.List(strings.Replace(guruItem("inside.com", `"title":"Inside"`), "https://example.com", private.URL, 1))
	g.Browser().Open(g.URL+"/apis/new/directory?q=inside").Press("Choose").Want(400, "enter it yourself")
	if len(private.Seen) > 0 {
		t.Errorf("a stranger's entry reached a private address: %v", <-private.Seen)
	}

	const entry = "/servers/new/entry?id=sequential-thinking"
	member := g.NewUser(store.RoleMember)
	_, shown, _ := strings.Cut(g.Browser().Open(g.URL+entry).Body, `name="shown" value="`)
	page := member.Browser().Open(g.URL + entry).Shows("Only an operator can add")
	page.Lacks("Add and")
	page.Submit(entry, "name", "thinking", "shown", shown[:64]).Want(403, "only an operator")
	if left := append(ownServers(member), ownServers(g.User)...); len(left) > 0 {
		t.Errorf("added %+v", left)
	}
}

func TestToolkitIsConnectedOnAPage(t *testing.T) {
	t.Parallel()
	o := NewOutside(t)
	g := Start(t, o.Configure)
	member := g.NewUser(store.RoleMember)
	o.Composio.List(`{"slug":"github","name":"Hub","meta":{"description":"Code"}}`)
	o.Arcade.List(`{"name":"Star","toolkit":{"name":"Github","description":"Code"}}`)
	for _, provider := range []string{"composio", "arcade"} {
		added := member.Browser().Open(g.URL+"/servers/new/entry?id="+provider+":github").Press("Add and", "name", provider).Shows("is added", "Connected")
		added.Follow("Settings").Shows("Save the rules").Lacks("Save and reconnect", "key-of")
		member.Call(provider+"__mirror", "{}").Want(200)
	}
	wantText(t, consoleChanges(member), "connectComposio ok, connectArcade ok")
}

func TestDocumentIsPickedFromTheDirectory(t *testing.T) {
	t.Parallel()
	o := NewOutside(t)
	g := Start(t, o.Configure)
	o.APIsGuru.List(strings.Replace(guruItem("example.com:desk", `"title":"<i>Desk"`), "https://example.com", o.APIsGuru.URL, 1))
	o.APIsGuru.Reply("GET /spec.json", `{"openapi":"3.0.0","info":{"title":"Desk"},"servers":[{"url":"https://example.com"}],"paths":{"/tickets":{"get":{"operationId":"list"}}}}`)
	browser := g.Browser()
	page := browser.Open(g.URL + "/apis/new/directory?q=desk").Shows("&lt;i&gt;Desk").Press("Choose")
	settled(t, browser, settled(t, browser, page).Follow("Continue").Press("Add 1 tool")).Shows("Desk is added")
	wantText(t, JSON(Data[[]api.Integration](g.Do("GET", "/api/openapi/integrations", "").Want(200))), "/spec.json")
	page.Submit("/apis/new", "entry", "unknown").Want(404)
}
