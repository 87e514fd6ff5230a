package work

import "github.com/toolyard-mcp/toolyard/tools/work/builtin"

// Automation is an agent's schedule and place, without its prompt.
type Automation struct {
	ID                 string  `json:"id"`
	OrganizationID     string  `json:"organizationId"`
	OwnerUserID        string  `json:"ownerUserId"`
	Name               string  `json:"name"`
	Agent              string  `json:"agent"`
	HostID             *string `json:"targetHostId"`
	ProjectID          *string `json:"v2ProjectId"`
	WorkspaceID        *string `json:"v2WorkspaceId"`
	Enabled            bool    `json:"enabled"`
	Rule               string  `json:"rrule"`
	Start              string  `json:"dtstart"`
	Zone               string  `json:"timezone"`
	NextRunAt          *string `json:"nextRunAt"`
	ScheduleText       string  `json:"scheduleText"`
	MaxDurationSeconds int     `json:"maxDurationSeconds"`
	AllowOverlap       bool    `json:"allowOverlap"`
	// TriggerCount is always 1: the schedule.
	TriggerCount int    `json:"triggerCount"`
	CreatedAt    string `json:"createdAt"`
	UpdatedAt    string `json:"updatedAt"`
}

type promptedAutomation struct {
	Automation
	Prompt string `json:"prompt"`
}

type triggeredAutomation struct {
	Automation
	Triggers []trigger `json:"triggers"`
}

// trigger is an automation's schedule, and has its id. A schedule has no secret, so those fields are null.
type trigger struct {
	ID              string        `json:"id"`
	Kind            string        `json:"kind"`
	Config          triggerConfig `json:"config"`
	NextRunAt       *string       `json:"nextRunAt"`
	SecretPrefix    *string       `json:"secretPrefix"`
	SecretRotatedAt *string       `json:"secretRotatedAt"`
}

type triggerConfig struct {
	Kind  string `json:"kind"`
	Rule  string `json:"rrule"`
	Start string `json:"dtstart"`
	Zone  string `json:"timezone"`
}

// AutomationQuery chooses automations.
type AutomationQuery struct {
	Name string `json:"name,omitzero" jsonschema:"Part of the name, in any case."`
}

// AutomationPrompt is what an automation tells its agent.
type AutomationPrompt struct {
	ByID
	Prompt string `json:"prompt" limit:"min=1,max=100000"`
}

// AutomationOptions are the fields that are optional at creation too.
type AutomationOptions struct {
	Start              string                 `json:"dtstart,omitzero" jsonschema:"The RFC 3339 time from which the rule counts. The default is now."`
	HostID             builtin.Change[string] `json:"targetHostId,omitzero" jsonschema:"By default, one of your own that is online."`
	ProjectID          builtin.Change[string] `json:"v2ProjectId,omitzero" jsonschema:"Each run gets a new worktree of this project, or without one, a scratch repository."`
	WorkspaceID        builtin.Change[string] `json:"v2WorkspaceId,omitzero" jsonschema:"Run in this workspace every time."`
	MaxDurationSeconds int                    `json:"maxDurationSeconds,omitzero" limit:"min=1,max=604800" jsonschema:"A run is stopped after this long. The default is 3600."`
	AllowOverlap       *bool                  `json:"allowOverlap,omitzero" jsonschema:"Start a run while the one before is still going. The default is false."`
}

// NewAutomation is an automation to create.
type NewAutomation struct {
	Name   string `json:"name" limit:"min=1,max=200"`
	Prompt string `json:"prompt" limit:"min=1,max=100000"`
	Agent  string `json:"agent" limit:"min=1,max=200" jsonschema:"An id from agents_list that has a headless form."`
	Rule   string `json:"rrule" limit:"min=1,max=500" jsonschema:"An RFC 5545 rule, such as FREQ=DAILY;BYHOUR=2;BYMINUTE=0."`
	Zone   string `json:"timezone" jsonschema:"The IANA zone whose wall clock the rule follows."`
	AutomationOptions
}

// AutomationChange keeps each field that it leaves out.
type AutomationChange struct {
	ByID
	Name  string `json:"name,omitzero" limit:"min=1,max=200"`
	Agent string `json:"agent,omitzero" limit:"min=1,max=200"`
	Rule  string `json:"rrule,omitzero" limit:"min=1,max=500"`
	Zone  string `json:"timezone,omitzero" limit:"min=1"`
	AutomationOptions
}

type deleted struct {
	OK bool `json:"ok"`
}

type startedRun struct {
	AutomationID string `json:"automationId"`
	RunID        string `json:"runId"`
}

// RunQuery chooses an automation's runs.
type RunQuery struct {
	AutomationID string `json:"automationId"`
	Limit        int    `json:"limit,omitzero" limit:"min=1,max=100" jsonschema:"The default is 20."`
	RunID        string `json:"runId,omitzero" jsonschema:"Get this run alone, with all of its output and not only the end."`
}

// LoggedRun is always of a terminal and never of an event or a chat, so the fields for those are null.
type LoggedRun struct {
	ID                string  `json:"id"`
	AutomationID      string  `json:"automationId"`
	OrganizationID    string  `json:"organizationId"`
	Title             string  `json:"title"`
	TriggerID         *string `json:"triggerId"`
	EventID           *string `json:"eventId"`
	ScheduledFor      string  `json:"scheduledFor"`
	ResourceKey       *string `json:"resourceKey"`
	HostID            *string `json:"hostId"`
	WorkspaceID       *string `json:"v2WorkspaceId"`
	SessionKind       *string `json:"sessionKind"`
	ChatSessionID     *string `json:"chatSessionId"`
	TerminalSessionID *string `json:"terminalSessionId"`
	Status            string  `json:"status" limit:"enum=queued|dispatching|dispatched|succeeded|failed|timed_out|interrupted|dispatch_failed|skipped_offline|skipped_overlap|missed"`
	Error             *string `json:"error"`
	ExitCode          *int    `json:"exitCode"`
	Output            *string `json:"output"`
	OutputTruncated   bool    `json:"outputTruncated"`
	DispatchedAt      *string `json:"dispatchedAt"`
	FinishedAt        *string `json:"finishedAt"`
	CreatedAt         string  `json:"createdAt"`
}
