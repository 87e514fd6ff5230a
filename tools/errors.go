package tools

import (
	"errors"
	"fmt"
)

// Code names a kind of failure. The server maps each to a status in one place.
type Code string

// Codes that callers see.
const (
	CodeValidation    Code = "VALIDATION_ERROR"
	CodeBadRequest    Code = "BAD_REQUEST"
	CodeUnauthorized  Code = "UNAUTHORIZED"
	CodeForbidden     Code = "FORBIDDEN"
	CodeNeedsApproval Code = "APPROVAL_REQUIRED"
	CodeDenied        Code = "APPROVAL_DENIED"
	CodeNotFound      Code = "NOT_FOUND"
	CodeMethod        Code = "METHOD_NOT_ALLOWED"
	CodeDisconnected  Code = "DISCONNECTED"
	CodeConflict      Code = "CONFLICT"
	CodeNeedsSetup    Code = "SETUP_REQUIRED"
	CodeGone          Code = "GONE"
	CodeTooLarge      Code = "PAYLOAD_TOO_LARGE"
	CodeMediaType     Code = "UNSUPPORTED_MEDIA_TYPE"
	CodeRateLimited   Code = "RATE_LIMITED"
	CodeConnectFailed Code = "CONNECT_FAILED"
	CodeUpstream      Code = "UPSTREAM_ERROR"
	CodeTimeout       Code = "UPSTREAM_TIMEOUT"
	CodeUnavailable   Code = "UNAVAILABLE"
	CodeOverloaded    Code = "OVERLOADED"
	CodeInternal      Code = "INTERNAL_ERROR"
)

// Error is a failure whose text is safe to show to the caller. Any other error is not.
type Error struct {
	Code    Code
	Message string
	// Hint is the cure, where one is known.
	Hint string
	// Fields maps a dotted path in the input to what is wrong there.
	Fields map[string][]string
	// ApprovalID goes with CodeNeedsApproval.
	ApprovalID string
}

func (e *Error) Error() string { return e.Message }

// Explained returns the message followed by the hint, for those who show one text.
func (e *Error) Explained() string {
	if e.Hint == "" {
		return e.Message
	}
	return e.Message + ". " + e.Hint
}

// Errorf returns an Error with no hint.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// WithHint returns a copy that names the cure.
func (e *Error) WithHint(format string, args ...any) *Error {
	hinted := *e
	hinted.Hint = fmt.Sprintf(format, args...)
	return &hinted
}

// Invalid returns the error for one field of the input. The problem reads on from the field's name.
func Invalid(field, problem string) *Error {
	return &Error{Code: CodeValidation, Message: field + " " + problem, Fields: map[string][]string{field: {problem}}}
}

// NotFound returns the error for an id that names no such thing, or someone else's.
func NotFound(what, id string) *Error {
	return Errorf(CodeNotFound, "there is no %s with the id %.100q", what, id)
}

// Disconnected returns the error for a request to a source that is not connected.
func Disconnected(slug string) *Error {
	return Errorf(CodeDisconnected, "server %s is disconnected", slug).WithHint("Run: toolyard connect %s", slug)
}

// HasCode reports whether an error is, or wraps, an Error with this code.
func HasCode(err error, code Code) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Code == code
}
