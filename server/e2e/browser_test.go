//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// browser is one tab in a Chromium with an empty profile. Any error or warning in its console fails the
// test, unless the test claims it with wantComplaint.
type browser struct {
	t   *testing.T
	tab context.Context

	mu         sync.Mutex
	complaints []string
}

// findChromium looks for the same names as .ci/run.
func findChromium(t *testing.T) string {
	t.Helper()
	names := []string{"chromium", "chromium-browser", "google-chrome"}
	if set := os.Getenv("CHROMIUM"); set != "" {
		names = []string{set}
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatalf("found none of %q: put Chromium on PATH, or set CHROMIUM to its program", names)
	return ""
}

func startBrowser(t *testing.T) *browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(findChromium(t)), chromedp.DisableGPU, chromedp.WindowSize(desktopWidth, screenHeight),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // It does not start as root otherwise.
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
	)
	process, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stop)
	tab, closeTab := chromedp.NewContext(process)
	t.Cleanup(closeTab)
	check(t, chromedp.Do(tab))

	b := &browser{t: t, tab: tab}
	messages := chromedp.Console(tab)
	var reading sync.WaitGroup
	reading.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			b.hear(message)
		}
	})
	t.Cleanup(func() {
		closeTab()
		reading.Wait()
		if len(b.complaints) > 0 {
			t.Errorf("the browser's console has:\n%s", strings.Join(b.complaints, "\n"))
		}
	})
	return b
}

func (b *browser) hear(message chromedp.ConsoleMessage) {
	// Chromium asks for this by itself when it shows a JSON reply.
	if strings.HasSuffix(message.URL, "/favicon.ico") {
		return
	}
	if message.Type == chromedp.ConsoleError || message.Type == chromedp.ConsoleWarning || message.IsException() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.complaints = append(b.complaints, message.Text+" at "+message.URL)
	}
}

// wantComplaint waits for one message with a text in the console, and excuses it.
func (b *browser) wantComplaint(text string) {
	b.t.Helper()
	eventually(b.t, "the console to say "+text, func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		i := slices.IndexFunc(b.complaints, func(each string) bool { return strings.Contains(each, text) })
		if i >= 0 {
			b.complaints = slices.Delete(b.complaints, i, i+1)
		}
		return i >= 0
	})
}

// wantRefusal excuses the message that Chromium logs for a response with an error status.
func (b *browser) wantRefusal(status int) {
	b.t.Helper()
	b.wantComplaint(fmt.Sprintf("status of %d (%s)", status, http.StatusText(status)))
}

func act[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	check(b.t, err)
	return result
}

// evaluate returns the value of an expression in the page, once any promise has settled.
func evaluate[T any](b *browser, expression string) T {
	b.t.Helper()
	return act(b, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

func (b *browser) location() string { return evaluate[string](b, "location.href") }
func (b *browser) text() string     { return evaluate[string](b, "document.body.innerText") }

// navigate takes a step and waits for the page that it leads to.
func (b *browser) navigate(what string, step chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	if _, err := chromedp.RunResponse(ctx, step); err != nil {
		b.t.Fatalf("%s: %v\n%s shows:\n%s", what, err, b.location(), b.text())
	}
}

func (b *browser) open(address string) {
	b.t.Helper()
	b.navigate("opening "+address, chromedp.Navigate(address))
}

// findScript defines how the helpers find what a person would: the first control in sight with a label, in the
// open dialog if there is one, and otherwise in the page's own part before the navigation.
const findScript = `const find = (selector, matches) => [":popover-open, dialog[open]", "main", "body"]
	.flatMap(scope => [...document.querySelector(scope)?.querySelectorAll(selector) ?? []])
	.find(each => each.checkVisibility() && matches(each));
const words = node => (node.getAttribute("aria-label") ?? node.textContent).trim().replace(/\s+/g, " ");
const control = label => find("button, a, summary", each => [words(each), words(each).replace(/ [\d,]+$/, "")].includes(label)) ?? find("a", each => words(each).startsWith(label + " "));
const field = label => find("input, select, textarea", each => [each, ...each.labels ?? []].some(named => words(named).startsWith(label)));`

// focus waits for the control or the field with a label, and gives it the focus.
func (b *browser) focus(kind, label string) {
	b.t.Helper()
	b.waitFor(fmt.Sprintf("(() => { %s const found = %s(%q); found?.focus(); return found === document.activeElement })()", findScript, kind, label))
}

// waitFor waits until an expression is true in the page.
func (b *browser) waitFor(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		ctx, cancel := context.WithDeadline(b.tab, deadline)
		holds, err := chromedp.Run(ctx, chromedp.Evaluate[bool]("Boolean("+expression+")")) // It fails while the page changes.
		if cancel(); holds {
			return
		} else if time.Now().After(deadline) {
			b.t.Fatalf("gave up waiting (%v) for %s\n%s shows:\n%s", err, strings.ReplaceAll(expression, findScript, ""), b.location(), b.text())
		}
	}
}

// await waits until the page shows every part, as a live region comes to.
func (b *browser) await(parts ...string) {
	b.t.Helper()
	for _, part := range parts {
		b.waitFor(fmt.Sprintf("document.body.innerText.includes(%q)", part))
	}
}

// press uses the button or link with a label, and waits for the page that it leads to. Like the helpers below, it
// uses the keyboard alone.
func (b *browser) press(label string) {
	b.t.Helper()
	b.focus("control", label)
	b.navigate("pressing "+label, chromedp.KeyEvent(kb.Enter))
}

// click is press for a button or a summary that stays on the page.
func (b *browser) click(label string) {
	b.t.Helper()
	b.focus("control", label)
	act(b, chromedp.KeyEvent(kb.Enter))
}

// confirm presses a button that must ask first, and agrees.
func (b *browser) confirm(label string) {
	b.t.Helper()
	b.click(label)
	b.waitFor(`document.activeElement.matches(":popover-open button") && document.activeElement.textContent === "Cancel"`)
	act(b, chromedp.KeyEvent(kb.Tab))
	b.navigate("confirming "+label, chromedp.KeyEvent(kb.Enter))
}

// fill types into the field with a label, in place of what it holds.
func (b *browser) fill(label, value string) {
	b.t.Helper()
	b.focus("field", label)
	evaluate[bool](b, "document.activeElement.select(), true")
	act(b, chromedp.Func(func(ctx context.Context, tab *chromedp.Target) error {
		_, err := cdp.Call(ctx, tab, input.InsertText, input.InsertTextParams{Text: value})
		return err
	}))
}

// choose picks an option of the list with a label, by typing its start.
func (b *browser) choose(label, option string) {
	b.t.Helper()
	b.focus("field", label)
	act(b, chromedp.KeyEvent(option))
	b.waitFor(fmt.Sprintf("document.activeElement.selectedOptions[0].text.startsWith(%q)", option))
}

// tick turns the checkbox with a label on or off.
func (b *browser) tick(label string) {
	b.t.Helper()
	b.focus("field", label)
	act(b, chromedp.KeyEvent(" "))
}

// see ends the test unless the page shows every part.
func (b *browser) see(parts ...string) {
	b.t.Helper()
	text := b.text()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			b.t.Fatalf("%s lacks %q. It shows:\n%s", b.location(), part, text)
		}
	}
}
