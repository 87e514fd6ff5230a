package cli_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/gatewaytest"
)

func TestCompositionCommands(t *testing.T) {
	s := newShell(t)
	s.serve()
	graph := func(expression string) string {
		return s.write("next.json", `{"name":"Next","nodes":[{"id":"out","type":"OUTPUT","config":{"expression":"`+expression+`"}}]}`)
	}
	contains(t, s.ok("composition", "add", graph("input.count +")), "publish next")
	contains(t, s.fails("composition", "run", "next"), "is a draft")
	contains(t, s.fails("composition", "publish", "next"), "nodes.out has a bad expression")
	s.ok("composition", "add", graph("input.count + 1"), "--replace", "next")
	contains(t, s.ok("composition", "publish", "next"), "workflow__next")
	equal(t, s.line("composition", "run", "next", "count=41"), "42")
	runs := parse[[]api.CompositionRun](t, s.ok("composition", "runs", "next", "--json"))
	contains(t, s.ok("composition", "runs", "next", runs[0].ID), "SUCCEEDED", "out", "42")
	contains(t, s.ok("composition", "list"), "next", "Next")
	s.ok("composition", "remove", "Next")
	contains(t, s.fails("composition", "runs", "next"), "no composition")
}

func TestAWriteUnderWayAtACrashIsNotSentAgain(t *testing.T) {
	s, arrived := newShell(t), make(chan struct{}, 2)
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		arrived <- struct{}{}
		<-r.Context().Done()
	}))
	t.Cleanup(silent.Close)
	stop := s.serve()
	s.ok("add", "bank", "--openapi", s.write("bank.json", `{"openapi":"3.0.3","info":{"title":"Bank","version":"1"},"servers":[{"url":"`+silent.URL+`"}],
		"paths":{"/pay":{"post":{"operationId":"pay","responses":{"200":{"description":"Paid"}}}}}}`))
	s.ok("composition", "add", s.write("pay.json", `{"name":"pay","nodes":[{"id":"pay","type":"MCP_SERVER","config":{"tool":"bank__pay"}}]}`))
	s.ok("composition", "publish", "pay")
	caller := s.command("composition", "run", "pay")
	check(t, caller.Start())
	var runs []api.CompositionRun
	gatewaytest.Eventually(t, "the run waits", func() bool {
		runs = parse[[]api.CompositionRun](t, s.ok("composition", "runs", "pay", "--json"))
		return len(runs) == 1 && runs[0].Approvals != nil
	})
	decision := must(http.NewRequestWithContext(t.Context(), "POST", s.profile().URL+"/api/approvals/"+runs[0].Approvals[0].ID, strings.NewReader(`{"decision":"approve"}`)))
	decision.Header = http.Header{"X-Api-Key": {s.profile().ManageKey}, "Content-Type": {"application/json"}}
	decided, err := http.DefaultClient.Do(decision)
	check(t, err)
	check(t, decided.Body.Close())
	gatewaytest.Receive(t, arrived)
	stop(syscall.SIGKILL)
	_ = caller.Wait() // It fails with the gateway.

	s.serve()
	said, _, _ := s.run("composition", "run", "pay")
	contains(t, said, runs[0].ID, "node pay: outcome unknown")
	equal(t, len(arrived), 0)
}
