package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const (
	maxListedUpdates = 200
	// announcementsAMinute keeps a server that changes without end from crowding out other announcements.
	announcementsAMinute = 10
	announcedNames       = 5
)

// Updates returns the updates that the caller may see: those that wait, then the applied ones.
func (r *Registry) Updates(ctx context.Context, caller *tools.Caller, params api.ListUpdatesParams) ([]api.Update, error) {
	query := store.UpdateQuery{
		UserID: caller.UserID, ID: optional.Value(params.UpdateID), Limit: min(cmp.Or(optional.Value(params.Limit), maxListedUpdates), maxListedUpdates),
	}
	if params.Status != nil {
		query.Applied = new(*params.Status == api.UpdateStatusApplied)
	}
	records := map[string]*store.Server{}
	for _, s := range r.all() {
		if record := s.record.Load(); caller.Sees(ownerOf(record)) && (params.ServerID == nil || *params.ServerID == record.ID) {
			records[record.ID], query.ServerIDs = record, append(query.ServerIDs, record.ID)
		}
	}
	stored, err := r.store.Updates(ctx, query)
	list := tools.Map(stored, func(update store.Update) api.Update {
		record := records[update.ServerID]
		shown := api.Update{
			ID: update.ID, ServerID: record.ID, ServerName: record.Name, ServerSlug: record.Slug, UserID: optional.Of(update.UserID),
			Status: api.UpdateStatusWaiting, DetectedAt: update.DetectedAt, AppliedAt: update.AppliedAt, AppliedBy: update.AppliedBy,
			AffectedSkillIds: []string{}, AffectedSkillNames: []string{},
		}
		if update.AppliedAt != nil {
			shown.Status = api.UpdateStatusApplied
		}
		err = errors.Join(err, json.Unmarshal(update.Changes, &shown.Changes, wire.Lenient))
		return shown
	})
	return list, err
}

// waitingFor returns the ids of the updates that wait, in the shared list and in the caller's own.
func (s *Server) waitingFor(caller *tools.Caller) []string {
	ids := []string{s.reviewOf("").waiting.ID, s.reviewOf(caller.UserID).waiting.ID}
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" })
}

// CountUpdates returns how many updates wait for the caller to apply them, in their own servers and their organization's.
func (r *Registry) CountUpdates(caller *tools.Caller) (count int) {
	for _, s := range r.owned(tools.Owner(caller.UserID), tools.Owner(caller.OrganizationID)) {
		count += len(s.applicableBy(caller))
	}
	return count
}

func (s *Server) applicableBy(caller *tools.Caller) []string {
	shared, manages := s.reviewOf("").waiting.ID, caller.Manages(ownerOf(s.record.Load()))
	return slices.DeleteFunc(s.waitingFor(caller), func(id string) bool { return id == shared && !manages })
}

func unknownUpdate(id string) error {
	return tools.Errorf(tools.CodeNotFound, "no update with the id %.100q waits", id).
		WithHint("It may have been applied, or superseded by a newer change. Run: toolyard updates")
}

// ApplyUpdate accepts the definitions that an update shows. The shared list's are for those who manage the server
// to apply, and those of a user's own list for that user. Via names the interface, for the log.
func (r *Registry) ApplyUpdate(ctx context.Context, caller *tools.Caller, via string, choice api.UpdateChoice) (api.UpdateOutcome, error) {
	for _, s := range r.all() {
		owner := ownerOf(s.record.Load())
		if !caller.Sees(owner) {
			continue
		}
		switch choice.UpdateID {
		case s.reviewOf("").waiting.ID:
			if !caller.Manages(owner) {
				return api.UpdateOutcome{}, tools.ErrNotAdmin
			}
			return s.apply(caller, via, "", choice)
		case s.reviewOf(caller.UserID).waiting.ID:
			// A change that the server makes for everyone is not a member's to accept. If it is one, this supersedes it.
			if !caller.Manages(owner) {
				if err := s.readSharedList(ctx); err != nil {
					return api.UpdateOutcome{}, s.explain(caller, err)
				}
			}
			return s.apply(caller, via, caller.UserID, choice)
		}
	}
	return api.UpdateOutcome{}, unknownUpdate(choice.UpdateID)
}

