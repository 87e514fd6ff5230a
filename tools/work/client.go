package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
	"github.com/toolyard-mcp/toolyard/tools/work/builtin"
)

// Client is someone who calls the built-in tools from inside the gateway, as the pages do.
type Client struct {
	Service *Service
	Caller  *tools.Caller
	// Via names the interface, for the log.
	Via string
	// HostID goes to the tools that take one.
	HostID string
	// Refreshing is set for a page that keeps itself current. A read that it repeats is not logged each time.
	Refreshing bool
}

// On returns the client for a host.
func (c Client) On(hostID string) Client {
	c.HostID = hostID
	return c
}

// Call calls the tool through the gate. Its refusal is an error, which names the fields at fault.
func (t Tool[In, Out]) Call(ctx context.Context, c Client, in In) (out Out, _ error) {
	encoded, err := json.Marshal(in, wire.Lenient)
	if err != nil {
		return out, err
	}
	arguments := wire.AsObject(encoded).With("hostId", wire.String(c.HostID))
	source, entry := &typedSource{Service: c.Service}, *c.Service.Hosts.catalog.Builtin
	entry.Source = source
	request := tools.PlainCall(c.Caller, c.Via, arguments.Value())
	request.Tool = entry.Listing.Find(tools.Tools, string(t)).Tool
	if request.Tool.ReadOnly && c.Service.logged.note(request, c.Refreshing) {
		_, err = source.Call(ctx, request)
	} else {
		_, err = c.Service.gate.Call(ctx, &entry, request.Tool, request)
	}
	if err = cmp.Or(err, source.refusal); err != nil {
		return out, forPeople(err)
	}
	err = json.Unmarshal(source.result, &out, wire.Lenient)
	return out, err
}

var toolAdvice = regexp.MustCompile(`[^.]*\b(tasks|organization|hosts|projects|workspaces|agents|terminals|automations)_[a-z]+[^.]*\.?`)

// WithoutToolAdvice drops the sentences that tell a model which tool to call.
func WithoutToolAdvice(text string) string {
	return strings.TrimSpace(toolAdvice.ReplaceAllString(text, ""))
}

func forPeople(err error) error {
	if failure, ok := errors.AsType[*tools.Error](err); ok {
		return failure.WithHint("%s", WithoutToolAdvice(failure.Hint))
	}
	return err
}

// typedSource serves one call. It keeps the result and the refusal as they are, and tells the gate only the outcome.
type typedSource struct {
	*Service
	result  wire.Value
	refusal error
}

func (s *typedSource) Call(ctx context.Context, request *tools.Request) (*wire.Message, error) {
	if s.result, s.refusal = s.run(ctx, request); s.refusal != nil {
		return builtin.Refusal(s.refusal)
	}
	return new(wire.Message), nil
}

const (
	// relogAfter is how long a logged read stands for the refreshes that repeat it.
	relogAfter = 15 * time.Minute
	// maxLoggedReads bounds memory. Past it, refreshes are logged sooner.
	maxLoggedReads = 10_000
)

// loggedReads remembers who has lately read what. The zero value is ready for concurrent use.
type loggedReads struct {
	mu    sync.Mutex
	since time.Time
	reads map[store.Hash]bool
}

// note reports whether a refresh repeats a read that is in the log. Any other is about to be.
func (l *loggedReads) note(request *tools.Request, refreshing bool) (repeated bool) {
	read := store.HashOf(fmt.Sprintln(request.Caller.CredentialID, request.Caller.OrganizationID, request.Tool.Name, string(request.Params.Value())))
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.since) > relogAfter || len(l.reads) >= maxLoggedReads {
		l.since, l.reads = time.Now(), map[store.Hash]bool{}
	}
	repeated, l.reads[read] = refreshing && l.reads[read], true
	return repeated
}
