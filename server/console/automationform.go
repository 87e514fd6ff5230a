package console

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/work"
	"github.com/toolyard-mcp/toolyard/tools/work/builtin"
	"github.com/toolyard-mcp/toolyard/tools/work/schedule"
)

const (
	ownRule = "rule"
	// A place to run in is one of these followed by an id, or nothing for a scratch repository.
	inProject, inWorkspace = "project:", "workspace:"
)

var (
	blankAutomation = promptedAutomation{Automation: work.Automation{
		Rule: schedule.Everyday{Repeat: schedule.Daily, Hour: 2}.Rule(), Zone: "UTC", MaxDurationSeconds: 3600,
	}}
	repeatOptions = []option{
		{schedule.Hourly, "Every hour"}, {schedule.Daily, "Every day"}, {schedule.Weekdays, "Monday to Friday"},
		{schedule.Weekly, "Every week"}, {schedule.Monthly, "Every month"}, {ownRule, "By a rule"},
	}
	weekdayOptions = []option{{"MO", "Monday"}, {"TU", "Tuesday"}, {"WE", "Wednesday"}, {"TH", "Thursday"}, {"FR", "Friday"}, {"SA", "Saturday"}, {"SU", "Sunday"}}
)

func monthDayOptions() (options []option) {
	for day := 1; day <= 31; day++ {
		options = append(options, option{strconv.Itoa(day), strconv.Itoa(day)})
	}
	return append(options, option{"-1", "The last"})
}

// automationForm is for a new automation if that has no id.
type automationForm struct {
	promptedAutomation
	Hosts []work.ListedHost
	Offer fromHost[hostOffer]
}

func (f automationForm) everyday() schedule.Everyday {
	if choice, ok := schedule.AsEveryday(f.Rule); ok {
		return choice
	}
	return schedule.Everyday{Repeat: ownRule, Hour: 2}
}

func (f automationForm) timeOfDay() string {
	return fmt.Sprintf("%02d:%02d", f.everyday().Hour, f.everyday().Minute)
}

func limitMinutes(a work.Automation) string { return strconv.Itoa((a.MaxDurationSeconds + 59) / 60) }

func placeOf(a work.Automation) string {
	if a.WorkspaceID != nil {
		return inWorkspace + *a.WorkspaceID
	} else if a.ProjectID != nil {
		return inProject + *a.ProjectID
	}
	return ""
}

func (o hostOffer) placeOptions() (options []option) {
	for _, project := range o.Projects {
		options = append(options, option{inProject + project.ID, "A new worktree of " + project.Name})
	}
	options = append(options, option{"", "A new scratch repository"})
	for _, w := range o.Workspaces[:min(len(o.Workspaces), 200)] {
		options = append(options, option{inWorkspace + w.ID, "The workspace " + workspaceTitle(w)})
	}
	return options
}

// placeOptions keeps the chosen place among them, even while its host cannot name it.
func (f automationForm) placeOptions(v *visit) (options []option, chosen string) {
	options = f.Offer.Value.placeOptions()
	if chosen = options[0].Value; f.ID != "" && (f.HostID == nil || *f.HostID == f.Offer.Host.ID) {
		chosen = placeOf(f.Automation)
	}
	return withOption(options, option{v.typed("place", chosen), "The place that was chosen"}), chosen
}

func showAutomationForm(v *visit, a promptedAutomation, refusal error) error {
	if a.ID != "" && a.OwnerUserID != v.caller().UserID {
		return tools.Errorf(tools.CodeForbidden, "only its owner may change an automation")
	}
	hosts, err := v.usableHosts()
	if err != nil {
		return err
	} else if len(hosts) == 0 {
		return v.show(hostless(v, heading{Title: "Automations need a host", Parent: automationsLink}), nil)
	}
	chosen, err := pickHost(hosts, cmp.Or(v.QueryParam("host"), optional.Value(a.HostID)))
	if err != nil {
		chosen = hosts[0] // Its own has been removed, or is no longer shared.
	}
	return v.show(automationFormPage(v, automationForm{a, hosts, askHost(v, chosen, readOffer)}), refusal)
}