func (s *Server) apply(caller *tools.Caller, via, user string, choice api.UpdateChoice) (api.UpdateOutcome, error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	before := s.reviewOf(user)
	if s.removed || before.waiting.ID == "" || before.waiting.ID != choice.UpdateID {
		return api.UpdateOutcome{}, unknownUpdate(choice.UpdateID)
	}
	outcome := api.UpdateOutcome{UpdateID: choice.UpdateID, Errors: []string{}}
	named := map[string]bool{}
	for _, name := range choice.ToolNames {
		if named[name] = true; before.waitsFor(name) == "" {
			outcome.Errors = append(outcome.Errors, fmt.Sprintf("the update does not change a tool named %.200q", name))
		}
	}
	var chosen, rest []api.ToolChange
	for _, change := range before.changes {
		if choice.ToolNames == nil || named[change.ToolName] {
			chosen = append(chosen, change)
		} else {
			rest = append(rest, change)
		}
	}
	if chosen == nil {
		outcome.RemainingUpdateID = choice.UpdateID
		return outcome, nil
	}
	applied, next := before.waiting, review{accepted: before.accepted.with(chosen), changes: rest}
	applied.Changes, applied.AppliedAt, applied.AppliedBy = wire.Marshal(chosen), new(store.Now()), &caller.UserID
	if rest != nil {
		next.waiting = s.newUpdate(user, rest)
		next.waiting.DetectedAt = applied.DetectedAt
	}
	if err := s.registry.gate.Audit(caller, via, "apply_update", applied.ServerID, "", applied.ID); err != nil {
		return outcome, err
	}
	if err := s.saveReview(user, next, applied); err != nil {
		return outcome, err
	}
	s.announce(applied, chosen)
	outcome.ChangesApplied, outcome.RemainingUpdateID = len(chosen), next.waiting.ID
	return outcome, s.reviewAllAgain()
}

// applyIfAutomatic applies what waits, if autoUpdate has been turned on.
func (s *Server) applyIfAutomatic() error {
	s.changing.Lock()
	defer s.changing.Unlock()
	if s.removed || !s.record.Load().AutoUpdate {
		return nil
	}
	return s.reviewAllAgain()
}

// readSharedList reads the tools that the server lists for no user in particular, if it does.
func (s *Server) readSharedList(ctx context.Context) error {
	if len(s.record.Load().Listing) == 0 {
		return nil
	} else if err := s.checkConnected(); err != nil {
		return err
	}
	since := time.Now()
	err := s.withAnyConn(context.WithoutCancel(ctx), nil, func(c *conn) error { return c.relist(tools.AllKinds, 0, since) })
	if errors.Is(err, errNeedsUser) {
		return nil
	}
	return err
}

// readSharedListLater finds out whether a change in a user's list is everyone's. After an upgrade only users'
// children may run, and the admins would never hear of it.
func (s *Server) readSharedListLater() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.enabled {
		s.registry.running.Go(func() { _ = s.readSharedList(context.Background()) }) // The status tells.
	}
}

// announce tells the webhook of an update. Only an organization's shared list has its tools named, since any
// other may show one person's data. The caller holds changing.
func (s *Server) announce(update store.Update, changes []api.ToolChange) {
	if now := s.registry.store.Now(); now.Sub(s.reviews.since) >= time.Minute {
		s.reviews.since, s.reviews.announced = now, 0
	}
	if s.reviews.announced++; s.reviews.announced > announcementsAMinute {
		return
	}
	record := s.record.Load()
	event := tools.Event{Type: "update.waiting", ID: update.ID, Owner: cmp.Or(tools.Owner(update.UserID), ownerOf(record))}
	state, subject := "waits for review", "one user's tools"
	if update.AppliedAt != nil {
		event.Type, state = "update.applied", "was applied"
	}
	if update.UserID == "" && record.OrganizationID != nil {
		subject = strings.Join(tools.Map(changes[:min(len(changes), announcedNames)], func(change api.ToolChange) string {
			return fmt.Sprintf("%.64q", change.ToolName)
		}), ", ")
		if more := len(changes) - announcedNames; more > 0 {
			subject += fmt.Sprintf(" and %d more", more)
		}
	}
	event.Text = fmt.Sprintf("An update of the server %s %s. It changes %s. Run: toolyard updates show %s", record.Slug, state, subject, update.ID)
	s.registry.gate.Announce(event)
}

const updateNote = "the server has changed this tool, and an update waits for review; see toolyard updates"

// mentionUpdate adds to the failure of a call, whether that is its result or its error, that the tool has changed.
func mentionUpdate(reply *wire.Message, err error) error {
	if fault, ok := errors.AsType[*wire.Error](err); ok {
		noted := *fault
		noted.Message += " (" + updateNote + ")"
		return &noted
	}
	if failure, ok := errors.AsType[*tools.Error](err); ok && failure.Code != tools.CodeNeedsSetup {
		noted := *failure
		noted.Message += " (" + updateNote + ")"
		return &noted
	}
	if err == nil && reply.Result.True("isError") {
		content := append(reply.Result.Array("content"), wire.TextBlock("Note: "+updateNote+"."))
		reply.Result = reply.Result.With("content", wire.Array(content...))
	}
	return err
}
