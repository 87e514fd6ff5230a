// Package link carries a host's operations between it and the gateway.
//
// The host dials out by WebSocket, so it needs no open port. The gateway opens a yamux stream for each
// operation, sends one request and reads reports until the last. Closing the stream cancels the operation.
package link

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"
	"github.com/hashicorp/yamux"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Path is where hosts connect.
const Path = "/api/host-link"

const pingPatience = 2 * time.Second

// ErrLost marks an operation whose link ended first. It may or may not have been carried out.
var ErrLost = errors.New("the link to the host was lost")

type request struct {
	Operation string     `json:"operation"`
	Call      host.Call  `json:"call"`
	Input     wire.Value `json:"input"`
}

// report has one of its members.
type report struct {
	Progress string       `json:"progress,omitzero"`
	Result   wire.Value   `json:"result,omitzero"`
	Failure  *tools.Error `json:"failure,omitzero"`
}

// multiplex pings every 10 seconds, so a peer that has vanished is noticed within 20.
func multiplex(conn *websocket.Conn, as func(io.ReadWriteCloser, *yamux.Config) (*yamux.Session, error)) (*yamux.Session, error) {
	config := yamux.DefaultConfig()
	config.KeepAliveInterval, config.LogOutput = 10*time.Second, io.Discard
	return as(abrupt{websocket.NetConn(context.Background(), conn, websocket.MessageBinary), conn}, config)
}

// abrupt closes without WebSocket's closing handshake, which would wait for a peer that may be gone.
type abrupt struct {
	io.ReadWriter
	conn *websocket.Conn
}

func (a abrupt) Close() error { return a.conn.CloseNow() }

func send[Message request | report](stream io.Writer, message Message) error {
	text, err := json.Marshal(message, wire.Lenient)
	if err == nil {
		_, err = stream.Write(text)
	}
	return err
}

// Link is the gateway's end. It is safe for concurrent use.
type Link struct{ session *yamux.Session }

// Accept takes over the connection of a host that has been authenticated. On an error it has answered.
func Accept(w http.ResponseWriter, r *http.Request) (*Link, error) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return nil, err
	}
	session, err := multiplex(conn, yamux.Client)
	return &Link{session}, err
}

// Lost is closed when the link has ended.
func (l *Link) Lost() <-chan struct{} { return l.session.CloseChan() }

// Answers reports whether the host is still there.
func (l *Link) Answers() bool {
	answered := make(chan bool, 1)
	go func() {
		_, err := l.session.Ping()
		answered <- err == nil
	}()
	select {
	case there := <-answered:
		return there
	case <-time.After(pingPatience):
		return false
	}
}

// Close ends the link.
func (l *Link) Close() { _ = l.session.Close() }

// Do has the host run an operation.
func (l *Link) Do(ctx context.Context, call host.Call, operation string, input wire.Value) (wire.Value, error) {
	stream, err := l.session.OpenStream()
	if err != nil {
		return nil, ErrLost
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { _ = stream.SetDeadline(time.Unix(1, 0)) })()
	var last report
	if err = send(stream, request{operation, call, input}); err == nil {
		last, err = receive(stream, call)
	}
	return outcome(ctx, last, err)
}
