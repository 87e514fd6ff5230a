//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/toolyard-mcp/toolyard/server/bench/rig"
	"github.com/toolyard-mcp/toolyard/tools/host/hosttest"
)

// shellEnv keeps the start-up files of whoever runs the tests out of a host's terminals.
func shellEnv(t *testing.T) []string {
	home := t.TempDir()
	for _, name := range []string{".bashrc", ".bash_profile"} {
		check(t, os.WriteFile(filepath.Join(home, name), []byte("PS1='ready$ '\n"), 0o600))
	}
	return []string{"HOME=" + home, "SHELL=/bin/bash", "LESS=", "LC_ALL="}
}

// addShop gives the host with a data directory the scripted agent and a project.
func addShop(t *testing.T, data string) {
	t.Helper()
	hosttest.Install(t, filepath.Join(data, "host"))
	shop := filepath.Join(t.TempDir(), "shop")
	for _, command := range []*exec.Cmd{
		rig.Command(bounded(t), "sh", "-ec", `git init -q -b main "$0"; cd "$0"; git config user.name Test; git config user.email test@example.com
			printf 'Sign in with a password.\nSessions last a day.\n' > login.md; git add .; git commit -qm first`, shop),
		rig.Command(bounded(t), built("toolyard"), "project", "add", "--data", data, shop),
	} {
		_, err := rig.Output(command)
		check(t, err)
	}
}

// keys types as a real keyboard does, where a key whose keydown is prevented gives no character.
func (b *browser) keys(keys string, modifiers ...chromedp.Modifier) {
	b.t.Helper()
	act(b, chromedp.KeyEvent(keys, chromedp.KeyModifiers(modifiers...), func(event *input.DispatchKeyEventParams) {
		if event.Type == kb.KeyDown {
			event.Type, event.NativeVirtualKeyCode = input.DispatchKeyEventTypeRawKeyDown, 0
		}
	}))
}

// chooseScriptedAgent cannot go by typing, since the other agents' names start with this one's.
func (b *browser) chooseScriptedAgent() {
	b.t.Helper()
	b.focus("field", "Agent")
	b.waitFor(fmt.Sprintf("(document.activeElement.value = %q) === document.activeElement.value", hosttest.Claude))
}

// awaitRow waits for a row of the live terminal's screen.
func (b *browser) awaitRow(text string) {
	b.t.Helper()
	b.waitFor(fmt.Sprintf(`[...document.querySelectorAll(".lines > div")].some(row => row.textContent.trimEnd() === %q)`, text))
}

func TestFromATaskToAnAgentsChanges(t *testing.T) {
	t.Parallel()
	site, browser := startConsole(t, append(shellEnv(t), "TOOLYARD_HOST=true")...)
	addShop(t, site.data)
	browser.press("Tasks")
	browser.press("New task")
	browser.fill("Title", "Shorten <b>sessions</b>")
	browser.fill("Description", "ask May I edit login.md?\nwrite login.md Sessions last <an hour>: $ANSWER\nsay I shortened <i>them</i>.")
	browser.fill("Labels", "security, login")
	browser.choose("Priority", "High")
	browser.inspect("task-form")
	browser.press("File the task")
	browser.press("Tasks")
	browser.click("Move Shorten <b>sessions</b>")
	browser.inspect("tasks")
	browser.press("Todo")
	browser.see("Moved to Todo")

	browser.press("Shorten <b>sessions</b>")
	browser.press("Start an agent")
	browser.chooseScriptedAgent()
	browser.inspect("start-agent")
	browser.press("Start")
	browser.await("Needs input", "May I edit login.md?")
	browser.inspect("workspace")
	browser.press("Open")
	browser.await("Connected.")
	browser.keys("yes" + kb.Enter)
	browser.await("I shortened <i>them</i>.", ": Done")
	browser.press("Changes")
	browser.await("Sessions last <an hour>: yes", "Not committed")
	browser.inspect("changes")
	browser.press("See its task")
	browser.await("In Progress", "Done")
	browser.inspect("task")

	browser.press("Workspaces")
	browser.await("shop (own checkout)")
	browser.inspect("workspaces")
	browser.press("Shorten <b>sessions</b>")
	browser.press("Settings")
	browser.confirm("Delete the workspace")
	browser.wantRefusal(409)
	browser.see("would destroy", "login.md")
	browser.inspect("deletion-refused")
	browser.tick("Destroy the work")
	browser.press("Delete by force")
	browser.see("The workspace is deleted")

	browser.press("Automations")
	browser.press("New automation")
	browser.fill("Name", "Weekly review")
	browser.fill("Prompt", "say Nothing <u>new</u>.")
	browser.choose("Repeat", "Every week")
	browser.choose("Day of the week", "Friday")
	browser.chooseScriptedAgent()
	browser.inspect("automation-form")
	browser.press("Schedule it")
	browser.see("Weekly on Friday at 2:00 AM", "Fri ")
	browser.press("Run now")
	browser.await("Succeeded")
	browser.inspect("automation")
	browser.open(evaluate[string](browser, `document.querySelector("tbody a").href`))
	browser.see("Nothing <u>new</u>.")
	browser.inspect("automation-run")
	browser.press("Automations")
	browser.inspect("automations")
}

