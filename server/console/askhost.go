package console

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host"
	"github.com/toolyard-mcp/toolyard/tools/work"
)

const (
	// hostGlance is how long a page waits for a host. What comes later is fetched by a request of its own.
	hostGlance = 30 * time.Millisecond
	// listPatience bounds such a request, since a browser has only a few connections.
	listPatience = 10 * time.Second
)

// usableHosts returns those that are online first.
func (v *visit) usableHosts() ([]work.ListedHost, error) {
	all, err := work.HostsList.Call(v.ctx(), v.work(), host.Nothing{})
	online := slices.DeleteFunc(slices.Clone(all), func(each work.ListedHost) bool { return !each.Online })
	return append(online, slices.DeleteFunc(all, func(each work.ListedHost) bool { return each.Online })...), err
}

// pickHost returns the host with an id, or for no id the first.
func pickHost(hosts []work.ListedHost, id string) (work.ListedHost, error) {
	if found := find(hosts, func(each work.ListedHost) bool { return each.ID == id || id == "" }); found != nil {
		return *found, nil
	}
	return work.ListedHost{}, tools.NotFound("host", id)
}

func (v *visit) pathHost() (work.ListedHost, error) {
	hosts, err := v.usableHosts()
	if err != nil {
		return work.ListedHost{}, err
	}
	return pickHost(hosts, v.Param("host"))
}

// hostState says why a host's part of a page is missing, if it is.
type hostState struct {
	Host    work.ListedHost
	Pending bool
	Failure *tools.Error
}

func (s hostState) answered() bool { return !s.Pending && s.Failure == nil }

// fromHost is a host's answer, or the lack of one.
type fromHost[Value any] struct {
	hostState
	Value Value
}

// askHosts asks them all at once. A page gets what has come after a glance, and a request for one part waits.
func askHosts[Value any](v *visit, hosts []work.ListedHost, patience time.Duration, ask func(context.Context, work.Client) (Value, error)) []fromHost[Value] {
	type reply struct {
		index int
		value Value
		err   error
	}
	// A call that a page has left behind goes on, or the log would show it as cancelled.
	ctx, wait := context.WithoutCancel(v.ctx()), hostGlance
	patient := v.isRefresh() || v.form != nil || v.QueryParam("wait") != ""
	if patient {
		ctx, wait = v.ctx(), patience
	}
	parts, replies := make([]fromHost[Value], len(hosts)), make(chan reply, len(hosts))
	for i, each := range hosts {
		if parts[i].hostState = (hostState{Host: each, Pending: !patient}); patient {
			parts[i].Failure = tools.Errorf(tools.CodeTimeout, "the host %s is not answering", each.Name)
		}
		go func(client work.Client) {
			value, err := ask(ctx, client)
			replies <- reply{i, value, err}
		}(v.work().On(each.ID))
	}
	late := time.After(wait)
	for range hosts {
		select {
		case got := <-replies:
			part := fromHost[Value]{hostState{Host: hosts[got.index]}, got.value}
			if got.err != nil && !errors.Is(got.err, context.Canceled) {
				part.Failure, _ = v.console.Explain(got.err, v.Context)
			}
			parts[got.index] = part
		case <-late:
			return parts
		}
	}
	return parts
}

func askHost[Value any](v *visit, on work.ListedHost, ask func(context.Context, work.Client) (Value, error)) fromHost[Value] {
	return askHosts(v, []work.ListedHost{on}, listPatience, ask)[0]
}

// askAside asks for a part that is drawn once, on a page whose live regions must not wait for it. It returns nil
// for their refreshes, and for a host that the user cannot use. The part's source must be waitingFor the page.
func askAside[Value any](v *visit, hostID string, ask func(context.Context, work.Client) (Value, error)) (*fromHost[Value], error) {
	if v.form != nil || v.isRefresh() && v.QueryParam("wait") == "" {
		return nil, nil
	}
	hosts, err := v.usableHosts()
	if on := find(hosts, func(each work.ListedHost) bool { return each.ID == hostID }); on != nil {
		return new(askHost(v, *on, ask)), nil
	}
	return nil, err
}

// hostOffer is what can be started on a host, and where.
type hostOffer struct {
	Projects   []host.Project
	Workspaces []host.ListedWorkspace
	Agents     []host.Agent
}

func readOffer(ctx context.Context, client work.Client) (offer hostOffer, err error) {
	if offer.Projects, err = work.ProjectsList.Call(ctx, client, host.Nothing{}); err == nil {
		offer.Workspaces, err = listWorkspaces(ctx, client)
	}
	if err == nil {
		offer.Agents, err = work.AgentsList.Call(ctx, client, host.Nothing{})
	}
	return offer, err
}

// agentOptions lists the installed agents, or only those that can run with nobody there.
func (o hostOffer) agentOptions(headless bool) []option {
	options := []option{}
	for _, each := range o.Agents {
		if each.Installed && (each.Headless || !headless) {
			options = append(options, option{each.ID, each.Label})
		}
	}
	return options
}

// waitingFor returns an address that waits for its host, for a browser without script.
func waitingFor(source string) string {
	target, _ := url.Parse(source) // It is one of ours.
	return withQuery(target.Path, target.Query(), []string{"wait", "1"})
}

func hostChoices(v *visit, hosts []work.ListedHost) []tab {
	return tools.Map(hosts, func(each work.ListedHost) tab {
		if !each.Online {
			each.Name += " (offline)"
		}
		return tab{Label: each.Name, URL: v.here("host", each.ID)}
	})
}
