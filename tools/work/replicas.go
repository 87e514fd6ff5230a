package work

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host/link"
	"github.com/toolyard-mcp/toolyard/tools/replica"
)

// RelayPath is where a replica takes operations for the hosts that it reaches. A host's id follows.
const RelayPath = replica.Path + "hosts/"

// vacancyPatience is longer than a link has to answer a ping.
const vacancyPatience = 3 * time.Second

// Follow takes in the changes that other replicas make. It fails if this machine is to be a host, and another
// replica's already is.
func (h *Hosts) Follow(ctx context.Context) error {
	replicas := h.catalog.Replicas
	if replicas == nil {
		return nil
	}
	for _, record := range h.all() {
		if !record.Local || h.machine == nil {
			continue
		} else if h.answersElsewhere(record.ID) {
			return errors.New("another replica already runs with --host; on this machine, run toolyard host instead")
		} else if err := h.store.SaveHostLink(ctx, store.HostLink{HostID: record.ID, ReplicaID: replicas.ID()}, true); err != nil {
			return err
		}
	}
	// Rights decide who owns this machine, and whose live terminals stay open.
	replicas.Follow(store.TopicRights, func(ctx context.Context, _ string) error { return h.Reload(ctx) })
	replicas.Follow(store.TopicHosts, func(ctx context.Context, _ string) error {
		return errors.Join(h.refresh(ctx, func() error { return nil }), h.recordLinks(ctx))
	})
	return nil
}

// readLinks notes which hosts other replicas reach.
func (h *Hosts) readLinks(ctx context.Context) error {
	if h.catalog.Replicas == nil {
		return nil
	}
	links, err := h.store.HostLinks(ctx)
	if err != nil {
		return err
	}
	holders := map[string]string{}
	for _, each := range links {
		holders[each.HostID] = each.ReplicaID
	}
	h.holders.Store(&holders)
	return nil
}

// holder returns the replica that the database says reaches a host, or "".
func (h *Hosts) holder(id string) string {
	if holders := h.holders.Load(); holders != nil {
		return (*holders)[id]
	}
	return ""
}

// recordLinks makes the database agree with the links that this replica holds.
func (h *Hosts) recordLinks(ctx context.Context) (err error) {
	for _, record := range h.all() {
		own := store.HostLink{HostID: record.ID, ReplicaID: h.catalog.Replicas.ID()}
		if holder, isHeld := h.holder(record.ID), h.ownRunner(record) != nil; isHeld && holder == "" {
			err = errors.Join(err, h.store.SaveHostLink(ctx, own, false))
		} else if !isHeld && holder == own.ReplicaID {
			err = errors.Join(err, h.store.DeleteHostLink(ctx, own))
		}
	}
	return err
}

// shareLink tells the other replicas of a new link. The function that it returns is for when that has ended.
func (h *Hosts) shareLink(id string) (ended func()) {
	replicas := h.catalog.Replicas
	if replicas == nil {
		return func() {}
	}
	record := func() { replicas.Refresh(store.Notice{Topic: store.TopicHosts}) }
	if h.store.SaveHostLink(context.Background(), store.HostLink{HostID: id, ReplicaID: replicas.ID()}, true) != nil {
		record()
	}
	return record
}

// relay returns nil unless another replica reaches a host.
func (h *Hosts) relay(id string) link.Relay {
	holder := h.holder(id)
	if holder == "" || !h.catalog.Replicas.IsElsewhere(holder) {
		return nil
	}
	return func(ctx context.Context, message []byte, read func(io.Reader) error) error {
		return h.catalog.Replicas.Post(ctx, holder, RelayPath+id, message, read)
	}
}

func (h *Hosts) answersElsewhere(id string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), vacancyPatience)
	defer cancel()
	relay := h.relay(id)
	return relay != nil && relay(ctx, nil, nil) == nil
}

// Carry runs an operation for another replica, which has checked the caller's rights. It is never passed on to a
// third. An empty message asks only whether the host answers.
func (h *Hosts) Carry(ctx context.Context, id string, message []byte, reports io.Writer) error {
	for _, record := range h.all() {
		if way := h.ownRunner(record); record.ID != id || way == nil {
			continue
		} else if len(message) > 0 {
			return link.Carry(ctx, way, message, reports)
		} else if linked, isLink := way.(*link.Link); !isLink || linked.Answers() {
			return nil
		}
	}
	return tools.NotFound("host", id)
}

// tendAlone is tend unless another replica is at it.
func (s *Service) tendAlone(ctx context.Context, id string) error {
	unlock, err := s.Hosts.catalog.Replicas.TryLock(ctx, "automation "+id)
	if unlock == nil {
		return err
	}
	defer unlock()
	return s.tend(ctx, id)
}