func TestANewHostAndItsLiveTerminal(t *testing.T) {
	t.Parallel()
	site, browser := startConsole(t)
	browser.press("Hosts")
	browser.inspect("no-hosts")
	browser.press("Add a host")
	browser.fill("Name", "Build server")
	browser.press("Add the host")
	words := strings.Fields(evaluate[string](browser, `document.querySelector(".code pre").textContent`))
	machine := rig.Command(t.Context(), built(words[1]), words[2:]...)
	machine.Env = append(append(machine.Env, shellEnv(t)...), words[0], "TOOLYARD_DATA="+t.TempDir())
	check(t, machine.Start())
	t.Cleanup(func() { _ = machine.Wait() }) // The test's end stops it.
	browser.await("It is connected.")
	browser.inspect("host-enrolled")
	browser.press("Make a workspace")
	browser.fill("Name", "Try things")
	browser.press("Make the workspace")
	check(t, machine.Process.Signal(syscall.SIGSTOP))
	browser.press("Settings")
	browser.see("Waiting for Build server")
	check(t, machine.Process.Signal(syscall.SIGCONT))
	browser.await("Try things", "Delete the workspace")
	browser.press("Open a terminal")
	browser.awaitRow("ready$")

	browser.keys("ech" + kb.Tab + "'<img src=x>' $((6*8" + kb.Backspace + "7))" + kb.Enter)
	browser.awaitRow("<img src=x> 42")
	browser.keys("echo ")
	act(browser, chromedp.Func(func(ctx context.Context, tab *chromedp.Target) error {
		if _, err := cdp.Call(ctx, tab, input.ImeSetComposition, input.ImeSetCompositionParams{Text: "かんじ", SelectionStart: 3, SelectionEnd: 3}); err != nil {
			return err
		}
		_, err := cdp.Call(ctx, tab, input.InsertText, input.InsertTextParams{Text: "漢字😀"})
		return err
	}))
	browser.keys("|")
	browser.awaitRow("ready$ echo 漢字😀|")
	browser.waitFor(`(() => { const edge = document.querySelector(".cursor").getBoundingClientRect();
		const bar = [...document.querySelectorAll(".lines span")].findLast(span => span.textContent === "|").getBoundingClientRect();
		return Math.abs(bar.right - edge.left) < 1 && bar.top === edge.top })()`)

	// A phone's keyboard names no key for Backspace. A paste's line break must not run it.
	evaluate[bool](browser, `document.execCommand("delete")`)
	evaluate[bool](browser, `(() => { const clipboardData = new DataTransfer(); clipboardData.setData("text/plain", "!\necho pasted");
		return document.activeElement.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true, cancelable: true})) })()`)
	browser.awaitRow("echo pasted")
	browser.keys(kb.Enter)
	browser.awaitRow("漢字😀!")

	browser.keys("seq 1000 1200; seq 2000 2200 | less" + kb.Enter)
	browser.awaitRow("2030")
	browser.keys(kb.ArrowDown + "/2150" + kb.Enter)
	browser.waitFor(`[...document.querySelectorAll(".lines span")].some(span => span.textContent === "2150" && span.style.backgroundColor)`)
	browser.keys("q")
	browser.awaitRow("1200")
	browser.waitFor(`document.querySelector(".past").innerText.includes("1000\n1001")`)
	browser.keys("echo asleep; sleep 600" + kb.Enter)
	browser.awaitRow("asleep")
	browser.keys("c", chromedp.ModifierCtrl)
	browser.awaitRow("ready$")
	browser.keys("echo awake" + kb.Enter)
	browser.awaitRow("awake")
	browser.awaitRow("ready$")
	browser.inspect("terminal")
	browser.waitFor(`document.querySelector(".cursor").getBoundingClientRect().bottom <= document.querySelector(".scroller").getBoundingClientRect().bottom`)

	// The next key breaks the connection. The page comes back with the same screen and scrollback.
	before := evaluate[string](browser, `document.querySelector(".past").innerText`)
	evaluate[bool](browser, `{ const { send } = WebSocket.prototype;
		WebSocket.prototype.send = function () { WebSocket.prototype.send = send; this.onclose = (closed => () => { closed(); window.broken = true })(this.onclose); this.close() } } true`)
	browser.keys(kb.ArrowLeft)
	browser.waitFor(`window.broken && document.querySelector("#terminal[data-connected]")`)
	if after := evaluate[string](browser, `document.querySelector(".past").innerText`); after != before {
		t.Errorf("the scrollback was %q, and is %q", before, after)
	}

	browser.keys(kb.Escape, chromedp.ModifierShift)
	browser.keys(kb.Tab)
	browser.waitFor(`document.activeElement.textContent === "Esc"`)
	browser.click("Ctrl")
	browser.keys("d")
	browser.await("The program has exited with code 0.")

	browser.open(site.URL + "/hosts")
	browser.inspect("hosts")
	browser.press("Build server")
	browser.confirm("Share")
	browser.see("Everyone in")
	browser.inspect("host")
	browser.confirm("Remove")
	browser.see("Add a host first")
}
