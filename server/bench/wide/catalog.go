package main

import (
	"fmt"
	"strings"

	"github.com/toolyard-mcp/toolyard/server/bench/load"
)

// feature is a row that is measured on several gateways.
type feature struct {
	name  string
	steps func(*site) []step
}

func (b *bench) compare(title string, sites []*site, features []feature) {
	interfaces(title)
	for _, each := range features {
		for _, s := range sites {
			if b.err == nil {
				s.row(each.name, s.input, each.steps(s)...)
			}
		}
	}
}

func (b *bench) catalog() {
	b.compare("MCP servers", b.servers(), []feature{
		{"Connect", func(s *site) []step {
			_, discover := s.ask("/mcp", "server/discover", "", "server1__")
			return []step{s.initialize, discover, nil, nil}
		}},
		{"Call a tool", func(s *site) []step { return s.call(s.tool, `{"message":"42"}`, "message=42", "found") }},
		{"List all tools", func(s *site) []step { return s.list("/mcp", s.tools, s.restList, s.command("tools", s.tool)) }},
		{"List one server's tools", func(s *site) []step {
			return s.list("/mcp/servers/"+s.sources[1], s.tools/len(s.sources), s.rest("GET /api/mcp/servers/"+s.sources[1], "", s.tool), s.command("tools server1", s.tool))
		}},
		{"Search", func(s *site) []step { return s.search("invoice", "_invoice_") }},
		{"List resources", func(s *site) []step {
			handshake, stateless := s.ask("/mcp", "resources/list", "", "notes://0")
			return []step{handshake, stateless, s.rest("GET /api/mcp/servers/"+s.sources[1]+"/resources", "", "notes://0"), nil}
		}},
		{"Read a resource", func(s *site) []step {
			handshake, stateless := s.ask("/mcp", "resources/read", "toolyard://server1/notes://0", "found")
			return []step{handshake, stateless, s.rest("POST /api/mcp/servers/"+s.sources[1]+"/resources/read", `{"uri":"notes://0"}`, "found"), nil}
		}},
		{"Get a prompt", func(s *site) []step {
			handshake, stateless := s.ask("/mcp", "prompts/get", "server1__summarize_0", "found")
			return []step{handshake, stateless, s.rest("POST /api/mcp/servers/"+s.sources[1]+"/prompts", `{"name":"summarize_0"}`, "found"), nil}
		}},
		{"List servers", func(s *site) []step {
			return []step{nil, nil, s.rest("GET /api/mcp/servers?organizationId="+s.organization, "", s.tool), s.command("status", "server1")}
		}},
		{"Show a server", func(s *site) []step {
			return []step{nil, nil, s.rest("GET /api/mcp/servers/"+s.sources[1]+"/metrics", "", "server1"), s.command("status server1", s.sources[1])}
		}},
		{"Change a server", func(s *site) []step {
			return []step{nil, nil, s.change(), s.command("approvals require server1 writes", "writes")}
		}},
		{"Add and remove a server", func(s *site) []step {
			url := s.upstreams[0].URL
			add := s.rest("POST /api/mcp/servers", `{"name":"new","transport":"SSE","connectOnCreate":true,"endpointUrl":"`+url+`"}`, `"CONNECTED"`)
			remove := func() error { return s.rest("DELETE /api/mcp/servers/"+s.created(), "", "true")() }
			return []step{nil, nil, add.then(remove), s.command("add new "+url, "Added").then(s.command("remove new", "new"))}
		}},
		{"Score a server", func(s *site) []step {
			return []step{nil, nil, s.rest("POST /api/mcp/quality", `{"servers":[{"id":"`+s.sources[1]+`"}]}`, "overallScore"), s.command("quality server1", "of 100")}
		}},
		{"List updates and approvals", func(s *site) []step {
			return []step{nil, nil, s.rest("GET /api/mcp/updates", "", "[]").then(s.rest("GET /api/approvals", "", "[]")), s.command("updates --json", "[]").then(s.command("approvals --json", "[]"))}
		}},
		{"Make and delete a toolset", func(s *site) []step { return s.makeToolset("*__get_*", "*_order_*") }},
		{"List a toolset's tools", func(s *site) []step {
			s.check(s.rest("POST /api/toolsets", `{"name":"gets","include":["*__get_*"],"exclude":["*_absent"]}`, s.tool)())
			return s.list("/mcp/toolsets/gets", s.tools/len(verbs), s.rest("GET /api/toolsets/"+s.created(), "", s.tool), s.command("toolset show gets", s.tool))
		}},
		{"Run a composition", func(s *site) []step {
			node := `{"id":"%s","type":"MCP_SERVER","config":{"tool":"` + s.tool + `","arguments":{"message":"42"}}}`
			s.check(s.rest("POST /api/mcp/compositions", fmt.Sprintf(`{"name":"both","nodes":[`+node+`,`+node+`],"edges":[{"source":"a","target":"b"}]}`, "a", "b"), "both")())
			s.check(s.rest("POST /api/mcp/compositions/"+s.created()+"/publish", "", "workflow__both")())
			return s.call("workflow__both", "{}", "", "found")
		}},
		{"Create a task", func(s *site) []step { return s.call("tasks_create", `{"title":"Measure"}`, "title=Measure", "Measure") }},
	})
}

