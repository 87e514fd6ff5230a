package cli_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/toolyard-mcp/toolyard/gen/api"
)

var approveCommand = regexp.MustCompile(`toolyard approvals approve (\w+)`)

// held makes a call that must be held, and returns its approval's id.
func (s shell) held(args ...string) string {
	s.t.Helper()
	stdout, stderr, err := s.run(append([]string{"call"}, args...)...)
	equal(s.t, fmt.Sprint(stdout, err), "exit status 75")
	id := approveCommand.FindStringSubmatch(stderr)[1]
	contains(s.t, stderr, "has not run", "Decide at http://127.0.0.1:", "/approvals/"+id)
	return id
}

func TestHeldCallsAreShownAndDecided(t *testing.T) {
	s := newShell(t)
	s.serve()
	contains(t, s.ok("add", "demo", "--approval", "writes", "--", "fixture"), "Calls to 7 tools wait for approval")
	s.ok("add", "other", "--no-connect", "--", "fixture")
	contains(t, s.ok("approvals"), "No call waits")

	const arguments = `{"n":9007199254740993,"text":"a\u202eb\u001b[2J"}`
	id := s.held("demo__echo", arguments)
	equal(t, s.held("demo__echo", arguments), id)
	listing := s.ok("approvals")
	contains(t, listing, id+" pending demo__echo Operator", `{ "n": 9007199254740993, "text": "a\u202eb\u001b[2J" }`)
	lacks(t, listing, "(cut)")
	contains(t, s.ok("status"), "A call of demo__echo waits", id)
	contains(t, s.ok("status", "demo"), "Approval: writes (holds 7 tools)", id)
	lacks(t, s.ok("status", "other"), id)
	contains(t, s.ok("approvals", "approve", id), "Approved")
	lacks(t, s.ok("status"), id)
	contains(t, s.ok("call", "demo__echo", arguments), "9007199254740993")
	contains(t, s.fails("approvals", "deny", id), "it is used")
	equal(t, s.ok("approvals", "--json"), "[]\n")
	contains(t, s.ok("approvals", "--all"), id+" used")

	padding := strings.Repeat("x", 100)
	long := s.held("demo__echo", "text="+padding+"\u200b\U000e0041end")
	contains(t, s.ok("approvals"), `(cut) { "text": "xxx`, "are not whole")
	shown := s.ok("approvals", "show", long)
	equal(t, strings.Contains(shown, "{\n  \"text\": \""+padding+`\u200b\udb40\udc41end"`+"\n}\n"), true)
	contains(t, shown, "Status: pending", "approvals deny "+long)
	contains(t, s.ok("approvals", "revoke", long), "Its call has not run")
	equal(t, parse[api.Approval](t, s.ok("approvals", "show", long, "--json")).Status, api.ApprovalStatusWithdrawn)

	s.ok("approvals", "deny", s.held("demo__echo", arguments))
	contains(t, s.fails("call", "demo__echo", arguments), "was denied")
	for _, unknown := range []string{"", "absent"} {
		contains(t, s.fails("approvals", "approve", unknown), "there is no approval")
	}
}

func TestAllowancesAreListedAndRevoked(t *testing.T) {
	s := newShell(t)
	s.serve()
	s.ok("add", "demo", "--approval", "all", "--", "fixture")
	for span, words := range map[string]string{"hour": "until 2", "always": "always"} {
		id := s.held("demo__echo", "n=1")
		contains(t, s.ok("approvals", "approve", id, "--allow", span), "any call of demo__echo by Operator, "+words)
		s.ok("call", "demo__echo", "n=1")
		s.ok("approvals", "require", "demo", "all") // It is no change, so nothing lapses.
		s.ok("call", "demo__echo", "n=2")
		contains(t, s.ok("approvals"), id+" used "+words)
		contains(t, s.ok("approvals", "revoke", id), "already sent")
	}
	for n := range 7 {
		s.held("demo__echo", fmt.Sprint("n=", n))
	}
	contains(t, s.ok("status"), "And 2 more")
}

// A real gateway leaves arguments out only after 16 MiB of them, which is slow to reach.
func TestAListMarksTheArgumentsThatItLacks(t *testing.T) {
	s := newShell(t)
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(api.ApprovalList{Success: true, Data: []api.Approval{{ID: "approval_1", Status: api.ApprovalStatusPending}}})
	}))
	t.Cleanup(gateway.Close)
	contains(t, s.with("TOOLYARD_KEY=ty_any").ok("approvals", "--server", gateway.URL), "approval_1 pending", "(cut) Arguments marked (cut) are not whole")
}

func TestAMembersCallIsDecidedByAnAdmin(t *testing.T) {
	s := newShell(t)
	s.serve()
	ann := s.invite("Ann", "ann@example.test")
	s.ok("add", "team", "--org", "Default", "--approval", "writes", "--", "fixture")
	id := ann.held("team__echo")
	contains(t, ann.ok("approvals", "show", id), "This key cannot decide")
	contains(t, ann.fails("approvals", "approve", id), "owners and admins")
	contains(t, ann.fails("approvals", "require", "team", "none"), "owners and admins")
	contains(t, s.ok("approvals"), "team__echo Ann")
	s.ok("approvals", "approve", id)
	equal(t, ann.ok("call", "team__echo"), "{}\n")
}

