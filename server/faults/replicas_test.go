//go:build faults

package faults

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/store/pgtest"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const clients = 16

// ledger is a REST API with the writes add, which it counts by number, and hang, which never answers.
type ledger struct {
	added sync.Map
	twice atomic.Int32
	hung  chan struct{}
}

func (c *cluster) addLedger() *ledger {
	l := &ledger{hung: make(chan struct{}, 10)}
	api := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hang" {
			l.hung <- struct{}{}
			<-c.t.Context().Done()
		} else if _, known := l.added.LoadOrStore(r.URL.Query().Get("n"), nil); known {
			l.twice.Add(1)
		}
		time.Sleep(20 * time.Millisecond) // So that calls are in flight.
	}))
	c.t.Cleanup(api.Close)
	c.want(http.StatusCreated, c.do("POST", "/api/openapi/integrations", `{"name":"ledger","baseUrl":"`+api.URL+`","endpoints":[
		{"operationId":"add","method":"POST","path":"/add","requiresApproval":false,"parameters":[{"name":"n","in":"query","schema":{"type":"integer"}}]},
		{"operationId":"hang","method":"POST","path":"/hang","requiresApproval":false}]}`))
	return l
}

func (c *cluster) initialize(origin string) (sessionID string) {
	opening := Request(wire.Initialize, `{"protocolVersion":"`+Handshake+`","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`)
	return c.want(http.StatusOK, send(c.replicas[0].Key, "POST", origin+"/mcp", opening)).Header.Get(wire.HeaderSession)
}

type call struct {
	number       int64
	began, ended time.Time
	failure      string
}

// write has clients call add through nginx, half of them in a session, until the function that it returns is called.
func (c *cluster) write() (stop func() []call) {
	var numbers atomic.Int64
	var stopped atomic.Bool
	var all sync.WaitGroup
	made := make([][]call, clients)
	for i := range made {
		var session []string
		if i < clients/2 {
			session = []string{wire.HeaderSession, c.initialize(c.replicas[i%2].URL)}
		}
		all.Go(func() {
			for !stopped.Load() {
				each := call{number: numbers.Add(1), began: time.Now()}
				reply := c.do("POST", "/mcp", Request(wire.CallTool, fmt.Sprintf(`{"name":"ledger__add","arguments":{"n":%d}}`, each.number)), session...)
				if each.ended = time.Now(); reply.At("result") == "" || reply.At("result.isError") == "true" {
					each.failure = fmt.Sprint(reply.Status, " ", reply.Body)
					time.Sleep(20 * time.Millisecond)
				}
				made[i] = append(made[i], each)
			}
		})
	}
	return func() []call {
		stopped.Store(true)
		all.Wait()
		return slices.Concat(made...)
	}
}

// judge checks that no write was made twice, and that each one that was acknowledged was made. It returns the failures.
func (l *ledger) judge(t *testing.T, calls []call) (failed []call) {
	for _, each := range calls {
		if _, made := l.added.Load(fmt.Sprint(each.number)); each.failure != "" {
			failed = append(failed, each)
		} else if !made {
			t.Errorf("write %d was acknowledged and not made", each.number)
		}
	}
	if l.twice.Load() > 0 {
		t.Errorf("%d writes were made twice", l.twice.Load())
	}
	return failed
}

func TestKillingAReplicaFailsOnlyItsCallsInFlight(t *testing.T) {
	c := startCluster(t)
	l := c.addLedger()
	path := "/api/mcp/compositions/" + c.want(http.StatusOK, c.do("POST", "/api/mcp/compositions",
		`{"name":"hanging","nodes":[{"id":"a","type":"MCP_SERVER","config":{"tool":"ledger__hang"}}],"edges":[]}`)).At("data.id")
	go send(c.replicas[0].Key, "POST", c.replicas[1].URL+path+"/run", "{}")
	Receive(t, l.hung)
	stop := c.write()
	time.Sleep(2 * time.Second)
	killed := time.Now()
	c.replicas[1].Kill()
	gone := time.Now()

	var run Reply
	Eventually(t, "its run has been taken over", func() bool {
		time.Sleep(50 * time.Millisecond)
		run = c.do("GET", path+"/runs", "")
		return run.At("data.0.status") == "FAILED"
	})
	takenOver := time.Since(killed)
	if shown := c.do("GET", path+"/runs/"+run.At("data.0.id"), "").Body; !strings.Contains(shown, "outcome unknown") || len(l.hung) > 0 {
		t.Errorf("its write was sent %d more times, and the run is %s", len(l.hung), shown)
	}
	calls := stop()
	failed := l.judge(t, calls)
	for _, each := range failed {
		if each.began.After(gone) || each.ended.Before(killed) {
			t.Errorf("a call that began %v after the kill failed: %s", each.began.Sub(killed), each.failure)
		}
	}
	t.Logf("%d of %d calls by %d clients failed; the run was taken over after %v", len(failed), len(calls), clients, takenOver.Round(100*time.Millisecond))
}

