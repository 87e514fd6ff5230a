package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"
)

// terminal is a command's standard streams.
type terminal struct {
	in       io.Reader
	out, err io.Writer
}

// keyboard returns stdin if it is a terminal, and otherwise nil.
func (t terminal) keyboard() *os.File {
	if file, ok := t.in.(*os.File); ok && isTerminal(file) {
		return file
	}
	return nil
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func readAll(ctx context.Context, in io.Reader) ([]byte, error) {
	return interruptibly(ctx, func() ([]byte, error) { return io.ReadAll(in) })
}

// interruptibly gives way to an interrupt, which a read of a terminal does not.
func interruptibly(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	var text []byte
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// promptLine reads a line and nothing beyond it.
func promptLine(ctx context.Context, t terminal, keyboard *os.File, prompt string) ([]byte, error) {
	fmt.Fprint(t.err, oneLine(prompt))
	return interruptibly(ctx, func() ([]byte, error) {
		line := make([]byte, 4096)
		n, err := keyboard.Read(line) // A terminal hands over one line at a time.
		if errors.Is(err, io.EOF) {
			err = errors.New("the input has ended, so nothing was added")
		}
		return line[:n], err
	})
}

// promptSecret reads a line without showing it.
func promptSecret(ctx context.Context, t terminal, keyboard *os.File, prompt string) ([]byte, error) {
	fd := int(keyboard.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return nil, err
	}
	fmt.Fprint(t.err, oneLine(prompt))
	value, err := interruptibly(ctx, func() ([]byte, error) { return term.ReadPassword(fd) })
	fmt.Fprintln(t.err)
	// An interrupt leaves the read behind, and with it the echo off.
	return value, errors.Join(err, term.Restore(fd, state))
}
