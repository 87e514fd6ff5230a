package console

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/work"
	"github.com/toolyard-mcp/toolyard/tools/work/builtin"
)

const (
	tasksPath = "/tasks"
	// groupSize is how many tasks of each status the list of all shows.
	groupSize = 10
)

func (c *Console) taskRoutes() []route {
	// A description may have a million characters, each of up to 12 bytes in a form.
	const formLimit = 13 << 20
	return []route{
		{path: tasksPath, get: signedIn(showTasks)},
		{path: tasksPath + "/new", get: signedIn(func(v *visit) error { return showTaskForm(v, work.Task{}, nil) }), post: signedIn(createTask), formLimit: formLimit},
		{path: tasksPath + "/:id", get: onTask(showTask)},
		{path: tasksPath + "/:id/edit", get: onTask(func(v *visit, t work.Task) error { return showTaskForm(v, t, nil) }), post: onTask(editTask), formLimit: formLimit},
		{path: tasksPath + "/:id/move", post: signedIn(moveTask)},
		{path: tasksPath + "/:id/delete", post: signedIn(deleteTask)},
	}
}

func (v *visit) task(id string) (work.Task, error) {
	found, err := work.TasksGet.Call(v.ctx(), v.work(), work.TaskName{IDOrSlug: id})
	if err == nil && found == nil {
		err = tools.NotFound("task", id)
	}
	return optional.Value(found), err
}

func onTask(handle func(*visit, work.Task) error) handler {
	return signedIn(func(v *visit) error {
		task, err := v.task(v.Param("id"))
		if err != nil {
			return err
		}
		return handle(v, task)
	})
}

// taskChoices is what a task can be moved and assigned to.
type taskChoices struct {
	Statuses []work.Status
	Members  colleagues
}

func (v *visit) taskChoices() (taskChoices, error) {
	statuses, err := work.TasksStatusesList.Call(v.ctx(), v.work(), host.Nothing{})
	if err != nil {
		return taskChoices{}, err
	}
	members, err := v.colleagues()
	return taskChoices{statuses.Statuses, members}, err
}

func (c taskChoices) status(id string) work.Status {
	return optional.Value(find(c.Statuses, func(each work.Status) bool { return each.ID == id }))
}

func (c taskChoices) statusOptions() []option {
	return tools.Map(c.Statuses, func(each work.Status) option { return option{each.ID, each.Name} })
}

var (
	priorityOptions = []option{{"none", "None"}, {"urgent", "Urgent"}, {"high", "High"}, {"medium", "Medium"}, {"low", "Low"}}
	priorityWords   = map[string]stateWords{"urgent": {toneBad, "Urgent"}, "high": {toneWarn, "High"}, "medium": {toneInfo, "Medium"}, "low": {toneQuiet, "Low"}}
	statusTones     = map[string]tone{"started": toneWarn, "unstarted": toneInfo, "completed": toneGood, "backlog": toneQuiet, "canceled": toneQuiet}
	// statusOrder puts what is under way first.
	statusOrder = []string{"started", "unstarted", "backlog", "completed", "canceled"}
)

// taskGroup is some of the tasks with one status.
type taskGroup struct {
	Status work.Status
	Tasks  []work.ListedTask
	More   bool
}

// taskPageNumber counts from 1.
func taskPageNumber(v *visit) int {
	number, _ := strconv.Atoi(v.QueryParam("page"))
	return min(max(number, 1), 1_000_000)
}

func showTasks(v *visit) error {
	choices, err := v.taskChoices()
	if err != nil {
		return err
	}
	query := work.TaskQuery{
		Search: optional.Of(strings.TrimSpace(v.QueryParam("q"))), AssigneeID: optional.Of(v.QueryParam("assignee")), Priority: optional.Of(v.QueryParam("priority")),
	}
	kinds, size := statusOrder, groupSize
	if only := v.QueryParam("status"); slices.Contains(statusOrder, only) {
		kinds, size, query.Offset = []string{only}, pageSize, (taskPageNumber(v)-1)*pageSize
	}
	var groups []taskGroup
	for _, kind := range kinds {
		status := *find(choices.Statuses, func(each work.Status) bool { return each.Type == kind })
		query.StatusID, query.Limit = &status.ID, size+1
		tasks, err := work.TasksList.Call(v.ctx(), v.work(), query)
		if err != nil {
			return err
		} else if len(tasks) > 0 {
			groups = append(groups, taskGroup{status, tasks[:min(len(tasks), size)], len(tasks) > size})
		}
	}
	return v.show(tasksPage(v, groups, choices), nil)
}

