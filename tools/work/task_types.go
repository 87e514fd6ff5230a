package work

import "github.com/toolyard-mcp/toolyard/tools/work/builtin"

// ByID names a task or an automation.
type ByID struct {
	ID string `json:"id" limit:"min=1"`
}

// Task has no branch of its own, since several workspaces may work on it, so Branch is always null.
type Task struct {
	ID             string   `json:"id"`
	Slug           string   `json:"slug"`
	Title          string   `json:"title"`
	Description    *string  `json:"description"`
	StatusID       string   `json:"statusId"`
	Priority       string   `json:"priority"`
	OrganizationID string   `json:"organizationId"`
	AssigneeID     *string  `json:"assigneeId"`
	CreatorID      string   `json:"creatorId"`
	Estimate       *int     `json:"estimate"`
	DueDate        *string  `json:"dueDate"`
	Labels         []string `json:"labels"`
	Branch         *string  `json:"branch"`
	PullRequestURL *string  `json:"prUrl"`
	StartedAt      *string  `json:"startedAt"`
	CompletedAt    *string  `json:"completedAt"`
	DeletedAt      *string  `json:"deletedAt"`
	CreatedAt      string   `json:"createdAt"`
	UpdatedAt      string   `json:"updatedAt"`
}

// ListedTask is a task with the names that go with its ids.
type ListedTask struct {
	Task                 Task    `json:"task"`
	Assignee             *person `json:"assignee"`
	Creator              *person `json:"creator"`
	StatusName           string  `json:"statusName"`
	DescriptionTruncated bool    `json:"descriptionTruncated,omitzero"`
}

type transaction struct {
	TxID int64 `json:"txid" jsonschema:"When the change was stored, in microseconds since 1970."`
}

type writtenTask struct {
	Task Task `json:"task"`
	transaction
}

// TaskQuery chooses a page of tasks.
type TaskQuery struct {
	StatusID   *string `json:"statusId,omitzero" jsonschema:"A status's id or name."`
	Priority   *string `json:"priority,omitzero" limit:"enum=urgent|high|medium|low|none"`
	AssigneeID *string `json:"assigneeId,omitzero"`
	AssigneeMe *bool   `json:"assigneeMe,omitzero" jsonschema:"Only tasks assigned to you. It beats assigneeId."`
	CreatorMe  *bool   `json:"creatorMe,omitzero" jsonschema:"Only tasks that you filed."`
	Search     *string `json:"search,omitzero" limit:"min=1,max=1000" jsonschema:"Text in the title or the description, in any case."`
	Limit      int     `json:"limit,omitzero" limit:"min=1,max=500" jsonschema:"The default is 50."`
	Offset     int     `json:"offset,omitzero" limit:"min=0"`
}

// TaskName names a task in either way.
type TaskName struct {
	IDOrSlug string `json:"idOrSlug" limit:"min=1"`
}

// NewTask is a task to file.
type NewTask struct {
	Title       string    `json:"title" limit:"min=1,max=10000"`
	Description *string   `json:"description,omitzero" limit:"max=1000000"`
	StatusID    *string   `json:"statusId,omitzero" jsonschema:"A status's id or name. The default is Backlog."`
	Priority    string    `json:"priority,omitzero" limit:"enum=urgent|high|medium|low|none"`
	AssigneeID  *string   `json:"assigneeId,omitzero" jsonschema:"An id from organization_members_list."`
	Estimate    *int      `json:"estimate,omitzero" limit:"min=1"`
	DueDate     *string   `json:"dueDate,omitzero" jsonschema:"An RFC 3339 time, or a date."`
	Labels      *[]string `json:"labels,omitzero" limit:"max=100"`
}

// TaskChange keeps each field that it leaves out.
type TaskChange struct {
	ByID
	Title          string                   `json:"title,omitzero" limit:"min=1,max=10000"`
	Description    builtin.Change[string]   `json:"description,omitzero" limit:"max=1000000"`
	StatusID       string                   `json:"statusId,omitzero" jsonschema:"A status's id or name."`
	Priority       string                   `json:"priority,omitzero" limit:"enum=urgent|high|medium|low|none"`
	AssigneeID     builtin.Change[string]   `json:"assigneeId,omitzero"`
	PullRequestURL builtin.Change[string]   `json:"prUrl,omitzero" limit:"max=2000"`
	Estimate       builtin.Change[int]      `json:"estimate,omitzero" limit:"min=1"`
	DueDate        builtin.Change[string]   `json:"dueDate,omitzero" jsonschema:"An RFC 3339 time, or a date."`
	Labels         builtin.Change[[]string] `json:"labels,omitzero" limit:"max=100"`
}
