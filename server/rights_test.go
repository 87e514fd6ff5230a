package server_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

// The columns of a rule. The token and the mcp key are the operator's, who also owns the organization.
var people = []string{"anonymous", "token", "mcp key", "member", "admin", "operator", "outsider"}

// A rule has a letter for each of those: y is let in, u gets 401, f 403, and n the 404 of an unknown id.
// It is tried on things that belong to the organization, or else to a further member of it.
var rules = map[string][]string{
	"yyyyyyy": {
		"mcpRequestV1Removed", "getMcpServerCard", "getOpenApiSpec", "getLiveness", "getReadiness", "getAuthGuide", "getJwks", "getClientMetadata",
		"getProtectedResourceMetadata", "getEndpointResourceMetadata", "getAuthorizationServerMetadata", "getEndpointAuthorizationServerMetadata",
		"getOpenIdConfiguration", "getEndpointOpenIdConfiguration", "oauthRegisterClient", "oauthAuthorize", "oauthToken", "oauthRevoke",
	},
	"uyyyyyy": {
		"mcpRequest", "mcpOpenStream", "mcpEndSession", "mcpRequestV2Alias", "mcpOpenStreamV2Alias", "mcpEndSessionV2Alias", "listTools",
		"oauthUserinfo", "oauthUserinfoByPost",
		"workflowSseRequest", "workflowSseOpenStream", "workflowSseEndSession", "workflowMessagesRequest", "workflowMessagesOpenStream", "workflowMessagesEndSession",
	},
	"uyyyyyn": {"callTool"},
	"uuyyyyn": {"mcpServerRequest", "mcpServerOpenStream", "mcpIntegrationRequest", "mcpIntegrationOpenStream", "mcpToolsetRequest", "mcpToolsetOpenStream", "mcpToolsetEndSession"},
	"uuyyyyy": {"mcpServerEndSession", "mcpIntegrationEndSession", "mcpSearchRequest", "mcpSearchOpenStream", "mcpSearchEndSession"},
	// These act on the caller's own things, or answer alike for any id.
	"uffyyyy": {
		"batchServers", "exportServers", "importServers", "watchServerProgress", "parseDocument", "testEndpoint",
		"listKeys", "getMe", "listOrganizations", "listConnections", "listHosts", "listUpdates",
		"listToolsets", "listApprovals", "listLogs", "followLogs", "exportLogs",
		"probeEndpoint", "scoreQuality",
		"searchDirectory", "planServer", "getRepository", "searchSkills", "listPresets", "browseSmithery", "searchApis",
		"listComposioToolkits", "connectComposio", "listArcadeToolkits", "connectArcade",
	},
	"uffyyyf": {"listServers", "listIntegrations", "createKey", "enrollHost", "listCompositions"},
	"ufffyyf": {"createServer", "createIntegration", "listGrants", "createComposition", "createToolset", "exportConfiguration", "applyConfiguration"},
	"uffyyyn": {
		"getServer", "getServerHealth", "getServerMetrics", "listServerResources", "readServerResource", "listServerPrompts", "getServerPrompt",
		"getIntegration", "listMembers", "setConnectionSecrets", "clearConnection",
		"getComposition", "runComposition", "listCompositionRuns", "getToolset",
		"sampleModel",
	},
	"ufffyyn": {
		"updateServer", "deleteServer", "connectServer", "disconnectServer", "discoverServer", "testServerTool", "applyUpdate",
		"updateIntegration", "refreshIntegration", "testIntegration",
		"updateComposition", "deleteComposition", "publishComposition", "updateToolset", "deleteToolset",
		"updateOrganization", "updateMember", "removeMember", "listInvitations", "createInvitation", "revokeInvitation",
		"listClients", "createClient", "deleteClient", "updateHost", "removeHost",
	},
	"uffffff": {"linkHost", "getPrometheusMetrics"},
	// A run is its user's alone, and this one is the operator's.
	"uffnnyn": {"getCompositionRun", "cancelCompositionRun"},
	"ufffyyy": {"deleteIntegration"},
	"uffnnnn": {"revokeKey"},
	"uffnyyn": {"revokeGrant", "getApproval", "decideApproval", "revokeApproval"},
	"uffffyn": {"deleteOrganization"},
	"uffffyf": {"listUsers", "updateUser", "createLoginLink", "createOrganization"},
}

// stage is an organization with one of each thing that an operation can name.
type stage struct {
	*Gateway
	callers []*User
	// ids holds the id for each kind of path, by the segment before it.
	ids map[string]string
	// waitingUpdate makes an update that waits, and returns its id.
	waitingUpdate func() string
}

