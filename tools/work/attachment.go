package work

import (
	"context"
	"errors"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host"
)

var (
	errSignedOut = tools.Errorf(tools.CodeUnauthorized, "the session has ended").WithHint("Sign in again.")
	errHostTaken = tools.Errorf(tools.CodeForbidden, "you may no longer use this host")
)

// Attachment is a person at a terminal. It has the rights of terminals_send, and only its opening is logged.
// One goroutine may call Next while another calls Type.
type Attachment struct {
	client   Client
	host     store.Host
	terminal host.TerminalRef
	life     context.Context
	end      context.CancelCauseFunc
	last     host.Frame
}

// Attach opens a terminal of the client's host. The attachment ends with the context, with the caller's
// credential and with their right to the host. It must be closed.
func (c Client) Attach(ctx context.Context, terminal host.TerminalRef) (*Attachment, error) {
	record, err := c.Service.Hosts.choose(c.Caller, c.HostID)
	if err != nil {
		return nil, forPeople(err)
	}
	a := &Attachment{client: c, host: record, terminal: terminal}
	a.life, a.end = context.WithCancelCause(ctx)
	// A change that this misses is seen by the check that follows.
	c.Service.Hosts.attached.Store(a, true)
	a.checkRights()
	go func() {
		select {
		case <-c.Caller.Revoked:
			a.end(errSignedOut)
		case <-a.life.Done():
		}
	}()
	if err := a.open(); err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// open logs the opening once the terminal is known to be there, so that a page which keeps trying adds no rows.
func (a *Attachment) open() error {
	if _, err := onAttached(a, host.ReadTerminal, host.ReadRequest{TerminalRef: a.terminal, MaxLines: 1}); err != nil {
		return err
	}
	act := tools.Act{Via: a.client.Via, Operation: "openTerminal", IDs: []string{a.host.ID, a.terminal.TerminalID}}
	change, err := a.client.Service.gate.Log.Begin(a.life, a.client.Caller, act)
	if err == nil {
		change.End(nil)
	}
	return err
}

// checkRights reads the user's rights anew, since the caller is as old as the attachment.
func (a *Attachment) checkRights() {
	s := a.client.Service
	now, err := s.callerFor(a.life, a.client.Caller.UserID, a.client.Caller.OrganizationID)
	if err == nil {
		_, err = s.Hosts.choose(now, a.host.ID)
	}
	if errors.Is(err, store.ErrNotFound) || tools.HasCode(err, tools.CodeNotFound) {
		a.end(errHostTaken)
	} else if err != nil {
		a.end(err)
	}
}

func onAttached[In, Out any](a *Attachment, operation host.Operation[In, Out], in In) (out Out, err error) {
	if a.life.Err() == nil {
		out, err = on(a.life, a.client.Service.Hosts, a.client.Caller, a.host, operation, in, nil)
	}
	if a.life.Err() != nil {
		err = context.Cause(a.life)
	}
	return out, forPeople(err)
}

// Next returns the first frame, and then each time the next that there is. Its Past holds only new rows.
func (a *Attachment) Next() (host.Frame, error) {
	for {
		frame, err := onAttached(a, host.WatchTerminal, host.Watching{TerminalRef: a.terminal, Seen: a.last.Version, PastEnd: a.last.PastEnd})
		if err != nil {
			return host.Frame{}, err
		} else if frame.Version != a.last.Version {
			a.last = frame
			return frame, nil
		}
	}
}

// Type returns once the strokes have been written to the terminal.
func (a *Attachment) Type(strokes []host.Stroke) error {
	_, err := onAttached(a, host.TypeInTerminal, host.Typing{TerminalRef: a.terminal, Strokes: strokes})
	return err
}

// Context ends with the attachment, and its cause says why.
func (a *Attachment) Context() context.Context { return a.life }

// Close ends the attachment and leaves the terminal running.
func (a *Attachment) Close() {
	a.end(nil)
	a.client.Service.Hosts.attached.Delete(a)
}
