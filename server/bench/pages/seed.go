package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

const (
	operations, servers, toolsPerServer = 22_000, 3, 1000
	rows, users                         = 1_000_000, 20
)

// addSources returns the id of one large REST API, and then those of the servers.
func addSources(ctx context.Context, gateway *rig.Gateway, mcpload string) ([]string, error) {
	paths := make([]string, operations)
	for i := range paths {
		paths[i] = fmt.Sprintf(`"/groups/%d/items/%d/properties":{"get":{"operationId":"readItem%[2]d","summary":"Read the properties of item %[2]d","tags":["group%[1]d"]}}`, i/10, i)
	}
	document := `{"openapi":"3.1.0","info":{"title":"Large"},"paths":{` + strings.Join(paths, ",") + `}}`
	large, err := gateway.Import(ctx, api.NewIntegration{Name: "large", BaseURL: &gateway.URL, RawSpec: api.RawSpec(document)})
	ids := []string{large.ID}
	for i := 0; err == nil && i < servers; i++ {
		var id string
		id, err = gateway.Add(ctx, rig.Stdio("server"+strconv.Itoa(i), mcpload, "upstream", "-tools", strconv.Itoa(toolsPerServer)))
		ids = append(ids, id)
	}
	return ids, err
}

// fillLog spreads calls evenly over the last six days.
func fillLog(ctx context.Context, data string, sources []string) (err error) {
	db, err := store.Open(ctx, store.Config{Dir: data})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	const span, batch = 6 * 24 * time.Hour, 50_000
	first, random := time.Now().Add(-span), rand.New(rand.NewPCG(1, 1))
	for done := 0; err == nil && done < rows; done += batch {
		calls, marks := make([]store.Call, batch), make([]store.Mark, batch)
		for i := range calls {
			start := first.Add(span / rows * time.Duration(done+i))
			calls[i] = store.Call{
				ID: store.CallID(start), UserID: "user_" + strconv.Itoa(random.IntN(users)), Via: "mcp", Action: "read", Tool: "echo", Outcome: tools.OutcomeOK,
				SourceID: sources[random.IntN(len(sources))], StartedUs: start.UnixMicro(), DurationUs: int64(random.ExpFloat64() * 100_000),
			}
			if marks[i].ID = calls[i].ID; random.IntN(50) == 0 {
				calls[i].Outcome = tools.OutcomeFailed
			}
		}
		err = errors.Join(db.SaveCalls(ctx, calls), db.AppendJournal(ctx, marks))
	}
	return err
}