func TestBothRecoverAfterPostgreSQLRestarts(t *testing.T) {
	for _, outage := range []time.Duration{time.Second, 15 * time.Second} {
		t.Run(outage.String(), func(t *testing.T) {
			c := startCluster(t)
			l := c.addLedger()
			stop := c.write()
			time.Sleep(time.Second)
			c.postgres.Stop()
			time.Sleep(outage)
			c.postgres.Start()
			back := time.Now()
			time.Sleep(5 * time.Second)
			calls, last := stop(), back
			failed := l.judge(t, calls)
			for _, each := range failed {
				if each.ended.After(last) {
					last = each.ended
				}
			}
			if len(failed) == 0 || last.Sub(back) > 4*time.Second {
				t.Errorf("%d calls failed, the last %v after the database was back", len(failed), last.Sub(back))
			}
			for i, replica := range c.replicas {
				key, other := c.newKey(), c.replicas[1-i]
				c.want(http.StatusOK, send(key.At("data.value"), "POST", other.URL+"/mcp", ping))
				c.want(http.StatusOK, send(replica.Key, "DELETE", replica.URL+"/api/keys/"+key.At("data.id"), ""))
				c.want(http.StatusUnauthorized, send(key.At("data.value"), "POST", other.URL+"/mcp", ping))
			}
			t.Logf("the last call failed %v after the database was back", last.Sub(back).Round(10*time.Millisecond))
		})
	}
}

func (c *cluster) newKey() Reply {
	return c.want(http.StatusCreated, c.do("POST", "/api/keys", `{"name":"test"}`))
}

// The keys are removed from the database directly, so that nothing but its notice tells the replicas.
func TestARevocationArrivesWithinASecond(t *testing.T) {
	c := startCluster(t)
	c.addLedger()
	db := Must(store.Open(t.Context(), store.Config{Dir: t.TempDir(), Database: c.postgres.URL, SecretKey: pgtest.SecretKey}))
	defer func() { Check(t, db.Close()) }()
	defer c.write()()
	operator := Must(db.EnsureOperator(t.Context()))
	var delays []time.Duration
	for range 200 {
		key := c.newKey()
		statusAt := func(i int) int { return send(key.At("data.value"), "POST", c.replicas[i].URL+"/mcp", ping).Status }
		if statusAt(0) != http.StatusOK || statusAt(1) != http.StatusOK {
			t.Fatal("a new key was refused")
		}
		began := time.Now()
		Check(t, db.DeleteKey(t.Context(), operator.UserID, key.At("data.id")))
		Eventually(t, "both refuse the key", func() bool { return statusAt(0) == http.StatusUnauthorized && statusAt(1) == http.StatusUnauthorized })
		delays = append(delays, time.Since(began))
	}
	if slices.Sort(delays); delays[len(delays)-1] > time.Second {
		t.Error("a revocation took longer than a second")
	}
	t.Logf("median %v, longest %v", delays[len(delays)/2], delays[len(delays)-1])
}

func TestTheRateLimitHoldsInTotal(t *testing.T) {
	const limit = 600
	c := startCluster(t, fmt.Sprint("TOOLYARD_RATE_LIMIT=", limit))
	var passed []int
	for range 10 {
		key, count := c.newKey().At("data.value"), 0
		for _, each := range AtOnce(clients, func() (count int) {
			for range 2 * limit / clients {
				if send(key, "POST", c.URL+"/mcp", ping).Status == http.StatusOK {
					count++
				}
			}
			return count
		}) {
			count += each
		}
		passed = append(passed, count)
	}
	if slices.Min(passed) < limit || slices.Max(passed) > limit*115/100 {
		t.Errorf("the limit is %d", limit)
	}
	t.Logf("of %d requests at full speed, %d to %d passed", 2*limit, slices.Min(passed), slices.Max(passed))
}
