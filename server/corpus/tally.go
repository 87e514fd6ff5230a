package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// particulars matches what varies between messages of one kind: quoted text, URLs, references and long numbers.
var particulars = regexp.MustCompile("\"(\\\\.|[^\"\\\\])*\"|\\B'[^']*'|`[^`]*`|“[^”]*”|\\{[^{}\\s\"]*\\}|https?://[^\\s,]*|\\S*#/\\S*|\\b\\d{4,}\\b")

// kindOf reduces a message to what it has in common with others like it.
func kindOf(message string) string {
	line, _, _ := strings.Cut(message, "\n")
	return fmt.Sprintf("%.160s", particulars.ReplaceAllString(line, "…"))
}

// tally counts findings by kind. It may be added to concurrently.
type tally struct {
	mu    sync.Mutex
	total int
	// kinds holds, for each kind, its findings by document.
	kinds map[string]map[string][]string
}

// add records a finding in a document. The place is an operation or a tool, or empty.
func (t *tally) add(d document, place string, f finding) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.kinds == nil {
		t.kinds = map[string]map[string][]string{}
	}
	if t.kinds[f.kind] == nil {
		t.kinds[f.kind] = map[string][]string{}
	}
	t.total++
	example := fmt.Sprintf("%.200s: %.400s", place, strings.ReplaceAll(f.detail, "\n", " "))
	t.kinds[f.kind][d.name] = append(t.kinds[f.kind][d.name], example)
}

// print lists the kinds, commonest first, each with examples from different documents.
func (t *tally) print(heading string, examples int) {
	fmt.Printf("\n%s: %d\n", heading, t.total)
	counts := map[string]int{}
	for kind, documents := range t.kinds {
		for _, found := range documents {
			counts[kind] += len(found)
		}
	}
	for _, kind := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
		names := slices.Sorted(maps.Keys(t.kinds[kind]))
		fmt.Printf("%7d  %s (documents: %d)\n", counts[kind], kind, len(names))
		for _, name := range names[:max(0, min(examples, len(names)))] {
			fmt.Printf("%9s  %s %s\n", "", name, t.kinds[kind][name][0])
		}
	}
}

// progress reports on standard error every few seconds. It may be advanced concurrently.
type progress struct {
	mu           sync.Mutex
	done, total  int
	start, shown time.Time
}

func newProgress(total int) *progress {
	return &progress{total: total, start: time.Now(), shown: time.Now()}
}

func (p *progress) advance(d document) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.done++; p.done == p.total || time.Since(p.shown) > 5*time.Second {
		p.shown = time.Now()
		fmt.Fprintf(os.Stderr, "%4.0f s  %d of %d  %s\n", time.Since(p.start).Seconds(), p.done, p.total, d.name)
	}
}

func percent(part, whole int) float64 { return 100 * float64(part) / float64(max(whole, 1)) }
