package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/toolyard-mcp/toolyard/server/cli/bridge"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/upstream/transport"
)

type stdioCommand struct {
	serverFlag
	endpointFlags
	ID string `arg:"" optional:"" name:"id" help:"Offer only this server or REST API, under its own names. toolyard status NAME shows its id."`
}

func (c *stdioCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	path := c.path()
	if c.ID != "" && c.words() != nil {
		return errors.New("an id does not go with --toolset or --search")
	} else if c.ID != "" {
		path = ownEndpoint(c.ID)
	}
	policy := egress.NewPolicy(egress.Config{Proxy: c.proxy})
	defer policy.Close()
	locate := func() (transport.Remote, error) {
		found, err := c.locate(data)
		if err != nil {
			return transport.Remote{}, err
		}
		endpoint, err := egress.ParseURL(found.URL + path)
		if err != nil {
			return transport.Remote{}, fmt.Errorf("the gateway's URL %w", err)
		}
		header := http.Header{"Authorization": {"Bearer " + found.MCPKey}}
		return transport.Remote{Client: policy.Client(endpoint, egress.Operator), URL: endpoint, Header: header}, nil
	}
	return bridge.Run(ctx, bridge.Config{In: t.in, Out: t.out, Locate: locate, Logger: slog.New(slog.NewTextHandler(t.err, nil))})
}
