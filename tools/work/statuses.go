package work

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host"
)

// The types of status. A task stores one of these, since every organization has the same five statuses.
const (
	backlog   = "backlog"
	unstarted = "unstarted"
	started   = "started"
	completed = "completed"
	canceled  = "canceled"
)

// Status is a stage of a task.
type Status struct {
	ID              string `json:"id"`
	OrganizationID  string `json:"organizationId"`
	Name            string `json:"name"`
	Color           string `json:"color"`
	Type            string `json:"type" limit:"enum=backlog|unstarted|started|completed|canceled"`
	Position        int    `json:"position"`
	ProgressPercent *int   `json:"progressPercent"`
	CreatedAt       string `json:"createdAt"`
	UpdatedAt       string `json:"updatedAt"`
}

// statusSet is one organization's statuses, in order.
type statusSet []Status

func statusesOf(organizationID string) statusSet {
	set := statusSet{
		{Type: backlog, Name: "Backlog", Color: "#95a2b3"}, {Type: unstarted, Name: "Todo", Color: "#e2e2e2"}, {Type: started, Name: "In Progress", Color: "#f2c94c"},
		{Type: completed, Name: "Done", Color: "#0e9f6e"}, {Type: canceled, Name: "Canceled", Color: "#95a2b3"},
	}
	for i := range set {
		set[i].ID, set[i].OrganizationID, set[i].Position = uuid.NewSHA1(uuid.Nil, []byte(organizationID+" "+set[i].Type)).String(), organizationID, i
	}
	return set
}

func (set statusSet) ofType(kind string) Status {
	return set[slices.IndexFunc(set, func(each Status) bool { return each.Type == kind })]
}

// typeOf returns the type of the status with an id or a name, or "" for no id.
func (set statusSet) typeOf(id string) (string, error) {
	for _, each := range set {
		if each.ID == id || strings.EqualFold(each.Name, id) {
			return each.Type, nil
		}
	}
	if id == "" {
		return "", nil
	}
	return "", tools.Invalid("statusId", "is not one of this organization's").WithHint("Call tasks_statuses_list.")
}

type statusList struct {
	Statuses []Status `json:"statuses"`
}

func (s *Service) listStatuses(ctx context.Context, c call, _ host.Nothing) (statusList, error) {
	organization, err := s.store.Organization(ctx, c.OrganizationID)
	set := statusesOf(c.OrganizationID)
	for i := range set {
		set[i].CreatedAt, set[i].UpdatedAt = host.Timestamp(organization.CreatedAt), host.Timestamp(organization.CreatedAt)
	}
	return statusList{set}, err
}

// move gives a task a status, and notes when it was first started and when it was completed.
func move(task *store.Task, to string) {
	if to == "" || to == task.Status {
		return
	}
	if task.Status, task.CompletedAt = to, nil; to == completed {
		task.CompletedAt = new(store.Now())
	} else if to == started && task.StartedAt == nil {
		task.StartedAt = new(store.Now())
	}
}
