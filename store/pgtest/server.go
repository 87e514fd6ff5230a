package pgtest

import (
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Server is a PostgreSQL of one test's own, which that test may stop.
type Server struct {
	// URL is that of a database with no tables.
	URL string

	t       testing.TB
	cluster *cluster
}

// NewServer starts one that lasts as long as the test.
func NewServer(t testing.TB) *Server {
	t.Helper()
	c, err := start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.leash.Close() })
	if err := c.exec("CREATE DATABASE toolyard OWNER toolyard"); err != nil {
		t.Fatal(err)
	}
	return &Server{URL: c.url("toolyard", "toolyard"), t: t, cluster: c}
}

// Stop ends its sessions and returns once it has shut down.
func (s *Server) Stop() {
	s.t.Helper()
	s.toggle(func() bool {
		_, err := os.Stat(filepath.Join(s.cluster.dir, "started"))
		return err != nil
	})
}

// Start returns once a stopped one takes queries again, at the same address.
func (s *Server) Start() {
	s.t.Helper()
	s.toggle(func() bool { return s.cluster.exec("SELECT 1") == nil })
}

func (s *Server) toggle(isDone func() bool) {
	s.t.Helper()
	if _, err := io.WriteString(s.cluster.leash, "\n"); err != nil {
		s.t.Fatal(err)
	}
	for deadline := time.Now().Add(patience); !isDone(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatal("PostgreSQL did not stop or start")
		}
	}
}
