package compose

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/compose/expr"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const (
	// firstRetryAfter doubles with each retry.
	firstRetryAfter = 200 * time.Millisecond
	// maxHolds bounds how often one call asks again after its approval has expired or lapsed.
	maxHolds = 100
)

// errUnknown marks a write that may or may not have happened.
var errUnknown = errors.New("outcome unknown")

// passing marks a failure that another attempt may not meet.
type passing struct{ error }

func (p passing) Unwrap() error { return p.error }

// errHeld says that a call waits for the approval that its step names.
var errHeld = errors.New("held for approval")

// call makes a node's call, through its approval and its retries. The arguments stay as they were first found,
// since an approval is for exactly those.
func (r *run) call(n *node, s *step, scope expr.Scope) (wire.Value, error) {
	if s.Arguments == nil {
		arguments, err := r.unlessHalted(n.arguments.Fill(r.life, scope))
		if err != nil {
			return nil, err
		} else if arguments.Kind() != '{' {
			return nil, fmt.Errorf("the arguments must be an object, and are %.100s", arguments)
		} else if err := expr.Check(arguments); err != nil {
			return nil, fmt.Errorf("the arguments are refused: %w", err)
		}
		s.Arguments = api.RawObject(arguments)
	}
	for holds, retries := 0, 0; holds < maxHolds; {
		if s.Status == waiting {
			holds++
			if err := r.awaitDecision(s); err != nil {
				return nil, err
			}
		}
		earlier := s.ApprovalID
		value, err := r.attempt(n, s)
		if errors.Is(err, errHeld) {
			// The earlier one may have been withdrawn since its decision.
			if err := cmp.Or(r.note(s, waiting), r.save(), r.checkNotWithdrawn(earlier)); err != nil {
				return nil, err
			}
			continue
		}
		if _, mayPass := errors.AsType[passing](err); !mayPass || retries == n.Retries {
			return value, err
		}
		select {
		case <-time.After(firstRetryAfter << retries):
			retries++
		case <-r.life.Done():
			return nil, r.leave(s, err)
		}
	}
	return nil, fmt.Errorf("it was held for approval %d times, which is the limit", maxHolds)
}

// awaitDecision returns nothing if the gate is to be tried again: it then has a decision, or asks anew because
// the approval has expired or lapsed.
func (r *run) awaitDecision(s *step) error {
	// After a restart, this finds a credential that is gone before anyone decides in vain.
	if _, err := r.caller(false); err != nil {
		return err
	}
	r.pause()
	if err := r.registry.Gate.Approvals.Wait(r.life, s.ApprovalID); err != nil {
		return r.explain(err)
	}
	return r.checkNotWithdrawn(s.ApprovalID)
}

func (r *run) checkNotWithdrawn(approvalID string) error {
	if approvalID == "" {
		return nil
	}
	isWithdrawn, err := r.registry.Gate.Approvals.IsWithdrawn(r.life, approvalID)
	if err != nil {
		return r.explain(err)
	} else if isWithdrawn {
		return errors.New("its approval was withdrawn, so the call was not made")
	}
	return nil
}

// leave is the error for a call that the run's halt has cut off. A read can be made again after a restart.
func (r *run) leave(s *step, cause error) error {
	if s.IsWrite && s.RunID == "" {
		return cause
	}
	return errHalted
}

