//go:build faults

package faults

import (
	"context"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolyard-mcp/toolyard/server/bench/rig"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/store/pgtest"
	"github.com/toolyard-mcp/toolyard/store/sqlitetest"
)

// installation is one gateway that a test kills and starts again, with the same data and at the same address.
type installation struct {
	t        *testing.T
	location store.Config
	URL, key string
	process  *rig.Server
	// isDown keeps clients from an address at which nothing of ours listens.
	isDown atomic.Bool
}

// install starts one on a PostgreSQL database, or with none, on SQLite.
func install(t *testing.T, dir, database string) *installation {
	n := &installation{t: t, location: store.Config{Dir: dir, Database: database, SecretKey: pgtest.SecretKey}}
	first := Must(rig.StartGateway(t.Context(), built("toolyard"), dir, n.environment()...))
	n.URL, n.key, n.process = first.URL, first.Key, first.Server
	t.Cleanup(func() {
		if output := n.process.Stop(); t.Failed() {
			t.Logf("the gateway last printed:\n%.6000s", output)
		}
	})
	return n
}

func (n *installation) environment() []string {
	return []string{"TOOLYARD_DATABASE=" + n.location.Database, "TOOLYARD_SECRET_KEY=" + n.location.SecretKey, "TOOLYARD_RATE_LIMIT=0"}
}

func (n *installation) command(args ...string) *exec.Cmd {
	cmd := rig.Command(context.WithoutCancel(n.t.Context()), built("toolyard"), append(args, "--data", n.location.Dir)...)
	cmd.Env = append(cmd.Env, n.environment()...)
	return cmd
}

// kill returns what the process printed.
func (n *installation) kill() string {
	n.isDown.Store(true)
	defer web.CloseIdleConnections()
	return n.process.Kill()
}

// start returns once a new process listens, which is before it opens its data.
func (n *installation) start() error {
	address := strings.TrimPrefix(n.URL, "http://")
	process, err := rig.StartAt(address, n.command("serve", "--offline", "--listen", address))
	if err == nil {
		n.process = process
		n.isDown.Store(false)
	}
	return err
}

// send has the status 0 while the gateway is down.
func (n *installation) send(key, method, path, body string) Reply {
	if n.isDown.Load() {
		return Reply{}
	}
	return send(key, method, n.URL+path, body)
}

// must makes a request as the operator, which has to succeed.
func (n *installation) must(method, path, body string) Reply {
	n.t.Helper()
	reply := n.send(n.key, method, path, body)
	if !isAcknowledged(reply) {
		n.t.Fatalf("%s %s: status %d: %.1000s", method, path, reply.Status, reply.Body)
	}
	return reply
}

func isAcknowledged(reply Reply) bool {
	return (reply.Status == http.StatusOK || reply.Status == http.StatusCreated) && !strings.Contains(reply.Body, `"isError":true`)
}

// stopAndOpen ends the gateway, has its whole database read and checked, and returns that.
func (n *installation) stopAndOpen() *store.Store {
	t := n.t
	if output := n.process.Stop(); n.process.ExitCode() != 0 {
		t.Fatalf("the gateway did not stop cleanly:\n%.6000s", output)
	}
	Must(rig.Output(n.command("backup", filepath.Join(t.TempDir(), "backup"))))
	if n.location.Database == "" {
		sqlitetest.WantIntact(t, filepath.Join(n.location.Dir, "toolyard.db"))
	}
	db := Must(store.Open(t.Context(), n.location))
	t.Cleanup(func() { Check(t, db.Close()) })
	return db
}
