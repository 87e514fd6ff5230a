package link

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/yamux"

	"github.com/toolyard-mcp/toolyard/tools/host"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const (
	dialPatience = 15 * time.Second
	firstPause   = 250 * time.Millisecond
	longestPause = 5 * time.Second
)

// ErrRefused marks a credential that the gateway does not know.
var ErrRefused = errors.New("the gateway does not know this host's credential")

var errTaken = errors.New("another machine is connected with this host's credential; each needs its own, from: toolyard host add NAME")

// Dialer is a host's end. Every field is required.
type Dialer struct {
	Machine *host.Machine
	// Origin is the gateway's. Client must follow no redirect.
	Origin, Credential string
	Client             *http.Client
	Logger             *slog.Logger
}

// Run serves the gateway and reconnects, until the context ends or the credential is refused. A refusal may
// come from a proxy or from a gateway on the wrong data, so it counts only once no terminal would end with it.
func (d Dialer) Run(ctx context.Context) error {
	var working sync.WaitGroup
	defer working.Wait()
	for pause, reported := firstPause, ""; ; pause = min(2*pause, longestPause) {
		session, err := d.dial(ctx)
		if err == nil {
			d.Logger.Info("connected", "server", d.Origin)
			began := time.Now()
			if err, reported = d.serve(ctx, session, &working), ""; time.Since(began) > longestPause {
				pause = firstPause
			}
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, ErrRefused) && !d.Machine.Busy():
			return err
		case err.Error() != reported:
			reported = err.Error()
			d.Logger.Warn("not connected; terminals go on, and it keeps trying", "error", err)
		}
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
		}
	}
}

func (d Dialer) dial(ctx context.Context) (*yamux.Session, error) {
	ctx, cancel := context.WithTimeout(ctx, dialPatience)
	defer cancel()
	options := &websocket.DialOptions{HTTPClient: d.Client, HTTPHeader: http.Header{"Authorization": {"Bearer " + d.Credential}}}
	conn, response, err := websocket.Dial(ctx, d.Origin+Path, options) //nolint:bodyclose // Dial sees to it.
	switch {
	case err == nil:
		return multiplex(conn, yamux.Server)
	case response != nil && response.StatusCode == http.StatusUnauthorized:
		return nil, ErrRefused
	case response != nil && response.StatusCode == http.StatusConflict:
		return nil, errTaken
	}
	return nil, err
}

func (d Dialer) serve(ctx context.Context, session *yamux.Session, working *sync.WaitGroup) error {
	defer session.Close()
	for {
		stream, err := session.AcceptStreamWithContext(ctx)
		if err != nil {
			return err
		}
		working.Go(func() { d.answer(ctx, stream) })
	}
}

func (d Dialer) answer(ctx context.Context, stream net.Conn) {
	defer stream.Close()
	var asked request
	if json.UnmarshalDecode(jsontext.NewDecoder(io.LimitReader(stream, 2*wire.MaxMessage), wire.Lenient), &asked) != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, stream)
		cancel()
	}()
	perform(ctx, d.Machine, asked, stream)
}
