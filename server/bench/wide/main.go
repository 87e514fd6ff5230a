// Command wide times each feature through MCP of both eras, REST and the command line, on a small input and on a
// large one, and prints Markdown tables. Every reply is checked. It needs Linux and an otherwise idle machine.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

type part struct {
	name string
	run  func(*bench)
}

var parts = []part{
	{"calls", (*bench).calls}, {"catalog", (*bench).catalog}, {"api", (*bench).api},
	{"users", (*bench).users}, {"log", (*bench).log},
	{"start", (*bench).start}, // It comes last, since it leaves the gateways stopped.
}

// bench is one run. After the first failure, every step does nothing.
type bench struct {
	ctx                    context.Context
	dir, binary, documents string
	length                 time.Duration
	fence                  *rig.Fence
	// sites holds the gateways that have been seeded, by name, for the parts to share.
	sites map[string]*site
	err   error
	// missed holds the limits that were not met.
	missed error
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "wide:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	b := &bench{sites: map[string]*site{}}
	var names []string
	for _, each := range parts {
		names = append(names, each.name)
	}
	chosen := flag.String("parts", strings.Join(names, ","), "the parts to run")
	flag.StringVar(&b.documents, "documents", "", "the directory that .ci/documents prints, for the parts api and start")
	flag.StringVar(&b.binary, "binary", "", "measure this toolyard in place of building one")
	flag.DurationVar(&b.length, "length", 100*time.Millisecond, "how long each step is repeated")
	flag.Parse()
	wanted := strings.Split(*chosen, ",")
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			return fmt.Errorf("-parts takes some of %s, not %q", strings.Join(names, ","), name)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if b.dir, err = os.MkdirTemp("", "toolyard-bench-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.dir) }()
	programs := []string{rig.Mcpload}
	if b.binary == "" {
		b.binary, programs = filepath.Join(b.dir, "toolyard"), append(programs, rig.Toolyard)
	}
	b.ctx, b.fence, b.err = ctx, rig.StartFence(), rig.Build(ctx, b.dir, programs...)
	defer b.fence.Close()
	for _, each := range parts {
		if b.err == nil && slices.Contains(wanted, each.name) {
			each.run(b)
		}
	}
	for _, s := range b.sites {
		s.close()
	}
	return errors.Join(b.err, b.missed, b.fence.Err())
}

// check keeps the first failure, and reports whether there has been none.
func (b *bench) check(err error) bool {
	if b.err == nil {
		b.err = err
	}
	return b.err == nil
}
