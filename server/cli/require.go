//nolint:bodyclose // decode closes each body.
package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

type approvalRequireCommand struct {
	manageFlags
	Name  string             `arg:"" name:"source" help:"The slug, name or id of a server or REST API."`
	Level *api.ApprovalLevel `arg:"" optional:"" enum:"none,destructive,writes,all" help:"Which calls are held: one of ${enum}."`
	Tool  []string           `sep:"none" placeholder:"TOOL=hold|run|default" help:"Hold or run one tool's calls whatever the level, or let it follow the level again."`
}

// approvalPolicy says which calls to a source are held.
type approvalPolicy struct {
	Level api.ApprovalLevel `json:"approval"`
	Tools []toolPolicy      `json:"tools"`
}

type toolPolicy struct {
	// Name is the source's own, or a REST API's operationId.
	Name             string `json:"name"`
	PublicName       string `json:"publicName"`
	RequiresApproval bool   `json:"requiresApproval"`
	Overridden       bool   `json:"overridden"`
}

func (p approvalPolicy) overrides() api.ApprovalOverrides {
	overrides := api.ApprovalOverrides{}
	for _, tool := range p.Tools {
		if tool.Overridden {
			overrides[tool.Name] = tool.RequiresApproval
		}
	}
	return overrides
}

func (c *approvalRequireCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	g, found, err := c.find(ctx, data, []string{c.Name})
	if err != nil {
		return err
	}
	changes := c.Level != nil || c.Tool != nil
	s, err := g.whole(ctx, found[0])
	if err != nil {
		return err
	}
	if changes {
		overrides, err := c.overrides(s)
		if err == nil {
			s, err = g.setPolicy(ctx, s, c.Level, overrides)
		}
		if err != nil {
			return err
		}
	}
	policy := s.policy()
	if c.JSON {
		return printJSON(t.out, policy)
	}
	rows := table{{"TOOL", "CALLS", "BY"}}
	for _, tool := range policy.Tools {
		if tool.Overridden {
			rows.add(tool.PublicName, holdOrRun(tool.RequiresApproval), "override")
		} else if !changes {
			rows.add(tool.PublicName, holdOrRun(tool.RequiresApproval), "level")
		}
	}
	say(t.out, "Approval for %s: %s.", s.slug, s.describeApproval())
	if len(rows) == 1 {
		return nil
	}
	return rows.print(t.out)
}

func holdOrRun(requiresApproval bool) string {
	if requiresApproval {
		return "hold"
	}
	return "run"
}

// overrides returns the source's own with the flags applied, by toolPolicy.Name.
func (c *approvalRequireCommand) overrides(s source) (api.ApprovalOverrides, error) {
	policy := s.policy()
	known, overrides := policy.Tools, policy.overrides()
	for _, word := range c.Tool {
		split := strings.LastIndex(word, "=")
		name, choice := word[:max(split, 0)], word[split+1:]
		if name == "" || !slices.Contains([]string{"hold", "run", "default"}, choice) {
			return nil, fmt.Errorf("--tool takes TOOL=hold, TOOL=run or TOOL=default, not %q", word)
		}
		i := slices.IndexFunc(known, func(tool toolPolicy) bool { return tool.PublicName == name })
		if i < 0 {
			i = slices.IndexFunc(known, func(tool toolPolicy) bool { return tool.Name == name })
		}
		if i < 0 {
			return nil, tools.Errorf(tools.CodeNotFound, "%s has no tool %q, so nothing was changed", s.slug, name).WithHint("Run: toolyard approvals require %s", s.slug)
		}
		if overrides[known[i].Name] = choice == "hold"; choice == "default" {
			delete(overrides, known[i].Name)
		}
	}
	return overrides, nil
}

// setPolicy sends the level and the overrides in one request, so that no call slips between them.
func (g *gateway) setPolicy(ctx context.Context, s source, level *api.ApprovalLevel, overrides api.ApprovalOverrides) (source, error) {
	if s.server != nil {
		reply, err := decode[api.ServerReply](g.manage.UpdateServer(ctx, s.id, api.ServerChange{Approval: level, ApprovalOverrides: &overrides}))
		s.server = &reply.Data
		return s, err
	}
	endpoints := slices.Clone(s.integration.Endpoints)
	for i, e := range endpoints {
		endpoints[i].RequiresApproval = nil // The gateway fills it in by the level.
		if required, overridden := overrides[e.OperationID]; overridden {
			endpoints[i].RequiresApproval = &required
		}
	}
	reply, err := decode[api.IntegrationReply](g.manage.UpdateIntegration(ctx, s.id, nil, api.IntegrationChange{Approval: level, Endpoints: &endpoints}))
	s.integration = &reply.Data
	return s, err
}

// policy has the tools only if the source is whole.
func (s source) policy() approvalPolicy {
	if rest := s.integration; rest != nil {
		level := optional.Value(rest.Approval)
		return approvalPolicy{level, tools.Map(rest.Endpoints, func(e api.Endpoint) toolPolicy {
			// An endpoint has no override of its own: it is one where it differs from the level.
			write, required := optional.Value(e.IsWrite), optional.Value(e.RequiresApproval)
			byLevel := tools.Requires(store.ApprovalRules{Level: string(level)}, &tools.Tool{ReadOnly: !write, Destructive: write && e.Method != http.MethodPost})
			return toolPolicy{e.OperationID, e.PublicName, required, required != byLevel}
		})}
	}
	unlisted := maps.Clone(optional.Value(s.server.ApprovalOverrides))
	policy := approvalPolicy{optional.Value(s.server.Approval), tools.Map(s.server.CachedTools, func(tool api.CachedTool) toolPolicy {
		_, overridden := unlisted[tool.Name]
		delete(unlisted, tool.Name)
		return toolPolicy{tool.Name, tool.PublicName, tool.RequiresApproval, overridden}
	})}
	// An override outlasts its tool, which may come back or be in someone else's list.
	for _, name := range slices.Sorted(maps.Keys(unlisted)) {
		policy.Tools = append(policy.Tools, toolPolicy{name, tools.PublicName(s.slug, name), unlisted[name], true})
	}
	return policy
}

// heldTools counts the listed tools whose calls are held.
func (s source) heldTools() int {
	if s.integration != nil {
		return s.integration.ApprovalCount
	}
	return s.server.ApprovalCount
}

func (s source) describeApproval() string {
	return fmt.Sprintf("%s (holds %s)", s.policy().Level, tools.Counted(s.heldTools(), "tool"))
}

func printHeldTools(w io.Writer, s source) {
	if n := s.heldTools(); n > 0 {
		say(w, "Calls to %s wait for approval. To see or change which, run: toolyard approvals require %s", tools.Counted(n, "tool"), s.slug)
	}
}
