package console

import (
	"context"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/host"
	"github.com/toolyard-mcp/toolyard/tools/work"
)

const (
	hostsPath   = "/hosts"
	newHostPath = hostsPath + "/new"
)

func (c *Console) hostRoutes() []route {
	return []route{
		{path: hostsPath, get: signedIn(func(v *visit) error { return v.show(hostsPage(v, c.Work.Hosts.List(v.caller())), nil) })},
		{path: newHostPath, get: signedIn(func(v *visit) error { return v.show(newHostPage(v), nil) }), post: signedIn(c.enrollHost)},
		{path: hostsPath + "/:id", get: signedIn(func(v *visit) error { return c.showHost(v, nil) }), post: signedIn(c.renameHost)},
		{path: hostsPath + "/:id/share", post: signedIn(func(v *visit) error {
			return c.changeHost(v, api.HostChange{Shared: new(true)}, "The organization's members can use it now.")
		})},
		{path: hostsPath + "/:id/unshare", post: signedIn(func(v *visit) error {
			return c.changeHost(v, api.HostChange{Shared: new(false)}, "Only its owner can use it now.")
		})},
		{path: hostsPath + "/:id/remove", post: signedIn(c.removeHost)},
	}
}

func (c *Console) findHost(v *visit) *api.Host {
	return find(c.Work.Hosts.List(v.caller()), func(each api.Host) bool { return each.ID == v.Param("id") })
}

func (c *Console) showHost(v *visit, refusal error) error {
	found := c.findHost(v)
	if found == nil {
		return tools.NotFound("host", v.Param("id"))
	} else if made := v.takeSecret(hostSecret); made.For == found.ID {
		found.Credential = made.Value
		return v.show(enrolledPage(v, *found), nil)
	}
	projects, err := askAside(v, found.ID, func(ctx context.Context, client work.Client) ([]host.Project, error) {
		return work.ProjectsList.Call(ctx, client, host.Nothing{})
	})
	if err != nil {
		return err
	}
	return v.show(hostPage(v, *found, projects), refusal)
}

func (c *Console) enrollHost(v *visit) error {
	definition := api.NewHost{Name: v.text("name")}
	id, err := v.create("enrollHost", definition, func() (string, error) {
		enrolled, err := c.Work.Hosts.Enroll(v.ctx(), v.caller(), definition)
		if err == nil {
			err = v.leaveSecret(hostSecret, enrolled.ID, enrolled.Credential)
		}
		return enrolled.ID, err
	})
	if err != nil {
		return v.show(newHostPage(v), err)
	}
	return v.redirect(below(hostsPath, id))
}

func (c *Console) renameHost(v *visit) error {
	return c.changeHost(v, api.HostChange{Name: new(v.text("name"))}, "The host is renamed.")
}

func (c *Console) changeHost(v *visit, change api.HostChange, message string) error {
	id := v.Param("id")
	err := v.change("updateHost", change, func() error { return errorOf(c.Work.Hosts.Update(v.ctx(), v.caller(), id, change)) }, id)
	if err != nil {
		return c.showHost(v, err)
	} else if c.findHost(v) == nil { // An admin no longer sees one that they have unshared.
		return v.done(hostsPath, message)
	}
	return v.done(below(hostsPath, id), message)
}

func (c *Console) removeHost(v *visit) error {
	id := v.Param("id")
	if err := v.change("removeHost", nil, func() error { return c.Work.Hosts.Remove(v.ctx(), v.caller(), id) }, id); err != nil {
		return err
	}
	return v.done(hostsPath, "The host is removed. Its files are still on it.")
}

// hostUsers says who may use a host.
func hostUsers(v *visit, h api.Host) (string, error) {
	if !h.Shared {
		return "Only you", nil
	}
	name, err := v.organizationName(h.OrganizationID)
	return "Everyone in " + name, err
}

// reachNote says what keeps another machine from using the gateway's address as it is, if anything does.
func (c *Console) reachNote() string {
	switch {
	case egress.IsLoopback(c.URL.Hostname()):
		return "Only the gateway's own machine can reach this address. For any other, start the gateway with --listen and --public-url."
	case c.URL.Scheme != "https":
		return "This address is plain http, so the command refuses it unless you add --allow-http. Whoever can alter that traffic gets a shell on the host."
	}
	return ""
}
