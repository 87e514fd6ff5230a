package gatewaytest

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
)

// Terminal is the socket of a live terminal's page.
type Terminal struct {
	t    testing.TB
	conn *websocket.Conn
}

// Token returns the page's form token.
func (p Page) Token() string {
	_, rest, _ := strings.Cut(p.Body, `<meta name="csrf" content="`)
	token, _, _ := strings.Cut(rest, `"`)
	return token
}

// Handshake opens the socket of a terminal's page with an origin and a form token. It is nil unless the status is 101.
func (p Page) Handshake(origin, token string) (_ *Terminal, status int) {
	options := &websocket.DialOptions{HTTPClient: p.browser.http, HTTPHeader: http.Header{}, Subprotocols: []string{"toolyard-terminal." + token}}
	if origin != "" {
		options.HTTPHeader.Set("Origin", origin)
	}
	conn, response, err := websocket.Dial(p.t.Context(), "ws://"+p.URL.Host+p.URL.Path+"/socket", options) //nolint:bodyclose // Dial sees to it.
	if response == nil {
		p.t.Fatal(err)
	} else if err != nil {
		return nil, response.StatusCode
	}
	conn.SetReadLimit(-1)
	p.t.Cleanup(func() { _ = conn.CloseNow() })
	return &Terminal{p.t, conn}, response.StatusCode
}

// Terminal opens the socket as the page's script does.
func (p Page) Terminal() *Terminal {
	p.t.Helper()
	terminal, status := p.Handshake("http://"+p.URL.Host, p.Token())
	if terminal == nil {
		p.t.Fatalf("the handshake got %d", status)
	}
	return terminal
}

// Send sends messages. One that the gateway no longer takes shows in what Await gets.
func (s *Terminal) Send(messages ...string) {
	for _, message := range messages {
		_ = s.conn.Write(s.t.Context(), websocket.MessageText, []byte(message))
	}
}

// Await reads messages until one has a text.
func (s *Terminal) Await(text string) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	for last := ""; !strings.Contains(last, text); s.Send(`{"drawn":true}`) {
		_, message, err := s.conn.Read(ctx)
		if err != nil {
			s.t.Fatalf("no message had %q: %v, after %.2000s", text, err, last)
		}
		last = string(message)
	}
}

// AwaitEnd reads on to a message with a text, after which the gateway must close the socket.
func (s *Terminal) AwaitEnd(text string) {
	s.t.Helper()
	s.Await(text)
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	if _, message, err := s.conn.Read(ctx); websocket.CloseStatus(err) != websocket.StatusNormalClosure {
		s.t.Fatalf("the socket was not closed: %v, %.2000s", err, message)
	}
}
