package upstream

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// review is the state of one list: the shared one, or a user's own. The stored listings stay what the server
// last offered; clients get what is left after comparing those with the accepted definitions.
// It is replaced whole, by whoever holds the server's changing.
type review struct {
	// accepted is nil until the list has first been read.
	accepted definitions
	// changes are those of the update that waits, by tool name. With none, waiting is the zero value.
	changes []api.ToolChange
	waiting store.Update
}

// reviews holds a server's. Without the server's changing, they are read through reviewOf.
type reviews struct {
	// byUser maps a user's id, or "" for the shared list, to a review.
	byUser sync.Map
	// announced counts the announcements since the start of a minute.
	announced int
	since     time.Time
}

func (r *reviews) of(user string) review {
	found, _ := r.byUser.Load(user)
	state, _ := found.(review)
	return state
}

// waitsFor returns the kind of a tool's change that waits, or "".
func (r review) waitsFor(name string) api.ToolChangeKind {
	i, found := slices.BinarySearchFunc(r.changes, name, func(c api.ToolChange, name string) int { return strings.Compare(c.ToolName, name) })
	if !found {
		return ""
	}
	return r.changes[i].Kind
}

// takeReviews takes in stored reviews, and reports whether other tools are accepted than were.
func (s *Server) takeReviews(sealed store.SealedReviews) (differ bool, err error) {
	stored, waiting, err := sealed.Open()
	read := map[string]review{}
	for _, each := range stored {
		var state review
		err = errors.Join(err, json.Unmarshal(each.Accepted, &state.accepted, wire.Lenient))
		if i := slices.IndexFunc(waiting, func(update store.Update) bool { return update.UserID == each.UserID }); i >= 0 {
			state.waiting = waiting[i]
			err = errors.Join(err, json.Unmarshal(state.waiting.Changes, &state.changes, wire.Lenient))
		}
		read[each.UserID] = state
	}
	if err != nil {
		return false, err
	}
	for user := range s.reviews.byUser.Range {
		if _, kept := read[user.(string)]; !kept {
			differ = true
			s.reviews.byUser.Delete(user)
		}
	}
	for user, state := range read {
		before := s.reviews.of(user).accepted
		differ = differ || before == nil || !maps.EqualFunc(before, state.accepted, wire.Equivalent)
		s.reviews.byUser.Store(user, state)
	}
	return differ, nil
}

// review records what has changed in a list that was read, and returns what clients get of it.
// The caller holds changing, as for all that follows.
func (s *Server) review(user string, offered *tools.Listing, read tools.KindSet) (*tools.Listing, error) {
	if read.Has(tools.Tools) {
		if err := s.settle(user, definitionsOf(offered)); err != nil {
			return nil, err
		}
	}
	return s.accepted(user, offered), nil
}

// confirm is review for a user's list that is the same as the one they have. That may be the shared list,
// which then is where their credentials start from, or ends an update of theirs.
func (s *Server) confirm(user string, offered *tools.Listing, read tools.KindSet) error {
	if !read.Has(tools.Tools) || s.reviews.of(user).accepted == nil && !isPersonal(s.record.Load()) {
		return nil
	}
	return s.settle(user, definitionsOf(offered))
}

// accepted returns an offered listing with only what has been accepted for a user.
func (s *Server) accepted(user string, offered *tools.Listing) *tools.Listing {
	known := s.reviews.of(user).accepted
	if known == nil {
		known = s.reviews.of("").accepted
	}
	held := definitions{}
	for _, item := range offered.Items[tools.Tools] {
		if definition := item.Definition(); known != nil && !wire.Equivalent(known[item.Key], definition) {
			held[item.Key] = withStricterHints(known[item.Key], definition)
		}
	}
	return offered.Reviewed(s.record.Load().Slug, held)
}

// settle compares the tools that a list has now with the accepted ones, and stores the outcome if it is news.
func (s *Server) settle(user string, offered definitions) error {
	record, before := s.record.Load(), s.reviews.of(user)
	var next review
	if next.accepted, next.changes = s.compare(user, offered); slices.EqualFunc(next.changes, before.changes, sameChange) {
		next.waiting = before.waiting
	} else if len(next.changes) > 0 {
		next.waiting = s.newUpdate(user, next.changes)
	}
	changes, update := next.changes, next.waiting
	var applied []store.Update
	if record.AutoUpdate && len(changes) > 0 {
		update.AppliedAt = new(store.Now())
		next, applied = review{accepted: next.accepted.with(changes)}, []store.Update{update}
	} else if before.accepted != nil && update.ID == before.waiting.ID && maps.EqualFunc(next.accepted, before.accepted, wire.Equivalent) {
		return nil
	}
	if err := s.saveReview(user, next, applied...); err != nil {
		return err
	}
	if applied != nil || update.ID != "" && update.ID != before.waiting.ID {
		s.announce(update, changes)
	}
	if user != "" && next.waiting.ID != "" && before.waiting.ID == "" {
		s.readSharedListLater()
	}
	return nil
}

