package work

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/work/schedule"
)

const defaultRunSeconds = 3600

func scheduleOf(a store.Automation) (*schedule.Schedule, error) {
	return schedule.Parse(a.Rule, a.Zone, a.StartsAt)
}

func presentAutomation(a store.Automation) Automation {
	shown := Automation{
		ID: a.ID, OrganizationID: a.OrganizationID, OwnerUserID: a.UserID, Name: a.Name, Agent: a.Agent, HostID: a.HostID, ProjectID: a.ProjectID,
		WorkspaceID: a.WorkspaceID, Enabled: a.Enabled, Rule: a.Rule, Start: host.Timestamp(a.StartsAt), Zone: a.Zone, NextRunAt: timestamp(a.NextRunAt),
		MaxDurationSeconds: a.MaxSeconds, AllowOverlap: a.AllowOverlap, TriggerCount: 1, CreatedAt: host.Timestamp(a.CreatedAt), UpdatedAt: host.Timestamp(a.UpdatedAt),
	}
	if parsed, err := scheduleOf(a); err == nil {
		shown.ScheduleText = parsed.Text()
	}
	return shown
}

func prompted(a store.Automation, err error) (promptedAutomation, error) {
	return promptedAutomation{presentAutomation(a), a.Prompt}, err
}

// findAutomation returns one of the organization's, which for own must be the caller's.
func (s *Service) findAutomation(ctx context.Context, c call, id string, own bool) (store.Automation, error) {
	a, err := s.store.Automation(ctx, id)
	if errors.Is(err, store.ErrNotFound) || err == nil && (a.OrganizationID != c.OrganizationID || own && a.UserID != c.UserID) {
		what := "automation"
		if own {
			what += " of yours"
		}
		return store.Automation{}, tools.NotFound(what, id).WithHint("Call automations_list.")
	}
	return a, err
}

// changeAutomation edits one of the caller's.
func (s *Service) changeAutomation(ctx context.Context, c call, id string, edit func(*store.Automation) error) (promptedAutomation, error) {
	if _, err := s.findAutomation(ctx, c, id, true); err != nil {
		return promptedAutomation{}, err
	}
	return prompted(s.store.ChangeAutomation(ctx, id, func(a *store.Automation) error {
		a.UpdatedAt = s.store.Now()
		return edit(a)
	}))
}

func (s *Service) listAutomations(ctx context.Context, c call, query AutomationQuery) ([]Automation, error) {
	all, err := s.store.Automations(ctx, c.OrganizationID)
	return tools.Map(slices.DeleteFunc(all, func(a store.Automation) bool { return !holds(a.Name, query.Name) }), presentAutomation), err
}

func (s *Service) getAutomation(ctx context.Context, c call, ref ByID) (triggeredAutomation, error) {
	const kind = "schedule"
	found, err := s.findAutomation(ctx, c, ref.ID, false)
	a := presentAutomation(found)
	return triggeredAutomation{a, []trigger{{ID: a.ID, Kind: kind, Config: triggerConfig{kind, a.Rule, a.Start, a.Zone}, NextRunAt: a.NextRunAt}}}, err
}

func (s *Service) getPrompt(ctx context.Context, c call, ref ByID) (AutomationPrompt, error) {
	a, err := s.findAutomation(ctx, c, ref.ID, false)
	return AutomationPrompt{ref, a.Prompt}, err
}

func (s *Service) createAutomation(ctx context.Context, c call, in NewAutomation) (promptedAutomation, error) {
	now := s.store.Now()
	a := store.Automation{
		ID: uuid.NewString(), UserID: c.UserID, OrganizationID: c.OrganizationID, Prompt: in.Prompt, StartsAt: now,
		MaxSeconds: defaultRunSeconds, Enabled: true, CreatedAt: now, UpdatedAt: now,
	}
	err := s.apply(&a, AutomationChange{Name: in.Name, Agent: in.Agent, Rule: in.Rule, Zone: in.Zone, AutomationOptions: in.AutomationOptions})
	if err == nil {
		a.HostID, err = s.checkPlace(ctx, c, a)
	}
	if err == nil {
		err = s.store.CreateAutomation(ctx, &a)
	}
	return prompted(a, err)
}

func (s *Service) updateAutomation(ctx context.Context, c call, in AutomationChange) (promptedAutomation, error) {
	// The host is asked first, so that the database does not wait for it.
	draft, err := s.findAutomation(ctx, c, in.ID, true)
	if err == nil {
		err = s.apply(&draft, in)
	}
	if err == nil && (in.Agent != "" || in.HostID.Given || in.ProjectID.Given || in.WorkspaceID.Given) {
		draft.HostID, err = s.checkPlace(ctx, c, draft)
	}
	if err != nil {
		return promptedAutomation{}, err
	}
	return s.changeAutomation(ctx, c, in.ID, func(a *store.Automation) error {
		err := s.apply(a, in)
		a.HostID = cmp.Or(a.HostID, draft.HostID)
		return err
	})
}

