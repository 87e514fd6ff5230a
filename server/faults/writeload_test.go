//go:build faults

package faults

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

// writeLoad is clients that make every kind of write without a pause, and what they have been promised.
type writeLoad struct {
	*installation
	numbers, acknowledged, approved atomic.Int64
	stopped                         atomic.Bool
	clients                         sync.WaitGroup

	mu sync.Mutex
	// writes has the calls of the REST API by their numbers.
	writes map[string]*apiWrite
	tasks  []string
	// keys says of each whether it must be there or must be gone.
	keys map[string]bool
	// failures counts the replies with a status of 500 or more, by that and their message.
	failures map[string]int
}

// apiWrite is one write that the REST API must get once at most.
type apiWrite struct {
	tool, credentialID       string
	began                    time.Time
	arrivals                 []time.Time
	acknowledged, disclaimed bool
}

type agentKey struct{ id, value string }

func startWriteLoad(n *installation) *writeLoad {
	l := &writeLoad{installation: n, writes: map[string]*apiWrite{}, keys: map[string]bool{}, failures: map[string]int{}}
	ledger := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		l.note(func() {
			write := l.writes[r.URL.Path+r.URL.Query().Get("n")]
			write.arrivals = append(write.arrivals, time.Now())
		})
		time.Sleep(5 * time.Millisecond) // So that calls are in flight.
	}))
	n.t.Cleanup(ledger.Close)
	endpoints := tools.Map([]string{"add", "pay", "first", "second"}, func(name string) string {
		return fmt.Sprintf(`{"operationId":%q,"method":"POST","path":"/%[1]s","requiresApproval":%t,"parameters":[{"name":"n","in":"query","schema":{"type":"string"}}]}`, name, name == "pay")
	})
	n.must("POST", "/api/openapi/integrations", `{"name":"ledger","baseUrl":"`+ledger.URL+`","endpoints":[`+strings.Join(endpoints, ",")+`]}`)
	path := "/api/mcp/compositions/" + n.must("POST", "/api/mcp/compositions", `{"name":"both","edges":[{"source":"a","target":"b"}],"nodes":[
		{"id":"a","type":"MCP_SERVER","config":{"tool":"ledger__first","arguments":{"n":"${input.n}"}}},
		{"id":"b","type":"MCP_SERVER","config":{"tool":"ledger__second","arguments":{"n":"${input.n}"}}}]}`).At("data.id")
	n.must("POST", path+"/publish", "")

	n.t.Cleanup(l.stop)
	for _, write := range []func(agentKey, string){l.add, l.add, l.pay, l.pay, l.compose, l.compose, l.fileTask, l.changeKeys} {
		made := n.must("POST", "/api/keys", `{"name":"agent","scopes":["mcp"]}`)
		l.clients.Go(func() {
			for !l.stopped.Load() {
				write(agentKey{made.At("data.id"), made.At("data.value")}, fmt.Sprint(l.numbers.Add(1)))
			}
		})
	}
	return l
}

func (l *writeLoad) stop() {
	l.stopped.Store(true)
	l.clients.Wait()
}

