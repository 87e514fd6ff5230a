package server

import (
	"context"
	"net/http"

	"github.com/toolyard-mcp/toolyard/gen/stubs"
	"github.com/toolyard-mcp/toolyard/server/mcp"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

var success = wire.Member{Name: "success", Value: wire.Value("true")}

// ListTools lists the tools of /mcp.
func (s *Server) ListTools(ctx context.Context, request stubs.ListToolsRequestObject) (stubs.ListToolsResponseObject, error) {
	view, err := s.catalog.View(callerOf(ctx), "")
	if err != nil {
		return nil, err
	}
	page, next, err := view.Page(callerOf(ctx), tools.Tools, wire.Stateless, valueOf(request.Params.Cursor))
	if err != nil {
		return nil, err
	}
	defer page.Release()
	reply := wire.Object{success, {Name: "data", Value: page.Bytes}}
	if next != "" {
		reply = reply.With("nextCursor", wire.String(next))
	}
	return rawReply(reply), nil
}

// CallTool calls a tool of /mcp.
func (s *Server) CallTool(ctx context.Context, request stubs.CallToolRequestObject) (stubs.CallToolResponseObject, error) {
	view, err := s.catalog.View(callerOf(ctx), "")
	if err != nil {
		return nil, err
	}
	entry, item, err := view.Find(tools.Tools, request.Name)
	if err != nil {
		return nil, err
	}
	reply, err := s.gate.Call(ctx, entry, item.Tool, tools.PlainCall(callerOf(ctx), "rest", wire.Value(valueOf(request.Body).Arguments)))
	if err != nil {
		return nil, err
	}
	defer reply.Release()
	result := wire.NewBuffer(reply.Size())
	defer result.Release()
	result.Bytes = reply.Result.Append(result.Bytes)
	return rawReply(wire.Object{success, {Name: "data", Value: result.Bytes}}), nil
}

// rawReply copies a reply at once, so its values may be released.
func rawReply(reply wire.Object) direct {
	body := wire.NewBuffer(reply.Size())
	body.Bytes = reply.Append(body.Bytes)
	return func(w http.ResponseWriter) error {
		defer body.Release()
		mcp.WriteJSON(w, http.StatusOK, body.Bytes)
		return nil
	}
}