func showTask(v *visit, task work.Task) error {
	choices, err := v.taskChoices()
	if err != nil {
		return err
	}
	hosts, err := v.hostsToShow()
	if err != nil {
		return err
	}
	parts := askHosts(v, hosts, listPatience, func(ctx context.Context, client work.Client) ([]host.ListedWorkspace, error) {
		all, err := listWorkspaces(ctx, client)
		return slices.DeleteFunc(all, func(each host.ListedWorkspace) bool { return optional.Value(each.TaskID) != task.ID }), err
	})
	return v.show(taskPage(v, task, choices, parts), nil)
}

func showTaskForm(v *visit, task work.Task, refusal error) error {
	choices, err := v.taskChoices()
	if err != nil {
		return err
	}
	return v.show(taskFormPage(v, task, choices), refusal)
}

func labelsText(task work.Task) string { return strings.Join(task.Labels, ", ") }

func dueText(task work.Task) string {
	if task.DueDate == nil {
		return ""
	}
	return instant(*task.DueDate).Format(time.DateOnly)
}

func createTask(v *visit) error {
	estimate, err := v.number("estimate")
	if err != nil {
		return showTaskForm(v, work.Task{}, err)
	}
	filed, err := work.TasksCreate.Call(v.ctx(), v.work(), work.NewTask{
		Title: v.text("title"), Description: optional.Of(v.text("description")), StatusID: optional.Of(v.text("statusId")), Priority: v.text("priority"),
		AssigneeID: optional.Of(v.text("assigneeId")), Estimate: estimate, DueDate: optional.Of(v.text("dueDate")), Labels: v.list("labels"),
	})
	if err != nil {
		return showTaskForm(v, work.Task{}, err)
	}
	return v.done(below(tasksPath, filed.Task.ID), "The task is filed.")
}

// edited returns the change to a field, if its text is not the stored one. The form shows less than some fields hold.
func edited[Value any](v *visit, field, stored string, value *Value) (change builtin.Change[Value]) {
	if v.text(field) != stored {
		return builtin.Set(value)
	}
	return change
}

func editedText(v *visit, field, stored string) builtin.Change[string] {
	return edited(v, field, stored, optional.Of(v.text(field)))
}

func editTask(v *visit, task work.Task) error {
	estimate, err := v.number("estimate")
	if err = cmp.Or(err, v.require("title")); err == nil {
		_, err = work.TasksUpdate.Call(v.ctx(), v.work(), work.TaskChange{
			ByID: work.ByID{ID: task.ID}, Title: v.text("title"), StatusID: v.text("statusId"), Priority: v.text("priority"), Estimate: builtin.Set(estimate),
			Description: editedText(v, "description", optional.Value(task.Description)), AssigneeID: editedText(v, "assigneeId", optional.Value(task.AssigneeID)),
			PullRequestURL: editedText(v, "prUrl", optional.Value(task.PullRequestURL)), DueDate: editedText(v, "dueDate", dueText(task)),
			Labels: edited(v, "labels", labelsText(task), v.list("labels")),
		})
	}
	if err != nil {
		return showTaskForm(v, task, err)
	}
	return v.done(below(tasksPath, task.ID), "The task is saved.")
}

// moveTask sets a task's status or its assignee, and goes back to the page that asked.
func moveTask(v *visit) error {
	change, message := work.TaskChange{ByID: work.ByID{ID: v.Param("id")}, StatusID: v.text("status")}, "Moved to "+v.text("status")
	if v.form.Has("assigneeId") {
		if change.AssigneeID, message = builtin.Set(optional.Of(v.text("assigneeId"))), "Assigned to you"; change.AssigneeID.Value == nil {
			message = "Unassigned"
		}
	}
	changed, err := work.TasksUpdate.Call(v.ctx(), v.work(), change)
	if err != nil {
		return err
	}
	return v.done(cmp.Or(safeNext(v.text("back")), tasksPath), message+": "+clip(changed.Task.Title, 100))
}

func deleteTask(v *visit) error {
	if _, err := work.TasksDelete.Call(v.ctx(), v.work(), work.ByID{ID: v.Param("id")}); err != nil {
		return err
	}
	return v.done(tasksPath, "The task is deleted.")
}
