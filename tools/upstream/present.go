package upstream

import (
	"path/filepath"

	"github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// present returns the server as the caller may see it.
func (s *Server) present(caller *tools.Caller) api.Server {
	brief := s.brief(caller)
	brief.CachedTools = cachedTools(brief.Listing, approvalRules(s.record.Load()))
	return brief.Server
}

// Brief is a server whose tools are left encoded, since decoding thousands takes long.
type Brief struct {
	api.Server
	Listing *tools.Listing
	// Applicable holds those of WaitingUpdates that the caller may apply.
	Applicable []string
}

// Briefs returns the caller's own servers and their organization's, newest first.
func (r *Registry) Briefs(caller *tools.Caller) []Brief {
	return tools.Map(r.owned(tools.Owner(caller.UserID), tools.Owner(caller.OrganizationID)), func(s *Server) Brief { return s.brief(caller) })
}

// Brief returns one server.
func (r *Registry) Brief(caller *tools.Caller, id string) (Brief, error) {
	s, err := r.find(caller, id)
	if err != nil {
		return Brief{}, err
	}
	return s.brief(caller), nil
}

func (s *Server) brief(caller *tools.Caller) Brief {
	record, listing := s.record.Load(), s.current().ListingFor(caller.UserID)
	location, rules := outline(record.Location), approvalRules(record)
	if caller.Manages(ownerOf(record)) {
		location = maskLocation(record.Location)
	}
	shown := api.Server{
		ID: record.ID, Slug: record.Slug, UserID: record.UserID, OrganizationID: record.OrganizationID,
		Name: record.Name, Transport: api.Transport(record.Transport),
		EndpointURL: optional.Of(location.URL), Command: optional.Of(location.Command), Cwd: optional.Of(location.Dir),
		Args:   append([]string{}, location.Args...),
		Shared: record.Shared, Roots: record.Roots, IdleTimeout: record.IdleSeconds, CallTimeout: record.CallSeconds, MaxInFlight: maxInFlight(record),
		Problems: listing.Problems, Stderr: s.stderr.lines(caller, record),
		Approval: new(api.ApprovalLevel(rules.Level)), ApprovalOverrides: overridesField(rules),
		Oauth: clientField(location), SetupURL: s.registry.vault.SetupURL(needOf(record), caller.UserID),
		CreatedAt: record.CreatedAt, UpdatedAt: record.UpdatedAt,
	}
	if shown.Provider = record.Location.Provider; shown.Provider != "" {
		location.Values = s.registry.maskedProviderHeaders(record)
	}
	shown.Headers, shown.Env = valueFields(record, location.Values)
	shown.AutoUpdate, shown.WaitingUpdates = record.AutoUpdate, s.waitingFor(caller)
	var failure error
	if shown.Status, failure = s.status(caller); failure != nil {
		shown.LastError = new(s.describeFailure(caller, failure))
	}
	shown.CachedTools, shown.ToolCount = []api.CachedTool{}, s.toolCount(caller)
	for _, item := range listing.Items[tools.Tools] {
		if tools.Requires(rules, item.Tool) {
			shown.ApprovalCount++
		}
	}
	return Brief{shown, listing, s.applicableBy(caller)}
}

// outline returns as much of a location as a member sees: the program's name or the URL's origin.
func outline(location store.Location) (shown store.Location) {
	if target, err := egress.ParseURL(location.URL); err == nil {
		shown.URL = egress.Origin(target)
	}
	if words := commandLine(location); len(words) > 0 {
		shown.Command = filepath.Base(words[0])
	}
	return shown
}

// valueFields returns a server's headers and env. A child's variables stand under both names while they
// are few enough to be sent back as headers.
func valueFields(record *store.Server, values map[string]string) (headers, env *map[string]string) {
	if len(values) > 0 && len(values) <= maxHeaders {
		headers = &values
	}
	if len(values) > 0 && !isRemote(record) {
		env = &values
	}
	return headers, env
}

func clientField(location store.Location) *api.UpstreamClient {
	client := location.Client
	return optional.Of(api.UpstreamClient{ClientID: client.ID, ClientSecret: client.Secret, Issuer: client.Issuer, Scope: location.Scope})
}

func overridesField(rules store.ApprovalRules) *api.ApprovalOverrides {
	if len(rules.Overrides) == 0 {
		return nil
	}
	return new(api.ApprovalOverrides(rules.Overrides))
}

func cachedTools(listing *tools.Listing, rules store.ApprovalRules) []api.CachedTool {
	cached := make([]api.CachedTool, len(listing.Items[tools.Tools]))
	var encoded []byte
	for i, item := range listing.Items[tools.Tools] {
		encoded = item.Append(encoded[:0], tools.Tools, item.Key, wire.Stateless)
		_ = json.Unmarshal(encoded, &cached[i], wire.Lenient) // The listing checked each member that a tool has.
		cached[i].PublicName, cached[i].IsWrite, cached[i].RequiresApproval = item.Public, !item.Tool.ReadOnly, tools.Requires(rules, item.Tool)
	}
	return cached
}

func (s *Server) toolCount(caller *tools.Caller) int {
	if listing := s.current().ListingFor(caller.UserID); listing.Fallback == nil {
		return len(listing.Items[tools.Tools])
	}
	return 0
}
