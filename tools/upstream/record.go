package upstream

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

var errRemoved = tools.Errorf(tools.CodeNotFound, "the server has been removed")

func maxInFlight(record *store.Server) int {
	return cmp.Or(record.Location.MaxInFlight, tools.DefaultMaxInFlight)
}

// approvalRules fills in the default. A personal server needs none, since its user's client already asks.
func approvalRules(record *store.Server) store.ApprovalRules {
	rules := record.Approval
	if rules.Level == "" && record.OrganizationID != nil {
		rules.Level = string(api.ApprovalLevelDestructive)
	}
	rules.Level = cmp.Or(rules.Level, string(api.ApprovalLevelNone))
	// Users know a tool by its name on /mcp, and a guard under that name must not do nothing.
	rules.Overrides = maps.Clone(rules.Overrides)
	for name, required := range record.Approval.Overrides {
		if own, isPublic := strings.CutPrefix(name, record.Slug+"__"); isPublic {
			rules.Overrides[own] = rules.Overrides[own] || required
		}
	}
	return rules
}

// sharedListing returns what users see who have no lists of their own, given the record's stored offer.
func sharedListing(record *store.Server, offer tools.Offer) *tools.Listing {
	if len(record.Listing) == 0 && isPersonal(record) {
		return standIn(record)
	}
	return tools.NewListing(record.Slug, offer)
}

// resume brings a connected server back after the gateway has started. Most wait for their first call.
func (s *Server) resume() {
	record := s.record.Load()
	if !record.Enabled || !record.Failing && (isPersonal(record) || record.IdleSeconds > 0 && len(record.Listing) > 0) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if record.Failing {
		s.failure, s.failedAt = errors.New("it was failing when it was last tried, and is being tried again"), time.Now()
	}
	s.lane(laneKey{}).tend()
}

// change edits the record, stores it, and then makes it current.
func (s *Server) change(ctx context.Context, edit func(*store.Server) error) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	return s.changeLocked(ctx, edit)
}

func (s *Server) changeLocked(ctx context.Context, edit func(*store.Server) error) error {
	if s.removed {
		return errRemoved
	} else if s.changing.failure != nil {
		return s.changing.failure
	}
	before := s.record.Load()
	record := *before
	if err := edit(&record); err != nil {
		return err
	}
	s.mu.Lock()
	if s.enabled {
		record.Failing = s.failure != nil
	}
	s.mu.Unlock()
	record.Failing = record.Failing && record.Enabled
	if reflect.DeepEqual(&record, before) {
		return nil
	}
	if err := s.registry.store.SaveServer(context.WithoutCancel(ctx), record); err != nil {
		return err
	}
	if s.record.Store(&record); !record.UpdatedAt.Equal(before.UpdatedAt) {
		s.publish(0, "", func(entry *tools.Entry) {
			entry.Approval, entry.Settings, entry.MaxInFlight = approvalRules(&record), settingsOf(&record), maxInFlight(&record)
		})
	}
	emptied := len(record.Listing) == 0 && (len(before.Listing) > 0 || isPersonal(&record) != isPersonal(before))
	if record.Enabled != before.Enabled || emptied {
		s.publish(tools.AllKinds, "", func(entry *tools.Entry) {
			if entry.Connected, entry.UserListings = record.Enabled, s.keptListings(&record); emptied {
				entry.Listing = sharedListing(&record, tools.Offer{})
			}
		})
	}
	return nil
}

// publish replaces the server's entry in the catalog. The caller holds changing.
func (s *Server) publish(changed tools.KindSet, userID string, edit func(*tools.Entry)) {
	entry := *s.current()
	edit(&entry)
	s.published.Store(&entry)
	s.registry.catalog.Publish(&entry, changed, userID)
}

// publishFor gives a user lists of their own, or with nil, takes them away. The caller holds changing.
func (s *Server) publishFor(user string, changed tools.KindSet, listing *tools.Listing) {
	s.publish(changed, user, func(entry *tools.Entry) {
		listings := map[string]*tools.Listing{}
		maps.Copy(listings, entry.UserListings)
		if listings[user], entry.UserListings = listing, listings; listing == nil {
			delete(listings, user)
		}
	})
}

