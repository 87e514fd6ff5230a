package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

const (
	// workers is two, so that the gateway imports one document while the tools of another are checked.
	workers = 2
	// minTools is the least percentage of operations that must become tools.
	minTools = 99.9
)

// importCheck imports documents and judges the tools that they give.
type importCheck struct {
	gateway *rig.Gateway
	baseURL string
	rules   schemaRules

	operations, tools, empty          atomic.Int64
	failed, faults, skipped, warnings tally
	// alarms is nil unless the tools are scored too.
	alarms *alarmCheck
}

func checkImports(ctx context.Context, gateway *rig.Gateway, fence *rig.Fence, documents []document, o options) error {
	c := &importCheck{gateway: gateway, baseURL: fence.URL}
	if o.alarms {
		c.alarms = new(alarmCheck)
	}
	progress := newProgress(len(documents))
	var next atomic.Int64
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(documents) && ctx.Err() == nil && fence.Err() == nil; i = int(next.Add(1)) - 1 {
				if err := c.check(ctx, documents[i], fmt.Sprint("api", i)); err != nil {
					c.failed.add(documents[i], "", finding{fmt.Sprintf("%.100s", err), err.Error()})
				}
				progress.advance(documents[i])
			}
		})
	}
	running.Wait()
	if err := cmp.Or(ctx.Err(), fence.Err()); err != nil {
		return err
	}
	return c.report(len(documents), o.examples)
}

func (c *importCheck) check(ctx context.Context, d document, name string) (err error) {
	text, err := d.read()
	if err != nil {
		return err
	}
	operations, err := countOperations(text.asJSON)
	if err != nil {
		return fmt.Errorf("counting operations: %w", err)
	}
	c.operations.Add(int64(operations))
	if operations == 0 {
		c.empty.Add(1)
		_, err := c.gateway.Parse(ctx, text.rawSpec)
		return err
	}
	integration, err := c.gateway.Import(ctx, api.NewIntegration{Name: name, RawSpec: text.rawSpec, BaseURL: &c.baseURL})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.gateway.RemoveIntegration(ctx, integration.ID)) }()
	explained := 0
	for _, note := range integration.Skipped {
		if !strings.HasPrefix(note.Operation, "webhook ") { // Those were not counted, so they explain no loss.
			explained++
		}
		c.skipped.add(d, note.Operation, finding{kindOf(note.Reason), note.Reason})
	}
	for _, note := range integration.Warnings {
		c.warnings.add(d, note.Operation, finding{kindOf(note.Reason), note.Reason})
	}

	if c.alarms != nil {
		if err := c.alarms.score(ctx, c.gateway, d, integration); err != nil {
			return err
		}
	}

	names := map[string]bool{}
	err = mcpClient{c.gateway, "/mcp/integrations/" + integration.ID}.eachTool(ctx, func(t tool) {
		if fault := cmp.Or(checkName(t.Name, names), c.rules.check(t.InputSchema)); fault != nil {
			c.faults.add(d, t.Name, *fault)
		}
	})
	if err != nil {
		return err
	}
	c.tools.Add(int64(min(len(names), operations))) // One document's surplus must not hide another's loss.
	counts := fmt.Sprintf("%d operations, %d tools, %d skipped", operations, len(names), explained)
	if len(names)+explained < operations {
		c.faults.add(d, "", finding{"operations were dropped in silence", counts})
	} else if len(names) > operations {
		c.faults.add(d, "", finding{"there are more tools than operations", counts})
	}
	return nil
}

func (c *importCheck) report(documents, examples int) error {
	c.warnings.print("Warnings", examples)
	c.skipped.print("Skipped", examples)
	c.faults.print("Broken rules", examples)
	c.failed.print("Failed documents", examples)
	share := percent(int(c.tools.Load()), int(c.operations.Load()))
	fmt.Printf("\n%d of %d documents passed, %d of them with no operations.\n%d of %d operations became tools: %.3f%%, and %.1f%% must.\n",
		documents-c.failed.total, documents, c.empty.Load(), c.tools.Load(), c.operations.Load(), share, minTools)
	var misses []error
	if c.alarms != nil {
		misses = append(misses, c.alarms.report(int(c.tools.Load()), examples))
	}
	if c.failed.total > 0 {
		misses = append(misses, fmt.Errorf("%d documents failed", c.failed.total))
	}
	if c.faults.total > 0 {
		misses = append(misses, fmt.Errorf("rules were broken %d times", c.faults.total))
	}
	if c.operations.Load() > 0 && share < minTools {
		misses = append(misses, errors.New("too few operations became tools"))
	}
	return errors.Join(misses...)
}
