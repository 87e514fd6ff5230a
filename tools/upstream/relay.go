package upstream

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/upstream/transport"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// The first letter of a requestState that this package returns says what the rest is.
const (
	// stateUpstream precedes a stateless server's own state.
	stateUpstream = "u"
	// stateParked precedes the key of a call that waits at a handshake server.
	stateParked = "p"
	// stateRoots says that the client was asked for its roots before anything was sent.
	stateRoots = "r"
	// stateVisit says that the client was asked to visit URLs, after which the call is made anew.
	stateVisit = "v"
)

// relay is a client's request on its way through this server.
type relay struct {
	*tools.Request
	server *Server
	// watched is set if someone follows the server's progress stream.
	watched bool
}

// Call implements tools.Source.
func (s *Server) Call(ctx context.Context, request *tools.Request) (*wire.Message, error) {
	if request.Tool != nil && request.Tool.StandsIn {
		return nil, s.callStandIn(ctx, request.Caller)
	}
	r := &relay{Request: request, server: s}
	r.watched = request.Tool != nil && s.watchers.started(request)
	reply, err := r.run(ctx)
	if err != nil {
		err = s.explain(request.Caller, err)
	}
	if request.Tool != nil {
		s.count(err)
	}
	if request.Tool != nil && request.Tool.Outdated {
		err = mentionUpdate(reply, err)
	}
	if r.watched {
		s.watchers.ended(request, reply, err)
	}
	return reply, err
}

func (r *relay) run(ctx context.Context) (*wire.Message, error) {
	if key, ok := strings.CutPrefix(r.State, stateParked); ok {
		return r.resume(ctx, key)
	}
	if r.State == stateVisit {
		if err := checkVisited(r.Params.Object("inputResponses")); err != nil {
			return nil, err
		}
	}
	for again := true; ; again = false {
		conn, err := r.server.connFor(ctx, r.Caller, r.preferredEra(), r.roots)
		if errors.Is(err, errAskForRoots) {
			return askForRoots(), nil
		} else if err != nil {
			return nil, err
		}
		reply, err := r.through(ctx, conn)
		if !maySendAgain(conn.check(err)) || !again {
			return reply, err
		}
	}
}

func isUnauthorized(err error) bool {
	refusal, ok := errors.AsType[*transport.StatusError](err)
	return ok && (refusal.Status == http.StatusUnauthorized || refusal.Cause != nil)
}

// preferredEra is the client's own, with one exception. A remote server that keeps no session cannot send
// requests in the handshake era, so a client that could answer them is better served by translation.
func (r *relay) preferredEra() wire.Era {
	if r.Client.Can != 0 && r.server.sessionless.Load() {
		return wire.Stateless
	}
	return r.Client.Era
}

// through makes the request on one conn and translates if its era is not the client's.
func (r *relay) through(ctx context.Context, conn *conn) (*wire.Message, error) {
	params := r.Params
	state, passOn := strings.CutPrefix(r.State, stateUpstream)
	switch {
	case conn.era == wire.Stateless && r.Client.Era == wire.Handshake:
		return r.rounds(ctx, conn)
	case conn.era == wire.Handshake || !passOn && r.State != "":
		params = params.Without("inputResponses")
	case passOn:
		params = params.With("requestState", wire.String(state))
	}
	reply, err := r.exchange(ctx, conn, params)
	if err == nil && conn.era == wire.Stateless && reply.Result.Get("requestState") != nil {
		reply.Result = reply.Result.With("requestState", wire.String(stateUpstream+reply.Result.Text("requestState")))
	}
	return reply, err
}

// exchange sends one request and sees it through.
func (r *relay) exchange(ctx context.Context, conn *conn, params wire.Object) (*wire.Message, error) {
	sent, err := conn.begin(r.Method, origin{r.Caller.UserID, r.Caller.CredentialID, r.Client.Session}, conn.timeout)
	if err != nil {
		return nil, err
	}
	defer sent.follow(ctx)()
	if meta := r.meta(sent); len(meta) > 0 {
		params = params.With("_meta", meta.Value())
	}
	var mirrored []wire.MirroredParam
	if r.Tool != nil {
		mirrored = r.Tool.Mirrored
	}
	if err := sent.send(params, mirrored); err != nil {
		sent.finish(err)
		return nil, err
	}
	return r.await(sent)
}

func (r *relay) meta(sent *call) wire.Object {
	meta, client := r.Meta, &r.Client
	// Clients choose their tokens without regard to each other, so the call's id stands in.
	if client.ProgressToken != nil || r.watched {
		meta = meta.With(wire.MetaProgressToken, wire.Int(sent.id))
	}
	if sent.conn.era == wire.Handshake {
		return meta
	}
	declared := client.Declared
	if declared == nil {
		declared = client.Can.Declaration().Value()
	}
	meta = sent.conn.describe(meta, declared, client.Info)
	if client.LogLevel != 0 {
		meta = meta.With(wire.MetaLogLevel, wire.String(client.LogLevel.String()))
	}
	return meta
}

// await passes on what the server sends for a call, until the call is finished or parked.
func (r *relay) await(sent *call) (*wire.Message, error) {
	for {
		m, err := sent.poll()
		if m == nil && err == nil {
			if len(sent.asked) > 0 {
				return r.server.park(sent), nil
			}
			m, err = sent.next()
		}
		switch {
		case err != nil:
			sent.finish(err)
			sent.abandonQuestions()
			return nil, err
		case m.Method == "":
			sent.finish(nil)
			sent.conn.served.Store(true)
			return r.conclude(sent.conn, m)
		case m.IsRequest():
			r.question(sent, m)
		default:
			r.notify(sent, m)
		}
	}
}

func (r *relay) conclude(conn *conn, reply *wire.Message) (*wire.Message, error) {
	switch {
	case reply.Error == nil:
		return reply, nil
	case conn.era == r.Client.Era:
		return nil, reply.Error
	case reply.Error.Code == wire.CodeURLElicitationRequired && r.Client.Era == wire.Stateless:
		return r.askToVisit(reply.Error)
	}
	return nil, wire.TranslateError(reply.Error, r.Method, r.Client.Era)
}

func (r *relay) notify(sent *call, m *wire.Message) {
	params, client := m.Params, &r.Client
	switch m.Method {
	case wire.Progress:
		sent.silence.Reset(sent.conn.timeout)
		if r.watched {
			r.server.watchers.progressed(r.Request, params)
		}
		if client.ProgressToken == nil {
			return
		}
		params = params.With(wire.MetaProgressToken, client.ProgressToken)
	case wire.Log:
		if !client.LogLevel.Admits(params.Text("level")) {
			return
		}
	default:
		if sent.conn.era != client.Era {
			return
		}
	}
	if client.Peer != nil {
		client.Peer.Notify(m.Method, params)
	}
}

// inputPatience is how long a person has to answer a server's question.
const inputPatience = 15 * time.Minute
