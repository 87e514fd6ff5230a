//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

// TestFirstRunInTheConsole goes from the link that serve prints to a client's call, with no key and no command.
func TestFirstRunInTheConsole(t *testing.T) {
	t.Parallel()
	greeting := filepath.Join(t.TempDir(), "greeting")
	origin := startServer(t, func(address string) *exec.Cmd {
		return rig.Command(t.Context(), "sh", "-c", `exec "$@" >"$0"`, greeting, built("toolyard"), "serve", "--offline", "--data", t.TempDir(), "--listen", address)
	})
	var link string
	eventually(t, "serve to print a link", func() bool {
		printed, _ := os.ReadFile(greeting)
		link = regexp.MustCompile(`http\S+/login/\w+`).FindString(string(printed))
		return link != ""
	})

	browser := startBrowser(t)
	browser.open(link)
	browser.inspect("first-run")
	browser.press("Add a server")
	browser.press("Command")
	browser.fill("Name", "demo")
	browser.fill("Command", shellquote.Join(built("everything-server")))
	browser.press("Add and connect")
	browser.press("Try a tool")
	browser.press(simpleTool)
	browser.press("Run")
	browser.await(simpleText)

	browser.press("Overview")
	browser.press("Cursor")
	endpoint := evaluate[string](browser, `JSON.parse(document.querySelector("#setup pre").textContent).mcpServers.toolyard.url`)
	client := startGoOAuth(site{t: t}, oauthSettings{Name: "Editor", URL: endpoint, Redirect: startClientPage(t), Tool: "demo__" + simpleTool})
	browser.open(client.call().SignIn)
	wantText(t, client.resume(browser.allow()).Text, simpleText)

	browser.open(origin)
	browser.await("1 client")
	browser.waitFor(`document.querySelector(".chart strong")?.textContent === "2" && !document.getElementById("steps")`)
	browser.inspect("overview")
}