// apply makes a change. Only one to the schedule moves the next slot.
func (s *Service) apply(a *store.Automation, in AutomationChange) error {
	zone, err := schedule.Zone(cmp.Or(in.Zone, a.Zone))
	if err != nil {
		return err
	}
	start, err := parseTime("dtstart", optional.Of(in.Start), zone)
	if err != nil {
		return err
	}
	before := *a
	a.Name, a.Agent, a.Rule, a.Zone = cmp.Or(in.Name, a.Name), cmp.Or(in.Agent, a.Agent), cmp.Or(in.Rule, a.Rule), cmp.Or(in.Zone, a.Zone)
	a.MaxSeconds = cmp.Or(in.MaxDurationSeconds, a.MaxSeconds)
	optional.Assign(&a.StartsAt, start)
	optional.Assign(&a.AllowOverlap, in.AllowOverlap)
	in.HostID.Apply(&a.HostID)
	in.ProjectID.Apply(&a.ProjectID)
	if optional.Value(a.HostID) != optional.Value(before.HostID) || optional.Value(a.ProjectID) != optional.Value(before.ProjectID) {
		a.WorkspaceID = nil
	}
	in.WorkspaceID.Apply(&a.WorkspaceID)
	if err := tools.CheckName(a.Name); err != nil || a.Rule == before.Rule && a.Zone == before.Zone && a.StartsAt.Equal(before.StartsAt) {
		return err
	}
	if err := s.planFromNow(a); err != nil || a.NextRunAt != nil {
		return err
	}
	return tools.Invalid("rrule", "has no occurrence in the future")
}

func (s *Service) planFromNow(a *store.Automation) error {
	parsed, err := scheduleOf(*a)
	if err == nil {
		a.NextRunAt = parsed.Next(s.store.Now())
	}
	return err
}

// checkPlace asks the host, if it is online, whether it has the automation's agent, project and workspace. It
// returns the host to store: none while any of the caller's own will do.
func (s *Service) checkPlace(ctx context.Context, c call, a store.Automation) (*string, error) {
	if own := s.ownHosts(c.Caller); a.HostID == nil && a.ProjectID == nil && a.WorkspaceID == nil && len(own) > 0 {
		if online := s.online(own); len(online) > 0 {
			_, err := s.withAgent(ctx, c.Caller, online, a.Agent)
			return nil, err
		}
		return nil, nil
	}
	chosen, err := s.Hosts.choose(c.Caller, optional.Value(a.HostID))
	if err != nil {
		return nil, err
	}
	_, err = s.withAgent(ctx, c.Caller, []store.Host{chosen}, a.Agent)
	if err == nil && a.ProjectID != nil {
		err = requireListed(ctx, s, c.Caller, chosen, host.ListProjects, tools.NotFound("project", *a.ProjectID).WithHint("Call projects_list."),
			func(each host.Project) bool { return each.ID == *a.ProjectID })
	}
	if err == nil && a.WorkspaceID != nil {
		err = requireListed(ctx, s, c.Caller, chosen, host.ListWorkspaces, tools.NotFound("workspace", *a.WorkspaceID).WithHint("Call workspaces_list."),
			func(each host.ListedWorkspace) bool { return each.ID == *a.WorkspaceID })
	}
	return &chosen.ID, err
}

// withAgent returns the first of some hosts that may have an agent. If none does, it returns the first and an error.
func (s *Service) withAgent(ctx context.Context, caller *tools.Caller, hosts []store.Host, agent string) (_ store.Host, err error) {
	refusal := tools.Invalid("agent", "is not one that the host has installed and can run headless").WithHint("Call agents_list.")
	for _, each := range hosts {
		err = requireListed(ctx, s, caller, each, host.ListAgents, refusal, func(known host.Agent) bool {
			return (known.ID == agent || known.PresetID == agent) && known.Installed && known.Headless
		})
		if err == nil {
			return each, nil
		}
	}
	return hosts[0], err
}

func (s *Service) online(hosts []store.Host) []store.Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(record store.Host) bool { return s.Hosts.runner(record) == nil })
}

// requireListed returns the refusal if a host that is online lists no such item.
func requireListed[Item any](ctx context.Context, s *Service, caller *tools.Caller, at store.Host, list host.Operation[host.Nothing, []Item], refusal error, matches func(Item) bool) error {
	items, err := on(ctx, s.Hosts, caller, at, list, host.Nothing{}, nil)
	if isAway(err) || slices.ContainsFunc(items, matches) {
		return nil
	}
	return cmp.Or(err, refusal)
}

func (s *Service) ownHosts(caller *tools.Caller) []store.Host {
	return slices.DeleteFunc(s.Hosts.usable(caller), func(record store.Host) bool { return record.UserID != caller.UserID })
}

func (s *Service) setPrompt(ctx context.Context, c call, in AutomationPrompt) (promptedAutomation, error) {
	return s.changeAutomation(ctx, c, in.ID, func(a *store.Automation) error {
		a.Prompt = in.Prompt
		return nil
	})
}

func (s *Service) pauseAutomation(ctx context.Context, c call, ref ByID) (promptedAutomation, error) {
	return s.changeAutomation(ctx, c, ref.ID, func(a *store.Automation) error {
		a.Enabled = false
		return nil
	})
}

func (s *Service) resumeAutomation(ctx context.Context, c call, ref ByID) (promptedAutomation, error) {
	return s.changeAutomation(ctx, c, ref.ID, func(a *store.Automation) error {
		if a.Enabled {
			return nil
		}
		a.Enabled = true
		return s.planFromNow(a)
	})
}

// deleteAutomation leaves its runs to the sweep, which changes hosts. So it needs the consent for them, but no host.
func (s *Service) deleteAutomation(ctx context.Context, c call, ref ByID) (deleted, error) {
	if c.NoHosts {
		return deleted{}, s.Hosts.require(c.Caller)
	}
	_, err := s.findAutomation(ctx, c, ref.ID, true)
	if err == nil {
		err = s.store.DeleteAutomation(ctx, ref.ID)
	}
	if err == nil {
		s.Hosts.sweepSoon()
		s.nudge()
	}
	return deleted{err == nil}, err
}