func (l *writeLoad) note(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

// try makes a request that may fail.
func (l *writeLoad) try(key, method, path, body string) Reply {
	reply := l.send(key, method, path, body)
	if isAcknowledged(reply) {
		l.acknowledged.Add(1)
		return reply
	} else if reply.Status >= http.StatusInternalServerError {
		l.note(func() { l.failures[fmt.Sprint(reply.Status, " ", reply.At("error.message"))]++ })
	}
	if reply.Status == 0 || reply.Status >= http.StatusInternalServerError {
		time.Sleep(20 * time.Millisecond)
	}
	return reply
}

func (l *writeLoad) call(agent agentKey, tool, arguments string) Reply {
	return l.try(agent.value, "POST", "/api/tools/"+tool+"/call", `{"arguments":`+arguments+`}`)
}

// prepare returns a call with a number, which leads to writes with some of the API's tools.
func (l *writeLoad) prepare(agent agentKey, tool, number string, writesWith ...string) (call func() Reply) {
	l.note(func() {
		for _, each := range writesWith {
			l.writes["/"+each+number] = &apiWrite{tool: each, credentialID: agent.id, began: time.Now()}
		}
	})
	return func() Reply {
		reply := l.call(agent, tool, `{"n":"`+number+`"}`)
		l.note(func() {
			for _, each := range writesWith {
				write := l.writes["/"+each+number]
				write.acknowledged = write.acknowledged || isAcknowledged(reply)
				write.disclaimed = each == "add" && strings.Contains(reply.Body, "nothing was done")
			}
		})
		return reply
	}
}

func (l *writeLoad) add(agent agentKey, number string) {
	l.prepare(agent, "ledger__add", number, "add")()
}

func (l *writeLoad) compose(agent agentKey, number string) {
	l.prepare(agent, "workflow__both", number, "first", "second")()
}

// pay has two clients repeat one call. It approves that once, and denies it from the time that they ask anew.
func (l *writeLoad) pay(agent agentKey, number string) {
	call := l.prepare(agent, "ledger__pay", number, "pay")
	var isOver, haveLeft atomic.Bool
	go func() {
		AtOnce(2, func() (last Reply) {
			for !isOver.Load() && !l.stopped.Load() {
				last = call()
			}
			return last
		})
		haveLeft.Store(true)
	}()
	var first string
	for isApproved := false; !haveLeft.Load(); time.Sleep(10 * time.Millisecond) {
		var listed []api.Approval
		_ = json.Unmarshal([]byte(l.send(l.key, "GET", "/api/approvals", "").At("data")), &listed) // A failure lists none.
		for _, held := range listed {
			if held.CredentialID != agent.id || held.Status != api.ApprovalStatusPending {
				continue
			}
			isOwn := strings.Contains(string(held.Arguments), `"`+number+`"`)
			if isOwn && first == "" {
				first = held.ID
			}
			switch path := "/api/approvals/" + held.ID; {
			case held.ID != first:
				isOver.CompareAndSwap(false, isOwn)
				l.try(l.key, "POST", path, `{"decision":"deny"}`)
			case isApproved:
				l.t.Errorf("the decision about %s was lost", first)
				isApproved = false
			case isAcknowledged(l.try(l.key, "POST", path, `{"decision":"approve"}`)):
				isApproved = true
				l.approved.Add(1)
			}
		}
	}
}

func (l *writeLoad) fileTask(agent agentKey, number string) {
	if isAcknowledged(l.call(agent, "tasks_create", `{"title":"`+number+`"}`)) {
		l.note(func() { l.tasks = append(l.tasks, number) })
	}
}

// changeKeys makes a key, and revokes most.
func (l *writeLoad) changeKeys(_ agentKey, number string) {
	made := l.try(l.key, "POST", "/api/keys", `{"name":"passing"}`)
	id, stays := made.At("data.id"), strings.HasSuffix(number, "0")
	if isAcknowledged(made) && (stays || isAcknowledged(l.try(l.key, "DELETE", "/api/keys/"+id, ""))) {
		l.note(func() { l.keys[id] = stays })
	}
}

// awaitWrites returns once some more have been acknowledged.
func (l *writeLoad) awaitWrites(more int64) {
	l.t.Helper()
	wanted := l.acknowledged.Load() + more
	Eventually(l.t, "writes are acknowledged", func() bool { return l.acknowledged.Load() >= wanted })
}

// judge ends the load and the gateway, and holds what is stored to what was promised.
func (l *writeLoad) judge() {
	t := l.t
	l.stop()
	db := Must(store.Open(t.Context(), l.location))
	Eventually(t, "every run has ended", func() bool {
		time.Sleep(100 * time.Millisecond)
		return !slices.ContainsFunc(Must(db.OpenCompositionRuns(t.Context())), func(id string) bool { return Must(db.CompositionRunState(t.Context(), id)).FinishedAt == nil })
	})
	Check(t, db.Close())
	db = l.stopAndOpen()
	operator, stored := Must(db.EnsureOperator(t.Context())), map[string]bool{}
	for _, task := range Must(db.Tasks(t.Context(), operator.OrganizationID, store.TaskFilter{Limit: math.MaxInt32})) {
		stored[task.Title] = true
	}
	for _, key := range Must(db.Keys(t.Context(), operator.UserID)) {
		stored[key.ID] = true
	}
	for _, title := range l.tasks {
		if !stored[title] {
			t.Errorf("the task %s was lost", title)
		}
	}
	for id, stays := range l.keys {
		if stored[id] != stays {
			t.Errorf("the key %s is stored: %t, want %t", id, stored[id], stays)
		}
	}
	made, cutOff := l.judgeCalls(Must(db.Calls(t.Context(), math.MaxInt32)))
	if min(len(l.tasks), len(l.keys), made["add"], made["pay"], made["second"]) == 0 {
		t.Error("a kind of write was never made")
	}
	t.Logf("%d acknowledged: %d tasks, %d keys, %d approvals; the API got %v, %d of them unacknowledged; failures: %v",
		l.acknowledged.Load(), len(l.tasks), len(l.keys), l.approved.Load(), made, cutOff, l.failures)
}

// judgeCalls finds a row of the log for each write that the API got: one of the same tool and credential, which
// started between the client's call and the arrival. No row counts twice.
func (l *writeLoad) judgeCalls(rows []store.Call) (made map[string]int, unacknowledged int) {
	starts := map[string][]int64{}
	for _, row := range slices.Backward(rows) {
		if row.Action == "write" && row.Outcome != tools.OutcomeHeld && row.Outcome != tools.OutcomeRefused {
			starts[row.CredentialID+row.Tool] = append(starts[row.CredentialID+row.Tool], row.StartedUs)
		}
	}
	var arrived []*apiWrite
	for name, write := range l.writes {
		if times := len(write.arrivals); times > 1 || times == 0 && write.acknowledged || times > 0 && write.disclaimed {
			l.t.Errorf("the API got %s %d times: %+v", name, times, write)
		} else if times == 1 {
			arrived = append(arrived, write)
		}
	}
	slices.SortFunc(arrived, func(a, b *apiWrite) int { return a.arrivals[0].Compare(b.arrivals[0]) })
	made = map[string]int{}
	for _, write := range arrived {
		own := starts[write.credentialID+write.tool]
		if at, _ := slices.BinarySearch(own, write.began.UnixMicro()); at == len(own) || own[at] > write.arrivals[0].UnixMicro() {
			l.t.Errorf("the log lacks %+v", write)
		} else {
			starts[write.credentialID+write.tool] = slices.Delete(own, at, at+1)
		}
		if made[write.tool]++; !write.acknowledged {
			unacknowledged++
		}
	}
	return made, unacknowledged
}
