package work

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host"
	"github.com/toolyard-mcp/toolyard/tools/host/link"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// hostPatience is how long a host has for any operation. It still ends before clients give up at 60 seconds.
const hostPatience = host.LongestWait + 10*time.Second

// Hosts knows the hosts and who may use each. It is safe for concurrent use.
type Hosts struct {
	store   *store.Store
	catalog *tools.Catalog
	revoke  func(hostID string)
	// machine is nil unless the gateway's own machine is a host.
	machine     *host.Machine
	machineName string
	// current is replaced whole, by whoever holds changing.
	current  atomic.Pointer[hostIndex]
	changing sync.Mutex
	// attached holds each *Attachment, whose rights a change puts in doubt.
	attached sync.Map
	// links maps a host's id to its *link.Link while it is online.
	links sync.Map
	// holders maps a host's id to that of the replica that reaches it. Without replicas it stays nil.
	holders atomic.Pointer[map[string]string]
	// unswept holds the ids of the hosts that may have runs of which the gateway keeps no record.
	unswept sync.Map
}

// hostIndex holds the hosts by who may use them: their user's id, and their organization's if they are shared.
type hostIndex map[string][]store.Host

// Reload reads the hosts, as after a member's removal, and gives the gateway's own machine to the first operator.
func (h *Hosts) Reload(ctx context.Context) error {
	return h.refresh(ctx, func() error {
		if h.machine == nil {
			return nil
		}
		stored, err := h.store.Hosts(ctx)
		if err != nil {
			return err
		}
		operator, err := h.store.EnsureOperator(ctx)
		if err != nil {
			return err
		}
		own := store.Host{ID: newHostID(), Local: true}
		if i := slices.IndexFunc(stored, func(each store.Host) bool { return each.Local }); i >= 0 {
			own = stored[i]
		}
		own.UserID, own.OrganizationID, own.Name = operator.UserID, operator.OrganizationID, h.machineName
		return h.store.SaveHost(ctx, &own)
	})
}

func newHostID() string {
	random := make([]byte, 16)
	rand.Read(random)
	return hex.EncodeToString(random)
}

// change is refresh for an edit that starts from what is in memory.
func (h *Hosts) change(ctx context.Context, edit func() error) error {
	endTurn, err := h.catalog.Replicas.TakeTurn(ctx, "hosts")
	if err != nil {
		return err
	}
	defer endTurn()
	return h.refresh(ctx, edit)
}

// refresh edits the stored hosts, makes them current, and tells those who have gained their first or lost their last.
func (h *Hosts) refresh(ctx context.Context, edit func() error) error {
	h.changing.Lock()
	defer h.changing.Unlock()
	if err := edit(); err != nil {
		return err
	}
	stored, err := h.store.Hosts(context.WithoutCancel(ctx))
	if err = cmp.Or(err, h.readLinks(context.WithoutCancel(ctx))); err != nil {
		return err
	}
	next := hostIndex{}
	for _, each := range stored {
		if each.Local && h.machine == nil && h.holder(each.ID) == "" {
			continue
		}
		if next[each.UserID] = append(next[each.UserID], each); each.Shared {
			next[each.OrganizationID] = append(next[each.OrganizationID], each)
		}
	}
	if before := h.current.Swap(&next); before != nil {
		h.catalog.AnnounceBuiltin(func(caller *tools.Caller) bool { return before.hasAny(caller) != next.hasAny(caller) })
	}
	for attachment := range h.attached.Range {
		attachment.(*Attachment).checkRights()
	}
	h.sweepSoon()
	return nil
}

func mayUse(caller *tools.Caller, record store.Host) bool {
	return !caller.NoHosts && (caller.Operator || !record.Local)
}

func (x hostIndex) hasAny(caller *tools.Caller) bool {
	usable := func(record store.Host) bool { return mayUse(caller, record) }
	return slices.ContainsFunc(x[caller.UserID], usable) || slices.ContainsFunc(x[caller.OrganizationID], usable)
}

// usable returns the caller's own hosts, and then those that others share with their organization.
func (h *Hosts) usable(caller *tools.Caller) []store.Host {
	x := *h.current.Load()
	others := slices.DeleteFunc(slices.Clone(x[caller.OrganizationID]), func(record store.Host) bool { return record.UserID == caller.UserID })
	return slices.DeleteFunc(slices.Concat(x[caller.UserID], others), func(record store.Host) bool { return !mayUse(caller, record) })
}

