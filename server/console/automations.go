package console

import (
	"time"

	"github.com/toolyard-mcp/toolyard/tools/host"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/work"
	"github.com/toolyard-mcp/toolyard/tools/work/schedule"
)

const automationsPath = "/automations"

var automationsLink = link{"Automations", automationsPath}

func (c *Console) automationRoutes() []route {
	const one = automationsPath + "/:id"
	showForm := func(v *visit, a promptedAutomation) error { return showAutomationForm(v, a, nil) }
	return []route{
		{path: automationsPath, get: signedIn(showAutomations)},
		{path: automationsPath + "/new", get: signedIn(func(v *visit) error { return showForm(v, blankAutomation) }), post: signedIn(createAutomation)},
		{path: one, get: onAutomation(func(v *visit, a promptedAutomation) error { return showAutomation(v, a, nil) })},
		{path: one + "/edit", get: onAutomation(showForm), post: onAutomation(editAutomation)},
		{path: one + "/pause", post: automationAction(work.AutomationsPause, "It is paused. A run that is under way goes on.")},
		{path: one + "/resume", post: automationAction(work.AutomationsResume, "It runs on its schedule again.")},
		{path: one + "/run", post: automationAction(work.AutomationsRun, "A run has been started.")},
		{path: one + "/delete", post: signedIn(deleteAutomation)},
		{path: one + "/runs/:run", get: signedIn(showAutomationRun)},
	}
}

type promptedAutomation struct {
	work.Automation
	Prompt string
}

func (v *visit) pathAutomation() (a promptedAutomation, _ error) {
	found, err := work.AutomationsGet.Call(v.ctx(), v.work(), work.ByID{ID: v.Param("id")})
	if err != nil {
		return a, err
	}
	prompt, err := work.AutomationsGetPrompt.Call(v.ctx(), v.work(), work.ByID{ID: found.ID})
	return promptedAutomation{found.Automation, prompt.Prompt}, err
}

func onAutomation(handle func(*visit, promptedAutomation) error) handler {
	return signedIn(func(v *visit) error {
		a, err := v.pathAutomation()
		if err != nil {
			return err
		}
		return handle(v, a)
	})
}

func automationAction[Out any](tool work.Tool[work.ByID, Out], message string) handler {
	return signedIn(func(v *visit) error {
		_, refusal := tool.Call(v.ctx(), v.work(), work.ByID{ID: v.Param("id")})
		if refusal == nil {
			return v.done(below(automationsPath, v.Param("id")), message)
		}
		a, err := v.pathAutomation()
		if err != nil {
			return err
		}
		return showAutomation(v, a, refusal)
	})
}

func deleteAutomation(v *visit) error {
	if _, err := work.AutomationsDelete.Call(v.ctx(), v.work(), work.ByID{ID: v.Param("id")}); err != nil {
		return err
	}
	return v.done(automationsPath, "The automation is deleted.")
}

func showAutomations(v *visit) error {
	all, err := work.AutomationsList.Call(v.ctx(), v.work(), work.AutomationQuery{Name: v.QueryParam("q")})
	if err != nil {
		return err
	}
	people, err := v.colleagues()
	if err != nil {
		return err
	}
	return v.show(automationsPage(v, all, people), nil)
}

// automationView is an automation as its page has it. Only its owner sees runs.
type automationView struct {
	promptedAutomation
	Own         bool
	Owner, Host string
	Runs        []work.LoggedRun
	// Place is nil unless a host that the user may use has a name for it.
	Place *fromHost[hostOffer]
}

func showAutomation(v *visit, a promptedAutomation, refusal error) error {
	people, err := v.colleagues()
	if err != nil {
		return err
	}
	view := automationView{promptedAutomation: a, Own: a.OwnerUserID == v.caller().UserID, Owner: people.name(a.OwnerUserID), Host: "Any of its owner's that is online"}
	if a.HostID != nil {
		view.Host = "One that you cannot use"
		for _, each := range v.console.Work.Hosts.List(v.caller()) {
			if each.ID == *a.HostID {
				view.Host = each.Name
			}
		}
	}
	if placeOf(a.Automation) != "" {
		if view.Place, err = askAside(v, optional.Value(a.HostID), readOffer); err != nil {
			return err
		}
	}
	if view.Own {
		if view.Runs, err = work.AutomationsLogs.Call(v.ctx(), v.work(), work.RunQuery{AutomationID: a.ID, Limit: 100}); err != nil {
			return err
		}
	}
	return v.show(automationPage(v, view), refusal)
}

func showAutomationRun(v *visit) error {
	runs, err := work.AutomationsLogs.Call(v.ctx(), v.work(), work.RunQuery{AutomationID: v.Param("id"), RunID: v.Param("run")})
	if err != nil {
		return err
	}
	return v.show(automationRunPage(v, runs[0]), nil)
}

// placeWords says where an automation runs, as far as an offer names it.
func placeWords(a work.Automation, offer hostOffer) string {
	if named := find(offer.placeOptions(), func(each option) bool { return each.Value == placeOf(a) }); named != nil {
		return named.Label
	} else if a.WorkspaceID != nil {
		return "The same workspace each time"
	}
	return "A new worktree of its project"
}

// scheduleWords falls back on the rule itself.
func scheduleWords(a work.Automation) string {
	if a.ScheduleText == "Custom" {
		return a.Rule
	}
	return a.ScheduleText
}

// nextRuns returns the next few slots, on the automation's own clock.
func nextRuns(a work.Automation) (slots []time.Time) {
	const shown = 5
	parsed, err := schedule.Parse(a.Rule, a.Zone, instant(a.Start))
	if err != nil || !a.Enabled || a.NextRunAt == nil {
		return nil
	}
	zone, _ := schedule.Zone(a.Zone) // Parse checked it.
	for slot := range parsed.After(instant(*a.NextRunAt).Add(-time.Second)) {
		if slots = append(slots, slot.In(zone)); len(slots) == shown {
			break
		}
	}
	return slots
}

var automationRunWords = map[string]stateWords{
	"queued": {toneInfo, "Starting"}, "dispatching": {toneInfo, "Starting"}, "dispatched": {toneInfo, "Running"}, "succeeded": {toneGood, "Succeeded"},
	"failed": {toneBad, "Failed"}, "timed_out": {toneBad, "Timed out"}, "interrupted": {toneWarn, "Interrupted"}, "dispatch_failed": {toneBad, "Could not start"},
	"skipped_offline": {toneWarn, "Host was offline"}, "skipped_overlap": {toneQuiet, "Skipped"}, "missed": {toneWarn, "Missed"},
}

func isUnderWay(run work.LoggedRun) bool {
	return run.Status == "queued" || run.Status == "dispatching" || run.Status == "dispatched"
}

func runLength(run work.LoggedRun) string {
	if run.DispatchedAt == nil || run.FinishedAt == nil {
		return ""
	}
	return durationText(max(instant(*run.FinishedAt).Sub(instant(*run.DispatchedAt)), 0))
}

func runWorkspace(run work.LoggedRun) host.Workspace {
	return host.Workspace{HostID: optional.Value(run.HostID), ID: optional.Value(run.WorkspaceID)}
}