func (b *bench) api() {
	b.compare("REST APIs", b.apis(), []feature{
		{"Call a tool", func(s *site) []step { return s.call(s.tool, "{}", "", "found") }},
		{"List all tools", func(s *site) []step { return s.list("/mcp", s.tools, s.restList, s.command("tools", s.tool)) }},
		{"Search", func(s *site) []step { return s.search("current", "large__") }},
		{"Show the API", func(s *site) []step {
			return []step{nil, nil, s.rest("GET /api/openapi/integrations/"+s.sources[0]+"?brief=true", "", "large"), s.command("status large", s.sources[0])}
		}},
		{"Change a setting", func(s *site) []step {
			return []step{nil, nil, s.rest("PUT /api/openapi/integrations/"+s.sources[0]+"?brief=true", `{"callTimeout":60}`, `"callTimeout":60`), nil}
		}},
		{"Change the approval level", func(s *site) []step {
			change := s.rest("PUT /api/openapi/integrations/"+s.sources[0]+"?brief=true", `{"approval":"destructive"}`, "destructive")
			return []step{nil, nil, change, s.command("approvals require large writes", "writes")}
		}},
		{"Make and delete a toolset", func(s *site) []step { return s.makeToolset("large", "*_absent") }},
	})
}

func (s *site) initialize() error {
	client, err := s.connect(load.Workload{URL: "/mcp"}, load.Handshake, 1)
	client.Close()
	return err
}

// change edits a server, which publishes it anew.
func (s *site) change() step {
	return s.rest("PATCH /api/mcp/servers/"+s.sources[0], `{"approval":"writes"}`, `"approval":"writes"`)
}

// search has the index built first. The part start times that.
func (s *site) search(word, want string) []step {
	s.check(s.rest("GET /api/tools?search="+word, "", want)())
	handshake, stateless := s.ask("/mcp/search", "tools/call", "search_tools", want, `"arguments":{"query":"`+word+`"}`)
	return []step{handshake, stateless, s.rest("GET /api/tools?search="+word, "", want), s.command("tools --search "+word, want)}
}

func (s *site) makeToolset(include, exclude string) []step {
	create := s.rest("POST /api/toolsets", fmt.Sprintf(`{"name":"brief","include":[%q],"exclude":[%q]}`, include, exclude), s.tool)
	remove := func() error { return s.rest("DELETE /api/toolsets/"+s.created(), "", "true")() }
	words := strings.Join([]string{"toolset create brief --include", include, "--exclude", exclude}, " ")
	return []step{nil, nil, create.then(remove), s.command(words, "brief").then(s.command("toolset delete brief", "brief"))}
}
