package link

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Runner is a way to a host: a *host.Machine, a *Link or a Relay.
type Runner interface {
	Do(ctx context.Context, call host.Call, operation string, input wire.Value) (wire.Value, error)
}

// Relay reaches a host through the gateway that holds its link. It sends a message to that gateway's Carry, and
// has read take what Carry writes.
type Relay func(ctx context.Context, message []byte, read func(io.Reader) error) error

// Do has the host run an operation.
func (r Relay) Do(ctx context.Context, call host.Call, operation string, input wire.Value) (wire.Value, error) {
	message, err := json.Marshal(request{operation, call, input}, wire.Lenient)
	if err != nil {
		return nil, err
	}
	var last report
	err = r(ctx, message, func(reports io.Reader) (err error) {
		last, err = receive(reports, call)
		return err
	})
	return outcome(ctx, last, err)
}

// Carry runs the operation in a Relay's message, and writes the reports.
func Carry(ctx context.Context, runner Runner, message []byte, reports io.Writer) error {
	var asked request
	err := json.Unmarshal(message, &asked, wire.Lenient)
	if err == nil {
		perform(ctx, runner, asked, reports)
	}
	return err
}

// perform ends with no last report if the outcome is unknown.
func perform(ctx context.Context, runner Runner, asked request, reports io.Writer) {
	var sending sync.Mutex
	tell := func(message report) {
		sending.Lock()
		defer sending.Unlock()
		_ = send(reports, message) // The gateway sees a broken stream for itself.
	}
	asked.Call.Progress = func(message string) { tell(report{Progress: message}) }
	result, err := runner.Do(ctx, asked.Call, asked.Operation, asked.Input)
	if failure, _ := errors.AsType[*tools.Error](err); err == nil || failure != nil && ctx.Err() == nil {
		tell(report{Result: result, Failure: failure})
	}
}

// receive passes on a call's progress, and returns its last report.
func receive(stream io.Reader, call host.Call) (report, error) {
	for reports := jsontext.NewDecoder(io.LimitReader(stream, wire.MaxMessage), wire.Lenient); ; {
		var next report
		if err := json.UnmarshalDecode(reports, &next); err != nil || next.Failure != nil || next.Result != nil {
			return next, err
		}
		call.Progress(next.Progress)
	}
}

func outcome(ctx context.Context, last report, broken error) (wire.Value, error) {
	switch {
	case broken != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case broken != nil:
		return nil, ErrLost
	case last.Failure != nil:
		return nil, last.Failure
	}
	return last.Result, nil
}
