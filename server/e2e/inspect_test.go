//go:build e2e

package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

var screenshots = flag.String("screenshots", "", "save a picture of every page in this `directory`")

const phoneWidth, desktopWidth, screenHeight = 360, 1280, 800

// inspect checks that the page fits a phone and a desktop, follows the colour scheme, and has nothing that axe-core
// finds serious. It leaves the page light and wide.
func (b *browser) inspect(name string) {
	b.t.Helper()
	backgrounds := map[string]string{}
	for _, scheme := range []string{"dark", "light"} {
		act(b, chromedp.Func(func(ctx context.Context, tab *chromedp.Target) error {
			features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
			_, err := cdp.Call(ctx, tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
			return err
		}))
		backgrounds[scheme] = evaluate[string](b, "getComputedStyle(document.body).backgroundColor")
		for _, width := range []int64{phoneWidth, desktopWidth} {
			act(b, chromedp.EmulateViewport(width, screenHeight))
			// No real window has two sizes within one frame, and a page that follows its size would miss one.
			evaluate[bool](b, "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))")
			if got := evaluate[int64](b, "document.documentElement.scrollWidth"); got > width {
				b.t.Errorf("the %s page is %d pixels wide on a screen of %d", name, got, width)
			}
			// Two runs see both schemes and both widths.
			if (scheme == "dark") == (width == phoneWidth) {
				b.audit(fmt.Sprintf("%s page (%s, %d pixels)", name, scheme, width))
			}
			if *screenshots != "" {
				check(b.t, os.MkdirAll(*screenshots, 0o700))
				file := filepath.Join(*screenshots, fmt.Sprintf("%s-%s-%d.png", name, scheme, width))
				check(b.t, os.WriteFile(file, act(b, chromedp.FullScreenshot(100)), 0o600))
			}
		}
	}
	if backgrounds["light"] == backgrounds["dark"] {
		b.t.Errorf("the %s page has the background %s in both colour schemes", name, backgrounds["dark"])
	}
}

// audit fails the test for each serious or critical finding of axe-core.
func (b *browser) audit(what string) {
	b.t.Helper()
	if !evaluate[bool](b, `"axe" in window`) {
		source, err := os.ReadFile(filepath.Join(nodeModules, "axe-core", "axe.min.js"))
		check(b.t, err)
		evaluate[bool](b, string(source)+";true")
	}
	for _, finding := range evaluate[[]string](b, `axe.run({preload: false, resultTypes: ["violations"]}).then(({violations}) => violations
		.filter(({impact}) => impact === "serious" || impact === "critical")
		.map(({id, nodes}) => id + " at " + nodes.length + " places, first " + nodes[0].html + ": " + nodes[0].failureSummary))`) {
		b.t.Errorf("axe-core on the %s: %s", what, finding)
	}
}