// compare returns the definitions that need no review, and the changes from those to the offered ones.
//
// A user's own list follows the shared one: what is accepted there is accepted for them, and a tool that waits
// there waits for them too. Only the rest is an update of their own.
func (s *Server) compare(user string, offered definitions) (accepted definitions, changes []api.ToolChange) {
	record, known := s.record.Load(), s.reviews.of(user).accepted
	var shared review
	if user != "" {
		shared = s.reviews.of("")
	}
	// A child with no credentials of its user's starts out as the gateway's own does.
	isCopy := !isPersonal(record) && shared.accepted != nil
	if known == nil && isCopy {
		known = shared.accepted
	}
	isFirst := known == nil && len(shared.accepted) == 0
	accepted = known.with(nil)
	for name, definition := range offered {
		own, common, waits := known[name], shared.accepted[name], shared.waitsFor(name)
		waitsForAll := waits != "" && waits != api.ToolChangeKindRemoved
		switch {
		case wire.Equivalent(own, definition):
		case wire.Equivalent(common, definition), isFirst && !waitsForAll:
			accepted[name] = definition
		default:
			if common != nil && (own == nil || isCopy && waitsForAll) {
				accepted[name] = common
			}
			if !waitsForAll {
				changes = append(changes, newChange(name, accepted[name], definition))
			}
		}
	}
	for name, definition := range known {
		switch {
		case offered[name] != nil:
		case shared.waitsFor(name) == api.ToolChangeKindRemoved:
			delete(accepted, name)
		case isCopy && shared.accepted[name] == nil && !record.AutoUpdate:
			// A tool that a child added goes with that child, and stays accepted for the next.
		default:
			changes = append(changes, newChange(name, definition, nil))
		}
	}
	slices.SortFunc(changes, func(a, b api.ToolChange) int { return strings.Compare(a.ToolName, b.ToolName) })
	return accepted, changes
}

func (s *Server) newUpdate(user string, changes []api.ToolChange) store.Update {
	return store.Update{ID: store.NewID("update"), ServerID: s.record.Load().ID, UserID: user, Changes: wire.Marshal(changes), DetectedAt: store.Now()}
}

// saveReview stores a review, with any updates that were applied on the way to it, and then makes it current.
func (s *Server) saveReview(user string, next review, updates ...store.Update) error {
	if s.changing.failure != nil {
		return s.changing.failure
	} else if next.waiting.ID != "" {
		updates = append(updates, next.waiting)
	}
	stored := store.Review{ServerID: s.record.Load().ID, UserID: user, Accepted: wire.Marshal(next.accepted)}
	err := s.registry.store.SaveReview(context.Background(), stored, updates...)
	if err == nil {
		s.reviews.byUser.Store(user, next)
	}
	return err
}

// reviewAgain goes over a list after something other than the list has changed, and publishes the outcome.
func (s *Server) reviewAgain(user string) error {
	entry := s.current()
	current := entry.UserListings[user]
	if user == "" && len(s.record.Load().Listing) > 0 {
		current = entry.Listing
	}
	if state := s.reviews.of(user); current == nil && state.waiting.ID != "" {
		// The list is gone, as with a stopped child. Its update tells what it was.
		return s.settle(user, state.accepted.with(state.changes))
	} else if current == nil {
		return nil
	}
	next, err := s.review(user, current.Unreviewed(), tools.AllKinds)
	if err != nil || next == current {
		return err
	}
	var changed tools.KindSet
	if entry.Connected && !maps.EqualFunc(definitionsOf(current), definitionsOf(next), wire.Equivalent) {
		changed = 1 << tools.Tools
	}
	if user != "" {
		s.publishFor(user, changed, next)
	} else {
		s.publish(changed, "", func(entry *tools.Entry) { entry.Listing = next })
	}
	return nil
}

func (s *Server) reviewUsersAgain() (err error) {
	listings := s.current().UserListings
	for user := range listings {
		err = errors.Join(err, s.reviewAgain(user))
	}
	for key := range s.reviews.byUser.Range {
		if user := key.(string); user != "" && listings[user] == nil {
			err = errors.Join(err, s.reviewAgain(user))
		}
	}
	return err
}

func (s *Server) reviewAllAgain() error { return errors.Join(s.reviewAgain(""), s.reviewUsersAgain()) }

// forgetReviewIfCleared drops what was kept of a user's own list once they have taken their credentials back or
// have left. New credentials alone do not, or each sign-in would skip the review.
func (s *Server) forgetReviewIfCleared(ctx context.Context, user string) error {
	if s.reviews.of(user).accepted == nil || s.registry.vault.Of(s.Need(), user).UserID != "" {
		return nil
	}
	err := s.registry.store.DeleteReview(context.WithoutCancel(ctx), s.record.Load().ID, user)
	if err == nil {
		s.reviews.byUser.Delete(user)
	}
	return err
}
