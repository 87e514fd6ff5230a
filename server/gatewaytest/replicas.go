package gatewaytest

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/toolyard-mcp/toolyard/server"
)

// Replica is a further gateway on another's database. As a User it is the same operator, with the same key.
type Replica struct {
	*Gateway
	// Database carries its connections to PostgreSQL, and Web those of its clients and of other replicas.
	Database, Web *Wire
}

// NewReplica starts one with the gateway's options and public URL.
func (g *Gateway) NewReplica(options ...func(*server.Config)) Replica {
	t, database := g.t, Must(url.Parse(g.Location.Database))
	t.Helper()
	r := Replica{Gateway: &Gateway{t: t, Dir: t.TempDir(), Location: g.Location}, Database: newWire(t, database.Host)}
	database.Host = r.Database.address
	r.Location.Dir, r.Location.Database = r.Dir, database.String()
	r.options = append(slices.Concat(g.options, options), func(config *server.Config) {
		r.Web = newWire(t, config.URL.Host)
		r.URL = "http://" + r.Web.address
		config.URL, config.ReplicaURL = Must(url.Parse(g.URL)), Must(url.Parse(r.URL))
	})
	r.open()
	r.User = g.At(r.Gateway)
	return r
}

// Kill is to everyone else as if the replica's process had ended. It runs on, as one that is cut off would.
func (r Replica) Kill() {
	r.Database.Cut()
	r.Web.Close()
}

// At returns the same user and key, with requests that go to another replica.
func (u *User) At(g *Gateway) *User { return g.withKey(u.Member, u.Key) }

// At returns the same session, with requests that go to another replica.
func (s Session) At(g *Gateway) Session { return Session{s.ID, s.user.At(g), s.path} }

// RoundRobin returns the origin of a load balancer that gives each request to the next gateway.
func RoundRobin(t testing.TB, gateways ...*Gateway) string {
	var turns atomic.Int64
	transport := new(http.Transport)
	balancer := httptest.NewServer(&httputil.ReverseProxy{Transport: transport, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(Must(url.Parse(gateways[turns.Add(1)%int64(len(gateways))].URL)))
		r.Out.Host = r.In.Host
	}})
	t.Cleanup(transport.CloseIdleConnections)
	t.Cleanup(balancer.Close)
	return balancer.URL
}

// Wire carries TCP connections to a server on loopback, unless it is cut.
type Wire struct {
	address  string
	listener net.Listener

	mu sync.Mutex
	// whole ends when the wire is cut.
	whole context.Context
	cut   context.CancelFunc
}

func newWire(t testing.TB, target string) *Wire {
	w := &Wire{listener: Must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))}
	w.address = w.listener.Addr().String()
	w.Mend()
	t.Cleanup(w.Close)
	go func() {
		for {
			near, err := w.listener.Accept()
			if err != nil {
				return
			}
			go w.carry(near, target)
		}
	}()
	return w
}

func (w *Wire) carry(near net.Conn, target string) {
	defer near.Close()
	w.mu.Lock()
	ctx, end := context.WithCancel(w.whole)
	w.mu.Unlock()
	defer end()
	far, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer far.Close()
	pour := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		end()
	}
	go pour(far, near)
	go pour(near, far)
	<-ctx.Done()
}

// Cut ends its connections, and each new one until Mend.
func (w *Wire) Cut() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cut()
}

// Mend lets new connections through.
func (w *Wire) Mend() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.whole, w.cut = context.WithCancel(context.Background())
}

// Close cuts it for good, and refuses connections.
func (w *Wire) Close() {
	_ = w.listener.Close()
	w.Cut()
}
