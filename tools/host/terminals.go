package host

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host/terminal"
	"github.com/toolyard-mcp/toolyard/tools/host/terminal/screen"
)

// waitReportGap is the time between two reports to a caller who waits for a terminal or for agents.
const waitReportGap = 5 * time.Second

// CreateTerminal opens a shell. It does not wait for setup, so that a failed one can be looked into.
func (m *Machine) CreateTerminal(_ context.Context, _ Call, in NewTerminal) (TerminalStatus, error) {
	p, err := m.place(in.WorkspaceID)
	if err != nil {
		return TerminalStatus{}, err
	}
	dir := in.Cwd
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(p.Dir, dir)
	}
	shell := terminal.Shell(dir, p.Env)
	shell.Type = in.Command
	one, err := m.sessions.launch(m.sessions.newSession(p, ""), shell, nil)
	if err != nil {
		return TerminalStatus{}, err
	}
	return TerminalStatus{TerminalID: one.id, Status: "active"}, nil
}

// ListTerminals leaves out those that have exited.
func (m *Machine) ListTerminals(_ context.Context, _ Call, in InWorkspace) (Terminals, error) {
	if _, err := m.place(in.WorkspaceID); err != nil {
		return Terminals{}, err
	}
	list := Terminals{Sessions: []Terminal{}}
	for _, one := range m.sessions.liveIn(in.WorkspaceID) {
		status := one.terminal.Status()
		list.Sessions = append(list.Sessions, Terminal{
			TerminalID: one.id, WorkspaceID: one.workspaceID, CreatedAt: one.created.UnixMilli(),
			Exited: status.Ended, ExitCode: status.ExitCode, Title: cmp.Or(one.label, status.Title, "Shell"),
		})
	}
	return list, nil
}

func (m *Machine) session(ref TerminalRef) (*session, error) {
	one, err := m.sessions.find(ref.TerminalID)
	if err == nil && one.workspaceID != ref.WorkspaceID {
		return nil, tools.Errorf(tools.CodeNotFound, "workspace %.100q has no terminal with the id %q", ref.WorkspaceID, ref.TerminalID).
			WithHint("It is in workspace %s.", one.workspaceID)
	}
	return one, err
}

// SendToTerminal types text, presses Enter unless told not to, and then presses keys.
func (m *Machine) SendToTerminal(ctx context.Context, _ Call, in Input) (Sent, error) {
	one, err := m.session(in.TerminalRef)
	if err != nil {
		return Sent{}, err
	}
	input := terminal.Input{Text: in.Text, Submit: in.Text != "", NoPaste: in.Paste != nil && !*in.Paste}
	if in.Submit != nil {
		input.Submit = *in.Submit && (in.Text != "" || len(in.Keys) == 0)
	}
	if input.Keys, err = terminal.ParseKeys(in.Keys); err != nil {
		return Sent{}, err
	}
	if input.Text == "" && !input.Submit && len(input.Keys) == 0 {
		return Sent{}, tools.Invalid("text", "or keys must be given").WithHint(`To press Enter alone, send the keys ["Enter"].`)
	}
	ctx, cancel := context.WithTimeout(ctx, m.longestWait)
	defer cancel()
	if one.tracker != nil {
		time.Sleep(one.tracker.Delay())
		input.Committing = func() { one.tracker.Sent(input) }
	}
	if err := one.terminal.Send(ctx, input); err != nil {
		return Sent{}, err
	}
	return Sent{TerminalID: one.id, Submitted: input.Submit}, nil
}

// ReadTerminal also reads one that has exited.
func (m *Machine) ReadTerminal(_ context.Context, _ Call, in ReadRequest) (Screen, error) {
	one, err := m.session(in.TerminalRef)
	if err != nil {
		return Screen{}, err
	}
	return one.screen(in.MaxLines), nil
}

func (s *session) screen(maxLines int) Screen {
	return Screen{TerminalID: s.id, Cols: screen.Cols, Rows: screen.Rows, Text: s.terminal.Text(maxLines)}
}

// WaitForTerminal returns on an exit, a pattern, quiet or its time-out, and says which.
func (m *Machine) WaitForTerminal(ctx context.Context, call Call, in TerminalWait) (Waited, error) {
	one, err := m.session(in.TerminalRef)
	if err != nil {
		return Waited{}, err
	}
	// Quiet that is longer than any wait cannot be met, and need not overflow.
	until := terminal.Condition{Quiet: time.Duration(min(in.QuietSeconds, 2*LongestWait.Seconds()) * float64(time.Second))}
	if in.Pattern != "" {
		if _, err := regexp.Compile(in.Pattern); err != nil {
			return Waited{}, tools.Invalid("pattern", fmt.Sprintf("is not an RE2 expression: %v", err)).WithHint(`Put \ before punctuation that stands for itself.`)
		}
		if until.Pattern, err = regexp.Compile("(?m)" + in.Pattern); err != nil {
			return Waited{}, err
		}
	}
	waiting, stop := m.beginWait(ctx, call, in.TimeoutSeconds, func() string { return "Waiting for the terminal: " + one.terminal.Text(1) })
	reason, match := one.terminal.Wait(waiting, until)
	stop()
	if err := ctx.Err(); err != nil {
		return Waited{}, err
	}
	status := one.terminal.Status()
	return Waited{Screen: one.screen(in.MaxLines), Reason: string(reason), Match: match, Running: !status.Ended, ExitCode: exitCodeOf(status)}, nil
}

func exitCodeOf(status terminal.Status) *int {
	if !status.Started || !status.Ended {
		return nil
	}
	return &status.ExitCode
}

// beginWait returns a context that ends with a wait's time. Until stop has returned, it reports progress.
func (m *Machine) beginWait(ctx context.Context, call Call, seconds float64, progress func() string) (_ context.Context, stop func()) {
	limit := m.longestWait
	if seconds > 0 && seconds < limit.Seconds() {
		limit = time.Duration(seconds * float64(time.Second))
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-time.After(waitReportGap):
				call.Progress(progress())
			case <-ctx.Done():
				return
			}
		}
	}()
	return ctx, func() {
		cancel()
		<-stopped
	}
}

// CloseTerminal ends all that a terminal has started. It may be repeated.
func (m *Machine) CloseTerminal(_ context.Context, _ Call, in TerminalRef) (TerminalStatus, error) {
	one, err := m.session(in)
	if err != nil {
		return TerminalStatus{}, err
	}
	one.close()
	return TerminalStatus{TerminalID: one.id, Status: "disposed"}, nil
}
