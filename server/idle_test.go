package server

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestIdleCloserSparesOnlyRequestsInProgress(t *testing.T) {
	var closer idleCloser
	states, finish := make(chan http.ConnState, 10), make(chan struct{})
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-finish }))
	server.Config.ConnState = func(conn net.Conn, state http.ConnState) {
		closer.track(conn, state)
		states <- state
	}
	server.Start()
	defer server.Close()
	await := func(want http.ConnState) {
		for state := range states {
			if state == want {
				return
			}
		}
	}
	send := func(text string, until http.ConnState) net.Conn {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		_, _ = io.WriteString(conn, text)
		await(until)
		return conn
	}
	slow, busy := send("GET / HTTP/1.1\r\nHost:", http.StateNew), send("GET / HTTP/1.1\r\nHost: a\r\n\r\n", http.StateActive)
	closer.advance(10 * idleSeconds)
	if answer, _ := io.ReadAll(slow); len(answer) > 0 {
		t.Errorf("the slow header got %q", answer)
	}
	close(finish)
	await(http.StateIdle)
	closer.advance(idleSeconds + 1)
	if answer, _ := io.ReadAll(busy); !strings.Contains(string(answer), "200 OK") {
		t.Errorf("the long request got %q", answer)
	}
}
