// Package work is the built-in tools: tasks, and the way to workspaces, agents and terminals on hosts, by hand
// or on a schedule. The gateway stores tasks, hosts and automations; a host keeps all that is on it.
package work

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host"
	"github.com/toolyard-mcp/toolyard/tools/wire"
	"github.com/toolyard-mcp/toolyard/tools/work/builtin"
)

// Config is what a Service works with.
type Config struct {
	Store   *store.Store
	Catalog *tools.Catalog
	// Gate is passed by the calls of a Client.
	Gate   *tools.Gate
	Logger *slog.Logger
	// Announce is told of runs that fail. It must not block.
	Announce func(tools.Event)
	// Revoke is told the id of a host that has been removed, and must end its credential.
	Revoke func(hostID string)
	// Machine is nil unless the gateway's own machine is a host. It stays the caller's to close.
	Machine     *host.Machine
	MachineName string
}

// Service is the source of the built-in tools. It is safe for concurrent use.
type Service struct {
	Hosts    *Hosts
	store    *store.Store
	gate     *tools.Gate
	logger   *slog.Logger
	announce func(tools.Event)
	// nudged wakes the scheduler before its next tick.
	nudged chan struct{}
	logged loggedReads
}

// Open puts the built-in tools in the catalog. Automations run while Schedule does.
func Open(ctx context.Context, config Config) (*Service, error) {
	hosts := &Hosts{store: config.Store, catalog: config.Catalog, revoke: config.Revoke, machine: config.Machine, machineName: config.MachineName}
	s := &Service{Hosts: hosts, store: config.Store, gate: config.Gate, logger: config.Logger, announce: config.Announce, nudged: make(chan struct{}, 1)}
	listed := listings()
	config.Catalog.Builtin = &tools.Entry{ID: "builtin", Owner: tools.Everyone, Source: s, Connected: true, Listing: listed.all}
	config.Catalog.BuiltinFor = func(caller *tools.Caller) *tools.Listing {
		if hosts.current.Load().hasAny(caller) {
			return listed.all
		}
		return listed.hostless
	}
	return s, hosts.Reload(ctx)
}

type builtinListings struct{ all, hostless *tools.Listing }

var listings = sync.OnceValue(func() builtinListings {
	var all, hostless tools.Offer
	for _, each := range declared {
		definition := each.Definition()
		if all.Lists[tools.Tools] = append(all.Lists[tools.Tools], definition); !each.needsHost {
			hostless.Lists[tools.Tools] = append(hostless.Lists[tools.Tools], definition)
		}
	}
	return builtinListings{tools.NewListing("", all), tools.NewListing("", hostless)}
})

// Definitions returns every built-in tool's entry in tools/list.
func Definitions() []wire.Value { return listings().all.Offer.Lists[tools.Tools] }

var errOnlyTools = wire.Errorf(wire.CodeMethodNotFound, "only tools are built in")

// Call implements tools.Source.
func (s *Service) Call(ctx context.Context, request *tools.Request) (*wire.Message, error) {
	if request.Tool == nil {
		return nil, errOnlyTools
	}
	result, err := s.run(ctx, request)
	if err != nil {
		return builtin.Refusal(err)
	}
	return builtin.Result(result)
}

func (s *Service) run(ctx context.Context, request *tools.Request) (wire.Value, error) {
	called := declared[slices.IndexFunc(declared, func(each tool) bool { return each.Name == request.Tool.Name })]
	if called.needsHost {
		if err := s.Hosts.require(request.Caller); err != nil {
			return nil, err
		}
	}
	return called.Run(ctx, s, request)
}

// Subscribe implements tools.Source.
func (*Service) Subscribe(context.Context, *tools.Caller, wire.Era, string, func(wire.Object)) (func(), error) {
	return nil, errOnlyTools
}

// Listed implements tools.Source.
func (*Service) Listed(*tools.Caller) {}