// attempt passes the gate once. A write is marked as under way, on disk, before it does.
func (r *run) attempt(n *node, s *step) (wire.Value, error) {
	caller, err := r.caller(s.Status == waiting)
	if err != nil {
		return nil, err
	}
	entry, item, err := r.version.resolve(caller, n.CompositionNode)
	if err != nil {
		return nil, r.explain(err)
	}
	if r.allowance.calls.Add(1) > maxCalls {
		return nil, fmt.Errorf("the run has reached its limit of %d calls", maxCalls)
	}
	request := tools.PlainCall(caller, tools.ViaComposition, wire.Value(s.Arguments))
	request.Meta = r.start.Trace.Into(nil)
	request.NoWait, request.Occasion = true, fmt.Sprintf("%s/%d/%s", r.id, keyOf(*s).index, n.ID)
	s.Tool, s.IsWrite = item.Public, !item.Tool.ReadOnly

	ctx := r.life
	if _, isNested := entry.Source.(*version); isNested {
		// The same step names the same run, so after a restart it is joined and not started again.
		hash := sha256.Sum256([]byte(request.Occasion))
		within := &nesting{parent: r, id: "run_" + hex.EncodeToString(hash[:10]), mayExist: s.RunID != ""}
		ctx, s.RunID = context.WithValue(ctx, nestingKey{}, within), within.id
	} else {
		select {
		case r.allowance.slots <- struct{}{}:
			defer func() { <-r.allowance.slots }()
		case <-ctx.Done():
		}
		if s.IsWrite {
			ctx = r.writing
		}
	}
	if s.IsWrite && s.RunID == "" && !r.allowance.commit() {
		<-r.life.Done() // The caller who left is about to cancel the run.
	}
	if r.life.Err() != nil {
		return nil, errHalted
	}
	s.Attempts++
	if err = r.note(s, running); err == nil && s.IsWrite {
		err = r.stage()
	}
	if err != nil {
		return nil, err
	}
	if n.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(n.Timeout*float64(time.Second)))
		defer cancel()
	}
	reply, err := r.registry.Gate.Call(ctx, entry, item.Tool, request)
	var value wire.Value
	if err != nil {
		err = r.judge(ctx, n, s, err)
	} else {
		value, err = valueOf(reply.Result)
		reply.Release()
	}
	// The tool may have changed since the retries were checked.
	if again, ok := errors.AsType[passing](err); ok && n.Retries > 0 && !mayRepeat(item) {
		return nil, again.error
	}
	return value, err
}

// judge says what the gate's error means for a step.
func (r *run) judge(ctx context.Context, n *node, s *step, err error) error {
	failure, isOurs := errors.AsType[*tools.Error](err)
	if isOurs && failure.Code == tools.CodeNeedsApproval && failure.ApprovalID != "" {
		s.ApprovalID = failure.ApprovalID
		s.Attempts--
		return errHeld
	}
	switch {
	case errors.Is(ctx.Err(), context.Canceled), errors.Is(err, errStopping):
		return r.leave(s, fmt.Errorf("%w: the run was stopped while this write was under way", errUnknown))
	case ctx.Err() != nil:
		err = fmt.Errorf("%s did not answer within %v s", s.Tool, n.Timeout)
	case isOurs && (failure.Code == tools.CodeTimeout || failure.Code == tools.CodeUpstream):
		err = r.explain(err)
	case isOurs && failure.Code != tools.CodeUnavailable && failure.Code != tools.CodeOverloaded && failure.Code != tools.CodeConnectFailed:
		return r.explain(err)
	default:
		return passing{r.explain(err)}
	}
	if s.IsWrite {
		err = fmt.Errorf("%w: %w", errUnknown, err)
	}
	return passing{err}
}

// valueOf returns a copy of a result's structured content, or else its text, parsed if that is JSON.
func valueOf(result wire.Object) (wire.Value, error) {
	if wire.IsInputRequired(result) {
		return nil, errors.New("the tool asked its client for input, and a composition has none to give")
	}
	isError := result.True("isError")
	if structured := result.Get("structuredContent"); structured != nil && structured.Kind() != 'n' && !isError {
		value := structured.Clone()
		err := value.Compact()
		return value, err
	}
	var texts []string
	for _, each := range result.Array("content") {
		if block := wire.AsObject(each); block.Text("type") == "text" {
			texts = append(texts, block.Text("text"))
		}
	}
	text := strings.Join(texts, "\n")
	if isError {
		return nil, passing{errors.New(cmp.Or(text, "the tool reported an error"))}
	} else if parsed := wire.Value(text); parsed.IsValid() && parsed.Compact() == nil {
		return parsed, nil
	}
	return wire.String(text), nil
}