func newStage(t *testing.T) stage {
	g := Start(t, allowLoopback)
	app, other := g.NewApp(), g.NewUser(store.RoleMember)
	app.SignIn(other)
	offers := Script{Replies: map[string]string{"resources/read": `"result":{"contents":[]}`, "prompts/get": `"result":{"messages":[]}`}}
	rest := func(name, more string) string {
		return g.Import(name, `"organizationId":"`+g.Member.OrganizationID+`","baseUrl":"`+NewAPI(t, nil).URL+`","endpoints":[{"operationId":"text","method":"GET","path":"/"}]`+more).ID
	}
	idOf := func(r Reply) string { return Data[struct{ ID string }](r.Want(201)).ID }
	sharedHost := idOf(other.Do("POST", "/api/hosts", `{"name":"shared"}`))
	other.Do("PATCH", "/api/hosts/"+sharedHost, `{"shared":true}`).Want(200)
	restID := rest("api", `,"approval":"all"`)
	other.Call("api__text", "{}").Want(403)
	return stage{
		g, []*User{g.Anonymous(), app.SignIn(g.User).User, g.WithScopes(tools.ScopeMCP), g.NewUser(store.RoleMember), g.NewUser(store.RoleAdmin), g.User, g.NewStranger()},
		map[string]string{
			"servers": g.Add("team", forTeam(g, Remote(t, offers), true)).ID, "integrations": restID, "tools": "team__mirror", "hosts": sharedHost,
			"connections":   rest("own", `,"authType":"BEARER","authConfig":{"bearerToken":"{{user.TOKEN}}"}`),
			"organizations": g.Member.OrganizationID, "users": other.Member.UserID, "members": other.Member.UserID,
			"keys": idOf(other.Do("POST", "/api/keys", "{}")), "grants": Data[[]api.Grant](other.Do("GET", "/api/grants", ""))[0].ID,
			"toolsets": newToolset(g.User, "team", `"include":["*"],"organizationId":"`+g.Member.OrganizationID+`"`).ID, "approvals": pendingApproval(t, other).ID,
			"invitations": idOf(g.Do("POST", organizationPath(g.User)+"/invitations", "{}")),
			"clients":     idOf(g.Do("POST", organizationPath(g.User)+"/clients", `{"name":"program"}`)),
		},
		func() string {
			up := addChangeable(t, g, nil)
			up.offer(ToolJSON("new"))
			return g.Server(up.ID).WaitingUpdates[0]
		},
	}
}

func (s stage) try(caller *User, o operation) byte {
	if strings.HasPrefix(o.path, compositionsPath+"/") && s.ids["compositions"] == "" {
		path := publishComposition(s.User, graphOf("team", "", exprNode("out", "OUTPUT", "1")), "X-Organization-Id", s.Member.OrganizationID)
		s.ids["compositions"], s.ids["runs"] = strings.TrimPrefix(path, compositionsPath+"/"), runComposition(s.User, path, "{}").At("data.id")
	}
	segments := strings.Split(o.path, "/")
	for i, segment := range segments {
		if segment == "{path}" {
			segments[i] = "mcp"
		} else if strings.HasPrefix(segment, "{") {
			segments[i] = s.ids[segments[i-1]]
		}
	}
	body := strings.ReplaceAll(o.validBody(), `"owner"`, `"admin"`)
	if o.OperationID == "planServer" {
		body = `{"id":"time"}`
	}
	if o.OperationID == "applyUpdate" {
		body = `{"updateId":"` + s.waitingUpdate() + `"}`
	}
	response, err := caller.Open(o.method, strings.Join(segments, "/"), body, "X-Organization-Id", s.Member.OrganizationID, "Content-Type", o.mediaType)
	if err != nil {
		return '!'
	}
	defer response.Body.Close()
	if letter, refused := map[int]byte{401: 'u', 403: 'f', 404: 'n', 500: '!'}[response.StatusCode]; refused {
		return letter
	}
	return 'y'
}

func TestEveryOperationFollowsItsRule(t *testing.T) {
	t.Parallel()
	stated := map[string]string{}
	for rule, ids := range rules {
		for _, id := range ids {
			stated[id] = rule
		}
	}
	for _, o := range operations() {
		rule := stated[o.OperationID]
		if delete(stated, o.OperationID); rule == "" {
			t.Errorf("%s has no stated rule", o.OperationID)
			continue
		}
		t.Run(o.OperationID, func(t *testing.T) {
			s, got := newStage(t), make([]byte, len(people))
			// Those who are refused go first: had one of them removed the thing, the rest would not find it.
			for _, allowed := range []bool{false, true} {
				for i := range people {
					if (rule[i] == 'y') != allowed {
						continue
					}
					if o.method == "DELETE" && strings.Contains(rule, "n") && slices.Contains(got, 'y') {
						s = newStage(t)
					}
					got[i] = s.try(s.callers[i], o)
				}
			}
			if string(got) != rule {
				t.Errorf("got %s, want %s, for %q", got, rule, people)
			}
		})
	}
	if len(stated) > 0 {
		t.Errorf("rules for no operation: %v", stated)
	}
}
