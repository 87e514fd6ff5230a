package server

import (
	"cmp"
	"context"
	"net/http"

	"github.com/toolyard-mcp/toolyard/gen/stubs"
	"github.com/toolyard-mcp/toolyard/server/mcp"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const defaultSearchLimit = 10

// ListTools lists the tools of /mcp.
func (s *Server) ListTools(ctx context.Context, request stubs.ListToolsRequestObject) (stubs.ListToolsResponseObject, error) {
	view, err := s.catalog.View(callerOf(ctx), "")
	if err != nil {
		return nil, err
	}
	if name := request.Params.Name; name != nil {
		return writeData(&wire.Buffer{Bytes: view.Named(*name)}, nil), nil
	}
	view = view.Only(optional.Value(request.Params.Source))
	if query := request.Params.Search; query != nil {
		return writeData(&wire.Buffer{Bytes: view.Search(*query, cmp.Or(optional.Value(request.Params.Limit), defaultSearchLimit))}, nil), nil
	}
	page, next, err := view.Page(callerOf(ctx), tools.Tools, wire.Stateless, optional.Value(request.Params.Cursor))
	if err != nil {
		return nil, err
	}
	if next == "" {
		return writeData(page, nil), nil
	}
	return writeData(page, wire.AppendString([]byte(`,"nextCursor":`), next)), nil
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
	body := optional.Value(request.Body)
	call := tools.PlainCall(callerOf(ctx), "rest", wire.Value(body.Arguments))
	call.NoWait = body.Wait != nil && !*body.Wait
	reply, err := s.gate.Call(ctx, entry, item.Tool, call)
	if err != nil {
		return nil, err
	}
	defer reply.Release()
	result := wire.NewBuffer(reply.Size())
	result.Bytes = reply.Result.Append(result.Bytes)
	return writeData(result, nil), nil
}

// writeData sends a successful reply around data that is already encoded, and releases the data.
// More is the rest of the reply's members, each after a comma.
func writeData(data *wire.Buffer, more []byte) direct {
	return func(w http.ResponseWriter) error {
		defer data.Release()
		mcp.WriteJSON(w, http.StatusOK, []byte(`{"success":true,"data":`), data.Bytes, more, []byte("}"))
		return nil
	}
}
