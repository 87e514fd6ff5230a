// Command corpus imports published OpenAPI documents through the real gateway, and fails if the tools that
// come out break a rule. With -wire it calls the tools instead, and has kin-openapi judge each request.
//
// It shares no code with the importer. The documents name real hosts, so the gateway gets only their text and
// a loopback base URL, and runs behind a proxy that refuses everything and fails the run if it is used.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

type options struct {
	documents, match string
	sample, examples int
	wire, alarms     bool
	seed             uint64
}

func main() {
	var o options
	flag.StringVar(&o.documents, "documents", "", "the node_modules folder that .ci/documents prints")
	flag.StringVar(&o.match, "match", "", "take only the documents whose names contain this")
	flag.IntVar(&o.sample, "sample", 0, fmt.Sprintf("take this many documents, evenly spread (default all, or %d with -wire)", wireSample))
	flag.IntVar(&o.examples, "examples", 1, "examples to print for each kind of finding")
	flag.BoolVar(&o.wire, "wire", false, "call the tools, and validate their requests against the documents")
	flag.BoolVar(&o.alarms, "alarms", false, "also score the tools, and count the findings of hidden text and of orders to the model")
	flag.Uint64Var(&o.seed, "seed", 1, "seed of the arguments for -wire")
	flag.Parse()
	debug.SetGCPercent(300) // Compiling schemas makes garbage, and collecting it takes a core from the gateway.
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "corpus:", err)
		os.Exit(1)
	}
}

func run(o options) error {
	if o.documents == "" || o.sample < 0 || flag.NArg() > 0 {
		return errors.New("give -documents, or use task corpus; -sample must not be negative; choose documents with -match")
	}
	documents, err := findDocuments(o.documents)
	if err != nil {
		return err
	}
	documents = slices.DeleteFunc(documents, func(d document) bool { return !strings.Contains(d.name, o.match) })
	if len(documents) == 0 {
		return fmt.Errorf("no document's name contains %q", o.match)
	}
	if o.wire && o.sample == 0 {
		o.sample = wireSample
	}
	documents = spread(documents, o.sample)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "toolyard-corpus-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := rig.Build(ctx, dir, rig.Toolyard); err != nil {
		return err
	}
	fence := rig.StartFence()
	defer fence.Close()
	gateway, err := rig.StartGateway(ctx, filepath.Join(dir, "toolyard"), filepath.Join(dir, "data"), fence.Env()...)
	if err != nil {
		return err
	}
	if o.wire {
		err = checkWire(ctx, gateway, fence, documents, o)
	} else {
		err = checkImports(ctx, gateway, fence, documents, o)
	}
	if output := gateway.Stop(); gateway.ExitCode() != 0 {
		err = errors.Join(err, fmt.Errorf("the gateway ended with status %d and printed:\n%.8000s", gateway.ExitCode(), output))
	}
	return errors.Join(err, fence.Err())
}
