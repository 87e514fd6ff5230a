package compose

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/telemetry"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const (
	// maxRounds bounds the links that one stateless call is shown, since the SDKs' clients give up at ten rounds.
	maxRounds = 8
	// earlierRunKey marks, in _meta, the outcome of a run that had ended before the call.
	earlierRunKey = "toolyard/earlierRun"
)

// visit is a client's call of the tool, through all of its rounds.
type visit struct {
	*Registry
	request *tools.Request
	runID   string
	// asked holds the approvals whose links the client has been shown.
	asked []string
}

// state is the requestState with which a stateless client comes back.
func (c *visit) state() string { return strings.Join(append([]string{c.runID}, c.asked...), " ") }

// callAndWait serves a client's call, which joins the run of an equal call that got no outcome.
func (v *version) callAndWait(ctx context.Context, request *tools.Request) (*wire.Message, error) {
	c, arguments := &visit{Registry: v.registry, request: request}, request.Params.Get("arguments")
	if state := strings.Fields(request.State); len(state) > 0 {
		c.runID, c.asked = state[0], state[1:]
		return c.attend(ctx, c.run(c.runID))
	}
	key, err := keyOfCall(v.id, request.Caller, arguments)
	if err != nil {
		return nothingRun(err)
	}
	if joined, r := c.join(key); joined != nil {
		defer c.depart(joined)
		c.runID = joined.runID
		return c.attend(ctx, r)
	}
	if c.runID, err = c.joinStored(ctx, v.id, request.Caller, key); err != nil {
		return nil, err
	} else if c.runID != "" {
		return c.attend(ctx, c.run(c.runID))
	}
	input, err := v.checkInput(arguments)
	if err == nil {
		err = v.checkTools(request.Caller, map[string]bool{})
	}
	if err != nil {
		return nothingRun(err)
	}
	r, err := c.begin(v, request.Caller, start{Input: input, Key: key, Trace: telemetry.TraceOf(request.Meta)}, nil)
	if err != nil {
		return nil, err
	}
	c.runID = r.id
	return c.attend(ctx, r)
}

// attend answers with a run's outcome, or else with what it waits for. The run is nil if it has ended or is
// another replica's.
func (c *visit) attend(ctx context.Context, r *run) (*wire.Message, error) {
	if r == nil && c.Catalog.Replicas != nil {
		return c.attendStored(ctx)
	} else if r == nil {
		return c.readOutcome(ctx, false)
	}
	r.noteCall()
	question, err := c.wait(ctx, r)
	if err == nil && r.outcome() == nil && c.makeJoinable(r) {
		if question != nil {
			return question, nil
		}
		return comeAgain(r.id, r.approvals()), nil
	} else if err == nil {
		<-r.done
		err = c.request.Client.Left(ctx)
	}
	if err != nil {
		c.leftBy(r)
		return nil, err
	} else if r.outcome() == nil {
		return nil, errUnsaved
	}
	c.collectRun(&r.history)
	return r.outcome().reply(r.id), nil
}

func (r *run) noteCall() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lastCalled = r.registry.Store.Now()
}

// awaited is a run that a call waits for, here or at another replica.
type awaited interface {
	approvals() []api.CompositionApproval
	nextPause() <-chan struct{}
	awaitPause(ctx context.Context, paused <-chan struct{}) bool
}

// wait is await for a client that can be shown the links of a run's approvals, which it is one after another.
// A stateless client gets each as a question.
func (c *visit) wait(ctx context.Context, r awaited) (question *wire.Message, err error) {
	client := c.request.Client
	patient, stop := context.WithTimeout(ctx, c.Patience)
	defer stop()
	if client.Gone != nil {
		go func() {
			select {
			case <-client.Gone:
				stop()
			case <-patient.Done():
			}
		}()
	}
	goOn := true
	if len(c.asked) > 0 {
		goOn, err = c.Gate.AwaitAsked(patient, c.request, c.asked[len(c.asked)-1])
	}
	for goOn && err == nil && question == nil {
		var paused <-chan struct{}
		if c.request.NoWait || c.mayAsk() {
			paused = r.nextPause()
			pending := r.approvals()
			if c.request.NoWait && pending != nil {
				break
			} else if next := slices.IndexFunc(pending, func(each api.CompositionApproval) bool { return !slices.Contains(c.asked, each.ID) }); next >= 0 {
				c.asked = append(c.asked, pending[next].ID)
				question, goOn, err = c.Gate.Ask(patient, c.request, pending[next].ID, c.state())
				continue
			}
		}
		goOn = r.awaitPause(patient, paused)
	}
	if patient.Err() != nil {
		return nil, client.Left(ctx)
	}
	return question, err
}

