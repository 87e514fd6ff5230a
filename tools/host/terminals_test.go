package host

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
)

// desk is a machine with one scratch workspace. Its helpers fail the test.
type desk struct {
	*Machine
	t    *testing.T
	in   InWorkspace
	path string
}

var unheard = Call{Progress: func(string) {}}

func newDesk(t *testing.T) desk {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SHELL", "bash")
	m, err := Open(Config{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	d := desk{Machine: m, t: t}
	created := onDesk(d, m.CreateWorkspace, NewWorkspace{Name: "desk"})
	d.in.WorkspaceID, d.path = created.Workspace.ID, created.Workspace.WorktreePath
	return d
}

func onDesk[In, Out any](d desk, operation func(context.Context, Call, In) (Out, error), in In) Out {
	d.t.Helper()
	out, err := operation(d.t.Context(), unheard, in)
	if err != nil {
		d.t.Fatal(err)
	}
	return out
}

func refusedOnDesk[In, Out any](d desk, operation func(context.Context, Call, In) (Out, error), in In, code tools.Code, words string) {
	d.t.Helper()
	if _, err := operation(d.t.Context(), unheard, in); !tools.HasCode(err, code) || !strings.Contains(explainFailure(err), words) {
		d.t.Errorf("got %v, want %s with %q", err, code, words)
	}
}

func (d desk) ref(id string) TerminalRef { return TerminalRef{InWorkspace: d.in, TerminalID: id} }

func (d desk) shell(command string) TerminalRef {
	d.t.Helper()
	return d.ref(onDesk(d, d.CreateTerminal, NewTerminal{InWorkspace: d.in, Command: command}).TerminalID)
}

func (d desk) await(ref TerminalRef, until TerminalWait, reason string) Waited {
	d.t.Helper()
	until.TerminalRef = ref
	waited := onDesk(d, d.WaitForTerminal, until)
	if waited.Reason != reason {
		d.t.Fatalf("want %s: %+v", reason, waited)
	}
	return waited
}

func (d desk) touch(name string) {
	d.t.Helper()
	if err := os.WriteFile(filepath.Join(d.path, name), nil, 0o600); err != nil {
		d.t.Fatal(err)
	}
}

func TestTerminalFromOpeningToExit(t *testing.T) {
	d := newDesk(t)
	ref := d.shell(`echo "in $TOOLYARD_WORKSPACE_ID as $TOOLYARD_TERMINAL_ID"`)
	waited := d.await(ref, TerminalWait{Pattern: `^in .*`}, "pattern")
	if waited.Match != "in "+d.in.WorkspaceID+" as "+ref.TerminalID || !waited.Running || waited.ExitCode != nil {
		t.Errorf("%+v", waited)
	}
	d.await(ref, TerminalWait{QuietSeconds: 0.1}, "quiet")
	d.await(ref, TerminalWait{Pattern: "never", TimeoutSeconds: 0.1}, "timeout")
	if list := onDesk(d, d.ListTerminals, d.in).Sessions; len(list) != 1 || list[0].TerminalID != ref.TerminalID {
		t.Errorf("%+v", list)
	}
	if onDesk(d, d.SendToTerminal, Input{TerminalRef: ref, Text: "exit 3", Submit: new(false)}).Submitted {
		t.Error("a draft was submitted")
	}
	onDesk(d, d.SendToTerminal, Input{TerminalRef: ref, Keys: []string{"Enter"}})
	if waited = d.await(ref, TerminalWait{}, "exited"); waited.Running || *waited.ExitCode != 3 {
		t.Errorf("%+v", waited)
	}
	if text := onDesk(d, d.ReadTerminal, ReadRequest{TerminalRef: ref, MaxLines: 1}).Text; text == "" || strings.Contains(text, "\n") {
		t.Errorf("the last line is %q", text)
	}
	if list := onDesk(d, d.ListTerminals, d.in).Sessions; len(list) != 0 || onDesk(d, d.CloseTerminal, ref).Status != "disposed" {
		t.Errorf("%+v", list)
	}
}

func TestTerminalRefusals(t *testing.T) {
	d := newDesk(t)
	refusedOnDesk(d, d.CreateTerminal, NewTerminal{InWorkspace: d.in, Cwd: "missing"}, tools.CodeNotFound, "no directory")
	ref := d.shell("")
	refusedOnDesk(d, d.SendToTerminal, Input{TerminalRef: ref}, tools.CodeValidation, "text or keys")
	refusedOnDesk(d, d.SendToTerminal, Input{TerminalRef: ref, Text: "exit", Keys: []string{"Hyper"}}, tools.CodeValidation, "Hyper")
	refusedOnDesk(d, d.WaitForTerminal, TerminalWait{ReadRequest: ReadRequest{TerminalRef: ref}, Pattern: "("}, tools.CodeValidation, "RE2")
	refusedOnDesk(d, d.CloseTerminal, TerminalRef{InWorkspace{"other"}, ref.TerminalID}, tools.CodeNotFound, "no terminal")
	refusedOnDesk(d, d.CloseTerminal, d.ref("unknown"), tools.CodeNotFound, "no terminal")
	refusedOnDesk(d, d.WaitForAgents, AgentWait{SessionIDs: []string{ref.TerminalID}}, tools.CodeValidation, "terminals_wait")

	d.sessions.maxLive = 1
	refusedOnDesk(d, d.CreateTerminal, NewTerminal{InWorkspace: d.in}, tools.CodeRateLimited, "terminals_close")
	onDesk(d, d.CloseTerminal, ref)
	d.shell("")
}

func TestTerminalWaitIsClampedAndReportsProgress(t *testing.T) {
	d := newDesk(t)
	wait := TerminalWait{ReadRequest: ReadRequest{TerminalRef: d.shell("")}, TimeoutSeconds: 1e300, QuietSeconds: 1e300}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := d.WaitForTerminal(ctx, Call{Progress: func(string) { cancel() }}, wait); err == nil {
		t.Error("there was no progress")
	}
	d.longestWait = 10 * time.Millisecond
	d.await(wait.TerminalRef, wait, "timeout")
}

func TestOnlyTheLastEndedTerminalsAreKept(t *testing.T) {
	s := newSessions(t.TempDir())
	defer s.close()
	var ids []string
	for range maxEndedTerminals + 1 {
		one := s.newSession(&place{ID: "workspace"}, "")
		s.retire(one, true)
		ids = append(ids, one.id)
	}
	_, first := s.find(ids[0])
	if _, second := s.find(ids[1]); first == nil || second != nil {
		t.Errorf("the first: %v; the second: %v", first, second)
	}
}

func TestTextCanBeTypedInPlaceOfPasted(t *testing.T) {
	d, y := newDesk(t), &yard{T: t}
	p, err := d.place(d.in.WorkspaceID)
	y.ok(err)
	for want, paste := range map[string]*bool{"\x1b[2": nil, ":wq": new(false)} {
		one, err := d.sessions.startScript(p, "", d.path, []string{"sh", "-c", `stty raw; printf '\033[?2004h> '; head -c 3 > got; mv got typed; cat > /dev/null`})
		y.ok(err)
		onDesk(d, d.SendToTerminal, Input{TerminalRef: d.ref(one.id), Text: ":wq", Submit: new(false), Paste: paste})
		y.await(d.path, "typed")
		y.same(y.read(d.path, "typed"), want)
		y.ok(os.Remove(filepath.Join(d.path, "typed")))
	}
}
