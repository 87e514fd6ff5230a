package cli_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
)

func TestServeKeepsItsKeysAndServersAcrossRestarts(t *testing.T) {
	s := newShell(t)
	contains(t, s.fails("status"), "cli.json does not exist", "toolyard serve")
	stop := s.serve()
	first := s.profile()
	equal(t, mode(s.path("data", "cli.json")), 0o600)
	s.ok("add", "demo", "--", "fixture")

	stop(syscall.SIGTERM)
	contains(t, s.fails("status"), "cannot reach the gateway at "+first.URL, "toolyard serve")
	check(t, os.Chmod(s.path("data", "cli.json"), 0o644))
	s.serve()
	equal(t, mode(s.path("data", "cli.json")), 0o600)
	equal(t, s.profile().ManageKey, first.ManageKey)
	equal(t, s.profile().MCPKey, first.MCPKey)
	equal(t, s.ok("call", "demo__echo"), "{}\n")
}

// On a full disk, writing it would stop the start.
func TestAnUnchangedProfileIsNotWrittenAgain(t *testing.T) {
	s := newShell(t)
	s.serve()(syscall.SIGTERM)
	before := must(os.Stat(s.path("data", "cli.json")))
	s.serve("--listen", strings.TrimPrefix(s.profile().URL, "http://"))
	equal(t, os.SameFile(before, must(os.Stat(s.path("data", "cli.json")))), true)
}

func TestSecondServerOnSQLiteIsRefused(t *testing.T) {
	s := newShell(t).onSQLite()
	s.serve()
	first := s.profile()
	contains(t, s.fails("serve", "--listen", "127.0.0.1:0"), "another server is using")
	contains(t, s.fails("serve", "--listen", "127.0.0.1:0", "--database", "other.db"), "another server is using")
	check(t, os.Symlink(s.path("data", "toolyard.db"), s.path("link.db")))
	contains(t, s.fails("serve", "--listen", "127.0.0.1:0", "--data", "other", "--database", "link.db"), "another server is using")
	equal(t, s.profile(), first)
}

func TestServeOffLoopbackNeedsAPublicURL(t *testing.T) {
	contains(t, newShell(t).fails("serve", "--listen", "192.0.2.1:0"), "--public-url is required")
}

func TestChildrenEndWhenTheGatewayIsKilled(t *testing.T) {
	s := newShell(t)
	stop := s.serve()
	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	defer listener.Close()
	s.ok("add", "demo", "--", "fixture", "linger", listener.Addr().String())
	leash := must(listener.Accept())
	defer leash.Close()

	stop(syscall.SIGKILL)
	check(t, leash.SetDeadline(time.Now().Add(patience)))
	_, err := leash.Read(make([]byte, 1))
	equal(t, err, io.EOF)
}

func TestDataDirectoryComesFromAFlagAnywhereOrTheDefault(t *testing.T) {
	s := newShell(t)
	s.serve()
	elsewhere := s.with("TOOLYARD_DATA=", "XDG_DATA_HOME="+s.path("share"))
	equal(t, elsewhere.ok("--data", "data", "status", "--json"), "[]\n")
	equal(t, elsewhere.ok("status", "--json", "--data", "~/data"), "[]\n")
	contains(t, elsewhere.fails("status"), s.path("share", "toolyard", "cli.json"))
	contains(t, s.with("TOOLYARD_DATA=").fails("status"), s.home)
}

func TestKeys(t *testing.T) {
	s := newShell(t)
	early := strings.TrimSuffix(s.ok("key", "create", "--scopes", "mcp,manage", "--name", "early"), "\n")
	stop := s.serve()
	late := strings.TrimSuffix(s.ok("key", "create"), "\n")
	remote := s.with("TOOLYARD_DATA="+s.path("none"), "TOOLYARD_SERVER="+s.profile().URL+"/mcp")
	remote.with("TOOLYARD_KEY=" + early).ok("status")
	remote.with("TOOLYARD_KEY=" + late).ok("tools")
	contains(t, remote.with("TOOLYARD_KEY="+late).fails("status"), "manage")

	listing := s.ok("key", "list")
	contains(t, listing, "manage,mcp", "early")
	lacks(t, listing, early, late)
	keys := parse[[]api.Key](t, s.ok("key", "list", "--json"))
	revoke := func(value string) {
		s.ok("key", "revoke", keys[slices.IndexFunc(keys, func(key api.Key) bool { return strings.HasPrefix(value, key.Prefix) })].ID)
	}
	revoke(early)
	remote.with("TOOLYARD_KEY=" + early).fails("status")
	s.fails("key", "revoke", "key_unknown")

	// Only the commands that call tools use the mcp key.
	revoke(s.profile().MCPKey)
	s.ok("status")
	contains(t, s.fails("tools"), "Restart toolyard serve")
	stop(syscall.SIGTERM)
	s.serve()
	s.ok("tools")
}

func TestKeysGoToNoOtherURL(t *testing.T) {
	s := newShell(t)
	var keysSeen atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		keysSeen.Add(int32(len(r.Header["Authorization"])))
	}))
	defer other.Close()
	redirecting := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer redirecting.Close()
	s.write("data/cli.json", `{"url":"`+redirecting.URL+`","manageKey":"ty_manage","mcpKey":"ty_mcp"}`)

	contains(t, s.fails("status"), "keys do not follow redirects")
	contains(t, s.fails("status", "--server", other.URL), "TOOLYARD_KEY")
	contains(t, s.fails("stdio", "--server", other.URL), "TOOLYARD_KEY")
	lacks(t, s.ok("setup", "cursor", "--server", other.URL), "ty_")
	s.stdin = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	contains(t, s.ok("stdio"), `"id":1,"error"`)
	equal(t, keysSeen.Load(), 0)
}
