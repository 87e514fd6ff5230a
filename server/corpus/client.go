package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

const (
	protocolVersion = "2026-07-28"
	requestMeta     = `{"io.modelcontextprotocol/protocolVersion":"` + protocolVersion + `","io.modelcontextprotocol/clientCapabilities":{},` +
		`"io.modelcontextprotocol/clientInfo":{"name":"corpus","version":"1"}}`
	// patience bounds one MCP request. Only a fault waits it out.
	patience = 5 * time.Minute
)

// mcpClient speaks to one MCP endpoint of the gateway. Unlike an SDK's, it keeps a schema's bytes as they came.
type mcpClient struct {
	gateway *rig.Gateway
	path    string
}

type tool struct {
	Name        string         `json:"name"`
	InputSchema jsontext.Value `json:"inputSchema"`
}

type mcpParams struct {
	Meta      jsontext.Value `json:"_meta"`
	Cursor    string         `json:"cursor,omitzero"`
	Name      string         `json:"name,omitzero"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
}

// mcpResult is a page of tools or the result of a call.
type mcpResult struct {
	Tools      []tool `json:"tools"`
	NextCursor string `json:"nextCursor"`
	IsError    bool   `json:"isError"`
	Content    []struct {
		Text string `json:"text"`
	} `json:"content"`
}

// eachTool visits the tools of every page.
func (c mcpClient) eachTool(ctx context.Context, visit func(tool)) error {
	for cursor := ""; ; {
		page, err := c.send(ctx, "tools/list", mcpParams{Cursor: cursor})
		if err != nil {
			return err
		}
		for _, t := range page.Tools {
			visit(t)
		}
		switch page.NextCursor {
		case "":
			return nil
		case cursor:
			return errors.New("tools/list: the cursor repeats")
		}
		cursor = page.NextCursor
	}
}

// call returns an error for a result with isError too.
func (c mcpClient) call(ctx context.Context, name string, arguments []byte) error {
	result, err := c.send(ctx, "tools/call", mcpParams{Name: name, Arguments: arguments})
	if err != nil || !result.IsError {
		return err
	}
	text := ""
	for _, item := range result.Content {
		text += item.Text
	}
	return errors.New(text)
}

func (c mcpClient) send(ctx context.Context, method string, params mcpParams) (mcpResult, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	params.Meta = jsontext.Value(requestMeta)
	encoded, err := json.Marshal(params)
	if err != nil {
		return mcpResult{}, err
	}
	body := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, encoded)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.gateway.URL+c.path, bytes.NewReader(body))
	if err != nil {
		return mcpResult{}, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {protocolVersion}, "Mcp-Method": {method}}
	if params.Name != "" {
		request.Header.Set("Mcp-Name", params.Name)
	}
	response, err := c.gateway.HTTPClient().Do(request)
	if err != nil {
		return mcpResult{}, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return mcpResult{}, err
	}
	if response.Header.Get("Content-Type") == "text/event-stream" { // A slow reply is a stream's last event.
		const field = "data:"
		_, body, _ = bytes.Cut(body[bytes.LastIndex(body, []byte("\n"+field))+1:], []byte(field))
	}
	var reply struct {
		Result *mcpResult `json:"result"`
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return mcpResult{}, fmt.Errorf("%s: %s: %w", method, response.Status, err)
	}
	if reply.Result == nil {
		return mcpResult{}, fmt.Errorf("%s: %s: %.500s", method, response.Status, body)
	}
	return *reply.Result, nil
}
