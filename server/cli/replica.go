package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/egress"
)

// replicaURL returns where other replicas reach this one, or nil if there can be none.
func (c *serveCommand) replicaURL(ctx context.Context, db *store.Store, listener net.Listener) (*url.URL, error) {
	bound := *listener.Addr().(*net.TCPAddr)
	switch {
	case !db.IsShareable() && c.ReplicaURL != "":
		return nil, errors.New("--replica-url needs PostgreSQL, since one server at a time uses a SQLite database")
	case !db.IsShareable():
		return nil, nil
	case c.ReplicaURL != "":
		if _, err := egress.ParseURL(c.ReplicaURL); err != nil {
			return nil, fmt.Errorf("--replica-url %w", err)
		}
		return parseOrigin("--replica-url", c.ReplicaURL)
	case bound.IP.IsUnspecified():
		var err error
		if bound.IP, err = db.LocalIP(ctx); err != nil {
			return nil, err
		}
	}
	return &url.URL{Scheme: "http", Host: bound.String()}, nil
}
