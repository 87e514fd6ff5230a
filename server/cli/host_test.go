package cli_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
)

// runningHost is a toolyard host process.
type runningHost struct {
	t       *testing.T
	command *exec.Cmd
	mu      sync.Mutex
	output  bytes.Buffer
}

func (s shell) startHost(flags ...string) *runningHost {
	s.t.Helper()
	h := &runningHost{t: s.t, command: s.command(append([]string{"host"}, flags...)...)}
	h.command.Stdout, h.command.Stderr = h, h
	check(s.t, h.command.Start())
	s.t.Cleanup(h.stop)
	return h
}

func (h *runningHost) Write(text []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.output.Write(text)
}

func (h *runningHost) String() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.output.String()
}

func (h *runningHost) prints(text string) {
	h.t.Helper()
	eventually(h.t, h.String, text)
}

func (h *runningHost) stop() {
	if h.command.ProcessState == nil {
		_ = h.command.Process.Signal(syscall.SIGTERM)
		if err := h.command.Wait(); err != nil {
			h.t.Errorf("host: %v\n%s", err, h)
		}
	}
}

// eventually looks until the text is there.
func eventually(t *testing.T, look func() string, wanted string) {
	t.Helper()
	for deadline := time.Now().Add(patience / 2); ; time.Sleep(50 * time.Millisecond) {
		if seen := look(); strings.Contains(seen, wanted) {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("%q did not come in:\n%s", wanted, seen)
		}
	}
}

func (s shell) hosts() []api.Host { return parse[[]api.Host](s.t, s.ok("host", "list", "--json")) }

// onlyHost waits until a host is online, and returns it.
func (s shell) onlyHost() api.Host {
	s.t.Helper()
	eventually(s.t, func() string { return s.ok("host", "list", "--json") }, `"online": true`)
	hosts := s.hosts()
	equal(s.t, len(hosts), 1)
	return hosts[0]
}

// sameAddress gives the flags with which a gateway comes back where it was.
func (s shell) sameAddress() []string {
	return []string{"--listen", strings.TrimPrefix(s.profile().URL, "http://")}
}

func (s shell) managing(gateway shell) shell {
	return s.with("TOOLYARD_KEY=" + gateway.profile().ManageKey)
}

func TestAHostEnrollsOnceAndKeepsOnlyItsOwnCredential(t *testing.T) {
	s, laptop := newShell(t), anotherShell(t)
	s.serve()(syscall.SIGTERM)
	server := s.profile().URL
	contains(t, laptop.fails("host"), "cli.json does not exist", "--server")
	contains(t, laptop.fails("host", "--server", server), "not enrolled", "toolyard host add NAME")

	first := laptop.managing(s).startHost("--server", server, "--name", "laptop")
	first.prints("keeps trying")
	stop := s.serve(s.sameAddress()...)
	enrolled := s.onlyHost()
	equal(t, enrolled.Name, "laptop")
	equal(t, enrolled.Shared, false)
	saved := laptop.path("data", "host", "gateway.json")
	equal(t, mode(saved), 0o600)
	contains(t, read(saved), server, "tyh_")
	lacks(t, read(saved)+first.String(), s.profile().ManageKey)
	lacks(t, first.String(), "tyh_")

	check(t, os.Rename(saved, saved+".aside"))
	contains(t, laptop.managing(s).fails("host", "--server", server), "another host is using")
	check(t, os.Rename(saved+".aside", saved))
	first.stop()

	stop(syscall.SIGTERM)
	second := laptop.startHost()
	second.prints("keeps trying")
	s.serve(s.sameAddress()...)
	equal(t, s.onlyHost().ID, enrolled.ID)
	second.stop()

	third := laptop.managing(s).startHost("--server", server+"/mcp", "--share")
	third.prints("msg=connected")
	third.prints("change nothing")
	equal(t, s.onlyHost(), enrolled)
}

func TestARemovedHostEndsAndEnrollsAnewOnlyWhenStartedWithAKey(t *testing.T) {
	s, laptop := newShell(t), anotherShell(t)
	s.serve()
	server := s.profile().URL
	running := laptop.developer().managing(s).startHost("--server", server)
	old := s.onlyHost()
	equal(t, old.Name, must(os.Hostname()))
	release := filepath.Join(t.TempDir(), "release")
	s.ok("call", "workspaces_create", `{"name":"Busy","command":"until [ -e `+release+` ]; do sleep 0.05; done; exit"}`)
	s.ok("host", "remove", old.ID)
	running.prints("does not know this host's credential")
	check(t, os.WriteFile(release, nil, 0o600))
	running.prints("refused this host's credential")
	equal(t, running.command.Wait() != nil, true)
	contains(t, laptop.fails("host"), "was removed", "TOOLYARD_KEY", "toolyard host --server "+server)
	contains(t, s.ok("host", "list"), "You have no hosts")

	laptop.managing(s).startHost("--server", server, "--share").prints("Every member of Default now has a shell on it")
	again := s.onlyHost()
	equal(t, again.Shared && again.ID != old.ID, true)
}

