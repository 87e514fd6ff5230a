package terminal

import (
	"context"
	"errors"
	"strings"
	"time"
	"unicode"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host/terminal/screen"

	"github.com/charmbracelet/x/ansi"
)

const (
	poll = 20 * time.Millisecond
	// pause is the silence between text and Enter. Agents take an Enter that comes with the text for a line break.
	pause = 200 * time.Millisecond
	// longestPause is for programs that are never silent.
	longestPause = time.Second
	// keyGap keeps Esc and the next key from being read as one Alt combination.
	keyGap = 60 * time.Millisecond
	// startup is how long the first input waits for a prompt, and slowStartup how long a shell's command does.
	// Either is then typed ahead.
	startup     = 5 * time.Second
	slowStartup = 2 * time.Minute
	// stall is how long a program may leave input unread.
	stall = 10 * time.Second
)

var (
	errEnded      = tools.Errorf(tools.CodeGone, "the terminal's program has exited").WithHint("Read its output with terminals_read, or open another.")
	errNotStarted = tools.Errorf(tools.CodeConflict, "the terminal's program starts only when the workspace's setup has finished").
			WithHint("Wait for it with agents_wait or terminals_wait.")
	errBusy = tools.Errorf(tools.CodeTimeout, "the terminal is still busy with earlier input, so nothing was sent").
		WithHint("Look at it with terminals_read, then send again.")
	errNotReading = tools.Errorf(tools.CodeTimeout, "the program did not read its input in time; the unread part was discarded and Enter was not pressed").
			WithHint("Look at it with terminals_read, or interrupt it with the key Ctrl-C.")
	errOnlyControls = tools.Invalid("text", "has only control characters, which cannot be pasted").
			WithHint("Name them in keys, as Esc, Up or Ctrl-C.")
	errLongLine = tools.Errorf(tools.CodeTooLarge, "the program takes lines of at most %d bytes, so nothing was sent", maxLine).
			WithHint("Break the text into lines, or wait for a prompt that can be edited.")
)

// Input is text, then Enter if Submit is set, then keys.
type Input struct {
	Text   string
	Submit bool
	Keys   []Key
	// NoPaste types the text even if the program takes pastes.
	NoPaste bool
	// Committing, unless nil, is called once, just before the write that the program will act on.
	Committing func()
}

// Send returns when the input has been written. Inputs take turns, and each gives up when its context ends.
func (t *Terminal) Send(ctx context.Context, in Input) error {
	if err := t.takeTurn(ctx); err != nil {
		return err
	}
	defer t.endTurn()
	if in.Text != "" {
		if err := t.awaitPrompt(ctx, startup); err != nil {
			return err
		}
	}
	return t.send(ctx, in)
}

// typeCommand is handed the turn, so that the command comes before any other input.
func (t *Terminal) typeCommand(command string) {
	defer t.endTurn()
	ctx := context.Background()
	err := t.awaitPrompt(ctx, slowStartup)
	if err == nil {
		err = t.send(ctx, Input{Text: command, Submit: true})
	}
	if failure, ok := errors.AsType[*tools.Error](err); ok && failure != errEnded {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.show("\nToolyard could not enter the command: " + failure.Explained())
	}
}

func (t *Terminal) takeTurn(ctx context.Context) error {
	if status := t.Status(); status.Ended {
		return errEnded
	} else if !status.Started {
		return errNotStarted
	}
	select {
	case t.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return errBusy
	}
}

func (t *Terminal) endTurn() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.active, t.changed = time.Now(), time.Now()
	<-t.turn
}

// show puts our own words on the screen. The caller holds the lock.
func (t *Terminal) show(text string) {
	t.screen.Feed([]byte(strings.ReplaceAll(Printable(text)+"\n", "\n", "\r\n")))
	t.redraw()
}

func (t *Terminal) silence() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Since(t.active)
}

// awaitPrompt holds back the first input, since a program that is starting may discard it or read it as one lump.
func (t *Terminal) awaitPrompt(ctx context.Context, limit time.Duration) error {
	return t.until(ctx, func() bool {
		switch silence := t.silence(); {
		case t.greeted, time.Since(t.started) > limit:
			return true
		case view(t, (*screen.Screen).BracketedPaste):
			return silence > pause/2
		case !view(t, (*screen.Screen).Prompting):
			return false
		default:
			return silence > longestPause || (silence > pause && !t.device.canonical())
		}
	})
}

// until returns an error only if the context or the program ends first.
func (t *Terminal) until(ctx context.Context, ready func() bool) error {
	for !ready() {
		if err := t.sleep(ctx, poll); err != nil {
			return err
		}
	}
	return nil
}

func (t *Terminal) sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-t.done:
		return errEnded
	case <-ctx.Done():
		return errBusy
	}
}

