package upstream

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/personal"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// errNeedsUser marks a server that wants a user's own credentials, or other ones. It is no failure of the server's.
var errNeedsUser = errors.New("the server needs each user's own credentials")

// isPersonal reports whether each user reaches a server with credentials of their own.
func isPersonal(record *store.Server) bool {
	return len(record.Location.UserSecrets) > 0 || record.Location.Challenge != nil
}

func needOf(record *store.Server) personal.Need {
	need := personal.Need{SourceID: record.ID, Slug: record.Slug, Name: record.Name, Secrets: record.Location.UserSecrets, Multiline: !isRemote(record)}
	shown := outline(record.Location)
	if need.Destination = shown.URL; !isRemote(record) {
		need.Destination = "the program " + shown.Command + " on the gateway's machine"
	}
	if record.Location.Challenge != nil {
		need.SignInURL = record.Location.URL
	}
	return need
}

// Need implements personal.Source.
func (s *Server) Need() personal.Need { return needOf(s.record.Load()) }

// valuesFor returns a server's headers or variables with a user's secrets filled in.
func (s *Server) valuesFor(record *store.Server, user string) (map[string]string, error) {
	if record.Location.Provider != "" {
		return s.registry.providerHeaders(record)
	} else if len(record.Location.UserSecrets) == 0 {
		return record.Location.Values, nil
	}
	need := needOf(record)
	given := s.registry.vault.Of(need, user)
	if need.Missing(given) != nil {
		return nil, errNeedsUser
	}
	values := maps.Clone(record.Location.Values)
	for name, value := range values {
		values[name] = personal.Fill(value, given.Credentials.Secrets)
	}
	return values, nil
}

// Reconnect implements personal.Source.
func (s *Server) Reconnect(ctx context.Context, caller *tools.Caller) error {
	s.changing.Lock()
	enabled := s.stopLanesOf(caller.UserID)
	if !s.removed && s.current().UserListings[caller.UserID] != nil {
		s.publishFor(caller.UserID, tools.AllKinds, nil)
	}
	err := s.forgetReviewIfCleared(ctx, caller.UserID)
	s.changing.Unlock()
	if err != nil || !enabled || !s.isSetUp(caller) {
		return err
	}
	return s.readListsFor(ctx, caller)
}

// stopLanesOf ends what runs with a user's credentials, and reports whether lanes may run.
func (s *Server) stopLanesOf(user string) (enabled bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.lanes {
		if l.key.user == user {
			l.stop()
			l.tend()
		}
	}
	return s.enabled
}

// isSetUp reports whether a server asks for personal credentials and has the caller's.
func (s *Server) isSetUp(caller *tools.Caller) bool {
	need := s.Need()
	return need.IsPersonal() && need.IsMet(s.registry.vault.Of(need, caller.UserID))
}

func (s *Server) readListsFor(ctx context.Context, caller *tools.Caller) error {
	since := time.Now()
	if err := s.withAnyConn(context.WithoutCancel(ctx), caller, func(c *conn) error { return c.relist(tools.AllKinds, 0, since) }); err != nil {
		return s.explain(caller, err)
	}
	return nil
}

// refreshKeptListings reads the stored lists of all users but one again. It takes them in turn, and stops what
// it started, so that a large team's children do not all run at once.
func (s *Server) refreshKeptListings(exceptUser string) {
	for _, kept := range s.registry.vault.All(s.record.Load().ID) {
		user := &tools.Caller{UserID: kept.UserID}
		if kept.UserID == exceptUser || !s.isSetUp(user) || s.runningConn(user) != nil {
			continue
		}
		_ = s.readListsFor(context.Background(), user) // Their next call meets the same failure.
		s.mu.Lock()
		for _, l := range s.lanes {
			if l.key.user == kept.UserID {
				l.lastUsed = time.Time{}
				l.tend()
			}
		}
		s.mu.Unlock()
	}
}

// keepListing stores what a server listed for a user's credentials, so that listing never has to start it.
func (s *Server) keepListing(user string, offer tools.Offer) error {
	need := s.Need()
	return s.registry.vault.Change(context.Background(), need, user, func(c *store.Connection) bool {
		c.Listing = wire.Marshal(offer)
		return need.IsPersonal() && need.IsMet(c)
	})
}

// keptListings returns the stored listings by user. Equal ones, which most are, are built once.
func (s *Server) keptListings(record *store.Server) map[string]*tools.Listing {
	byUser, byText := map[string]*tools.Listing{}, map[string]*tools.Listing{}
	for _, kept := range s.registry.vault.All(record.ID) {
		var offer tools.Offer
		if byText[string(kept.Listing)] == nil && json.Unmarshal(kept.Listing, &offer, wire.Lenient) == nil {
			byText[string(kept.Listing)] = tools.NewListing(record.Slug, offer)
		}
		if listing := byText[string(kept.Listing)]; listing != nil {
			byUser[kept.UserID] = s.accepted(kept.UserID, listing)
		}
	}
	return byUser
}

// standIn returns the listing for users who have yet to give their credentials. What a server lists for
// someone else may show that person's data, so it has one tool, which answers with the link.
func standIn(record *store.Server) *tools.Listing {
	offer := tools.Offer{Capabilities: wire.Value(`{"tools":{"listChanged":true}}`)}
	offer.Lists[tools.Tools] = []wire.Value{wire.Object{
		{Name: "name", Value: wire.String("connect_account")},
		{Name: "description", Value: wire.String("Get the link at which the user connects their own " + record.Slug + " account. Its tools appear after that.")},
		{Name: "inputSchema", Value: wire.Value(`{"type":"object","properties":{}}`)},
		{Name: "annotations", Value: wire.Value(`{"readOnlyHint":true}`)},
	}.Value()}
	listing := tools.NewListing(record.Slug, offer)
	listing.Fallback = listing.Items[tools.Tools][0]
	listing.Fallback.Tool.StandsIn = true
	return listing
}

// callStandIn sends nothing that the caller asked for, so it always fails.
func (s *Server) callStandIn(ctx context.Context, caller *tools.Caller) error {
	if !s.isSetUp(caller) {
		return s.registry.vault.SetupError(s.Need(), caller)
	}
	if err := s.readListsFor(ctx, caller); err != nil {
		return err
	}
	return tools.Errorf(tools.CodeNeedsSetup, "%s is connected, and has just listed its tools", s.record.Load().Slug).WithHint("List the tools, then call one.")
}
