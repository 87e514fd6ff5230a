package load

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// RESTSpec describes POST /echo, the REST twin of the echo tool.
const RESTSpec = `{"openapi":"3.0.3","info":{"title":"Echo","version":"1"},"paths":{"/echo":{"post":{
"operationId":"echo","summary":"Return the message","requestBody":{"required":true,"content":{"application/json":{
"schema":{"type":"object","required":["message"],"properties":{"message":{"type":"string"}}}}}},
"responses":{"200":{"description":"The request body"}}}}}}`

const maxLine = 64 << 20

// Upstream is a handshake-era MCP server whose every tool echoes its message.
type Upstream struct{ toolList string }

// NewUpstream returns a server with count tools: echo, then echo_1, echo_2 and so on.
// Unless readOnly is set they declare no readOnlyHint, so a gateway takes their calls for writes.
func NewUpstream(count int, readOnly bool) Upstream {
	annotations := ""
	if readOnly {
		annotations = `,"annotations":{"readOnlyHint":true}`
	}
	var tools []string
	for i := range count {
		name := "echo"
		if i > 0 {
			name = fmt.Sprintf("echo_%d", i)
		}
		tools = append(tools, fmt.Sprintf(`{"name":%q,"description":"Return the message unchanged. It reads nothing, writes nothing and keeps no state.",`+
			`"inputSchema":{"type":"object","properties":{"message":{"type":"string","description":"Text to return"}},"required":["message"]}%s}`,
			name, annotations))
	}
	return Upstream{`{"tools":[` + strings.Join(tools, ",") + `]}`}
}

// ServeStdio answers each line in turn until the input ends.
func (u Upstream) ServeStdio(in io.Reader, out io.Writer) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxLine)
	for lines.Scan() {
		if _, err := out.Write(u.answer(lines.Bytes())); err != nil {
			return err
		}
	}
	return lines.Err()
}

// Handler serves /mcp, and the same echo as a REST API at /echo and /openapi.json.
func (u Upstream) Handler() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("POST /mcp", replyWith(u.answer))
	routes.Handle("POST /echo", replyWith(func(body []byte) []byte { return body }))
	routes.Handle("GET /openapi.json", replyWith(func([]byte) []byte { return []byte(RESTSpec) }))
	return routes
}

func replyWith(answer func(body []byte) []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		if reply := answer(body); reply != nil {
			writeJSON(w, reply)
		} else {
			w.WriteHeader(http.StatusAccepted)
		}
	}
}

type upstreamRequest struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		ProtocolVersion string `json:"protocolVersion"`
		Arguments       struct {
			Message json.RawMessage `json:"message"`
		} `json:"arguments"`
	} `json:"params"`
}

// answer returns the reply line for one JSON-RPC message, or nil for a notification.
func (u Upstream) answer(message []byte) []byte {
	var request upstreamRequest
	if json.Unmarshal(message, &request) != nil || request.ID == nil {
		return nil
	}
	result := "{}"
	switch request.Method {
	case "initialize":
		result = fmt.Sprintf(`{"protocolVersion":%q,"capabilities":{"tools":{}},"serverInfo":{"name":"mcpload","version":"1"}}`,
			min(request.Params.ProtocolVersion, "2025-11-25"))
	case "tools/list":
		result = u.toolList
	case "tools/call":
		result = `{"content":[{"type":"text","text":` + string(request.Params.Arguments.Message) + `}]}`
	case "ping":
	default:
		return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"method not found"}}`+"\n", request.ID)
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", request.ID, result)
}
