package terminal

import (
	"context"
	"errors"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools/host/terminal/screen"
)

// redraw wakes those who watch. The caller holds the lock.
func (t *Terminal) redraw() {
	if t.version++; t.redrawn != nil {
		close(t.redrawn)
		t.redrawn = nil
	}
}

// Watch returns the screen once its version is no longer the one seen, or else when the context ends. Versions
// start at 1, and the start and the end of the program make a new one too.
func (t *Terminal) Watch(ctx context.Context, seen, pastFrom int) (_ screen.Picture, _ Status, version int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.version == seen {
		if t.redrawn == nil {
			t.redrawn = make(chan struct{})
		}
		redrawn := t.redrawn
		t.mu.Unlock()
		select {
		case <-redrawn:
		case <-ctx.Done():
		}
		t.mu.Lock()
	}
	return t.screen.Picture(pastFrom), t.status(), t.version
}

// Type is Send for a person at a keyboard, who sees the screen and so needs no waits. Text is a paste unless
// NoPaste is set.
func (t *Terminal) Type(ctx context.Context, in Input) error {
	if err := t.takeTurn(ctx); err != nil {
		return err
	}
	defer t.endTurn()
	t.greeted = true
	if in.Text = Printable(in.Text); in.Text != "" {
		text, pasted, err := t.prepare(ctx, in)
		if err != nil {
			return err
		}
		// A keyboard has no line feed, and some programs take one for Ctrl-J.
		in.Text = strings.ReplaceAll(text, "\n", "\r")
		in.NoPaste = !pasted
	}
	if in.Committing != nil {
		in.Committing()
	}
	t.mark("", false)
	if in.Text != "" {
		opening, closing := brackets(!in.NoPaste)
		if err := t.write(ctx, opening+in.Text+closing); err != nil {
			if errors.Is(err, errNotReading) {
				t.dropUnread(ctx, closing)
			}
			return err
		}
	}
	if err := t.press(ctx, in.Keys); err != nil {
		return err
	}
	if len(in.Keys) > 0 && in.Keys[len(in.Keys)-1] == escape {
		// The network may have brought the next key close enough to make an Alt combination of the two.
		_ = t.sleep(ctx, keyGap)
	}
	return nil
}
