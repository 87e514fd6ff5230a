// Package terminal runs programs in pseudo-terminals, and lets a caller type, read and wait as a person would.
package terminal

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/toolyard-mcp/toolyard/tools/host/terminal/screen"
)

const (
	// A terminal takes in at most burst bytes in each slice of time, so a flood waits in the kernel and leaves
	// the processor to others.
	burst = 32 << 10
	slice = 10 * time.Millisecond
	// lastWords is how long output is still read after the program has exited, if something else holds the terminal.
	lastWords = time.Second
	// maxReplies bounds the answers to queries that wait to be written. Further ones are dropped.
	maxReplies = 64
)

// NotStarted is the exit code of a terminal whose program never ran.
const NotStarted = -1

// Terminal exists before its program starts, and stays readable after it has ended. It is safe for concurrent use.
type Terminal struct {
	keeper *Keeper
	tag    string
	done   chan struct{}
	// turn is held for the whole of one input, and writing for each unbroken run of bytes.
	turn    chan struct{}
	writing sync.Mutex
	replies chan string
	// draft counts the bytes of an unfinished line, and greeted says that input has been sent. Both need the turn.
	draft   int
	greeted bool

	mu     sync.Mutex
	screen *screen.Screen
	// device is nil until the program has started.
	device *device
	// leader is the program's process id, until that may have passed to another process.
	leader int
	// active is when there was last output or input, and changed when there was input or new text.
	active, changed, started time.Time
	digest                   uint64
	ended, closed            bool
	exitCode                 int
	// version counts what a watcher may see change. redrawn is nil while nobody waits for the next.
	version int
	redrawn chan struct{}
}

// Status is how a terminal stands.
type Status struct {
	Started, Ended bool
	// Closed says that it was ended from outside.
	Closed bool
	// ExitCode is 128 plus the signal's number for a program that was killed.
	ExitCode int
	Title    string
	// Quiet is the time since the last output or input. It is zero before the start, and while input is being sent.
	Quiet time.Duration
	// Still is the same, but ignores output that changes no text, such as a blinking title.
	Still time.Duration
	// Typing says that input is being sent.
	Typing bool
}

// Start runs the program. It may be called once.
func (t *Terminal) Start(program Program) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return errEnded
	}
	if err := t.keeper.watch(); err != nil {
		return err
	}
	process, device, err := program.start(t.tag)
	if err != nil {
		return err
	}
	t.device, t.leader = device, process.Pid
	t.started = time.Now()
	t.active, t.changed = t.started, t.started
	t.redraw()
	if program.Type != "" {
		t.turn <- struct{}{}
		go t.typeCommand(program.Type)
	}
	drained := make(chan struct{})
	go t.read(drained)
	go t.answer()
	go t.reap(process, drained)
	return nil
}

// Abandon ends a terminal whose program has not started, and shows the reason in it.
func (t *Terminal) Abandon(reason string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.abandon(reason)
}

func (t *Terminal) abandon(reason string) {
	if t.device == nil && !t.ended {
		t.show(reason)
		t.end(NotStarted)
	}
}

// giveUp ends a terminal whose program cannot be killed.
func (t *Terminal) giveUp() {
	t.mu.Lock()
	t.end(128 + int(syscall.SIGKILL))
	device := t.device
	t.mu.Unlock()
	if device != nil {
		_ = device.master.Close()
	}
}

func (t *Terminal) end(code int) {
	if !t.ended {
		t.ended, t.exitCode = true, code
		close(t.done)
		t.redraw()
	}
}

func (t *Terminal) read(drained chan<- struct{}) {
	defer close(drained)
	buffer := make([]byte, 4096)
	taken, since := 0, time.Now()
	for {
		n, err := t.device.master.Read(buffer)
		if err != nil {
			return
		}
		t.mu.Lock()
		t.screen.Feed(buffer[:n])
		t.redraw()
		t.active = time.Now()
		if digest := t.screen.Digest(); digest != t.digest {
			t.digest, t.changed = digest, t.active
		}
		t.mu.Unlock()
		if taken += n; taken >= burst {
			time.Sleep(slice - time.Since(since))
			taken, since = 0, time.Now()
		}
	}
}

func (t *Terminal) queueReply(reply string) {
	select {
	case t.replies <- reply:
	default:
	}
}

// answer writes the replies apart from the reader, which a program that asks and never listens would block.
func (t *Terminal) answer() {
	for {
		select {
		case reply := <-t.replies:
			t.writing.Lock()
			_, _ = t.device.write(reply, poll) // The program is not listening.
			t.writing.Unlock()
		case <-t.done:
			return
		}
	}
}

func (t *Terminal) reap(process *os.Process, drained <-chan struct{}) {
	code := NotStarted
	if state, err := process.Wait(); err == nil {
		code = state.ExitCode()
		if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			code = 128 + int(status.Signal())
		}
	}
	t.mu.Lock()
	t.leader = 0
	t.mu.Unlock()
	select {
	case <-drained:
	case <-time.After(lastWords):
	}
	_ = t.device.master.Close()
	<-drained
	t.mu.Lock()
	defer t.mu.Unlock()
	t.end(code)
}

// Done is closed when the program has ended and its output has been read, or when it will never start.
func (t *Terminal) Done() <-chan struct{} { return t.done }

// Status returns how the terminal stands now.
func (t *Terminal) Status() Status {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.status()
}

func (t *Terminal) status() Status {
	status := Status{
		Started: t.device != nil, Ended: t.ended, Closed: t.closed, ExitCode: t.exitCode,
		Title: t.screen.Title(), Typing: len(t.turn) > 0,
	}
	if status.Started && !status.Typing {
		status.Quiet, status.Still = time.Since(t.active), time.Since(t.changed)
	}
	return status
}

// Text returns the last rows of the scrollback and the screen, or all of them if maxLines is zero.
func (t *Terminal) Text(maxLines int) string {
	return view(t, func(s *screen.Screen) string { return s.Text(maxLines) })
}

// Unwrapped returns all the text, with the rows that were wrapped joined again.
func (t *Terminal) Unwrapped() string { return view(t, (*screen.Screen).Unwrapped) }

// Fresh returns what has appeared since the last input, without its echo.
func (t *Terminal) Fresh() string { return view(t, (*screen.Screen).Fresh) }

func view[T any](t *Terminal, read func(*screen.Screen) T) T {
	t.mu.Lock()
	defer t.mu.Unlock()
	return read(t.screen)
}

// Close ends the program and everything that it started, and waits. It may be repeated.
func (t *Terminal) Close() { closeAll(t.tag, []*Terminal{t}) }

func isTimeout(err error) bool { return errors.Is(err, os.ErrDeadlineExceeded) }
