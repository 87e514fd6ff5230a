package work

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/host"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

// Lengths, in characters.
const (
	maxTaskSlug       = 50
	maxLabel          = 100
	listedDescription = 10_000
)

func timestamp(at *time.Time) *string {
	if at == nil {
		return nil
	}
	return new(host.Timestamp(*at))
}

// parseTime reads an instant, or a date as its midnight in a zone. No text is no time.
func parseTime(field string, text *string, zone *time.Location) (*time.Time, error) {
	if text == nil {
		return nil, nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.ParseInLocation(layout, *text, zone); err == nil && at.UTC().Year() >= 1 && at.UTC().Year() <= 9999 {
			return new(at.UTC().Truncate(time.Millisecond)), nil
		}
	}
	return nil, tools.Invalid(field, "must be a time with an offset, such as 2027-03-01T09:00:00Z")
}

func presentTask(t store.Task, statuses statusSet) Task {
	return Task{
		ID: t.ID, Slug: t.Slug, Title: t.Title, Description: t.Description, StatusID: statuses.ofType(t.Status).ID, Priority: t.Priority,
		OrganizationID: t.OrganizationID, AssigneeID: t.AssigneeID, CreatorID: t.CreatorID, Estimate: t.Estimate, DueDate: timestamp(t.DueDate),
		Labels: t.Labels, PullRequestURL: t.PullRequestURL, StartedAt: timestamp(t.StartedAt), CompletedAt: timestamp(t.CompletedAt),
		DeletedAt: timestamp(t.DeletedAt), CreatedAt: host.Timestamp(t.CreatedAt), UpdatedAt: host.Timestamp(t.UpdatedAt),
	}
}

func written(t store.Task, err error) (writtenTask, error) {
	if err != nil {
		return writtenTask{}, err
	}
	return writtenTask{presentTask(t, statusesOf(t.OrganizationID)), transaction{t.UpdatedAt.UnixMicro()}}, nil
}

func (s *Service) listTasks(ctx context.Context, c call, query TaskQuery) ([]ListedTask, error) {
	statuses := statusesOf(c.OrganizationID)
	filter := store.TaskFilter{
		Priority: optional.Value(query.Priority), AssigneeID: optional.Value(query.AssigneeID), Search: optional.Value(query.Search),
		Limit: cmp.Or(query.Limit, defaultPage), Offset: query.Offset, DescriptionLength: listedDescription + 1,
	}
	var err error
	if filter.Status, err = statuses.typeOf(optional.Value(query.StatusID)); err != nil {
		return nil, err
	}
	if optional.Value(query.AssigneeMe) {
		filter.AssigneeID = c.UserID
	}
	if optional.Value(query.CreatorMe) {
		filter.CreatorID = c.UserID
	}
	tasks, err := s.store.Tasks(ctx, c.OrganizationID, filter)
	if err != nil || len(tasks) == 0 {
		return nil, err
	}
	var ids []string
	for _, t := range tasks {
		ids = append(ids, t.CreatorID, optional.Value(t.AssigneeID))
	}
	slices.Sort(ids)
	names, err := s.store.Names(ctx, slices.Compact(ids))
	named := func(id string) *person {
		if name, known := names[id]; known {
			return &person{ID: id, Name: name}
		}
		return nil
	}
	return tools.Map(tasks, func(t store.Task) ListedTask {
		cut := utf8.RuneCountInString(optional.Value(t.Description)) > listedDescription
		if cut {
			t.Description = new(string([]rune(*t.Description)[:listedDescription]))
		}
		return ListedTask{presentTask(t, statuses), named(optional.Value(t.AssigneeID)), named(t.CreatorID), statuses.ofType(t.Status).Name, cut}
	}), err
}

func (s *Service) getTask(ctx context.Context, c call, ref TaskName) (*Task, error) {
	found, err := s.store.Task(ctx, c.OrganizationID, ref.IDOrSlug)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return new(presentTask(found, statusesOf(c.OrganizationID))), nil
}

