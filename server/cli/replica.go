package cli

import (
	"context"
	"errors"
	"net"
	"net/url"

	"github.com/toolyard-mcp/toolyard/store"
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
		return parseHTTPOrigin("--replica-url", c.ReplicaURL)
	case bound.IP.IsUnspecified():
		var err error
		if bound.IP, err = db.LocalIP(ctx); err != nil {
			return nil, err
		}
	}
	return &url.URL{Scheme: "http", Host: bound.String()}, nil
}
