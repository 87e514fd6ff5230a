package host

import (
	"context"

	"github.com/toolyard-mcp/toolyard/tools/host/terminal"
	"github.com/toolyard-mcp/toolyard/tools/host/terminal/screen"
)

// Watching asks for a terminal's next frame.
type Watching struct {
	TerminalRef
	// Seen and PastEnd are the Version and the PastEnd of the last frame, or zero.
	Seen    int `json:"seen"`
	PastEnd int `json:"pastEnd"`
}

// Frame is a terminal as a person sees it at one moment.
type Frame struct {
	screen.Picture
	Version int  `json:"version"`
	Started bool `json:"started"`
	Ended   bool `json:"ended"`
	// ExitCode is set once a program that did start has ended.
	ExitCode *int `json:"exitCode,omitzero"`
}

// Typing is what a person did at a terminal, in order.
type Typing struct {
	TerminalRef
	Strokes []Stroke `json:"strokes"`
}

// Stroke has one of its members. Key is a name that terminals_send takes.
type Stroke struct {
	Text  string `json:"text,omitzero"`
	Paste string `json:"paste,omitzero"`
	Key   string `json:"key,omitzero"`
}

// WatchTerminal returns as soon as there is a frame that has not been seen, and after the longest wait the same one.
func (m *Machine) WatchTerminal(ctx context.Context, _ Call, in Watching) (Frame, error) {
	one, err := m.session(in.TerminalRef)
	if err != nil {
		return Frame{}, err
	}
	waiting, stop := context.WithTimeout(ctx, m.longestWait)
	defer stop()
	picture, status, version := one.terminal.Watch(waiting, in.Seen, in.PastEnd)
	return Frame{Picture: picture, Version: version, Started: status.Started, Ended: status.Ended, ExitCode: exitCodeOf(status)}, ctx.Err()
}

// TypeInTerminal stops at the first stroke that fails, so that no Enter follows a paste that was refused.
func (m *Machine) TypeInTerminal(ctx context.Context, _ Call, in Typing) (Nothing, error) {
	one, err := m.session(in.TerminalRef)
	if err != nil {
		return Nothing{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, m.longestWait)
	defer cancel()
	for _, stroke := range in.Strokes {
		input := terminal.Input{Text: stroke.Text + stroke.Paste, NoPaste: stroke.Paste == ""}
		if stroke.Key != "" {
			if input.Keys, err = terminal.ParseKeys([]string{stroke.Key}); err != nil {
				return Nothing{}, err
			}
		}
		if one.tracker != nil {
			input.Committing = func() { one.tracker.Typed(input) }
		}
		if err := one.terminal.Type(ctx, input); err != nil {
			return Nothing{}, err
		}
	}
	return Nothing{}, nil
}
