// Package gatewaytest runs real gateways, clients and upstream servers for tests, all on loopback.
// Every response that a test receives through it is checked against the contract.
package gatewaytest

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/server"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/store/pgtest"
	"github.com/toolyard-mcp/toolyard/tools"
)

// Gateway is a running gateway. As a User it is its operator, with a key of both scopes.
type Gateway struct {
	*User
	URL   string
	Dir   string
	Store *store.Store
	// Location opens the same database again.
	Location store.Config
	// Stop shuts the gateway down and may be repeated. The store stays open.
	Stop func()

	t       testing.TB
	options []func(*server.Config)
	ahead   atomic.Int64
	// clients has each user's *http.Client as a key. A POST on a connection from before a restart would fail.
	clients sync.Map
	// socket keeps the port through a restart, when another test could take it.
	socket *os.File
}

// Start runs a gateway on an empty data directory until the test ends.
func Start(t testing.TB, options ...func(*server.Config)) *Gateway {
	t.Helper()
	return startAt(t, NewDatabase(t, t.TempDir()), options)
}

// StartOn is Start on a PostgreSQL database of the test's choice.
func StartOn(t testing.TB, database string, options ...func(*server.Config)) *Gateway {
	t.Helper()
	return startAt(t, store.Config{Dir: t.TempDir(), Database: database, SecretKey: pgtest.SecretKey}, options)
}

// StartFrom is Start with the tests' fixed secret key, on a backup's data unless that is nil.
func StartFrom(t testing.TB, backup []byte) *Gateway {
	t.Helper()
	location := NewDatabase(t, t.TempDir())
	if location.SecretKey = pgtest.SecretKey; backup != nil {
		Must(store.Restore(t.Context(), location, bytes.NewReader(backup), true))
	}
	return startAt(t, location, nil)
}

func startAt(t testing.TB, location store.Config, options []func(*server.Config)) *Gateway {
	g := &Gateway{t: t, Dir: location.Dir, Location: location, options: options}
	g.Location.Clock = func() time.Time { return time.Now().Add(time.Duration(g.ahead.Load())) }
	g.open()
	g.User = g.userFor(Must(g.Store.EnsureOperator(t.Context())), tools.ScopeMCP, tools.ScopeManage)
	return g
}

func (g *Gateway) open() {
	t := g.t
	g.Store = Must(store.Open(t.Context(), g.Location))
	t.Cleanup(func() {
		g.Stop()
		Check(t, g.Store.Close())
	})
	listener := Must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer listener.Close()
	g.socket = Must(listener.File())
	t.Cleanup(func() { _ = g.socket.Close() })
	g.serve()
}

// NewDatabase returns an unused database on the engine that the tests run on.
func NewDatabase(t testing.TB, dir string) store.Config {
	t.Helper()
	if !pgtest.Chosen() {
		return store.Config{Dir: dir}
	}
	config := store.Config{Dir: dir, SecretKey: pgtest.SecretKey}
	config.Database = pgtest.Copy(t, func(template string) error {
		db, err := store.Open(t.Context(), store.Config{Dir: t.TempDir(), Database: template, SecretKey: config.SecretKey})
		if err != nil {
			return err
		}
		return db.Close()
	})
	return config
}

// Restart replaces the gateway with a new one on the same data and address.
func (g *Gateway) Restart() {
	g.Stop()
	for web := range g.clients.Range {
		web.(*http.Client).CloseIdleConnections()
	}
	g.serve()
}

func (g *Gateway) serve() {
	listener := Must(net.FileListener(g.socket))
	g.URL = "http://" + listener.Addr().String()
	log := Must(os.OpenFile(filepath.Join(g.Dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600))
	config := server.Config{
		Store: g.Store, URL: Must(url.Parse(g.URL)), Version: "1.2.3", Logger: slog.New(slog.NewTextHandler(log, nil)),
		Retention: tools.Retention{Age: time.Hour, Rows: 100_000}, RefreshGrace: 5 * time.Minute, DrainTimeout: 5 * time.Second,
	}
	for _, option := range g.options {
		option(&config)
	}
	ctx, cancel := context.WithCancel(context.Background())
	gateway, ended := Must(server.New(ctx, config)), make(chan error, 1)
	go func() { ended <- gateway.Serve(ctx, listener) }()
	g.Stop = sync.OnceFunc(func() {
		cancel()
		Check(g.t, errors.Join(<-ended, log.Close()))
	})
}

// NewUser adds a user who is no operator to the operator's organization.
func (g *Gateway) NewUser(role store.Role) *User {
	joining := store.Joining{User: store.User{Name: string(role)}, OrganizationID: g.Member.OrganizationID, Role: role}
	return g.userFor(Must(g.Store.Join(g.t.Context(), joining)), tools.ScopeMCP, tools.ScopeManage)
}

// NewStranger adds the owner of another organization.
func (g *Gateway) NewStranger() *User {
	return g.userFor(Must(g.Store.CreateOrganization(g.t.Context(), "Other", store.User{Name: "stranger"})), tools.ScopeMCP, tools.ScopeManage)
}

// Pass moves on the clock against which credentials expire.
func (g *Gateway) Pass(time time.Duration) { g.ahead.Add(int64(time)) }

// Must returns a value that a test cannot go on without.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Check fails the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// patience bounds every wait. It is no measure of speed.
const patience = 20 * time.Second

// Eventually waits for a condition.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Receive waits for a value.
func Receive[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatalf("gave up waiting for a %T", value)
	}
	return value
}

// WantSealed stops the gateway, and fails the test if its database or its log holds any of the secrets.
func (g *Gateway) WantSealed(secrets ...string) {
	g.t.Helper()
	g.Stop()
	var backup bytes.Buffer
	Must(store.Backup(g.t.Context(), g.Location, &backup))
	texts := map[string][]byte{"a backup": Must(io.ReadAll(Must(gzip.NewReader(&backup))))}
	for _, file := range Must(filepath.Glob(filepath.Join(g.Dir, "*"))) {
		texts[filepath.Base(file)], _ = os.ReadFile(file) // A folder has no text.
	}
	for name, text := range texts {
		for _, secret := range secrets {
			if bytes.Contains(text, []byte(secret)) {
				g.t.Errorf("%s holds the secret %q in clear", name, secret)
			}
		}
	}
}

// AtOnce runs something many times in parallel and returns the results.
func AtOnce[T any](times int, do func() T) []T {
	results := make([]T, times)
	var all sync.WaitGroup
	for i := range results {
		all.Go(func() { results[i] = do() })
	}
	all.Wait()
	return results
}
