package wire

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
)

// Message is a JSON-RPC request, notification or response.
type Message struct {
	ID     Value
	Method string
	Params Object
	Result Object
	Error  *Error

	// Envelope is a parsed message's own members, whatever their types, for validation.
	Envelope Object
	buffer   *Buffer
}

// Error is a JSON-RPC error.
type Error struct {
	Code    int64
	Message string
	Data    Value
}

// Error codes of JSON-RPC and MCP.
const (
	CodeParse          = -32700
	CodeInvalidRequest = -32600
	CodeMethodNotFound = -32601
	CodeInvalidParams  = -32602
	CodeInternal       = -32603

	// Only in the handshake era.
	CodeResourceNotFound       = -32002
	CodeURLElicitationRequired = -32042

	// Only in the stateless era.
	CodeHeaderMismatch     = -32020
	CodeMissingCapability  = -32021
	CodeUnsupportedVersion = -32022
)

// Errorf returns a JSON-RPC error.
func Errorf(code int64, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// Parse reads one message, whose values point into data. It checks syntax only: a member of the wrong
// type is left out of the typed fields and stays in Envelope.
func Parse(data []byte) (*Message, error) {
	s := newScanner(data)
	defer s.release()
	m := new(Message)
	var err error
	m.Envelope, err = s.object(func(name string) *Object {
		switch name {
		case "params":
			return &m.Params
		case "result":
			return &m.Result
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	m.ID, m.Method = m.Envelope.Get("id"), m.Envelope.Text("method")
	if fault := m.Envelope.Object("error"); fault != nil {
		code, err := strconv.ParseInt(string(fault.Get("code")), 10, 64)
		if err != nil {
			code = CodeInternal
		}
		m.Error = &Error{Code: code, Message: fault.Text("message"), Data: bytes.Clone(fault.Get("data"))}
	}
	return m, s.end()
}

// ParseBuffer is Parse for a message that takes the buffer over, if it parses.
func ParseBuffer(buffer *Buffer) (*Message, error) {
	m, err := Parse(buffer.Bytes)
	if err != nil {
		return nil, err
	}
	m.buffer = buffer
	return m, nil
}

// Release lets the message's bytes be reused. It is optional, and only the last user may call it.
func (m *Message) Release() {
	if m != nil {
		m.buffer.Release()
		m.buffer = nil
	}
}

// Snug returns a parsed message that holds little more memory than its size. A pooled buffer can be far larger.
func (m *Message) Snug() *Message {
	if m.buffer == nil || cap(m.buffer.Bytes) <= max(smallBuffer, len(m.buffer.Bytes)*9/8) {
		return m
	}
	snug, _ := Parse(bytes.Clone(m.buffer.Bytes)) // These bytes have parsed before.
	return snug
}

// Own makes Release give back a buffer that the message's values point into.
func (m *Message) Own(buffer *Buffer) { m.buffer = buffer }

// IsRequest reports whether the message expects a response.
func (m *Message) IsRequest() bool { return m.Method != "" && m.ID != nil }

// Size is about the length of the encoded message.
func (m *Message) Size() int {
	return 64 + len(m.ID) + len(m.Method) + m.Params.Size() + m.Result.Size()
}

// Append writes the message as one line of JSON, with no line break at its end.
func (m *Message) Append(dst []byte) []byte {
	start := len(dst)
	dst = append(dst, `{"jsonrpc":"2.0"`...)
	if m.ID != nil {
		dst = append(append(dst, `,"id":`...), m.ID...)
	}
	switch {
	case m.Method != "":
		dst = AppendString(append(dst, `,"method":`...), m.Method)
		if m.Params != nil {
			dst = m.Params.Append(append(dst, `,"params":`...))
		}
	case m.Error != nil:
		fault := Object{{"code", Int(m.Error.Code)}, {"message", String(m.Error.Message)}}
		if m.Error.Data != nil {
			fault = append(fault, Member{"data", m.Error.Data})
		}
		dst = fault.Append(append(dst, `,"error":`...))
	default:
		dst = m.Result.Append(append(dst, `,"result":`...))
	}
	// Both pipes and event streams end a message at a line break. In JSON one can only be white space.
	blank(dst[start:], '\n')
	blank(dst[start:], '\r')
	return append(dst, '}')
}

// LargeValue is the size from which copying a value costs more than a write of its own.
const LargeValue = 64 << 10

// Parts returns a response as pieces that make it up in turn: what it writes to dst, and between those the
// large values of its result, uncopied. They keep their line breaks, so this is no form for a pipe or an event stream.
func (m *Message) Parts(dst []byte) [][]byte {
	isLarge := func(member Member) bool { return len(member.Value) >= LargeValue }
	if !slices.ContainsFunc(m.Result, isLarge) {
		return [][]byte{m.Append(dst)}
	}
	var parts [][]byte
	dst = (&Message{ID: m.ID}).Append(dst)
	dst = dst[:len(dst)-len("}}")]
	for i, member := range m.Result {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst = append(AppendString(dst, member.Name), ':'); isLarge(member) {
			parts, dst = append(parts, dst, member.Value), dst[len(dst):]
		} else {
			dst = append(dst, member.Value...)
		}
	}
	return append(parts, append(dst, "}}"...))
}

func blank(text []byte, c byte) {
	for i := bytes.IndexByte(text, c); i >= 0; i = bytes.IndexByte(text, c) {
		text[i] = ' '
		text = text[i+1:]
	}
}
