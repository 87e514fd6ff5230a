package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/upstream/transport"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const (
	// childStartLimit allows for a launcher that first downloads its package.
	childStartLimit  = time.Minute
	remoteStartLimit = 15 * time.Second
)

// offered is what a server is told that its client can do, when it is told once for all clients.
// A request that the calling client cannot answer is refused then.
const offered = wire.CanAll &^ wire.CanListRoots

// eraError says that a server does not speak the era in which it was opened.
type eraError struct{ error }

func (e eraError) Unwrap() error { return e.error }

// open starts a child or a session for the lane. The limit is how long the server has to answer.
func (l *lane) open(ctx context.Context, record *store.Server, limit time.Duration) (*conn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errSilent)
	defer cancel()
	values, err := l.server.valuesFor(record, l.key.user)
	if err != nil {
		return nil, err
	}
	if !isRemote(record) {
		redactor := newRedactor(record, l.server.registry.vault.Of(needOf(record), l.key.user))
		return l.greet(ctx, record, func(c *conn) (transport.Transport, error) {
			program := transport.Program{Argv: commandLine(record.Location), Env: values, Dir: record.Location.Dir}
			return transport.StartStdio(program, c.timeout, c, l.server.stderr.writer(l.key.user, redactor))
		})
	}
	remote, err := l.remote(record, values)
	if err != nil {
		return nil, err
	}
	opened, err := l.greet(ctx, record, func(c *conn) (transport.Transport, error) { return transport.NewStreamable(remote, c), nil })
	if _, refused := errors.AsType[eraError](err); !refused || l.key.era == wire.Stateless {
		return opened, err
	}
	// A URL that refuses the POST may be the stream of the older transport.
	opened, oldErr := l.greet(ctx, record, func(c *conn) (transport.Transport, error) { return transport.OpenHTTPSSE(ctx, remote, c) })
	if oldErr == nil || errors.Is(oldErr, transport.ErrForeignEndpoint) || errors.Is(oldErr, errNeedsUser) {
		return opened, oldErr
	}
	return nil, err
}

func (l *lane) remote(record *store.Server, values map[string]string) (transport.Remote, error) {
	target, err := egress.ParseURL(record.Location.URL)
	if err != nil {
		return transport.Remote{}, err
	}
	header := http.Header{}
	for name, value := range values {
		header.Set(name, value)
	}
	// A provider's origin is one that an operator set.
	provider, isProvided := l.server.registry.providers[record.Location.Provider]
	remote := transport.Remote{
		Client: l.server.registry.egress.Client(target, egress.TrustOf(record.Location.OperatorURL || isProvided)), URL: target, Header: header, Secret: provider.Key,
	}
	if l.probe != nil {
		remote.Answered = l.probe.answered
	} else {
		remote.Guard = &guard{l.server, record, needOf(record), l.key.user}
	}
	return remote, nil
}

// greet makes a conn over a new link and exchanges the era's first messages.
func (l *lane) greet(ctx context.Context, record *store.Server, connect func(*conn) (transport.Transport, error)) (*conn, error) {
	c := &conn{
		lane: l, era: l.key.era, remote: isRemote(record), timeout: time.Duration(record.CallSeconds) * time.Second,
		opened: time.Now(), calls: map[int64]*call{}, questions: map[string]question{}, linked: make(chan struct{}), listed: make(chan struct{}),
	}
	c.life, c.end = context.WithCancelCause(context.Background())
	link, err := connect(c)
	if err == nil {
		c.link = link
		l.server.track(c)
	}
	close(c.linked)
	if err == nil && c.era == wire.Handshake {
		err = c.initialize(ctx)
	} else if err == nil {
		err = c.discover(ctx)
	}
	if err != nil {
		// What ended the link says more than the request that failed with it.
		_, refused := errors.AsType[eraError](err)
		if cause := cmp.Or(context.Cause(c.life), context.Cause(ctx)); cause != nil && refused {
			err = eraError{cause}
		} else if cause != nil {
			err = cause
		}
		c.close(err)
		return nil, err
	}
	return c, nil
}

