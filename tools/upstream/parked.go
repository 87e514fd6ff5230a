package upstream

import (
	"context"
	"crypto/rand"
	"strconv"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// park serves a stateless client from a handshake server. The server's call stays open while its questions
// go back as a result, and the client's next request takes it up again.
func (s *Server) park(waiting *call) *wire.Message {
	var requests wire.Object
	for _, question := range waiting.asked {
		requests = requests.With(questionKey(question), wire.InputRequest(question.Method, question.Params))
	}
	waiting.setParked(true)
	waiting.silence.Reset(inputPatience)
	key := rand.Text()
	s.parked.Store(key, waiting)
	context.AfterFunc(waiting.ctx, func() {
		if _, abandoned := s.parked.LoadAndDelete(key); abandoned {
			waiting.finish(context.Cause(waiting.ctx))
		}
	})
	return &wire.Message{Result: wire.InputRequired(requests, stateParked+key)}
}

func questionKey(question *wire.Message) string {
	if question.ID.Kind() == '"' {
		return "s-" + wire.Text(question.ID)
	}
	return "n-" + string(question.ID)
}

func (c *call) setParked(parked bool) {
	c.conn.mu.Lock()
	defer c.conn.mu.Unlock()
	c.parked = parked
}

// resume hands a client's answers to a parked call. Questions that it left open are asked again.
func (r *relay) resume(ctx context.Context, key string) (*wire.Message, error) {
	found, ok := r.server.parked.LoadAndDelete(key)
	if !ok {
		return nil, wire.Errorf(wire.CodeInvalidParams,
			"the call behind this requestState is over: it was answered already, it timed out, or its server restarted")
	}
	waiting := found.(*call)
	defer waiting.follow(ctx)()
	waiting.setParked(false)
	waiting.silence.Reset(waiting.conn.timeout)
	answers := r.Params.Object("inputResponses")
	var open []*wire.Message
	for _, question := range waiting.asked {
		if answer := answers.Object(questionKey(question)); answer != nil {
			waiting.conn.answerLater(question.ID, answer.Clone(), nil)
		} else {
			open = append(open, question)
		}
	}
	waiting.asked = open
	return r.await(waiting)
}

// askToVisit turns a handshake server's "visit these URLs, then call again" into input requests.
func (r *relay) askToVisit(fault *wire.Error) (*wire.Message, error) {
	var requests wire.Object
	for i, elicitation := range wire.AsObject(fault.Data).Array("elicitations") {
		params := wire.AsObject(elicitation)
		if missing := r.Client.Can.Check(wire.Elicit, params); missing != nil {
			return nil, missing
		}
		requests = requests.With("url-"+strconv.Itoa(i), wire.InputRequest(wire.Elicit, params))
	}
	if requests == nil {
		return nil, wire.TranslateError(fault, r.Method, wire.Stateless)
	}
	return &wire.Message{Result: wire.InputRequired(requests, stateVisit)}, nil
}

func checkVisited(answers wire.Object) error {
	for _, answer := range answers {
		if wire.AsObject(answer.Value).Text("action") != "accept" {
			return wire.Errorf(wire.CodeInvalidRequest, "the server needs a visit to its URL first, and the user declined")
		}
	}
	return nil
}