func (t *Terminal) send(ctx context.Context, in Input) error {
	t.greeted = true
	commit := func() {
		if in.Committing != nil {
			in.Committing()
			in.Committing = nil
		}
	}
	if in.Text == "" {
		t.mark("", false)
	} else {
		text, pasted, err := t.prepare(ctx, in)
		if err != nil {
			return err
		}
		if !pasted {
			commit()
		}
		// A program may exit on the text alone, as a pager does on q.
		if err := t.typeText(ctx, text, pasted); errors.Is(err, errEnded) && !pasted {
			return nil
		} else if err != nil {
			return err
		}
	}
	commit()
	if in.Submit {
		in.Keys = append([]Key{Enter}, in.Keys...)
	}
	return t.press(ctx, in.Keys)
}

// prepare returns the text as it will be typed, or the reason why it would not arrive whole.
func (t *Terminal) prepare(ctx context.Context, in Input) (_ string, pasted bool, _ error) {
	text := strings.ReplaceAll(in.Text, "\r\n", "\n")
	longest, draft := 0, t.draft
	for _, b := range []byte(text) {
		if draft++; b == '\n' || b == '\r' {
			draft = 0
		}
		longest = max(longest, draft)
	}
	// A shell is in canonical mode for a moment between any two prompts.
	began, fits := time.Now(), false
	if err := t.until(ctx, func() bool {
		fits = longest <= maxLine || !t.device.canonical()
		return fits || time.Since(began) > longestPause
	}); err != nil {
		return "", false, err
	}
	if !fits {
		return "", false, errLongLine
	}
	if t.draft = 0; t.device.canonical() {
		t.draft = draft
		return text, false, nil
	}
	if in.NoPaste || !view(t, (*screen.Screen).BracketedPaste) {
		return text, false, nil
	}
	if text = Printable(text); text == "" {
		return "", false, errOnlyControls
	}
	return text, true, nil
}

// Printable drops escape sequences and control characters, with which text could end a paste and press keys.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\r' {
			return '\n'
		}
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, ansi.Strip(strings.ReplaceAll(text, "\r\n", "\n")))
}

func (t *Terminal) mark(typed string, echoed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.screen.Mark(typed, echoed)
}

func (t *Terminal) typeText(ctx context.Context, text string, pasted bool) error {
	t.mark(text, false)
	opening, closing := brackets(pasted)
	err := t.write(ctx, opening+text+closing)
	if err == nil && !t.device.canonical() {
		err = t.awaitRead(ctx)
	}
	if errors.Is(err, errNotReading) {
		t.dropUnread(ctx, closing)
	}
	if err == nil && pasted {
		// A paste is only shown until Enter, so all that it brought to the screen is echo.
		t.mark(text, true)
	}
	return err
}

func brackets(pasted bool) (opening, closing string) {
	if pasted {
		return ansi.BracketedPasteStart, ansi.BracketedPasteEnd
	}
	return "", ""
}

func (t *Terminal) dropUnread(ctx context.Context, closing string) {
	t.device.discardInput()
	t.draft = 0
	// The program may have read the start of the paste, and would take all that follows for part of it.
	_ = t.write(ctx, closing)
}

// awaitRead returns when the program has read its input and has had time to show it.
func (t *Terminal) awaitRead(ctx context.Context) error {
	written := time.Now()
	read := written
	for {
		if err := t.sleep(ctx, poll); errors.Is(err, errEnded) {
			return err
		} else if err != nil {
			return errNotReading
		}
		if t.device.unread() > 0 {
			if read = time.Now(); time.Since(written) > stall {
				return errNotReading
			}
		} else if since := time.Since(read); since > longestPause || (since > pause && t.silence() > pause) {
			return nil
		}
	}
}

func (t *Terminal) press(ctx context.Context, keys []Key) error {
	for i, key := range keys {
		if i > 0 {
			// Keys are few, so they are all pressed even if the caller has left.
			if err := t.sleep(context.Background(), keyGap); err != nil {
				return err
			}
		}
		if t.draft += len(key); key == Enter || key == interrupt {
			t.draft = 0
		}
		if err := t.write(ctx, key.encode(view(t, (*screen.Screen).ApplicationCursor))); err != nil {
			return err
		}
	}
	return nil
}

func (t *Terminal) write(ctx context.Context, text string) error {
	t.writing.Lock()
	defer t.writing.Unlock()
	for moved := time.Now(); text != ""; {
		n, err := t.device.write(text, 5*poll)
		if text = text[n:]; n > 0 {
			moved = time.Now()
		}
		if err != nil && !isTimeout(err) {
			return errEnded
		}
		if text != "" && (ctx.Err() != nil || time.Since(moved) > stall) {
			return errNotReading
		}
	}
	return nil
}
