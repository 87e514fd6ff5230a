package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/server/bench/load"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// site is a gateway with its data, and the means to make steps that use it.
type site struct {
	*bench
	*rig.Gateway
	data, organization string
	// input says what it holds: so many tools, in these sources. Tool is one that reads.
	input   string
	tools   int
	sources []string
	tool    string

	upstreams []*httptest.Server
	// reply is what the last REST request or command gave.
	reply bytes.Buffer
}

// site returns the gateway with a name, which is started and seeded at first use.
func (b *bench) site(name string, seed func(*site)) *site {
	if s := b.sites[name]; s != nil {
		return s
	}
	s := &site{bench: b, data: filepath.Join(b.dir, "data-"+name)}
	if b.err != nil {
		return s
	}
	var err error
	if s.Gateway, err = rig.StartGateway(b.ctx, b.binary, s.data, b.env()...); b.check(err) {
		b.sites[name] = s
		if s.check(s.rest("GET /api/organizations", "", `"id"`)()) {
			s.organization = wire.AsObject(wire.AsObject(s.reply.Bytes()).Array("data")[0]).Text("id")
			seed(s)
		}
	}
	return s
}

// env keeps pruning from taking the rows that are measured.
func (b *bench) env() []string { return append(b.fence.Env(), "TOOLYARD_LOG_ROWS=2000000") }

// close may be repeated.
func (s *site) close() {
	if s.Gateway == nil {
		return
	}
	if _, logged, ok := strings.Cut(s.Stop(), "level="); ok && s.err != nil {
		fmt.Printf("\nThe gateway in %s logged:\n%.3000s\n", filepath.Base(s.data), logged)
	}
	for _, upstream := range s.upstreams {
		upstream.Close()
	}
}

// serve returns the origin of a new upstream.
func (s *site) serve(handler http.Handler) string {
	s.upstreams = append(s.upstreams, httptest.NewServer(handler))
	return s.upstreams[len(s.upstreams)-1].URL
}

// rest sends a request such as "GET /api/me", and expects success with a reply that holds want.
func (s *site) rest(route, body, want string) step {
	method, path, _ := strings.Cut(route, " ")
	return func() error {
		request, err := http.NewRequestWithContext(s.ctx, method, s.URL+path, strings.NewReader(body))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", "application/json")
		response, err := s.HTTPClient().Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		s.reply.Reset()
		if _, err = io.Copy(&s.reply, response.Body); err == nil && response.StatusCode >= http.StatusMultipleChoices {
			return fmt.Errorf("%s gave %s: %.500s", route, response.Status, &s.reply)
		}
		return s.expect(route, want, err)
	}
}

// created returns the id in the last REST reply.
func (s *site) created() string { return wire.AsObject(s.reply.Bytes()).Object("data").Text("id") }

// command runs toolyard with some words, and expects output that holds want.
func (s *site) command(words, want string) step { return s.piped("", words, want) }

func (s *site) piped(input, words, want string) step {
	return func() error {
		var stderr bytes.Buffer
		command := rig.Command(s.ctx, s.binary, slices.Concat([]string{"--data", s.data}, strings.Fields(words))...)
		s.reply.Reset()
		command.Stdin, command.Stdout, command.Stderr = strings.NewReader(input), &s.reply, &stderr
		if err := command.Run(); err != nil {
			return fmt.Errorf("toolyard %s: %w: %.500s", words, err, &stderr)
		}
		return s.expect("toolyard "+words, want, nil)
	}
}

func (s *site) expect(what, want string, err error) error {
	if err == nil && (!bytes.Contains(s.reply.Bytes(), []byte(want)) || bytes.Contains(s.reply.Bytes(), []byte(`"isError":true`))) {
		return fmt.Errorf("%s did not give %.100q, but: %.500s", what, want, &s.reply)
	}
	return err
}

// connect opens clients for a workload whose URL is only a path.
func (s *site) connect(w load.Workload, protocol load.Protocol, count int) (load.Clients, error) {
	if w.Protocol = protocol; protocol == load.REST {
		w.URL = "/api/tools/" + w.Tool + "/call"
	}
	if w.URL = s.URL + w.URL; w.Token == "" {
		w.Token = s.Key
	}
	return load.Connect(s.ctx, w, count)
}

// client returns a step that connects at its first go, and then uses that client.
func (s *site) client(w load.Workload, protocol load.Protocol, use func(load.Clients) error) step {
	var client load.Clients
	return func() (err error) {
		if client == nil {
			if client, err = s.connect(w, protocol, 1); err != nil {
				return err
			}
		}
		return use(client)
	}
}

// work is one step of a workload.
func (s *site) work(w load.Workload, protocol load.Protocol) step {
	return s.client(w, protocol, func(c load.Clients) error { return c.Step(s.ctx, 0) })
}

// list returns the steps of both eras that read every page of an endpoint's tools, and then the others.
func (s *site) list(path string, tools int, others ...step) []step {
	w := load.Workload{URL: path, List: tools}
	return append([]step{s.work(w, load.Handshake), s.work(w, load.Stateless)}, others...)
}

// ask returns the steps of both eras for an MCP request, as load.Clients.Ask takes it.
func (s *site) ask(path, method, name, want string, more ...string) (handshake, stateless step) {
	use := func(c load.Clients) error { return c.Ask(s.ctx, method, name, want, more...) }
	return s.client(load.Workload{URL: path}, load.Handshake, use), s.client(load.Workload{URL: path}, load.Stateless, use)
}

// call returns the steps that call a tool of /mcp through each interface, with key=value pairs for the command.
func (s *site) call(tool, arguments, pairs, want string) []step {
	handshake, stateless := s.ask("/mcp", "tools/call", tool, want, `"arguments":`+arguments)
	return []step{handshake, stateless, s.rest("POST /api/tools/"+tool+"/call", `{"arguments":`+arguments+`}`, want), s.command("call "+tool+" "+pairs, want)}
}

// restList reads every page of /api/tools.
func (s *site) restList() error {
	listed := 0
	for route := "GET /api/tools"; ; {
		if err := s.rest(route, "", `"inputSchema"`)(); err != nil {
			return err
		}
		listed += bytes.Count(s.reply.Bytes(), []byte(`"inputSchema"`))
		_, cursor, more := bytes.Cut(s.reply.Bytes()[max(s.reply.Len()-200, 0):], []byte(`"nextCursor":"`))
		if !more && listed < s.tools {
			return fmt.Errorf("the list has %d tools, not %d", listed, s.tools)
		} else if !more {
			return nil
		}
		route = "GET /api/tools?cursor=" + strings.TrimSuffix(string(cursor), `"}`)
	}
}
