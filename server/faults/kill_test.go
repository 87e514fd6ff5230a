//go:build faults

package faults

import (
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/server/bench/rig"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store/pgtest"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

var kills = flag.Int("kills", 100, "how often to kill the gateway under load")

// stubbornChild runs a server beside a process that heeds neither its input nor SIGTERM, and notes both ids in a file.
const stubbornChild = `trap '' TERM HUP; sleep 600 </dev/null >/dev/null 2>&1 & echo $$ $! >>"$1"; exec "$0"`

func TestKillingTheGatewayLosesNothing(t *testing.T) {
	for _, engine := range []string{"sqlite", "postgres"} {
		t.Run(engine, func(t *testing.T) {
			var database string
			if engine == "postgres" {
				database = pgtest.NewServer(t).URL
			}
			n, idsFile := install(t, t.TempDir(), database), filepath.Join(t.TempDir(), "ids")
			child := rig.Stdio("stubborn", "/bin/sh", "-c", stubbornChild, built("everything-server"), idsFile)
			child.ConnectOnCreate = new(true)
			health := "/api/mcp/servers/" + n.must("POST", "/api/mcp/servers", string(wire.Marshal(child))).At("data.id") + "/health"
			load, random := startWriteLoad(n), rand.New(rand.NewPCG(1, 2))
			killAfter := func(longest time.Duration) {
				time.Sleep(time.Duration(random.Int64N(int64(longest))))
				if output := n.kill(); n.process.ExitCode() != -1 {
					t.Fatalf("the gateway had ended by itself:\n%.6000s", output)
				}
				Check(t, n.start())
			}
			for i := range *kills {
				n.must("GET", health, "") // It starts the child.
				load.awaitWrites(10)
				if killAfter(200 * time.Millisecond); i%5 == 0 {
					killAfter(200 * time.Millisecond) // While it starts.
				}
			}
			load.awaitWrites(10)
			load.judge()

			ids := strings.Fields(string(Must(os.ReadFile(idsFile))))
			if t.Logf("%d kills under load; %d child processes", *kills, len(ids)); len(ids) < 2**kills {
				t.Error("not every gateway had a child")
			}
			time.Sleep(2 * time.Second) // A group gets SIGKILL after one.
			for _, id := range slices.DeleteFunc(ids, func(id string) bool { return !isStubborn(id) }) {
				t.Errorf("the process %s was left", id)
				Check(t, syscall.Kill(Must(strconv.Atoi(id)), syscall.SIGKILL))
			}
		})
	}
}

// isStubborn tells a living child from a process that has been given its id since.
func isStubborn(id string) bool {
	command, _ := exec.Command("ps", "-o", "args=", "-p", id).Output() // It fails if there is none.
	return Alive(id) && (strings.HasPrefix(string(command), "sleep 600") || strings.Contains(string(command), builtDir))
}
