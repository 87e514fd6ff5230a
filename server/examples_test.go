package server_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/client"
	"github.com/toolyard-mcp/toolyard/server"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
)

// referenceRoutes are the operations of the management API that Toolyard is compatible with, in that API's order.
var referenceRoutes = [47]string{
	"GET /api/mcp/servers", "POST /api/mcp/servers", "GET /api/mcp/servers/:id", "PATCH /api/mcp/servers/:id", "DELETE /api/mcp/servers/:id",
	"POST /api/mcp/servers/:id/connect", "POST /api/mcp/servers/:id/disconnect", "POST /api/mcp/servers/:id/discover", "POST /api/mcp/servers/:id/test",
	"GET /api/mcp/servers/:id/health", "GET /api/mcp/servers/:id/metrics", "GET /api/mcp/servers/:id/progress",
	"GET /api/mcp/servers/:id/resources", "POST /api/mcp/servers/:id/resources/read", "GET /api/mcp/servers/:id/prompts", "POST /api/mcp/servers/:id/prompts",
	"POST /api/mcp/servers/:id/sampling", "POST /api/mcp/servers/batch", "GET /api/mcp/servers/export", "POST /api/mcp/servers/import",
	"GET /api/mcp/directory", "GET /api/mcp/directory/github", "POST /api/mcp/directory/health", "GET /api/mcp/skills-feed", "GET /api/mcp/presets",
	"GET /api/mcp/smithery", "GET /api/mcp/composio", "POST /api/mcp/composio", "GET /api/mcp/arcade", "POST /api/mcp/arcade",
	"POST /api/mcp/quality", "GET /api/mcp/updates", "POST /api/mcp/updates", "GET /api/mcp/compositions", "POST /api/mcp/compositions",
	"GET /api/mcp/sse", "POST /api/mcp/sse", "POST /api/mcp/messages",
	"GET /api/openapi/directory", "POST /api/openapi/parse", "GET /api/openapi/integrations", "POST /api/openapi/integrations",
	"GET /api/openapi/integrations/:id", "PUT /api/openapi/integrations/:id", "DELETE /api/openapi/integrations/:id",
	"POST /api/openapi/integrations/:id/test", "POST /api/openapi/test-raw",
}

// examples holds, by route, what sends its documented request and checks the documented fields of the reply.
type examples map[string]func(e example)

func TestEveryReferenceExampleWorks(t *testing.T) {
	t.Parallel()
	all := examples{}
	for _, some := range []examples{serverExamples, directoryExamples, workflowExamples, integrationExamples} {
		maps.Copy(all, some)
	}
	for i, route := range referenceRoutes {
		run := all[route]
		if delete(all, route); run == nil {
			t.Errorf("operation %d, %q, has no example of its own", i+1, route)
			continue
		}
		t.Run(strconv.Itoa(i+1), func(t *testing.T) {
			t.Parallel()
			e := newExample(t, route)
			if run(e); *e.checked == 0 {
				t.Errorf("the example of %s checks no reply", route)
			}
		})
	}
	for route := range all {
		t.Errorf("%s is no reference operation", route)
	}
}

const exampleToken = "mcp_example_token"

// example is a gateway of its own, with loopback servers in place of everything outside.
type example struct {
	*Gateway
	t       *testing.T
	ctx     context.Context
	api     *client.ClientWithResponses
	outside *Outside
	route   string
	checked *int
}

func newExample(t *testing.T, route string) example {
	outside := NewOutside(t)
	g := Start(t, withModel(NewAPI(t, saying("Result")), time.Minute), outside.Configure, func(c *server.Config) {
		c.AccessToken = exampleToken
		c.Egress.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
		c.Egress.Resolve = func(_ context.Context, host string) ([]netip.Addr, error) {
			t.Errorf("the gateway looked up %s", host)
			return nil, errors.New("no name resolves here")
		}
	})
	return example{g, t, t.Context(), g.API, outside, route, new(int)}
}

// as returns JSON as one of the generated types, which must have a place for each member.
func as[T any](format string, args ...any) (value T) {
	decoder := json.NewDecoder(strings.NewReader(fmt.Sprintf(format, args...)))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&value)
	return Must(value, err)
}

// answer is a reply's JSON.
type answer struct {
	example
	body string
}

// got takes what a method of the generated client returned, which must have decoded a success.
func (e example) got(reply any, err error) answer {
	e.t.Helper()
	Check(e.t, err)
	fields := reflect.ValueOf(reply).Elem()
	response, body := fields.FieldByName("HTTPResponse").Interface().(*http.Response), string(fields.FieldByName("Body").Bytes())
	e.checkRoute(response, body)
	if decoded := fields.FieldByName("JSON" + strconv.Itoa(response.StatusCode)); !decoded.IsValid() || decoded.IsNil() {
		e.t.Fatalf("the client did not decode %s", body)
	}
	return answer{e, body}
}

func (e example) checkRoute(response *http.Response, body string) {
	e.t.Helper()
	status := http.StatusOK
	if e.route == "POST /api/mcp/servers" || e.route == "POST /api/openapi/integrations" {
		status = http.StatusCreated
	}
	sent := response.Request.Method + " " + regexp.MustCompile(`/(mcp|openapi)_\w+`).ReplaceAllString(response.Request.URL.Path, "/:id")
	if sent != e.route || response.StatusCode != status {
		e.t.Fatalf("%s gave %d, want %s and %d: %s", sent, response.StatusCode, e.route, status, body)
	}
}

// firstLine takes an event stream.
func (e example) firstLine(response *http.Response, err error) string {
	e.t.Helper()
	Check(e.t, err)
	defer response.Body.Close()
	e.checkRoute(response, "")
	*e.checked++
	return strings.TrimSpace(Must(bufio.NewReader(response.Body).ReadString('\n')))
}

// has checks members below a dotted path. Each is a dotted path too, perhaps with = and the value that it must have.
func (a answer) has(under, members string) answer {
	a.t.Helper()
	for member := range strings.FieldsSeq(members) {
		*a.checked++
		path, want, hasValue := strings.Cut(member, "=")
		value := json.RawMessage(a.body)
		for step := range strings.SplitSeq(strings.TrimPrefix(under+"."+path, "."), ".") {
			var object map[string]json.RawMessage
			var array []json.RawMessage
			if index, err := strconv.Atoi(step); err == nil && json.Unmarshal(value, &array) == nil && index < len(array) {
				value = array[index]
			} else {
				_ = json.Unmarshal(value, &object) // Anything else has no members.
				value = object[step]
			}
		}
		if value == nil || hasValue && strings.Trim(string(value), `"`) != want {
			a.t.Errorf("%s: %s lacks %s: %.1500s", a.route, under, member, a.body)
		}
	}
	return a
}

// data checks the envelope, and members of its data.
func (a answer) data(members string) answer {
	a.t.Helper()
	return a.has("", "success=true").has("data", members)
}

// first checks the envelope, and members of the first element of its data.
func (a answer) first(members string) answer {
	a.t.Helper()
	return a.has("", "success=true").has("data.0", members)
}
