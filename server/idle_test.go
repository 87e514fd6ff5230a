package server

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"
)

// watchedServer is a handler behind an idleCloser whose clock the test moves.
type watchedServer struct {
	*idleCloser
	t      *testing.T
	states chan http.ConnState
}

func watch(t *testing.T, bodyPause time.Duration, handler http.HandlerFunc) watchedServer {
	server := httptest.NewUnstartedServer(handler)
	s := watchedServer{&idleCloser{Listener: server.Listener, bodyPause: bodyPause}, t, make(chan http.ConnState, 10)}
	server.Listener, server.Config.ConnState = s.idleCloser, func(conn net.Conn, state http.ConnState) {
		s.track(conn, state)
		s.states <- state
	}
	server.Start()
	t.Cleanup(server.Close)
	return s
}

func (s watchedServer) await(want http.ConnState) {
	for state := range s.states {
		if state == want {
			return
		}
	}
}

func (s watchedServer) send(text string, until http.ConnState) net.Conn {
	conn, err := new(net.Dialer).DialContext(s.t.Context(), "tcp", s.Addr().String())
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(20 * time.Second))
	_, _ = io.WriteString(conn, text)
	s.await(until)
	return conn
}

const plainGet = "GET / HTTP/1.1\r\nHost: a\r\n\r\n"

func TestIdleCloserSparesOnlyRequestsInProgress(t *testing.T) {
	finish := make(chan struct{})
	s := watch(t, bodyPause, func(http.ResponseWriter, *http.Request) { <-finish })
	slow, busy := s.send("GET / HTTP/1.1\r\nHost:", http.StateNew), s.send(plainGet, http.StateActive)
	s.advance(10 * idleSeconds)
	if answer, err := io.ReadAll(slow); len(answer) > 0 || isTimeout(err) {
		t.Errorf("the slow header got %q, %v", answer, err)
	}
	close(finish)
	s.await(http.StateIdle)
	s.advance(idleSeconds + 1)
	if answer, err := io.ReadAll(busy); !strings.Contains(string(answer), "200 OK") || err != nil {
		t.Errorf("the long request got %q, %v", answer, err)
	}
}

func isTimeout(err error) bool { return errors.Is(err, os.ErrDeadlineExceeded) }

func TestIdleCloserEndsAWriteThatIsNotRead(t *testing.T) {
	failed := make(chan struct{})
	s := watch(t, bodyPause, func(w http.ResponseWriter, _ *http.Request) {
		defer close(failed)
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 1<<10))
		}
	})
	s.send(plainGet, http.StateActive)
	for range 2000 {
		select {
		case <-failed:
			return
		case <-time.After(10 * time.Millisecond):
			s.advance(writeSeconds + 1)
		}
	}
	t.Error("the handler still writes")
}

func TestIdleCloserEndsABodyThatStalls(t *testing.T) {
	for _, reads := range []bool{true, false} {
		s := watch(t, 10*time.Millisecond, func(w http.ResponseWriter, r *http.Request) {
			if reads {
				_, _ = io.ReadAll(r.Body)
			}
			w.WriteHeader(http.StatusUnauthorized)
		})
		stalled := s.send("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nhalf", http.StateActive)
		if answer, err := io.ReadAll(stalled); !strings.Contains(string(answer), "401") || err != nil {
			t.Errorf("a handler that reads (%t) gave %q, %v", reads, answer, err)
		}
	}
}

// The closer learns of a body's end from net/http's own calls, which this pins.
func TestIdleCloserSparesACallThatOutlastsTheBodysPause(t *testing.T) {
	const pause = 200 * time.Millisecond
	s := watch(t, pause, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		select {
		case <-r.Context().Done():
			w.WriteHeader(http.StatusGone)
		case <-time.After(2 * pause):
		}
	})
	const post = "POST / HTTP/1.1\r\nHost: a\r\nConnection: close\r\n"
	var conns []net.Conn
	for _, rest := range []string{"\r\n", "Content-Length: 9000\r\n\r\n" + strings.Repeat("x", 9000), "Transfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n"} {
		conns = append(conns, s.send(post+rest, http.StateActive))
	}
	for i, conn := range conns {
		if answer, _ := io.ReadAll(conn); !strings.Contains(string(answer), "200 OK") {
			t.Errorf("request %d got %q", i, answer)
		}
	}
}
