//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

const (
	// patience bounds every wait. Only a failing test waits it out.
	patience = 30 * time.Second
)

// Absolute paths, set before the tests start.
var builtDir, nodeModules string

func built(program string) string   { return filepath.Join(builtDir, program) }
func fromNPM(program string) string { return filepath.Join(nodeModules, ".bin", program) }

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		log.Fatal(err)
	}
}

func runTests(m *testing.M) (err error) {
	ctx := context.Background()
	if _, err := rig.Output(rig.Command(ctx, "node", "-e", "process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)")); err != nil {
		return fmt.Errorf("these tests need Node 22 or later on PATH: %w", err)
	}
	if _, err := rig.Output(rig.Command(ctx, "npm", "ls")); err != nil {
		return fmt.Errorf("run npm ci in server/e2e, or use task e2e: %w", err)
	}
	if nodeModules, err = filepath.Abs("node_modules"); err != nil {
		return err
	}
	if builtDir, err = os.MkdirTemp("", "toolyard-e2e-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(builtDir) }()
	if err := rig.Build(ctx, builtDir, rig.Toolyard, rig.Mcpload, rig.ConformanceServer); err != nil {
		return err
	}
	m.Run() // Its status becomes the process's once TestMain returns.
	return nil
}

// startGateway runs a gateway until the test ends, when it must stop cleanly.
func startGateway(t *testing.T, data string, env ...string) *rig.Gateway {
	t.Helper()
	gateway, err := rig.StartGateway(t.Context(), built("toolyard"), data, env...)
	check(t, err)
	t.Cleanup(func() {
		if output := gateway.Stop(); gateway.ExitCode() != 0 || t.Failed() {
			t.Errorf("the gateway ended with status %d and printed:\n%s", gateway.ExitCode(), output)
		}
	})
	return gateway
}

// startServer runs a program that listens on the address it is given until the test ends, and returns its origin.
func startServer(t *testing.T, command func(address string) *exec.Cmd) string {
	t.Helper()
	server, err := rig.Start(command)
	check(t, err)
	t.Cleanup(func() { server.Stop() })
	return server.URL
}

func addServer(t *testing.T, gateway *rig.Gateway, definition api.NewServer) (id string) {
	t.Helper()
	id, err := gateway.Add(t.Context(), definition)
	check(t, err)
	return id
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Errorf("got %q, want it to contain %q", got, part)
	}
}

// eventually tries until it succeeds.
func eventually(t *testing.T, what string, try func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !try(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
