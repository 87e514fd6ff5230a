package host

import (
	"context"
	"errors"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"

	"github.com/go-json-experiment/json"
)

// LongestWait is when every operation answers at the latest, since several clients cut a call at 60 seconds.
const LongestWait = 45 * time.Second

// Call says for whom an operation runs. The gateway has checked that they may use the host.
type Call struct {
	UserID         string `json:"userId"`
	OrganizationID string `json:"organizationId"`
	HostID         string `json:"hostId"`
	// Progress tells the caller what a slow operation is waiting for. It is never nil.
	Progress func(message string) `json:"-"`
}

// Operation names something that a machine does, with the types of its input and result. The types are also
// those of the built-in tools, whose schemas come from their tags: a field is required unless it is omitzero,
// jsonschema describes it, and limit bounds it.
type Operation[In, Out any] string

type handler func(*Machine, context.Context, Call, wire.Value) (wire.Value, error)

var handlers = map[string]handler{}

func operation[In, Out any](name string, run func(*Machine, context.Context, Call, In) (Out, error)) Operation[In, Out] {
	handlers[name] = func(m *Machine, ctx context.Context, call Call, input wire.Value) (wire.Value, error) {
		var in In
		if err := json.Unmarshal(input, &in, wire.Lenient); err != nil {
			return nil, err
		}
		out, err := run(m, ctx, call, in)
		if err != nil {
			return nil, err
		}
		return json.Marshal(out, wire.Lenient)
	}
	return Operation[In, Out](name)
}

// The operations. A failure that a user can act on is a *tools.Error.
var (
	ListProjects    = operation("projects.list", (*Machine).ListProjects)
	ListWorkspaces  = operation("workspaces.list", (*Machine).ListWorkspaces)
	CreateWorkspace = operation("workspaces.create", (*Machine).CreateWorkspace)
	RenameWorkspace = operation("workspaces.rename", (*Machine).RenameWorkspace)
	DiffWorkspace   = operation("workspaces.diff", (*Machine).DiffWorkspace)
	DeleteWorkspace = operation("workspaces.delete", (*Machine).DeleteWorkspace)
	ListAgents      = operation("agents.list", (*Machine).ListAgents)
	CreateAgent     = operation("agents.create", (*Machine).CreateAgent)
	WaitForAgents   = operation("agents.wait", (*Machine).WaitForAgents)
	CreateTerminal  = operation("terminals.create", (*Machine).CreateTerminal)
	ListTerminals   = operation("terminals.list", (*Machine).ListTerminals)
	SendToTerminal  = operation("terminals.send", (*Machine).SendToTerminal)
	ReadTerminal    = operation("terminals.read", (*Machine).ReadTerminal)
	WaitForTerminal = operation("terminals.wait", (*Machine).WaitForTerminal)
	WatchTerminal   = operation("terminals.watch", (*Machine).WatchTerminal)
	TypeInTerminal  = operation("terminals.type", (*Machine).TypeInTerminal)
	CloseTerminal   = operation("terminals.close", (*Machine).CloseTerminal)
	StartRun        = operation("runs.start", (*Machine).StartRun)
	GetRun          = operation("runs.get", (*Machine).GetRun)
	TidyRun         = operation("runs.tidy", (*Machine).TidyRun)
	ListRuns        = operation("runs.list", (*Machine).ListRuns)
	DropRun         = operation("runs.drop", (*Machine).DropRun)
)

// Do runs an operation by its name, on JSON. Unless the context has ended, an error is a *tools.Error.
func (m *Machine) Do(ctx context.Context, call Call, name string, input wire.Value) (wire.Value, error) {
	run := handlers[name]
	if run == nil {
		return nil, tools.Errorf(tools.CodeUnavailable, "this host does not know the operation %q", name).WithHint("Upgrade toolyard on it.")
	}
	result, err := run(m, ctx, call, input)
	// Whoever may use a host has a shell there, so no cause is hidden from them.
	if _, known := errors.AsType[*tools.Error](err); err != nil && !known && ctx.Err() == nil {
		return nil, tools.Errorf(tools.CodeInternal, "the host failed: %v", err)
	}
	return result, err
}

// Nothing is the input or the result of an operation that has none.
type Nothing struct{}

// Timestamp writes a time as the built-in tools do.
func Timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }
