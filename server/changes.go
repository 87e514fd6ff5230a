package server

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// logging is an operation's x-logged: how it is logged as a change. The zero value suits most.
type logging struct {
	// Personal keeps the row from an organization's admins.
	Personal bool `json:"personal"`
	// Unless holds members of the body, any of which makes the request change nothing.
	Unless map[string]any `json:"unless"`
	// KnownSource is for an operation that answers with success, and does nothing, if its id names no source of the caller's.
	KnownSource bool `json:"knownSource"`
	// Items is the JSON Pointer of a list in the reply, each of whose elements gets a row too.
	Items jsontext.Pointer `json:"items"`
	// Target is the JSON Pointer of the id in the reply's data, if that is not /data/id.
	Target jsontext.Pointer `json:"target"`
}

// loggingOf returns nil for an operation that is not logged as a change.
func loggingOf(method, scope string, operation *openapi3.Operation) *logging {
	declared := operation.Extensions["x-logged"]
	if declared == false || method == http.MethodGet || scope != tools.ScopeManage {
		return nil
	}
	how := new(logging)
	if err := json.Unmarshal(wire.Marshal(declared), how, json.RejectUnknownMembers(true)); err != nil {
		panic(fmt.Sprintf("x-logged of %s in the embedded contract: %v", operation.OperationID, err))
	}
	return how
}

func (l *logging) exempts(body []byte) bool {
	var members map[string]any
	if l.Unless == nil || json.Unmarshal(body, &members) != nil {
		return false
	}
	for name, value := range l.Unless {
		if members[name] == value {
			return true
		}
	}
	return false
}

// logChange returns the middleware that logs an operation. It comes after admit, so what that refuses leaves no row.
func (s *Server) logChange(r *route) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			a, ids := admission(c.Request().Context()), pathValues(c)
			if r.logged.exempts(a.body) {
				return next(c)
			} else if r.logged.KnownSource {
				if _, unknown := s.catalog.Find(a.Caller, ids[0]); unknown != nil {
					return next(c)
				}
			}
			change, err := s.gate.Log.Begin(a, a.Caller, tools.Act{Via: tools.ViaREST, Operation: r.id, IDs: ids, Personal: r.logged.Personal})
			if err != nil {
				return err
			}
			response := c.Response()
			tap := tapReply(response.Writer, r.logged)
			defer tap.close() // In case the handler panics.
			response.Writer = tap
			err = next(c)
			response.Writer = tap.ResponseWriter
			if err == nil && len(ids) > 0 {
				change.Reached(a, ids[len(ids)-1]) // It may be an organization's now, as a host is once it is shared.
			}
			for _, thing := range tap.close() {
				if r.logged.Items != "" {
					change.Item(a, thing.id, !thing.failed)
				} else if response.Status == http.StatusCreated || len(ids) == 0 {
					change.Reached(a, thing.id)
				}
			}
			if response.Committed {
				change.End(nil) // It is done, even if the client did not stay for the reply.
			} else {
				change.End(err)
			}
			return err
		}
	}
}

// pathValues returns a path's parameters as the generated stubs decode them.
func pathValues(c echo.Context) []string {
	return tools.Map(c.ParamValues(), func(value string) string {
		if plain, err := url.PathUnescape(value); err == nil && c.Request().URL.RawPath != "" {
			return plain
		}
		return value
	})
}

// replyTap reads ids from a reply as it is written, since a reply may be too large to keep.
type replyTap struct {
	http.ResponseWriter
	copy   *io.PipeWriter
	done   chan struct{}
	things []thing
}

// thing is an object in a reply. It has failed if its member ok is false.
type thing struct {
	id     string
	failed bool
}

func tapReply(w http.ResponseWriter, how *logging) *replyTap {
	reader, writer := io.Pipe()
	tap := &replyTap{ResponseWriter: w, copy: writer, done: make(chan struct{})}
	go func() {
		defer close(tap.done)
		defer reader.Close()
		tap.things = readThings(reader, how.Items, cmp.Or(how.Target, "/data/id"))
	}()
	return tap
}

func (t *replyTap) Write(text []byte) (int, error) {
	_, _ = t.copy.Write(text) // It fails once the reader has what it needs.
	return t.ResponseWriter.Write(text)
}

// Unwrap lets an http.ResponseController reach the connection.
func (t *replyTap) Unwrap() http.ResponseWriter { return t.ResponseWriter }

// close returns what the reply named. It may be repeated.
func (t *replyTap) close() []thing {
	_ = t.copy.Close()
	<-t.done
	return t.things
}

// readThings returns the elements of the list at items, or with no such pointer, the reply's data.
func readThings(reply io.Reader, items, target jsontext.Pointer) (things []thing) {
	depth := 2
	if items != "" {
		depth = strings.Count(string(items), "/") + 2
	}
	decoder := jsontext.NewDecoder(reply, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var current thing
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return things
		}
		if token.Kind() == '}' && decoder.StackDepth() == depth-1 && current.id != "" {
			things, current = append(things, current), thing{}
		}
		if kind, read := decoder.StackIndex(decoder.StackDepth()); decoder.StackDepth() != depth || kind != '{' || read == 0 || read%2 == 1 {
			continue // Only the values of a thing's own members matter.
		}
		switch at := decoder.StackPointer(); {
		case items == "" && at == target && token.Kind() == '"':
			return []thing{{id: token.String()}}
		case items == "" || at.Parent().Parent() != items:
		case at.LastToken() == "id" && token.Kind() == '"':
			current.id = token.String()
		case at.LastToken() == "ok":
			current.failed = token.Kind() == 'f'
		}
	}
}
