// Package bridge carries MCP between a client that only starts commands and the gateway's HTTP endpoint.
//
// It translates nothing: each message goes on in the era that it came in. What it adds is what HTTP
// needs and pipes lack: headers, a stream for each request, and a way back after the gateway restarts.
package bridge

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"regexp"
	"slices"
	"sync"

	"github.com/toolyard-mcp/toolyard/tools/upstream/transport"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Config is what a bridge works with. Every field is required.
type Config struct {
	// In and Out carry one JSON-RPC message a line.
	In  io.Reader
	Out io.Writer
	// Locate returns the endpoint and its key. It is asked again when the gateway cannot be reached,
	// since one that restarts may have another port.
	Locate func() (transport.Remote, error)
	Logger *slog.Logger
}

type bridge struct {
	Config
	// stop ends everything, with a cause if that is a failure.
	stop context.CancelCauseFunc
	// input ends when the client has closed its side.
	input    context.Context
	running  sync.WaitGroup
	sessions sessions
	writing  sync.Mutex

	mu     sync.Mutex
	remote transport.Remote
	// inFlight holds the function that cancels each of the client's requests, by id.
	inFlight map[string]*context.CancelFunc
	// questions holds the ids of the gateway's requests that the client has yet to answer.
	questions map[string]bool
	// mirrored holds the arguments that a tool wants repeated in headers, once it has been refused without them.
	mirrored map[string][]wire.MirroredParam
}

// Run serves the client until its input ends and its requests are answered, or until the context ends.
func Run(ctx context.Context, config Config) error {
	remote, err := config.Locate()
	if err != nil {
		return err
	}
	life, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	input, endInput := context.WithCancel(life)
	b := &bridge{
		Config: config, stop: stop, input: input, remote: remote,
		inFlight: map[string]*context.CancelFunc{}, questions: map[string]bool{}, mirrored: map[string][]wire.MirroredParam{},
	}
	b.sessions.lost = make(chan struct{}, 1)
	go b.keepSession(life)
	// Nothing interrupts a read of stdin, so Run does not wait for this goroutine.
	go func() {
		err := b.read(life)
		endInput()
		b.refuseQuestions(life)
		b.running.Wait()
		stop(err)
	}()
	<-life.Done()
	b.endSession()
	if err := context.Cause(life); ctx.Err() == nil && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (b *bridge) read(ctx context.Context) error {
	lines := bufio.NewReaderSize(b.In, 64<<10)
	for {
		line, err := wire.ReadLine(lines)
		if errors.Is(err, wire.ErrTooLarge) {
			b.write(fault(idAtEdge(line.Bytes), wire.CodeInvalidRequest, "the message is larger than the limit of 32 MiB"))
			continue
		} else if err != nil {
			return err
		}
		switch text := bytes.TrimSpace(bytes.TrimPrefix(line.Bytes, []byte("\ufeff"))); {
		case len(text) == 0:
		case text[0] == '[':
			b.acceptBatch(ctx, text)
		default:
			b.accept(ctx, text, b.write)
		}
	}
}

// edgeID finds an id that is a message's first or last member, leaving jsonrpc and method aside.
var edgeID = regexp.MustCompile(`^\{\s*(?:"(?:jsonrpc|method)":\s*"[^"]*",\s*)*"id":\s*(\d+|"[^"\\]*")\s*,` +
	`|,\s*"id":\s*(\d+|"[^"\\]*")(?:,\s*"(?:jsonrpc|method)":\s*"[^"]*")*\s*\}$`)

func idAtEdge(edges []byte) wire.Value {
	if match := edgeID.FindSubmatch(edges); match != nil {
		return slices.Concat(match[1], match[2])
	}
	return nil
}

// accept takes one message and calls reply once, with nil if no reply is due. Only requests other than
// initialize go on after it returns, so everything else reaches the gateway in the client's order.
func (b *bridge) accept(ctx context.Context, text []byte, reply func(*wire.Message)) {
	m, refusal := parse(text)
	switch {
	case refusal != nil:
		reply(refusal)
	case m.IsRequest() && m.Method == wire.Initialize:
		reply(b.initialize(ctx, m))
	case m.IsRequest():
		b.start(ctx, m, reply)
	default:
		b.pass(ctx, m)
		reply(nil)
	}
}

// acceptBatch sends a batch's messages one by one, and answers them together.
func (b *bridge) acceptBatch(ctx context.Context, text []byte) {
	batch, err := wire.ParseArray(text)
	if err != nil || len(batch) == 0 {
		b.accept(ctx, text, b.write)
		return
	}
	answers := make(chan *wire.Message, len(batch))
	for _, element := range batch {
		b.accept(ctx, element, func(m *wire.Message) { answers <- m })
	}
	b.running.Go(func() {
		var replies []wire.Value
		for range batch {
			if m := <-answers; m != nil {
				replies = append(replies, m.Append(nil))
			}
		}
		if replies != nil {
			b.writeLine(wire.Array(replies...))
		}
	})
}

// parse returns a message, or the error that answers it. It refuses what encoding again would hide from the gateway.
func parse(text []byte) (m, refusal *wire.Message) {
	m, err := wire.Parse(text)
	switch {
	case err != nil && json.Valid(text):
		return nil, fault(nil, wire.CodeInvalidRequest, "the line is not a JSON-RPC message")
	case err != nil:
		return nil, fault(nil, wire.CodeParse, "the line is not JSON: "+err.Error())
	case m.IsRequest() && !isID(m.ID):
		return nil, fault(nil, wire.CodeInvalidRequest, "id must be a string or a number")
	case m.Envelope.Text("jsonrpc") != "2.0":
		return nil, fault(m.ID, wire.CodeInvalidRequest, `jsonrpc must be "2.0"`)
	case m.Method == "" && m.Result == nil && m.Error == nil:
		return nil, fault(m.ID, wire.CodeInvalidRequest, "the message has no method, result or error")
	}
	if params := m.Envelope.Get("params"); params != nil && params.Kind() != '{' && params.Kind() != 'n' {
		return nil, fault(m.ID, wire.CodeInvalidRequest, "params must be an object")
	}
	return m, nil
}

func isID(id wire.Value) bool { return id.Kind() == '"' || id.Kind() == '0' }

func fault(id wire.Value, code int64, message string) *wire.Message {
	if !isID(id) {
		id = wire.Value("null")
	}
	return &wire.Message{ID: id, Error: &wire.Error{Code: code, Message: message}}
}

// write sends the client a message, unless that is nil.
func (b *bridge) write(m *wire.Message) {
	if m != nil {
		b.writeLine(m.Append(make([]byte, 0, m.Size())))
	}
}

func (b *bridge) writeLine(line []byte) {
	b.writing.Lock()
	defer b.writing.Unlock()
	if _, err := b.Out.Write(append(line, '\n')); err != nil {
		b.stop(err)
	}
}
