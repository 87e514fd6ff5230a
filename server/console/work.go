package console

import (
	"slices"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/work"
)

func (c *Console) workRoutes() []route {
	return slices.Concat(c.taskRoutes(), c.hostRoutes(), c.workspaceRoutes(), c.terminalRoutes(), c.automationRoutes())
}

// work returns the user as a client of the built-in tools, on the host that the path names, if any.
func (v *visit) work() work.Client {
	return work.Client{Service: v.console.Work, Caller: v.caller(), Via: tools.ViaConsole, HostID: v.Param("host"), Refreshing: v.isRefresh()}
}

// instant reads a time of the built-in tools.
func instant(text string) time.Time {
	at, _ := time.Parse(time.RFC3339, text) // Only a faulty host sends another form.
	return at
}

// colleagues are the organization's first hundred members.
type colleagues []work.Member

func (v *visit) colleagues() (colleagues, error) {
	list, err := work.OrganizationMembersList.Call(v.ctx(), v.work(), work.MemberQuery{Limit: 100})
	return list.Members, err
}

func (c colleagues) options(nobody string) []option {
	return append([]option{{"", nobody}}, tools.Map(c, func(each work.Member) option { return option{each.ID, each.Name} })...)
}

// name is also for the id of a program, or of someone who has left.
func (c colleagues) name(id string) string {
	if found := find(c, func(each work.Member) bool { return each.ID == id }); found != nil {
		return found.Name
	}
	return "Someone else"
}
