package console

import (
	"context"
	"crypto/subtle"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/server/auth"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/host"
	"github.com/toolyard-mcp/toolyard/tools/host/terminal/screen"
	"github.com/toolyard-mcp/toolyard/tools/wire"
	"github.com/toolyard-mcp/toolyard/tools/work"
)

const (
	// socketProtocol is followed by the form token. That is the only header of a WebSocket that a page can set.
	socketProtocol = "toolyard-terminal."
	// maxUnsent bounds one message from the page, and all that waits for a program to read it.
	maxUnsent = 2 << 20
	// framesAhead is how many frames may be on their way. A slow page thus skips frames, and never falls behind.
	framesAhead = 2
	frameGap    = 10 * time.Millisecond
	// socketPatience bounds a write, and is the time between pings, which keep proxies from closing an idle socket.
	socketPatience = 20 * time.Second
)

var (
	errTooMuchTyped = tools.Errorf(tools.CodeTooLarge, "more than %s is waiting for the program, so this was not sent", sizeText(maxUnsent))
	errStopping     = tools.Errorf(tools.CodeUnavailable, "the gateway is stopping")
)

// fromOwnPage admits a WebSocket only from a page of the gateway that has this session's form token. A handshake is
// a GET, which browsers send from any site, with cookies.
func (c *Console) fromOwnPage(handle handler) handler {
	return func(v *visit) error {
		request := v.Request()
		origin := request.Header.Get("Origin")
		switch {
		case origin != egress.Origin(c.URL) && origin != "http://"+request.Host:
			return errCrossSite
		case v.session == nil:
			return auth.ErrMissing
		case subtle.ConstantTimeCompare([]byte(request.Header.Get("Sec-WebSocket-Protocol")), []byte(socketProtocol+v.csrf)) != 1:
			return errStaleForm
		case !strings.EqualFold(request.Header.Get("Upgrade"), "websocket"):
			return tools.Errorf(tools.CodeBadRequest, "this is not a WebSocket handshake")
		}
		return handle(v)
	}
}

// fromPage is a stroke, or says that a frame has been drawn.
type fromPage struct {
	host.Stroke
	Drawn bool `json:"drawn,omitzero"`
}

// toPage is a frame or a problem.
type toPage struct {
	// Frame has null for each row that is as it was.
	Frame *changedFrame `json:"frame,omitzero"`
	// Problem is the last message if Over is set. Passing says that a new socket may fare better.
	Problem string `json:"problem,omitzero"`
	Over    bool   `json:"over,omitzero"`
	Passing bool   `json:"passing,omitzero"`
}

type changedFrame struct {
	host.Frame
	Rows []*[]screen.Run `json:"rows"`
}

// terminalSocket joins a page to an attachment.
type terminalSocket struct {
	conn       *websocket.Conn
	attachment *work.Attachment
	// ahead has an element for each frame that has not been drawn, and typed one while unsent may have strokes.
	ahead, typed chan struct{}

	mu          sync.Mutex
	unsent      []host.Stroke
	unsentBytes int
}

// serveTerminal tells of a refusal inside the socket, since a page cannot read that of a handshake.
func (c *Console) serveTerminal(v *visit) error {
	// The library's check of the origin is weaker than fromOwnPage, and fails behind a proxy that rewrites Host.
	options := &websocket.AcceptOptions{Subprotocols: []string{socketProtocol + v.csrf}, InsecureSkipVerify: true}
	conn, err := websocket.Accept(v.Response(), v.Request(), options)
	if err != nil {
		return nil // It has answered.
	}
	conn.SetReadLimit(maxUnsent)
	ctx, end := context.WithCancelCause(context.WithoutCancel(v.ctx()))
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer end(nil)
	s := &terminalSocket{conn: conn, ahead: make(chan struct{}, framesAhead), typed: make(chan struct{}, 1)}
	if s.attachment, err = v.work().Attach(ctx, v.pathTerminal()); err == nil {
		helpers.Go(func() { end(s.listen()) })
		helpers.Go(func() { end(s.watchOver(c.Closing)) })
		helpers.Go(s.pass)
		err = s.draw()
		s.attachment.Close()
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		failure, _ := c.Explain(err, v.Context)
		s.tell(toPage{Problem: sentences(failure), Over: true, Passing: failure.Code == tools.CodeUnavailable || failure.Code == tools.CodeTimeout})
	}
	_ = conn.Close(websocket.StatusNormalClosure, "") // The page may have gone.
	return nil
}

