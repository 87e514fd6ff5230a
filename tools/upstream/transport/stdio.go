package transport

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Stdio is a child that speaks one message a line.
type Stdio struct {
	process *process
	inbox   Inbox
	log     func(line string)
	// turn is held while writing. It is a channel so that a waiting call can be cancelled.
	turn chan struct{}
	// stall is how long the child may leave its input unread.
	stall time.Duration
	// deadline is the pipe's, which moves once a second at most. It is guarded by turn.
	deadline time.Time
	// drained is closed when both stdout and stderr have ended.
	drained chan struct{}
	stop    func()
}

// StartStdio starts a child. Log gets its stderr, and the lines on stdout that are not messages.
// A child that reads nothing for as long as stall is taken for dead.
func StartStdio(program Program, stall time.Duration, inbox Inbox, log func(line string)) (*Stdio, error) {
	p, err := startProcess(program)
	if err != nil {
		return nil, err
	}
	s := &Stdio{process: p, inbox: inbox, log: log, stall: stall, turn: make(chan struct{}, 1), drained: make(chan struct{})}
	s.stop = sync.OnceFunc(func() { p.stop(s.drained) })
	logged, read := make(chan struct{}), make(chan struct{})
	go func() { defer close(logged); s.readLog() }()
	go func() {
		s.readMessages()
		close(read)
		<-logged
		close(s.drained)
	}()
	go s.reportEnd(read)
	return s, nil
}

// reportEnd fails the inbox when the child exits or closes stdout.
func (s *Stdio) reportEnd(read <-chan struct{}) {
	select {
	case <-read:
	case <-s.process.exited:
	}
	s.inbox.Fail(s.ending("the process closed its output"))
}

// ending says how the child ended, after a moment for its last words, or else gives the symptom.
func (s *Stdio) ending(symptom string) error {
	const moment = 100 * time.Millisecond
	wait(s.drained, moment)
	switch {
	case !wait(s.process.exited, 5*moment):
		return errors.New(symptom)
	case s.process.exit == nil:
		return errors.New("the process exited")
	}
	return fmt.Errorf("the process ended (%w)", s.process.exit)
}

// Send implements Transport.
func (s *Stdio) Send(ctx context.Context, m *wire.Message, _ http.Header, _ Inbox) error {
	if !s.takeTurn(ctx) {
		return context.Cause(ctx)
	}
	defer func() { <-s.turn }()
	// Only the message whose turn it is gets copied, or each that waits would be in memory twice.
	line := wire.NewBuffer(m.Size())
	line.Bytes = append(m.Append(line.Bytes), '\n')
	defer line.Release()
	// Half a line would spoil the next one, so a write that has begun outlasts a cancellation.
	if time.Until(s.deadline) < s.stall {
		s.deadline = time.Now().Add(s.stall + time.Second)
		_ = s.process.stdin.SetWriteDeadline(s.deadline)
	}
	if _, err := s.process.stdin.Write(line.Bytes); err != nil {
		return notSent{s.ending("the process does not read its input")}
	}
	return nil
}

func (s *Stdio) takeTurn(ctx context.Context) bool {
	select {
	case s.turn <- struct{}{}:
		return true // Asking a context for its channel is what makes it.
	default:
	}
	select {
	case s.turn <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// Close implements Transport.
func (s *Stdio) Close() { s.stop() }

func (s *Stdio) readMessages() {
	lines := bufio.NewReaderSize(s.process.stdout, 64<<10)
	for {
		line, err := wire.ReadLine(lines)
		if errors.Is(err, wire.ErrTooLarge) {
			s.log("(a message larger than 32 MiB was dropped)")
			s.failCallOf(line.Bytes, errTooLarge)
		} else if err != nil {
			return
		} else if _, err := deliver(line, s.inbox); err != nil && len(line.Bytes) > 0 {
			if !s.failCallOf(line.Bytes, fmt.Errorf("the server's reply is malformed: %w", err)) {
				s.log(string(line.Bytes[:min(len(line.Bytes), maxLogLine)]))
			}
		}
	}
}

// A response has its id before its result or last of all, depending on the SDK that wrote it.
var (
	leadingID  = regexp.MustCompile(`^\{\s*(?:"jsonrpc"\s*:\s*"2.0"\s*,\s*)?"id"\s*:\s*(\d+)\s*,\s*(?:"jsonrpc"\s*:\s*"2.0"\s*,\s*)?"(?:result|error)"`)
	trailingID = regexp.MustCompile(`^\{\s*"(?:result|error)"(?s:.*),\s*"id"\s*:\s*(\d+)\s*\}$`)
)

// failCallOf answers the call that an unusable line was meant for, if that can be told, so that it does not
// wait for its time-out.
func (s *Stdio) failCallOf(line []byte, cause error) bool {
	id := leadingID.FindSubmatch(line)
	if id == nil {
		id = trailingID.FindSubmatch(line)
	}
	if id != nil {
		s.inbox.Deliver(&wire.Message{ID: id[1], Error: wire.Errorf(wire.CodeInternal, "%v", cause)})
	}
	return id != nil
}

const maxLogLine = 4096

func (s *Stdio) readLog() {
	lines := bufio.NewReaderSize(s.process.stderr, maxLogLine)
	for continued := false; ; {
		line, more, err := lines.ReadLine()
		if err != nil {
			return
		}
		if !continued && len(line) > 0 {
			s.log(string(line))
		}
		continued = more
	}
}
