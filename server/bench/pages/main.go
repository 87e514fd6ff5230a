// Command pages times the console's pages with 25,000 tools and a million rows in the log, and fails past 50 ms.
//
// It finds them by following links from the overview, in the real binary. It needs an otherwise idle machine.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/net/html"

	"github.com/toolyard-mcp/toolyard/server/bench/load"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

const (
	limitMs = 50
	rounds  = 5
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "pages:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "toolyard-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := rig.Build(ctx, dir, rig.Toolyard, rig.Mcpload); err != nil {
		return err
	}
	binary, data := filepath.Join(dir, "toolyard"), filepath.Join(dir, "data")
	gateway, err := rig.StartGateway(ctx, binary, data, "TOOLYARD_LOG_ROWS=2000000") // Pruning must not take rows before they are counted.
	if err != nil {
		return err
	}
	defer gateway.Stop()
	sources, err := addSources(ctx, gateway, filepath.Join(dir, "mcpload"))
	if err == nil {
		err = rig.FillLog(ctx, data, sources, 1_000_000)
	}
	if err != nil {
		return err
	}
	link, err := rig.Output(rig.Command(ctx, binary, "login-link", "--data", data))
	if err != nil {
		return err
	}
	jar, _ := cookiejar.New(nil) // It has no options that could be wrong.
	b := browser{&http.Client{Jar: jar}, gateway.URL}
	if err := b.awaitCharts(ctx, strings.TrimPrefix(link, gateway.URL)); err != nil {
		return err
	}
	draft, err := b.furnish(ctx)
	if err != nil {
		return err
	}
	// No link leads to a search, or to an import that is under way.
	return b.crawl(ctx, "/", "/activity?tool=none", "/activity?outcome=timeout", "/activity?outcome=failed&action=write", "/tools?q=read+item",
		"/apis/"+sources[0]+"?q=item+21999", "/servers/"+sources[1]+"/tools?q=none", "/compositions/tools?q=read+item", draft, draft+"?q=item+21999")
}

type browser struct {
	client *http.Client
	origin string
}

func (b browser) get(ctx context.Context, path string) (body string, took time.Duration, err error) {
	start := time.Now()
	body, _, err = b.send(ctx, http.MethodGet, path, nil)
	return body, time.Since(start), err
}

// send returns the page that a request ends at, and its path.
func (b browser) send(ctx context.Context, method, path string, form url.Values) (body, end string, err error) {
	request, err := http.NewRequestWithContext(ctx, method, b.origin+path, strings.NewReader(form.Encode()))
	if err != nil {
		return "", "", err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := b.client.Do(request)
	if err != nil {
		return "", "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK || response.Request.URL.Path == "/login" {
		err = errors.Join(err, fmt.Errorf("%s ended at %s with %s", path, response.Request.URL.Path, response.Status))
	}
	return string(text), response.Request.URL.Path, err
}

// awaitCharts signs in, and waits until the log has been counted, which happens once after a start.
func (b browser) awaitCharts(ctx context.Context, signIn string) error {
	start := time.Now()
	body, _, err := b.get(ctx, signIn)
	for ; err == nil && !strings.Contains(body, "<strong>1,000,000</strong>"); body, _, err = b.get(ctx, "/?period=week") {
		if time.Sleep(250 * time.Millisecond); time.Since(start) > time.Minute {
			return errors.New("the overview did not count a million calls")
		}
	}
	fmt.Printf("The first view had the log counted in %.1f s.\n\n", time.Since(start).Seconds())
	return err
}

// particular matches the part of a path that names one of many things.
var particular = regexp.MustCompile(`^(/(?:tools|tasks|approvals|reference(?:/schemas)?)/)(?:[^/]*[_-][^/]*|[a-z]*[A-Z][^/]*)$`)

// kindOf is the same for addresses that differ only in a tool, a task, an approval, an operation or the values of their query.
func kindOf(address *url.URL) string {
	query := address.Query()
	return particular.ReplaceAllString(address.Path, "$1*") + "?" + strings.Join(slices.Sorted(maps.Keys(query)), "&") + query.Get("period")
}

func (b browser) crawl(ctx context.Context, queue ...string) (failure error) {
	seen := map[string]bool{}
	var medians []float64
	for ; len(queue) > 0; queue = queue[1:] {
		var body string
		var times []float64
		for range rounds {
			text, took, err := b.get(ctx, queue[0])
			if body, times = text, append(times, took.Seconds()*1000); err != nil {
				failure = errors.Join(failure, err)
				break
			}
		}
		median := load.Median(times)
		medians = append(medians, median)
		if fmt.Printf("%6.1f ms  %.110s\n", median, queue[0]); median > limitMs {
			failure = errors.Join(failure, fmt.Errorf("%s is over %d ms", queue[0], limitMs))
		}
		for _, address := range linksIn(body) {
			if kind := kindOf(address); !seen[kind] {
				seen[kind], queue = true, append(queue, address.RequestURI())
			}
		}
	}
	fmt.Printf("\n%d pages: the median took %.1f ms, and the slowest %.1f ms.\n", len(medians), load.Median(medians), slices.Max(medians))
	return failure
}

// linksIn returns those to the gateway's own pages.
func linksIn(page string) (links []*url.URL) {
	root, _ := html.Parse(strings.NewReader(page)) // Reading a string cannot fail.
	for node := range root.Descendants() {
		if node.Data != "a" || slices.ContainsFunc(node.Attr, func(a html.Attribute) bool { return a.Key == "download" }) {
			continue
		}
		for _, attribute := range node.Attr {
			if address, err := url.Parse(attribute.Val); attribute.Key == "href" && err == nil && address.Host == "" && address.Path != "" {
				links = append(links, address)
			}
		}
	}
	return links
}