// waiting is a call that has said that it waits for a decision.
type waiting struct {
	*exec.Cmd
	id     string
	stdout *bytes.Buffer
	stderr *bufio.Reader
}

func startWaiting(t *testing.T, command *exec.Cmd, stderr io.Reader) waiting {
	t.Helper()
	w := waiting{Cmd: command, stdout: new(bytes.Buffer), stderr: bufio.NewReader(stderr)}
	command.Stdout = w.stdout
	check(t, command.Start())
	var said string
	for !strings.Contains(said, "for the decision") {
		said += must(w.stderr.ReadString('\n'))
	}
	w.id = approveCommand.FindStringSubmatch(said)[1]
	return w
}

// failure returns the rest of a piped stderr, and the exit status.
func (w waiting) failure() string {
	return string(must(io.ReadAll(w.stderr))) + fmt.Sprint(w.Wait())
}

func TestCallWaitsAtATerminalOrWhenTold(t *testing.T) {
	s := newShell(t)
	stop := s.serve()
	s.ok("add", "demo", "--approval", "all", "--", "fixture")
	screen, tty, err := pty.Open()
	check(t, err)
	defer screen.Close()
	defer tty.Close()
	atTerminal := func(args ...string) *exec.Cmd {
		command := s.command(args...)
		command.Stdin, command.Stderr = tty, tty
		return command
	}
	w := startWaiting(t, atTerminal("call", "demo__echo", "n=1"), screen)
	s.ok("approvals", "approve", w.id)
	check(t, w.Wait())
	equal(t, w.stdout.String(), "{\"n\":1}\n")
	equal(t, fmt.Sprint(atTerminal("call", "demo__echo", "--no-wait").Run()), "exit status 75")

	told := func() waiting {
		command := s.command("call", "demo__echo", "n=2", "--wait")
		return startWaiting(t, command, must(command.StderrPipe()))
	}
	w = told()
	s.ok("approvals", "deny", w.id)
	contains(t, w.failure(), "was denied", "exit status 1")

	w = told()
	check(t, w.Process.Signal(os.Interrupt))
	contains(t, w.failure(), "stopped waiting", "approvals show "+w.id, "exit status 1")
	again := told()
	equal(t, again.id, w.id)
	stop(syscall.SIGTERM)
	contains(t, again.failure(), "stopped waiting", "exit status 1")
}

func TestRequireOnAServer(t *testing.T) {
	s := newShell(t)
	s.serve()
	s.ok("add", "demo", "--", "fixture")
	contains(t, s.ok("approvals", "require", "demo"), "none (holds 0 tools)", "demo__echo run level")
	contains(t, s.ok("approvals", "require", "demo", "--tool", "origin=hold"), "none (holds 1 tool)", "demo__origin hold override")
	s.held("demo__origin")
	s.ok("call", "demo__echo")

	contains(t, s.ok("approvals", "require", "demo", "all", "--tool", "demo__routed=run"), "all (holds 6 tools)", "demo__origin hold override")
	s.held("demo__echo")
	s.ok("call", "demo__routed")
	contains(t, s.fails("approvals", "require", "demo", "none", "--tool", "ecko=hold"), `no tool "ecko"`)
	contains(t, s.fails("approvals", "require", "demo", "none", "--tool", "echo"), "TOOL=hold")
	contains(t, s.fails("approvals", "require", "demo", ""), "must be one of")
	equal(t, *s.server("demo").Approval, api.ApprovalLevelAll)

	s.ok("approvals", "require", "demo", "--tool", "origin=default", "--tool", "routed=default")
	equal(t, s.server("demo").ApprovalOverrides, nil)
	s.held("demo__routed")
}

func TestRequireOnARESTAPI(t *testing.T) {
	s, rest := newShell(t), newRESTAPI(t)
	s.serve()
	rest.paths.Store(new(petPaths + "  /old:\n    delete: {operationId: dropOld}\n"))
	s.with("SECRET=s3cret").ok("add", "pets", "--openapi", rest.documentURL, "--approval", "destructive", "--bearer-env", "SECRET")
	table := s.ok("approvals", "require", "pets")
	contains(t, table, "destructive (holds 1 tool)", "pets__addPet run level", "pets__dropOld hold level")
	lacks(t, table, "override")

	// The override agrees with the old level, and must outlast it.
	contains(t, s.ok("approvals", "require", "pets", "none", "--tool", "dropOld=hold", "--tool", "pets__listStaff=hold"), "none (holds 2 tools)")
	s.held("pets__dropOld")
	equal(t, rest.call(s, "pets__addPet").Header.Get("Authorization"), "Bearer s3cret")
	contains(t, s.ok("approvals", "require", "pets", "writes"), "writes (holds 3 tools)", "pets__listStaff hold override")
	s.held("pets__addPet")
	contains(t, s.ok("refresh", "pets"), "no operation changed")
	s.held("pets__listStaff")
	s.ok("approvals", "require", "pets", "--tool", "listStaff=default")
	rest.call(s, "pets__listStaff")
	equal(t, rest.calls.Load(), 2)
	contains(t, s.fails("add", "both", "--openapi", rest.documentURL, "--approval", "all", "--allow-writes"), "can't be used together")
}
