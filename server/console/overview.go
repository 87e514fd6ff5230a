package console

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/auth"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/logbook"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

const (
	// startedCookie hides the first steps.
	startedCookie = "-started"
	// countingWait is how long the overview waits for the newest calls to be counted.
	countingWait = 15 * time.Millisecond
	maxConcerns  = 8
	maxBusiest   = 6
)

func (c *Console) overviewRoutes() []route {
	return []route{
		{path: "/", get: withAccount(c.showOverview)},
		{path: "/started", post: signedIn(func(v *visit) error {
			v.hideFirstSteps()
			return v.redirect("/")
		})},
		{path: setupKeyPath, post: signedIn(c.makeSetupKey)},
	}
}

// overview is the state of all that a user can call.
type overview struct {
	Servers, APIs, Tools, Clients int
	// Concerns are what is broken or waits for the user.
	Concerns []concern
	Traffic  *logbook.Report
	// Behind is set if Traffic may lack the newest calls, so that the page soon asks again.
	Behind bool
	// Steps is nil once they are done or hidden.
	Steps *firstSteps
	// names has each source's, by id, and toolsPage is where some of their tools are listed.
	names     map[string]string
	toolsPage string
}

type concern struct {
	standing
	Subject, Detail string
	Action          link
}

type firstSteps struct{ Added, Tried, Connected bool }

func (v *visit) hideFirstSteps() { v.setCookie(startedCookie, v.caller().UserID, 12*auth.SessionLife) }

func (c *Console) showOverview(v *visit) error {
	if len(v.caller().Roles) == 0 {
		return v.redirect(accountPath)
	}
	o := overview{names: map[string]string{}, toolsPage: toolsPath}
	if err := c.surveySources(v, &o); err != nil {
		return err
	}
	grants, err := c.OAuth.Grants(v.ctx(), v.caller(), "")
	if err != nil {
		return err
	}
	o.Behind = !c.Traffic.CatchUp(countingWait)
	o.Clients, o.Traffic = len(grants), c.Traffic.Report(v.caller(), chosenPeriod(v).Period)
	if hidden, err := v.Cookie(c.cookieName(startedCookie)); err != nil || hidden.Value != v.caller().UserID {
		// The steps are the user's own, although an admin sees others' calls too.
		own := c.Traffic.Report(&tools.Caller{UserID: v.caller().UserID}, logbook.LastWeek).Total
		steps := firstSteps{o.Servers+o.APIs > 0, own.Calls > 0, o.Clients+own.ByClients > 0}
		if o.Steps = &steps; steps == (firstSteps{true, true, true}) {
			o.Steps = nil
			v.hideFirstSteps()
		}
	}
	return v.show(overviewPage(v, o), nil)
}

func (c *Console) surveySources(v *visit, o *overview) error {
	approvals, err := c.Gate.CountPending(v.ctx(), v.caller())
	if err != nil {
		return err
	} else if approvals > 0 {
		o.Concerns = append(o.Concerns, concern{standing{toneWarn, "Approval"}, counted(approvals, "held call"), "A client waits for your decision.", link{"Decide", approvalsPath}})
	}
	servers := c.Servers.Briefs(v.caller())
	for _, s := range servers {
		if s.Status != api.ServerStatusDISCONNECTED {
			o.noteSource(s.ID, s.Name, serverStanding(s), s.LastError, s.SetupURL)
			if o.Tools += s.ToolCount; s.ToolCount > 0 {
				o.toolsPage = sourcePage(s.ID) + "/tools"
			}
		}
		for _, id := range s.Applicable {
			o.Concerns = append(o.Concerns, concern{standing{toneInfo, "Update"}, s.Name, "Its tools have changed.", link{"Review", updatePage(s.ID, id)}})
		}
		o.names[s.ID] = s.Name
	}
	apis, err := v.apis()
	for _, n := range apis {
		o.noteSource(n.ID, n.Name, apiStanding(n), n.LastError, n.SetupURL)
		o.Tools, o.names[n.ID] = o.Tools+n.ToolCount, n.Name
	}
	o.Servers, o.APIs = len(servers), len(apis)
	return err
}

func (o *overview) noteSource(id, name string, s standing, failure *string, setupURL string) {
	switch s {
	case standingFailing:
		o.Concerns = append(o.Concerns, concern{s, name, optional.Value(failure), link{"See why", sourcePage(id)}})
	case standingNeedsUser:
		o.Concerns = append(o.Concerns, concern{s, name, "It works once you have connected your own account.", link{"Connect", setupURL}})
	}
}

// busiest returns the ids of the most called sources.
func (o overview) busiest() []string {
	calls := o.Traffic.BySource
	ids := slices.SortedFunc(maps.Keys(calls), func(a, b string) int { return cmp.Or(calls[b].Calls-calls[a].Calls, cmp.Compare(a, b)) })
	return ids[:min(len(ids), maxBusiest)]
}

// sourceName returns what to call a source that a row of the log names.
func (v *visit) sourceName(id string) string {
	if builtin := v.console.Catalog.Builtin; builtin != nil && id == builtin.ID {
		return "Built-in tools"
	} else if id == tools.SearchID {
		return "Tool search"
	}
	return cmp.Or(v.console.Catalog.SlugOf(id), "A removed source")
}

// period is one that the charts can show. Key is its name in the query.
type period struct {
	logbook.Period
	Key, Label, Start string
}

var periods = []period{
	{logbook.LastHour, "hour", "Hour", "An hour ago"},
	{logbook.LastDay, "", "Day", "A day ago"},
	{logbook.LastWeek, "week", "Week", "A week ago"},
}

func chosenPeriod(v *visit) period {
	i := slices.IndexFunc(periods, func(each period) bool { return each.Key == v.QueryParam("period") })
	if i < 0 {
		i = 1
	}
	return periods[i]
}