// adopt takes lists that were read from a conn. What a user's own child lists may show their data, so only
// that user gets it.
func (s *Server) adopt(from *conn, offer tools.Offer, read, announced tools.KindSet) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	if from.life.Err() != nil {
		return context.Cause(from.life)
	}
	user, entry := from.lane.key.user, s.current()
	current, changed := entry.ListingFor(user).Unreviewed(), announced
	for kind, entries := range current.Offer.Lists {
		if !read.Has(tools.Kind(kind)) {
			offer.Lists[kind] = entries
			continue
		}
		from.lists.last[kind] = offer.Lists[kind]
		if offer.Lists[kind] = s.withSiblings(from, tools.Kind(kind)); !slices.EqualFunc(entries, offer.Lists[kind], sameJSON) {
			changed |= 1 << kind
		}
	}
	if user != "" {
		if changed == 0 {
			return s.confirm(user, current, read)
		}
		listing, err := s.review(user, tools.NewListing(entry.Slug, offer), read)
		if err != nil {
			return err
		}
		s.publishFor(user, changed, listing)
		return s.keepListing(user, offer)
	}
	s.mu.Lock()
	s.heal()
	if isPerUser(s.record.Load()) {
		from.lane.stop() // The gateway's own child has done its one job.
	}
	s.mu.Unlock()
	encoded := wire.Marshal(offer)
	if stored, _ := store.Packed(s.record.Load().Listing).Unpack(); changed == 0 && bytes.Equal(encoded, stored) {
		return nil
	}
	if !entry.Connected {
		changed = 0
	}
	listing, err := s.review("", tools.NewListing(entry.Slug, offer), read)
	if err != nil {
		return err
	}
	s.publish(changed, "", func(entry *tools.Entry) { entry.Listing = listing })
	err = s.changeLocked(context.Background(), func(record *store.Server) error {
		record.Listing = packOffer(encoded)
		return nil
	})
	return errors.Join(err, s.reviewUsersAgain())
}

// withSiblings returns a conn's list, followed by what only the same user's other conns have. Each child
// or session has its own state, so one that starts later must not take away a tool that another has added.
func (s *Server) withSiblings(from *conn, kind tools.Kind) []wire.Value {
	entries := from.lists.last[kind]
	var others []wire.Value
	s.mu.Lock()
	for _, l := range s.lanes {
		// A remote server without a session has no state that could differ.
		if sibling := l.conn; sibling != nil && sibling != from && l.key.user == from.lane.key.user && sibling.hasState() {
			others = append(others, sibling.lists.last[kind]...)
		}
	}
	s.mu.Unlock()
	if others == nil {
		return entries
	}
	keyOf := func(entry wire.Value) string { return wire.AsObject(entry).Text(tools.Kinds[kind].Key) }
	listed := map[string]bool{}
	for _, entry := range entries {
		listed[keyOf(entry)] = true
	}
	entries = slices.Clip(entries)
	for _, entry := range others {
		if key := keyOf(entry); !listed[key] {
			listed[key], entries = true, append(entries, entry)
		}
	}
	return entries
}

// forgetStoppedUsers drops the lists of users' own children that no longer run, unless they are stored.
func (s *Server) forgetStoppedUsers() {
	s.changing.Lock()
	defer s.changing.Unlock()
	for user := range s.current().UserListings {
		if !s.removed && s.runningConn(&tools.Caller{UserID: user}) == nil && s.registry.vault.Of(s.Need(), user).Listing == nil {
			s.publishFor(user, tools.AllKinds, nil)
		}
	}
}

// sameJSON ignores white space, which storing a list removes.
func sameJSON(a, b wire.Value) bool {
	return bytes.Equal(a, b) || bytes.Equal(wire.Marshal(a), wire.Marshal(b))
}
