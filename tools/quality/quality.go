// Package quality scores MCP servers and REST APIs from evidence: their tools' definitions, a probe, the call log
// and GitHub. What a request only claims counts for nothing, and a dimension without evidence is neutral.
package quality

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/directory/github"
	"github.com/toolyard-mcp/toolyard/tools/upstream"
)

const (
	probesPerUser  = 16
	batchesPerUser = 4
	// batchWidth is how many servers of one request are worked on at once.
	batchWidth = 8
	// scannedRows is how far back uptime looks, since the log has no index by source.
	scannedRows = 200_000
)

// Timing holds the limits that tests shorten. A zero field means its default.
type Timing struct {
	// Probe bounds one probe. The default is 10 s.
	Probe time.Duration
	// Batch is the time after which a request starts no more probes, look-ups or checks of tools. The default is 30 s.
	Batch time.Duration
}

// Config is what a Judge works with.
type Config struct {
	Timing
	Store   *store.Store
	Catalog *tools.Catalog
	Log     *tools.CallLog
	Servers *upstream.Registry
	GitHub  *github.Client
}

// Judge probes and scores. It is safe for concurrent use.
type Judge struct {
	config          Config
	probes, batches tools.Slots
}

// New returns a judge.
func New(config Config) *Judge {
	config.Probe, config.Batch = cmp.Or(config.Probe, 10*time.Second), cmp.Or(config.Batch, 30*time.Second)
	return &Judge{
		config: config,
		probes: tools.Slots{What: "probes", Limit: probesPerUser}, batches: tools.Slots{What: "requests for scores", Limit: batchesPerUser},
	}
}

// Probe speaks MCP to a URL.
func (j *Judge) Probe(ctx context.Context, caller *tools.Caller, endpointURL string) (api.EndpointHealth, error) {
	release, err := j.probes.Take(caller)
	if err != nil {
		return api.EndpointHealth{}, err
	}
	defer release()
	seen, err := j.config.Servers.Probe(ctx, caller, endpointURL, j.config.Probe)
	return seen.EndpointHealth, err
}

// Score returns a score for each subject. What is wrong with one is a finding, and fails no other.
func (j *Judge) Score(ctx context.Context, caller *tools.Caller, subjects []api.QualitySubject) ([]api.Quality, error) {
	release, err := j.batches.Take(caller)
	if err != nil {
		return nil, err
	}
	defer release()
	entries := tools.Map(subjects, func(subject api.QualitySubject) *tools.Entry {
		entry, _ := j.config.Catalog.Find(caller, subject.ID) // Someone else's id is scored as an unknown one is.
		return entry
	})
	counts, err := j.countCalls(ctx, entries)
	if err != nil {
		return nil, err
	}
	scores, deadline := make([]api.Quality, len(subjects)), time.Now().Add(j.config.Batch)
	var all errgroup.Group
	all.SetLimit(batchWidth)
	for i, subject := range subjects {
		all.Go(func() error {
			t := trial{config: &j.config, caller: caller, subject: subject, entry: entries[i], deadline: deadline}
			scores[i] = t.run(ctx, counts[subject.ID])
			return ctx.Err()
		})
	}
	return scores, all.Wait()
}

// countCalls reads the log once for all of a request's sources. Some entries may be nil.
func (j *Judge) countCalls(ctx context.Context, entries []*tools.Entry) (map[string]callCount, error) {
	var ids []string
	for _, entry := range entries {
		if entry != nil {
			ids = append(ids, entry.ID)
		}
	}
	if ids == nil {
		return nil, nil
	}
	j.config.Log.Sync()
	rows, err := j.config.Store.CountOutcomes(ctx, ids, scannedRows)
	counts := map[string]callCount{}
	for _, row := range rows {
		count := counts[row.SourceID]
		switch row.Outcome {
		case tools.OutcomeOK, tools.OutcomeToolError, tools.OutcomeInputRequired:
			count.answered += row.Calls
		case tools.OutcomeFailed, tools.OutcomeTimeout:
			count.lost += row.Calls
		}
		counts[row.SourceID] = count
	}
	return counts, err
}
