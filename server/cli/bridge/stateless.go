package bridge

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	"github.com/toolyard-mcp/toolyard/tools/upstream/transport"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// statelessVersion returns the revision that a message names, unless that has a handshake.
func statelessVersion(m *wire.Message) string {
	if version := m.Params.Object("_meta").Text(wire.MetaVersion); !wire.IsHandshakeVersion(version) {
		return version
	}
	return ""
}

// callStateless runs a request of revision 2026-07-28. Ending the context closes its stream, which cancels it.
func (b *bridge) callStateless(ctx context.Context, m *wire.Message) (*wire.Message, error) {
	forward := func(early *wire.Message) {
		if ctx.Err() == nil {
			b.write(early)
		}
	}
	response, err := b.post(ctx, m, forward)
	if err == nil && m.Method == wire.CallTool && response.Error != nil && response.Error.Code == wire.CodeHeaderMismatch && b.learnHeaders(ctx, m) {
		return b.post(ctx, m, forward)
	}
	return response, err
}

func (b *bridge) post(ctx context.Context, m *wire.Message, forward func(*wire.Message)) (*wire.Message, error) {
	var mirrored []wire.MirroredParam
	if m.Method == wire.CallTool {
		b.mu.Lock()
		mirrored = b.mirrored[m.Params.Text("name")]
		b.mu.Unlock()
	}
	send := func(remote transport.Remote) (*wire.Message, error) {
		link := transport.NewStreamable(remote, nil)
		defer link.Close()
		return exchange(ctx, link, m, wire.RoutingHeaders(m, statelessVersion(m), mirrored), forward)
	}
	response, err := send(b.located())
	if isUnsent(err) {
		return send(b.relocate())
	}
	return response, err
}

// learnHeaders reads the called tool's x-mcp-header annotations from the list, and reports whether it found the tool.
func (b *bridge) learnHeaders(ctx context.Context, call *wire.Message) bool {
	name := call.Params.Text("name")
	params := wire.Object{{Name: "_meta", Value: call.Params.Object("_meta").Without(wire.MetaProgressToken).Value()}}
	for seen := map[string]bool{"": true}; ; {
		page, err := b.post(ctx, &wire.Message{ID: call.ID, Method: wire.ListTools, Params: params}, func(*wire.Message) {})
		if err != nil {
			return false
		}
		for _, entry := range page.Result.Array("tools") {
			if tool := wire.AsObject(entry); tool.Text("name") == name {
				mirrored, err := wire.MirroredParams(tool.Object("inputSchema"))
				b.mu.Lock()
				b.mirrored[name] = mirrored
				b.mu.Unlock()
				return err == nil
			}
		}
		cursor := page.Result.Text("nextCursor")
		if seen[cursor] {
			return false
		}
		seen[cursor], params = true, params.With("cursor", wire.String(cursor))
	}
}

// listChanges maps each capability that has a list to the notification that the list changed.
var listChanges = []struct{ capability, method string }{
	{"tools", wire.ToolsChanged}, {"prompts", wire.PromptsChanged}, {"resources", wire.ResourcesChanged},
}

// listen keeps a subscription open across restarts of the gateway. The client's pipe stays up, so it would
// see no reason to subscribe again. It gets one acknowledgement, and word of what it may have missed.
func (b *bridge) listen(ctx context.Context, m *wire.Message) (*wire.Message, error) {
	var acknowledged atomic.Bool
	forward := func(news *wire.Message) {
		switch {
		case ctx.Err() != nil:
		case news.Method == wire.Acknowledged && acknowledged.Swap(true):
			b.announceGap(news.Params.Object("notifications"), wire.WithMeta(nil, wire.MetaSubscriptionID, m.ID))
		default:
			b.write(news)
		}
	}
	for {
		response, err := b.post(ctx, m, forward)
		if !acknowledged.Load() || err == nil && response.Error != nil || isFinal(err) || !sleep(ctx, retryEvery) {
			return response, err
		}
	}
}

func (b *bridge) announceGap(agreed, tag wire.Object) {
	for _, list := range listChanges {
		if agreed.True(list.capability + "ListChanged") {
			b.write(&wire.Message{Method: list.method, Params: tag})
		}
	}
	for _, uri := range agreed.Array("resourceSubscriptions") {
		b.write(&wire.Message{Method: wire.ResourceUpdated, Params: tag.With("uri", uri)})
	}
}

// isFinal reports whether the gateway is up and refuses for a reason that waiting does not cure.
func isFinal(err error) bool {
	refusal, ok := errors.AsType[*transport.StatusError](err)
	return ok && refusal.Status < http.StatusInternalServerError && refusal.Status != http.StatusTooManyRequests
}
