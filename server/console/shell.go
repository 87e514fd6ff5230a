package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/auth"
	"github.com/toolyard-mcp/toolyard/tools"
)

const (
	waitingPath      = "/waiting"
	organizationPath = "/organization"
	// organizationCookie holds the id of the organization that a browser has chosen.
	organizationCookie = "-organization"
)

// navItem is a section of the console. It is the current one on its path, on those in also, and below them.
type navItem struct {
	label, icon, path string
	also              []string
}

type navGroup struct {
	title string
	items []navItem
}

var navigation = []navGroup{
	{"", []navItem{
		{label: "Overview", icon: "overview", path: "/"},
		{label: "Approvals", icon: "approval", path: approvalsPath},
		{label: "Activity", icon: "activity", path: activityPath},
	}},
	{"Catalog", []navItem{
		{label: "Servers", icon: "server", path: serversPath},
		{label: "REST APIs", icon: "api", path: apisPath},
		{label: "Tools", icon: "tool", path: toolsPath},
		{label: "Toolsets", icon: "toolset", path: toolsetsPath},
		{label: "Compositions", icon: "composition", path: compositionsPath},
	}},
	{"Work", []navItem{
		{label: "Tasks", icon: "task", path: tasksPath},
		{label: "Workspaces", icon: "workspace", path: workspacesPath, also: []string{terminalsPath}},
		{label: "Automations", icon: "automation", path: automationsPath},
		{label: "Hosts", icon: "host", path: hostsPath},
	}},
	{"Gateway", []navItem{
		{label: "Settings", icon: "settings", path: accountPath, also: []string{settingsPath}},
		{label: "API reference", icon: "reference", path: referencePath},
	}},
}

func (n navItem) holds(path string) bool {
	return slices.ContainsFunc(append([]string{n.path}, n.also...), func(root string) bool { return path == root || strings.HasPrefix(path, root+"/") })
}

// sectionOf returns the section that a path is in, or the overview.
func sectionOf(path string) navItem {
	for _, group := range navigation {
		for _, item := range group.items {
			if item.holds(path) {
				return item
			}
		}
	}
	return navigation[0].items[0]
}

func (c *Console) shellRoutes() []route {
	return []route{
		{path: waitingPath, get: signedIn(func(v *visit) error { return v.show(waitingPage(v), nil) })},
		{path: organizationPath, post: signedIn(switchOrganization)},
	}
}

// switchOrganization goes back to the top of the section, since the page itself may be the other organization's.
func switchOrganization(v *visit) error {
	if err := v.caller().CheckMember(v.form.Get("id")); err != nil {
		return err
	}
	v.chooseOrganization(v.form.Get("id"))
	return v.redirect(sectionOf(v.form.Get("from")).path)
}

func (v *visit) chooseOrganization(id string) { v.setCookie(organizationCookie, id, auth.SessionLife) }

// managesOrganization reports whether the user is an owner or an admin of the chosen organization.
func (v *visit) managesOrganization() bool {
	return v.caller().Manages(tools.Owner(v.caller().OrganizationID))
}

// identity is who is signed in, and where they belong.
type identity struct {
	Me            api.User
	Organizations []api.Organization
}

func (v *visit) identity() (_ identity, err error) {
	if v.known == nil {
		var found identity
		if found.Me, err = v.console.Accounts.Me(v.ctx(), v.caller()); err == nil {
			found.Organizations, err = v.console.Accounts.Organizations(v.ctx(), v.caller())
		}
		if err != nil {
			return found, err
		}
		v.known = &found
	}
	return *v.known, nil
}

// organizationName returns the name of one of the user's organizations.
func (v *visit) organizationName(id string) (string, error) {
	known, err := v.identity()
	var name string
	for _, organization := range known.Organizations {
		if organization.ID == id {
			name = organization.Name
		}
	}
	return cmp.Or(name, "No organization"), err
}

// waiting counts what the user could act on, by the path of its section.
func (v *visit) waiting() (map[string]int, error) {
	approvals, err := v.console.Gate.CountPending(v.ctx(), v.caller())
	return map[string]int{approvalsPath: approvals, serversPath: v.console.Servers.CountUpdates(v.caller())}, err
}
