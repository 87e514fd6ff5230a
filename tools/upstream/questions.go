package upstream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// question is a server's request that a handshake client is answering.
type question struct {
	origin
	callID   int64
	withdraw context.CancelCauseFunc
}

var (
	errWithdrawn = errors.New("the server withdrew its request")
	errCrowded   = wire.Errorf(wire.CodeInternal, "%d requests are already waiting for clients", maxAsides)
)

// question takes a request that a handshake server sent during a call to that call's client.
func (r *relay) question(sent *call, m *wire.Message) {
	conn := sent.conn
	if fault := r.Client.Can.Check(m.Method, m.Params); fault != nil {
		// Not "method not found": SDKs pass that on as if the tool call itself had an unknown method.
		conn.answerLater(m.ID, nil, wire.Errorf(wire.CodeInvalidRequest, "%s", fault.Message))
		return
	}
	if r.Client.Era == wire.Stateless {
		if len(sent.asked) < maxAsides {
			sent.asked = append(sent.asked, m)
		} else {
			conn.answerLater(m.ID, nil, errCrowded)
		}
		return
	}
	// The question may really belong to another call of this client, so it outlives this call's result.
	ctx, withdraw := context.WithCancelCause(conn.life)
	conn.mu.Lock()
	_, isRepeated := conn.questions[string(m.ID)]
	crowded := len(conn.questions) >= maxAsides
	if !crowded && !isRepeated {
		conn.questions[string(m.ID)] = question{sent.origin, sent.id, withdraw}
	}
	conn.mu.Unlock()
	if crowded || isRepeated {
		if withdraw(nil); !isRepeated { // A repeat gets the answer to the first.
			conn.answerLater(m.ID, nil, errCrowded)
		}
		return
	}
	peer := r.Client.Peer
	go func() {
		defer withdraw(nil)
		patient, cancel := context.WithTimeout(ctx, inputPatience)
		defer cancel()
		result, err := peer.Ask(patient, m.Method, m.Params)
		conn.mu.Lock()
		delete(conn.questions, string(m.ID))
		for _, inFlight := range conn.calls {
			if inFlight.sameClient(sent.origin) {
				inFlight.silence.Reset(conn.timeout)
			}
		}
		conn.mu.Unlock()
		if !errors.Is(context.Cause(ctx), errWithdrawn) {
			conn.answerLater(m.ID, result, clientFault(err))
		}
	}()
}

func clientFault(err error) *wire.Error {
	if fault, ok := errors.AsType[*wire.Error](err); ok || err == nil {
		return fault
	}
	return wire.Errorf(wire.CodeInternal, "the client did not answer: %v", err)
}

// abandonQuestions takes back what a failed or cancelled call asked its client.
func (c *call) abandonQuestions() {
	c.conn.mu.Lock()
	defer c.conn.mu.Unlock()
	for _, open := range c.conn.questions {
		if open.callID == c.id {
			open.withdraw(nil)
		}
	}
}

// withdraw handles a server's notifications/cancelled. A handshake server takes back a question with it,
// and a stateless one ends a subscription.
func (c *conn) withdraw(id wire.Value) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if open, ok := c.questions[string(id)]; ok {
		open.withdraw(errWithdrawn)
	} else if listening := c.calls[parseID(id)]; listening != nil && listening.method == wire.Listen {
		listening.Fail(errWithdrawn)
	}
}

// maxRounds stops a stateless server that never has input enough.
const maxRounds = 50

// rounds serves a handshake client from a stateless server: each input request becomes a request to the
// client, and the call is made again with the answers.
func (r *relay) rounds(ctx context.Context, conn *conn) (*wire.Message, error) {
	first := r.Params.Without("inputResponses")
	params := first
	for round := range maxRounds {
		reply, err := r.exchange(ctx, conn, params)
		if round > 0 && maySendAgain(err) {
			return nil, fmt.Errorf("between input rounds: %s", err.Error()) // Unwrapped, so the first is not repeated.
		} else if err != nil {
			return nil, err
		}
		if !wire.IsInputRequired(reply.Result) {
			reply.Result = wire.HandshakeResult(reply.Result)
			return reply, nil
		}
		answers, err := r.gather(ctx, reply.Result.Object("inputRequests"))
		if err != nil {
			return nil, err
		}
		if params = first; answers != nil {
			params = params.With("inputResponses", answers.Value())
		}
		if state := reply.Result.Get("requestState"); state != nil {
			params = params.With("requestState", state)
		}
	}
	return nil, fmt.Errorf("the server still asked for input after %d rounds", maxRounds)
}

// gather asks a handshake client for each input in turn. With nothing to ask, the server is shedding load.
func (r *relay) gather(ctx context.Context, requests wire.Object) (answers wire.Object, err error) {
	ctx, cancel := context.WithTimeout(ctx, inputPatience)
	defer cancel()
	if len(requests) == 0 {
		select {
		case <-time.After(200 * time.Millisecond):
		case <-ctx.Done():
		}
		return nil, ctx.Err()
	}
	for _, request := range requests {
		method, params := wire.ServerRequest(request.Value)
		if fault := r.Client.Can.Check(method, params); fault != nil {
			return nil, fault
		}
		answer, err := r.Client.Peer.Ask(ctx, method, params)
		if errors.Is(err, context.Canceled) {
			return nil, err
		} else if err != nil {
			return nil, clientFault(err)
		}
		answers = answers.With(request.Name, answer.Value())
	}
	return answers, nil
}