func (c *conn) initialize(ctx context.Context) error {
	capabilities := offered
	if c.lane.key.roots != "" {
		capabilities = wire.CanAll
	}
	result, err := c.request(ctx, wire.Initialize, wire.Object{
		{Name: "protocolVersion", Value: wire.String(wire.LastHandshakeVersion)},
		{Name: "capabilities", Value: capabilities.Declaration().Value()},
		{Name: "clientInfo", Value: c.lane.server.registry.clientInfo},
	}, childStartLimit)
	if err != nil {
		return handshakeFailure(err)
	}
	version := result.Text("protocolVersion")
	if !wire.IsHandshakeVersion(version) {
		return eraError{fmt.Errorf("the server chose the protocol revision %.40q, which has no handshake that the gateway knows", version)}
	}
	c.about, c.version = about(result, result.Get("serverInfo")), version
	streamable, _ := c.link.(*transport.Streamable)
	if streamable != nil {
		streamable.SetVersion(version)
	}
	if err := c.send(ctx, &wire.Message{Method: wire.Initialized}, nil, nil); err != nil {
		return handshakeFailure(err) // Some servers answer any initialize, and refuse only what follows.
	}
	if c.lane.probe != nil {
		return nil
	}
	if streamable != nil {
		streamable.Listen()
		c.lane.server.sessionless.Store(!streamable.HasSession())
	}
	if c.about.Declares("logging") {
		// Clients share this conn, so each one's level is applied here. A refusal costs only some messages.
		_, _ = c.request(ctx, wire.SetLogLevel, wire.Object{{Name: "level", Value: wire.String("debug")}}, time.Second)
	}
	if c.lane.key.roots != "" {
		c.awaitRoots(ctx)
	}
	return nil
}

// handshakeFailure marks a refusal, as opposed to a server that is down or wants other credentials.
func handshakeFailure(err error) error {
	refusal, _ := errors.AsType[*transport.StatusError](err)
	if _, refused := errors.AsType[*wire.Error](err); refused || refusal != nil && refusal.Status/100 == 4 && !isUnauthorized(err) {
		return eraError{err}
	}
	return err
}

// discover probes for the stateless era. Older servers refuse it in many ways, so any failure means that
// the server lacks it, except those that only a server of that era, or no server at all, would produce.
func (c *conn) discover(ctx context.Context) error {
	result, err := c.request(ctx, wire.Discover, wire.Object{}, childStartLimit)
	fault, _ := errors.AsType[*wire.Error](err)
	if refusal, ok := errors.AsType[*transport.StatusError](err); ok && refusal.Reply != nil {
		fault = refusal.Reply.Error
	}
	switch {
	case err == nil && !hasVersion(result.Array("supportedVersions"), func(v string) bool { return v == wire.StatelessVersion }):
		return eraError{errors.New("the server does not list revision " + wire.StatelessVersion)}
	case err == nil:
		c.about, c.version = about(result, result.Object("_meta").Get(wire.MetaServerInfo)), wire.StatelessVersion
		if c.lane.probe == nil {
			c.listenForChanges()
		}
		return nil
	case isUnauthorized(err), c.remote && errors.Is(err, transport.ErrNotSent):
		return err
	case fault == nil:
	case fault.Code == wire.CodeHeaderMismatch, fault.Code == wire.CodeMissingCapability:
		return err
	case fault.Code == wire.CodeUnsupportedVersion && !hasVersion(wire.AsObject(fault.Data).Array("supported"), wire.IsHandshakeVersion):
		return fmt.Errorf("the server speaks only the revisions %.200s", wire.AsObject(fault.Data).Get("supported"))
	}
	return eraError{err}
}

func hasVersion(versions []wire.Value, wanted func(string) bool) bool {
	return slices.ContainsFunc(versions, func(version wire.Value) bool { return wanted(wire.Text(version)) })
}

func about(result wire.Object, serverInfo wire.Value) tools.Offer {
	offer := tools.Offer{Capabilities: result.Object("capabilities").Value(), Instructions: result.Text("instructions")}
	if info := wire.AsObject(serverInfo); info.Text("name") != "" && info.Get("version").Kind() == '"' {
		offer.ServerInfo = serverInfo
	}
	return offer
}
