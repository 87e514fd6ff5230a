package upstream

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// changeLock is a server's changing. Among replicas it keeps the others out too, and whoever takes it finds the
// record and the reviews as they are stored, so nothing is ever saved from a stale copy.
type changeLock struct {
	server *Server
	// local is enough for those who save nothing.
	local   sync.Mutex
	endTurn func()
	// failure is why the holder may save nothing.
	failure error
	// reviewed is set once the stored lists have been compared with the stored reviews, which the first holder does.
	reviewed bool
}

func (l *changeLock) Lock() {
	s, ctx := l.server, context.Background()
	replicas := s.registry.catalog.Replicas
	endTurn, err := replicas.Lock(ctx, s.record.Load().ID)
	if l.local.Lock(); err == nil && replicas != nil {
		err = s.refresh(ctx)
	}
	if l.endTurn, l.failure = endTurn, cmp.Or(s.decode(), err); l.failure == nil && !l.reviewed && !s.removed {
		l.failure = s.reviewAllAgain()
		l.reviewed = l.failure == nil
	}
}

func (l *changeLock) Unlock() {
	if l.endTurn != nil {
		l.endTurn()
	}
	l.local.Unlock()
}

// Follow takes in the changes that other replicas make.
func (r *Registry) Follow() {
	held := func() []string { return tools.Map(r.all(), func(s *Server) string { return s.record.Load().ID }) }
	r.catalog.Replicas.FollowEach(store.TopicServers, held, func(ctx context.Context, id string) error {
		s, err := r.ensure(ctx, id)
		if s == nil {
			return err
		}
		s.changing.local.Lock()
		defer s.changing.local.Unlock()
		return s.refresh(ctx)
	})
}

// ensure returns a server, or nil if there is none. One that is new here starts out disconnected.
func (r *Registry) ensure(ctx context.Context, id string) (*Server, error) {
	r.registering.Lock()
	defer r.registering.Unlock()
	r.mu.Lock()
	s := r.servers[id]
	r.mu.Unlock()
	if s != nil {
		return s, nil
	}
	stored, err := r.store.Servers(ctx, id)
	if len(stored) == 0 {
		return nil, err
	}
	stored[0].Enabled = false
	return r.add(newServer(r, stored[0], store.SealedReviews{})), nil
}

// refresh makes the server what the database says. It saves nothing. The caller holds changing.local.
func (s *Server) refresh(ctx context.Context) error {
	if s.removed {
		return nil
	}
	before, damage := s.record.Load(), s.decode()
	stored, err := s.registry.store.Servers(ctx, before.ID)
	switch {
	case err != nil:
		return err
	case len(stored) == 0:
		s.remove()
		return nil
	case damage != nil:
		return nil //nolint:nilerr // It has been reported, and the server offers nothing.
	}
	record := &stored[0]
	var offer tools.Offer
	relisted := !bytes.Equal(record.Listing, before.Listing) || isPersonal(record) != isPersonal(before)
	if relisted && len(record.Listing) > 0 {
		if offer, err = store.Decode[tools.Offer](record.Listing); err != nil {
			return fmt.Errorf("read the lists of %s: %w", record.Slug, err)
		}
	}
	sealed, err := s.registry.store.Reviews(ctx, record.ID)
	if err != nil {
		return err
	}
	reviewed, err := s.takeReviews(sealed[record.ID])
	if err != nil {
		return err
	}
	edited := !record.UpdatedAt.Equal(before.UpdatedAt) || record.Enabled != before.Enabled
	if s.record.Store(record); !edited && !relisted && !reviewed && settingsOf(record) == s.current().Settings {
		return nil
	}
	stops := edited && (!record.Enabled || before.Enabled && !reachedAlike(*before, *record))
	if stops {
		s.halt()
	}
	s.republish(func(entry *tools.Entry) {
		if relisted {
			entry.Listing = sharedListing(record, offer)
		}
		if stops || record.Enabled != before.Enabled || relisted && len(record.Listing) == 0 {
			entry.UserListings = s.keptListings(record)
		}
	})
	if record.Enabled && (stops || !before.Enabled) && s.enable() {
		s.resume()
	}
	return nil
}

// reachedAlike reports whether children and sessions that were started for one record suit another.
func reachedAlike(a, b store.Server) bool {
	for _, record := range []*store.Server{&a, &b} {
		record.Location.Challenge, record.Location.Client.Issuer = nil, "" // A running server tells these.
		record.Location.Hidden, record.Location.MaxInFlight = nil, 0
	}
	return a.Transport == b.Transport && a.Shared == b.Shared && a.Roots == b.Roots && a.IdleSeconds == b.IdleSeconds && a.CallSeconds == b.CallSeconds &&
		wire.EncodeAlike(a.Location, b.Location)
}

// republish edits the entry, brings it into line with the record and the reviews, and tells those whose lists
// have changed. The caller holds changing.local.
func (s *Server) republish(edit func(*tools.Entry)) {
	before, record := s.current(), s.record.Load()
	s.publish(0, "", func(entry *tools.Entry) {
		entry.UserListings = maps.Clone(entry.UserListings)
		edit(entry)
		entry.Connected, entry.Approval, entry.Settings = record.Enabled, approvalRules(record), settingsOf(record)
		entry.MaxInFlight = maxInFlight(record)
		if len(record.Listing) > 0 {
			entry.Listing = s.accepted("", entry.Listing.Unreviewed())
		}
		for user, own := range entry.UserListings {
			entry.UserListings[user] = s.accepted(user, own.Unreviewed())
		}
	})
	after := s.current()
	if after.Connected != before.Connected {
		s.registry.catalog.Publish(after, tools.AllKinds, "")
		return
	}
	users := map[string]*tools.Listing{"": nil}
	maps.Copy(users, before.UserListings)
	maps.Copy(users, after.UserListings)
	for user := range users {
		if changed := tools.ChangedLists(before.ListingFor(user), after.ListingFor(user)); changed != 0 && after.Connected {
			s.registry.catalog.Publish(after, changed, user)
		}
	}
}

// Heed implements personal.Holder.
func (s *Server) Heed(user string, otherCredentials bool) {
	s.changing.local.Lock()
	defer s.changing.local.Unlock()
	if s.removed || s.decode() != nil {
		return
	} else if otherCredentials {
		s.stopLanesOf(user)
	}
	var offer tools.Offer
	isKept := json.Unmarshal(s.registry.vault.Of(s.Need(), user).Listing, &offer, wire.Lenient) == nil
	s.republish(func(entry *tools.Entry) {
		if entry.UserListings == nil {
			entry.UserListings = map[string]*tools.Listing{}
		}
		if delete(entry.UserListings, user); isKept {
			entry.UserListings[user] = tools.NewListing(entry.Slug, offer)
		}
	})
}