// require returns an error that says how to get a host, unless the caller has one.
func (h *Hosts) require(caller *tools.Caller) error {
	switch {
	case caller.NoHosts:
		return tools.Errorf(tools.CodeForbidden, "this client has not been allowed to use hosts").WithHint("Connect it again, and tick the box for hosts when asked to allow it.")
	case !h.current.Load().hasAny(caller):
		return tools.Errorf(tools.CodeNotFound, "you have no host").WithHint("Run toolyard serve --host, or on another machine: toolyard host --server URL")
	}
	return nil
}

// choose returns the host with an id, or with none, the caller's only one.
func (h *Hosts) choose(caller *tools.Caller, id string) (store.Host, error) {
	usable := h.usable(caller)
	if i := slices.IndexFunc(usable, func(record store.Host) bool { return record.ID == id || id == "" && len(usable) == 1 }); i >= 0 {
		return usable[i], nil
	} else if id != "" {
		return store.Host{}, tools.NotFound("host", id).WithHint("Call hosts_list.")
	} else if err := h.require(caller); err != nil {
		return store.Host{}, err
	}
	choices := tools.Map(usable, func(record store.Host) string { return fmt.Sprintf("%s (%s)", record.ID, record.Name) })
	return store.Host{}, tools.Errorf(tools.CodeValidation, "you have several hosts, so one must be named").WithHint("Choose from %s.", strings.Join(choices, ", "))
}

// runner returns nil for a host that is offline.
func (h *Hosts) runner(record store.Host) link.Runner {
	if relay := h.relay(record.ID); relay != nil {
		return relay
	}
	return h.ownRunner(record)
}

func (h *Hosts) ownRunner(record store.Host) link.Runner {
	if record.Local && h.machine != nil {
		return h.machine
	} else if linked, ok := h.links.Load(record.ID); ok {
		return linked.(*link.Link)
	}
	return nil
}

// CheckVacant refuses a host's new link while its old one answers, as that of a cloned machine would.
func (h *Hosts) CheckVacant(id string) error {
	if old, had := h.links.Load(id); had && old.(*link.Link).Answers() || h.answersElsewhere(id) {
		return tools.Errorf(tools.CodeConflict, "another machine is connected with this host's credential").WithHint("Give each its own: toolyard host add NAME")
	}
	return nil
}

// Serve makes a link a host's way in until it is lost or a channel is closed. A newer one replaces it, since
// the old one's end may not have been noticed yet.
func (h *Hosts) Serve(id string, linked *link.Link, revoked, closing <-chan struct{}) {
	if old, had := h.links.Swap(id, linked); had {
		old.(*link.Link).Close()
	}
	defer h.shareLink(id)()
	h.unswept.Store(id, true)
	select {
	case <-linked.Lost():
	case <-revoked:
	case <-closing:
	}
	h.links.CompareAndDelete(id, linked)
	linked.Close()
}

// isAway reports whether an error says nothing but that a host could not be heard from.
func isAway(err error) bool {
	return tools.HasCode(err, tools.CodeUnavailable) || tools.HasCode(err, tools.CodeTimeout)
}

// on runs an operation on a host that the caller may use. Progress may be nil.
func on[In, Out any](ctx context.Context, h *Hosts, caller *tools.Caller, record store.Host, operation host.Operation[In, Out], in In, progress func(string)) (out Out, _ error) {
	way := h.runner(record)
	if way == nil {
		return out, tools.Errorf(tools.CodeUnavailable, "the host %s is offline", record.Name).WithHint("Run toolyard host on it.")
	}
	if progress == nil {
		progress = func(string) {}
	}
	input, err := json.Marshal(in, wire.Lenient)
	if err != nil {
		return out, err
	}
	const unknown = "The operation may have been carried out; look before repeating it."
	ctx, cancel := context.WithTimeoutCause(ctx, hostPatience, tools.Errorf(tools.CodeTimeout, "the host %s did not answer in time", record.Name).WithHint(unknown))
	defer cancel()
	result, err := way.Do(ctx, host.Call{UserID: caller.UserID, OrganizationID: caller.OrganizationID, HostID: record.ID, Progress: progress}, string(operation), input)
	switch {
	case errors.Is(err, link.ErrLost):
		return out, tools.Errorf(tools.CodeUnavailable, "the host %s went offline during the call", record.Name).WithHint(unknown)
	case err != nil && ctx.Err() != nil:
		return out, context.Cause(ctx)
	case err != nil:
		return out, err
	}
	if err := json.Unmarshal(result, &out, wire.Lenient); err != nil {
		return out, tools.Errorf(tools.CodeUpstream, "the answer of the host %s cannot be read", record.Name).WithHint("Run the same version of toolyard on both.")
	}
	return out, nil
}
