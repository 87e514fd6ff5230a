package upstream

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// errAskForRoots says that a stateless client must be asked for its roots before a child can be chosen.
var errAskForRoots = errors.New("the client's roots are needed")

const rootsKey = "roots"

func askForRoots() *wire.Message {
	requests := wire.Object{{Name: rootsKey, Value: wire.InputRequest(wire.ListRoots, nil)}}
	return &wire.Message{Result: wire.InputRequired(requests, stateRoots)}
}

// roots returns the client's roots as a JSON array that is the same for the same set, or "" if it has none
// to give.
func (r *relay) roots(ctx context.Context) (string, error) {
	if _, mayAsk := wire.Target(r.Method, r.Params); !mayAsk || r.Client.Can&wire.CanListRoots == 0 {
		return "", nil
	}
	answer := r.Params.Object("inputResponses").Object(rootsKey)
	if r.Client.Era == wire.Handshake {
		answers, err := r.gather(ctx, wire.Object{{Name: rootsKey, Value: wire.InputRequest(wire.ListRoots, nil)}})
		if err != nil {
			return "", err
		}
		answer = answers.Object(rootsKey)
	} else if answer == nil {
		return "", errAskForRoots
	}
	roots := answer.Array("roots")
	for i, root := range roots {
		roots[i] = root.Clone()
		if err := roots[i].Canonicalize(wire.Lenient); err != nil {
			return "", wire.Errorf(wire.CodeInvalidParams, "the client's roots are malformed: %v", err)
		}
	}
	slices.SortFunc(roots, func(a, b wire.Value) int { return bytes.Compare(a, b) })
	return string(wire.Array(roots...)), nil
}

// awaitRoots gives a server time to take up its roots before the first call. Servers ask for them after the
// handshake and apply them in the background, and the protocol has no word for "done". The pings keep
// the wait in step with a server that is busy.
func (c *conn) awaitRoots(ctx context.Context) {
	const step, stepsToAsk, stepsToApply = 20 * time.Millisecond, 25, 10
	pause := func() {
		_, _ = c.request(ctx, wire.Ping, nil, 10*step)
		time.Sleep(step)
	}
	for i := 0; i < stepsToAsk && !c.rootsAsked.Load(); i++ {
		pause()
	}
	for i := 0; i < stepsToApply && c.rootsAsked.Load(); i++ {
		pause()
	}
}
