package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// ReadLine returns the next line without its ending. A last line needs no ending.
//
// A line longer than MaxMessage is read to its end and comes back with ErrTooLarge, cut down to its first
// and last bytes, where a message has its id.
func ReadLine(r *bufio.Reader) (*Buffer, error) {
	return readLine(func() ([]byte, error) { return r.ReadSlice('\n') })
}

// readLine joins the parts of a line. Next returns them as bufio's ReadSlice does.
func readLine(next func() ([]byte, error)) (*Buffer, error) {
	const edge = 128
	var line *Buffer
	var tooLarge error
	for {
		part, err := next()
		if line == nil {
			if len(part) == 0 {
				return nil, err
			}
			line = NewBuffer(len(part))
		}
		line.reserve(len(part))
		line.Bytes = append(line.Bytes, part...)
		if len(line.Bytes) > MaxMessage+len("data: \r\n") {
			tooLarge = ErrTooLarge
		}
		if tooLarge != nil && len(line.Bytes) > 2*edge {
			line.Bytes = append(line.Bytes[:edge:edge], line.Bytes[len(line.Bytes)-edge:]...)
		}
		if err == nil || errors.Is(err, io.EOF) {
			line.Bytes = bytes.TrimRight(line.Bytes, "\r\n")
			return line, tooLarge
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
	}
}

// EventReader reads server-sent events in time linear in their size. Libraries built on bufio.Scanner
// rescan an event after each read, which takes seconds at the size of a large message.
type EventReader struct {
	// LastID is the newest event id seen, for resuming the stream.
	LastID string
	// Retry is the server's last word on how many milliseconds to wait before resuming, as written.
	Retry string
	// afterCR is set if the last line ended in a carriage return, to which a line feed may yet belong.
	afterCR bool
}

// readSlice is ReadSlice for an event stream, where a carriage return alone ends a line too.
func (e *EventReader) readSlice(r *bufio.Reader) ([]byte, error) {
	first, err := r.Peek(1)
	if err == nil && e.afterCR && first[0] == '\n' {
		_, _ = r.Discard(1) // It is in the buffer.
		_, err = r.Peek(1)
	}
	if e.afterCR = false; err != nil {
		return nil, err
	}
	part, _ := r.Peek(r.Buffered())
	err = bufio.ErrBufferFull
	for _, ending := range []byte{'\n', '\r'} {
		if i := bytes.IndexByte(part, ending); i >= 0 {
			part, err, e.afterCR = part[:i+1], nil, ending == '\r'
		}
	}
	_, _ = r.Discard(len(part))
	return part, err
}

// Next returns the next event that has data, and its type if it names one.
func (e *EventReader) Next(r *bufio.Reader) (kind string, data *Buffer, err error) {
	for {
		line, err := readLine(func() ([]byte, error) { return e.readSlice(r) })
		if err != nil {
			return "", nil, err
		}
		field, value, _ := bytes.Cut(bytes.TrimPrefix(line.Bytes, []byte("\ufeff")), []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "data":
			if data == nil {
				data, line.Bytes = line, line.Bytes[:copy(line.Bytes, value)]
				continue
			}
			data.Bytes = append(append(data.Bytes, '\n'), value...)
			if len(data.Bytes) > MaxMessage {
				return "", nil, ErrTooLarge
			}
		case "event":
			kind = string(value)
		case "id":
			e.LastID = string(value)
		case "retry":
			e.Retry = string(value)
		}
		ended := len(line.Bytes) == 0
		line.Release()
		if ended && data != nil && len(data.Bytes) > 0 {
			return kind, data, nil
		} else if ended {
			kind, data = "", nil
		}
	}
}