func (c *visit) mayAsk() bool {
	client := c.request.Client
	return client.Can&wire.CanElicitURL != 0 && (client.Era == wire.Handshake || len(c.asked) < maxRounds)
}

// awaitPause reports whether the run paused before it, the context or the gateway ended.
func (r *run) awaitPause(ctx context.Context, paused <-chan struct{}) bool {
	select {
	case <-paused:
		return true
	case <-r.done:
	case <-r.registry.life.Done():
	case <-ctx.Done():
	}
	return false
}

// await returns when the run has ended, when patience has, or if asked, when the run pauses.
func (r *run) await(ctx context.Context, untilPaused bool) error {
	var paused <-chan struct{}
	if untilPaused {
		if paused = r.nextPause(); r.approvals() != nil {
			return nil
		}
	}
	patient, stop := context.WithTimeout(ctx, r.registry.Patience)
	defer stop()
	r.awaitPause(patient, paused)
	return ctx.Err()
}

// readOutcome answers from the journal. A call that did not start or wait for the run is told so.
func (c *visit) readOutcome(ctx context.Context, hasWaited bool) (*wire.Message, error) {
	past, _, err := c.readJournal(ctx, c.runID)
	switch {
	case errors.Is(err, store.ErrNotFound):
		c.dropOutcomes(func(t *ticket) bool { return t.runID == c.runID })
		return wire.ErrorResult("The run " + c.runID + " that this call would join has been removed."), nil
	case err != nil:
		return nil, err
	case past.ending == nil:
		return nil, errStopping
	}
	c.collectRun(&past)
	reply := past.ending.reply(c.runID)
	if hasWaited || len(c.asked) > 0 {
		return reply, nil
	}
	ended := past.record.FinishedAt.UTC().Format(time.RFC3339)
	notice := fmt.Sprintf("Nothing ran now. This is the outcome of the run %s, of version %d, which an earlier call with the same arguments started and which ended at %s. "+
		"Calling again starts a new run.", c.runID, past.record.Version, ended)
	reply.Result = reply.Result.With("content", wire.Array(append(reply.Result.Array("content"), wire.TextBlock(notice))...))
	reply.Result = wire.WithMeta(reply.Result, earlierRunKey, wire.Object{{Name: "id", Value: wire.String(c.runID)}, {Name: "finishedAt", Value: wire.String(ended)}}.Value())
	return reply, nil
}

func (e *ending) reply(runID string) *wire.Message {
	switch {
	case e.Status != succeeded:
		return wire.ErrorResult(fmt.Sprintf("The run %s did not succeed: %s", runID, e.Error))
	case e.Note != "":
		return textResult(fmt.Sprintf("The run %s has ended with no output: %s.", runID, e.Note))
	case e.Output.Kind() == '"':
		return textResult(wire.Text(e.Output))
	}
	reply := textResult(e.Output)
	if e.Output.Kind() == '{' {
		reply.Result = reply.Result.With("structuredContent", e.Output)
	}
	return reply
}

func comeAgain(runID string, pending []api.CompositionApproval) *wire.Message {
	state := "is still going."
	if pending != nil {
		links := tools.Map(pending, func(each api.CompositionApproval) string { return each.Tool + " at " + each.URL })
		state = "waits for approval. Ask the user to decide on " + strings.Join(links, " and ") + " ."
	}
	return wire.ErrorResult(fmt.Sprintf("The run %s %s\nCall this tool again with the same arguments to get its result. "+
		"Nothing is done twice if you do so before it ends or soon after; a call much later starts a new run.", runID, state))
}