func TestASecondMachineCannotTakeAHostsPlace(t *testing.T) {
	s := newShell(t)
	s.serve()
	credential := "TOOLYARD_KEY=" + parse[api.Host](t, s.ok("host", "add", "original", "--json")).Credential
	first := anotherShell(t).with(credential).startHost("--server", s.profile().URL)
	first.prints("msg=connected")
	s.onlyHost()
	clone := anotherShell(t).with(credential).startHost("--server", s.profile().URL)
	clone.prints("another machine is connected")
	equal(t, strings.Contains(first.String(), "not connected"), false)
	first.stop()
	clone.prints("msg=connected")
}

func TestAHostBesideItsGatewayNeedsNoFlag(t *testing.T) {
	s := newShell(t)
	s.serve()
	s.ok("org", "create", "Lab")
	contains(t, s.fails("host", "--org", "absent"), "not a member")
	s.startHost("--org", "Lab", "--name", "beside")
	s.onlyHost()
	contains(t, s.ok("host", "list"), "yes no Lab beside")
}

func TestAHostsCredentialGoesToNoOtherURL(t *testing.T) {
	s, laptop := newShell(t), anotherShell(t)
	s.serve()
	server, credential := s.profile().URL, s.line("host", "add", "build box")
	first := laptop.with("TOOLYARD_KEY="+credential).startHost("--server", server)
	s.onlyHost()
	first.prints("msg=connected")
	first.stop()
	laptop.with("TOOLYARD_KEY="+credential).fails("host", "list", "--server", server)

	var requests atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer other.Close()
	contains(t, laptop.fails("host", "--server", other.URL), "enrolled at "+server, "no other URL")
	equal(t, requests.Load(), 0)

	// A mistyped credential does not replace the saved one, and a cli.json does not move it.
	contains(t, laptop.with("TOOLYARD_KEY=tyh_mistyped").fails("host", "--server", server), "refused")
	laptop.write("data/cli.json", `{"url":"`+other.URL+`","manageKey":"ty_manage"}`)
	laptop.startHost().prints("msg=connected")
	equal(t, requests.Load(), 0)
}

func TestAHostRefusesPlainHTTPOffLoopback(t *testing.T) {
	s, laptop := newShell(t), anotherShell(t)
	stop := s.serve()
	// The name is never looked up: this proxy takes every request for it to the test's gateway.
	const server = "http://gateway.test"
	target := must(url.Parse(s.profile().URL))
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(target) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	t.Cleanup(proxy.Close)
	laptop = laptop.with("HTTP_PROXY=" + proxy.URL)
	contains(t, laptop.managing(s).fails("host", "--server", server), "plain http", "--allow-http")
	equal(t, len(s.hosts()), 0)

	stop(syscall.SIGTERM)
	first := laptop.managing(s).startHost("--server", server, "--allow-http")
	first.prints("502")
	s.serve(s.sameAddress()...)
	first.prints("msg=connected")
	first.stop()
	laptop.startHost().prints("msg=connected")
}

func TestManagingHosts(t *testing.T) {
	s := newShell(t)
	s.serve()
	colleague := s.invite("Member", "member@example.com")
	equal(t, strings.HasPrefix(s.line("host", "add", "build box"), "tyh_"), true)
	equal(t, len(colleague.hosts()), 0)
	contains(t, colleague.fails("host", "share", "build box"), `no host "build box"`)

	contains(t, s.ok("host", "share", "Build Box"), "Every member of Default", "shell", "OS user")
	equal(t, s.ok("host", "rename", "build box", "builder"), "Renamed it to builder.\n")
	contains(t, colleague.ok("host", "list"), "no yes Default builder")
	contains(t, colleague.fails("host", "remove", "builder"), "only the user who enrolled")
	contains(t, s.ok("host", "unshare", "builder"), "Stopped sharing builder with Default")
	equal(t, len(colleague.hosts()), 0)

	s.line("host", "add", "builder", "--share")
	contains(t, s.fails("host", "remove", "builder"), "ambiguous")
	s.ok("host", "remove", colleague.hosts()[0].ID)
	equal(t, len(s.hosts()), 1)
}