func sentences(failure *tools.Error) string {
	return strings.TrimSpace(failure.Message + ". " + failure.Hint)
}

// tell closes the socket if the page takes too long, which listen then notices.
func (s *terminalSocket) tell(message toPage) {
	ctx, cancel := context.WithTimeout(context.Background(), socketPatience)
	defer cancel()
	_ = s.conn.Write(ctx, websocket.MessageText, wire.Marshal(message))
}

// draw sends frames until the program or the attachment ends.
func (s *terminalSocket) draw() error {
	var shown [][]screen.Run
	for life := s.attachment.Context(); ; time.Sleep(frameGap) {
		select {
		case s.ahead <- struct{}{}:
		case <-life.Done():
			return context.Cause(life)
		}
		frame, err := s.attachment.Next()
		if err != nil {
			return err
		}
		changed := &changedFrame{Frame: frame, Rows: make([]*[]screen.Run, len(frame.Rows))}
		for y := range frame.Rows {
			if y >= len(shown) || !slices.Equal(frame.Rows[y], shown[y]) {
				changed.Rows[y] = &frame.Rows[y]
			}
		}
		if s.tell(toPage{Frame: changed}); frame.Ended {
			return nil
		}
		shown = frame.Rows
	}
}

// listen never waits for the program, so that frames go on while it leaves input unread.
func (s *terminalSocket) listen() error {
	for {
		var message fromPage
		_, text, err := s.conn.Read(context.Background())
		if err != nil {
			return context.Canceled
		} else if json.Unmarshal(text, &message, wire.Lenient) != nil {
			return tools.Errorf(tools.CodeBadRequest, "the page sent a message that cannot be read")
		}
		if message.Drawn {
			select {
			case <-s.ahead:
			default:
			}
		} else if !s.queue(message.Stroke, len(text)) {
			s.tell(toPage{Problem: sentences(errTooMuchTyped)})
		}
	}
}

func (s *terminalSocket) queue(stroke host.Stroke, size int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unsentBytes+size > maxUnsent {
		return false
	}
	s.unsent, s.unsentBytes = append(s.unsent, stroke), s.unsentBytes+size
	select {
	case s.typed <- struct{}{}:
	default:
	}
	return true
}

// pass sends the strokes in order. Those that came while the host had the last ones go together.
func (s *terminalSocket) pass() {
	for life := s.attachment.Context(); ; {
		select {
		case <-s.typed:
		case <-life.Done():
			return
		}
		err := s.attachment.Type(s.take())
		if failure, ok := errors.AsType[*tools.Error](err); ok && life.Err() == nil {
			s.take() // They were typed in the belief that the others had arrived.
			s.tell(toPage{Problem: sentences(failure)})
		}
	}
}

func (s *terminalSocket) take() (strokes []host.Stroke) {
	s.mu.Lock()
	defer s.mu.Unlock()
	strokes, s.unsent, s.unsentBytes = s.unsent, nil, 0
	return strokes
}

// watchOver returns when the page no longer answers, or the gateway stops.
func (s *terminalSocket) watchOver(closing <-chan struct{}) error {
	for life := s.attachment.Context(); ; {
		select {
		case <-closing:
			return errStopping
		case <-life.Done():
			return nil
		case <-time.After(socketPatience):
		}
		ctx, cancel := context.WithTimeout(life, socketPatience)
		err := s.conn.Ping(ctx)
		if cancel(); err != nil {
			return context.Canceled
		}
	}
}