func postedRule(v *visit) (string, error) {
	choice := schedule.Everyday{Repeat: v.text("repeat"), Weekday: v.text("weekday")}
	switch choice.Repeat {
	case ownRule:
		return v.text("rrule"), v.require("rrule")
	case schedule.Hourly:
		minute, err := strconv.Atoi(v.text("minute"))
		if choice.Minute = minute; err != nil || minute < 0 || minute > 59 {
			return "", tools.Invalid("minute", "must be from 0 to 59")
		}
	default:
		at, err := time.Parse("15:04", v.text("time"))
		if err != nil {
			return "", tools.Invalid("time", "must be a time of day, such as 02:30")
		}
		choice.Hour, choice.Minute = at.Hour(), at.Minute()
		choice.MonthDay, _ = strconv.Atoi(v.text("monthDay")) // The rule's own check refuses a zero.
	}
	return choice.Rule(), nil
}

// postedChange returns what the form changes. It has no place or agent if their host had not answered.
func postedChange(v *visit, stored work.Automation) (change work.AutomationChange, err error) {
	change = work.AutomationChange{ByID: work.ByID{ID: stored.ID}, Name: v.text("name"), Zone: v.text("timezone")}
	change.AllowOverlap = new(v.form.Has("allowOverlap"))
	if change.Rule, err = postedRule(v); err != nil {
		return change, err
	}
	if v.text("minutes") != limitMinutes(stored) {
		const week = 7 * 24 * 60
		minutes, err := strconv.Atoi(v.text("minutes"))
		if change.MaxDurationSeconds = minutes * 60; err != nil || minutes < 1 || minutes > week {
			return change, tools.Invalid("minutes", "must be from 1 to "+numberText(week))
		}
	}
	if agent := v.text("agent"); agent != stored.Agent {
		change.Agent = agent
	}
	// One that may run on any host is tied to none until a host or a place is chosen for it.
	hostID, place := v.text("host"), v.text("place")
	moved := hostID != optional.Value(stored.HostID) && (stored.HostID != nil || stored.ID == "" || v.QueryParam("host") != "")
	if v.form.Has("place") && (moved || place != placeOf(stored)) {
		change.HostID, change.ProjectID, change.WorkspaceID = builtin.Set(&hostID), idAfter(inProject, place), idAfter(inWorkspace, place)
	}
	return change, v.require("name", "prompt", "timezone")
}

func idAfter(kind, place string) builtin.Change[string] {
	if id, ok := strings.CutPrefix(place, kind); ok {
		return builtin.Set(&id)
	}
	return builtin.Set[string](nil)
}

func createAutomation(v *visit) error {
	change, err := postedChange(v, blankAutomation.Automation)
	if err != nil {
		return showAutomationForm(v, blankAutomation, err)
	}
	made, err := work.AutomationsCreate.Call(v.ctx(), v.work(), work.NewAutomation{
		Name: change.Name, Prompt: v.text("prompt"), Agent: change.Agent, Rule: change.Rule, Zone: change.Zone, AutomationOptions: change.AutomationOptions,
	})
	if err != nil {
		return showAutomationForm(v, blankAutomation, err)
	}
	return v.done(below(automationsPath, made.ID), "The automation is scheduled. Run it now to see how it does.")
}

func editAutomation(v *visit, a promptedAutomation) error {
	change, err := postedChange(v, a.Automation)
	if err == nil {
		_, err = work.AutomationsUpdate.Call(v.ctx(), v.work(), change)
	}
	if prompt := v.text("prompt"); err == nil && prompt != strings.TrimSpace(a.Prompt) {
		_, err = work.AutomationsSetPrompt.Call(v.ctx(), v.work(), work.AutomationPrompt{ByID: change.ByID, Prompt: prompt})
	}
	if err != nil {
		return showAutomationForm(v, a, err)
	}
	return v.done(below(automationsPath, a.ID), "The automation is saved.")
}
