package server

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"testing"

	"github.com/toolyard-mcp/toolyard/server/mcp"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// What reaches the dispatcher is JSON-RPC 2.0 to an independent reader, whatever shapes were seen before.
// The rest gets the error code that JSON-RPC names for it.
func FuzzRPCBody(f *testing.F) {
	contract, err := sharedContract()
	if err != nil {
		f.Fatal(err)
	}
	routes := routesOf(contract)
	schemas := routes[slices.IndexFunc(routes, func(r *route) bool { return r.rpc != nil })].rpc
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"method":"ping","params":{}}`))
	f.Add([]byte(` [{"jsonrpc":"2.0","method":"a"},{"jsonrpc":"2.0","id":"b","error":{"code":1,"message":"c"}},{"jsonrpc":"2.0","id":2,"result":{}}]`))
	f.Add([]byte(`{"jsonrpc":2.0,"id":{},"method":null}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		payload, err := schemas.parse(body)
		if err != nil {
			fault, ok := errors.AsType[*mcp.Fault](err)
			if !ok || fault.Status != http.StatusBadRequest || len(body) < 2000 && (fault.Cause.Code == wire.CodeParse) == json.Valid(body) {
				t.Fatalf("the refusal is %+v", err)
			}
			return
		}
		if !payload.Batch {
			body = slices.Concat([]byte("["), body, []byte("]"))
		}
		var messages []map[string]json.RawMessage
		if err := json.Unmarshal(body, &messages); err != nil || len(messages) != len(payload.Messages) || len(messages) == 0 {
			t.Fatalf("%d messages are accepted, and there are %d: %v", len(payload.Messages), len(messages), err)
		}
		for i, members := range messages {
			var version, method string
			_, _ = json.Unmarshal(members["jsonrpc"], &version), json.Unmarshal(members["method"], &method)
			m, isResponse := payload.Messages[i], members["result"] != nil || members["error"] != nil
			if version != "2.0" || method == "" && !isResponse || string([]rune(m.Method)) != method || slices.Contains([]byte("{[tf"), byte(m.ID.Kind())) {
				t.Fatalf("%s is accepted with the method %q", members, m.Method)
			}
		}
	})
}
