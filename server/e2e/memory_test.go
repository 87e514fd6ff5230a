//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

// A second server with resources is there so that the gateway has to route by name and by URI.
func TestMemoryIsSharedBetweenClients(t *testing.T) {
	const graph = "memory://knowledge-graph"
	forEachClient(t, func(t *testing.T, kind clientKind) {
		file := filepath.Join(t.TempDir(), "memory.jsonl")
		memory := rig.Stdio("memory", fromNPM("mcp-server-memory"))
		memory.Env = &api.Env{"MEMORY_FILE_PATH": file}
		gateway := startGateway(t, t.TempDir())
		addServer(t, gateway, rig.Stdio("other", built("everything-server")))
		addServer(t, gateway, memory)
		watcher, writer := kind.connect(t, gateway, t.TempDir()), goHandshake.connect(t, gateway, t.TempDir())

		watcher.call(t, "memory__create_entities", `{"entities":[{"name":"shed","entityType":"place","observations":["has a lathe"]}]}`)
		wantText(t, writer.call(t, "memory__search_nodes", `{"query":"lathe"}`), "shed")
		wantText(t, watcher.read(t, graph), "has a lathe")
		saved, err := os.ReadFile(file)
		check(t, err)
		wantText(t, string(saved), "has a lathe")

		check(t, watcher.Subscribe(bounded(t), &mcp.SubscribeParams{URI: graph}))
		changes := 0
		eventually(t, "news of another client's change", func() bool {
			changes++
			writer.call(t, "memory__add_observations", fmt.Sprintf(`{"observations":[{"entityName":"shed","contents":["visit %d"]}]}`, changes))
			return watcher.heard.has("notifications/resources/updated", graph)
		})
		if writer.heard.has("notifications/resources/updated") {
			t.Error("a client that did not subscribe got an update")
		}
	})
}