// checkTask checks the fields that creating and changing a task share, where they are given.
func (s *Service) checkTask(ctx context.Context, c call, title, statusID, assigneeID, dueDate *string, labels *[]string) (status string, due *time.Time, err error) {
	if title != nil && strings.TrimSpace(*title) == "" {
		return "", nil, tools.Invalid("title", "must not be blank")
	}
	if slices.ContainsFunc(optional.Value(labels), func(label string) bool { return utf8.RuneCountInString(label) > maxLabel }) {
		return "", nil, tools.Invalid("labels", "must each have at most 100 characters")
	}
	if assigneeID != nil {
		if _, err = s.callerFor(ctx, *assigneeID, c.OrganizationID); errors.Is(err, store.ErrNotFound) {
			err = tools.Invalid("assigneeId", "is not a member of this organization").WithHint("Call organization_members_list.")
		}
	}
	if err == nil {
		status, err = statusesOf(c.OrganizationID).typeOf(optional.Value(statusID))
	}
	if err == nil {
		due, err = parseTime("dueDate", dueDate, time.UTC)
	}
	return status, due, err
}

func (s *Service) createTask(ctx context.Context, c call, in NewTask) (writtenTask, error) {
	status, due, err := s.checkTask(ctx, c, &in.Title, in.StatusID, in.AssigneeID, in.DueDate, in.Labels)
	t := store.Task{
		ID: uuid.NewString(), OrganizationID: c.OrganizationID, SlugStem: host.Slug(in.Title, maxTaskSlug, "task"), Title: in.Title,
		Description: in.Description, Priority: cmp.Or(in.Priority, "none"), AssigneeID: in.AssigneeID, CreatorID: c.UserID,
		Estimate: in.Estimate, DueDate: due, Labels: append([]string{}, optional.Value(in.Labels)...),
	}
	if move(&t, cmp.Or(status, backlog)); err == nil {
		err = s.store.CreateTasks(ctx, &t)
	}
	return written(t, err)
}

func (s *Service) changeTask(ctx context.Context, c call, id string, edit func(*store.Task)) (store.Task, error) {
	changed, err := s.store.ChangeTask(ctx, c.OrganizationID, id, edit)
	return changed, explainTask(err, id)
}

func explainTask(err error, id string) error {
	if errors.Is(err, store.ErrNotFound) {
		return tools.NotFound("task", id).WithHint("Call tasks_list.")
	}
	return err
}

func (s *Service) updateTask(ctx context.Context, c call, in TaskChange) (writtenTask, error) {
	status, due, err := s.checkTask(ctx, c, optional.Of(in.Title), &in.StatusID, in.AssigneeID.Value, in.DueDate.Value, in.Labels.Value)
	if link := in.PullRequestURL.Value; err == nil && link != nil {
		if _, err = egress.ParseURL(*link); err != nil {
			err = tools.Invalid("prUrl", err.Error())
		}
	}
	if err != nil {
		return writtenTask{}, err
	}
	return written(s.changeTask(ctx, c, in.ID, func(t *store.Task) {
		t.Title, t.Priority = cmp.Or(in.Title, t.Title), cmp.Or(in.Priority, t.Priority)
		move(t, status)
		in.Description.Apply(&t.Description)
		in.AssigneeID.Apply(&t.AssigneeID)
		in.PullRequestURL.Apply(&t.PullRequestURL)
		in.Estimate.Apply(&t.Estimate)
		if in.DueDate.Given {
			t.DueDate = due
		}
		if in.Labels.Given {
			t.Labels = append([]string{}, optional.Value(in.Labels.Value)...)
		}
	}))
}

func (s *Service) deleteTask(ctx context.Context, c call, ref ByID) (transaction, error) {
	deleted, err := written(s.changeTask(ctx, c, ref.ID, func(t *store.Task) { t.DeletedAt = new(store.Now()) }))
	return deleted.transaction, err
}

// createWorkspace starts the workspace's task, if it has one, once the workspace exists.
func (s *Service) createWorkspace(ctx context.Context, c call, in host.NewWorkspace) (created host.CreatedWorkspace, err error) {
	if in.TaskID != "" {
		found, err := s.store.Task(ctx, c.OrganizationID, in.TaskID)
		if err != nil {
			return created, explainTask(err, in.TaskID)
		}
		in.TaskID = found.ID
	}
	if created, err = forward(ctx, s, c, host.CreateWorkspace, in); err != nil || in.TaskID == "" {
		return created, err
	}
	_, err = s.changeTask(context.WithoutCancel(ctx), c, in.TaskID, func(t *store.Task) {
		if t.Status == backlog || t.Status == unstarted {
			move(t, started)
			t.AssigneeID = cmp.Or(t.AssigneeID, &c.UserID)
		}
	})
	if err != nil {
		s.logger.WarnContext(ctx, "a workspace's task cannot be started", "task", in.TaskID, "error", err)
		created.Warnings = append(created.Warnings, "the task could not be moved to a started status")
	}
	return created, nil
}
