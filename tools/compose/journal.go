package compose

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/telemetry"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// The states of runs and steps.
const (
	running   = api.CompositionStatusRUNNING
	waiting   = api.CompositionStatusWAITING
	succeeded = api.CompositionStatusSUCCEEDED
	failed    = api.CompositionStatusFAILED
	cancelled = api.CompositionStatusCANCELLED
	skipped   = api.CompositionStatusSKIPPED
	unknown   = api.CompositionStatusUNKNOWN
)

// saveAfter is how long a step may wait for a write, a pause or the end to take it to disk.
const saveAfter = 200 * time.Millisecond

type step = api.CompositionStep

// stepKey names a node's step, or with an index from 0, that of one item.
type stepKey struct {
	nodeID string
	index  int
}

const wholeNode = -1

func keyOf(s step) stepKey {
	if s.Index == nil {
		return stepKey{s.NodeID, wholeNode}
	}
	return stepKey{s.NodeID, *s.Index}
}

func sizeOf(s step) int { return len(s.Arguments) + len(s.Items) + len(s.Value) + len(s.Error) }

// page is one addition to a run's journal. A step replaces the same step of an earlier page.
type page struct {
	Start *start `json:"start,omitzero"`
	// Graph is on the first page, unless that is also the last.
	Graph  *frozen `json:"graph,omitzero"`
	Steps  []step  `json:"steps"`
	Ending *ending `json:"ending,omitzero"`
}

// start is what a run needs, beside its row and its graph, to go on after a restart.
type start struct {
	Input        wire.Value `json:"input"`
	CredentialID string     `json:"credentialId"`
	ToolsetID    string     `json:"toolsetId,omitzero"`
	NoHosts      bool       `json:"noHosts,omitzero"`
	IsProgram    bool       `json:"isProgram,omitzero"`
	// Key is set for a client's call of the tool, which the client may repeat.
	Key callKey `json:"key,omitzero"`
	// Trace is that of the call which began the run. Its nodes' calls belong to it.
	Trace telemetry.Trace `json:"trace,omitzero"`
}

type ending struct {
	Status api.CompositionStatus `json:"status"`
	Output wire.Value            `json:"output,omitzero"`
	Error  string                `json:"error,omitzero"`
	// Note says why a run that succeeded has no output.
	Note string `json:"note,omitzero"`
	// nodeID names the node that failed, if one did.
	nodeID string
}

// history is what a journal says.
type history struct {
	record store.CompositionRun
	start  start
	steps  map[stepKey]step
	// ending is nil until the run's outcome is settled.
	ending *ending
	pages  int
}

func (g *Registry) readJournal(ctx context.Context, id string) (h history, graph *frozen, err error) {
	var journal [][]byte
	h.record, journal, err = g.Store.CompositionRun(ctx, id)
	h.steps, h.pages = map[stepKey]step{}, len(journal)
	for i := 0; err == nil && i < len(journal); i++ {
		var read page
		if err = json.Unmarshal(journal[i], &read, wire.Lenient); read.Start != nil {
			h.start, graph = *read.Start, read.Graph
		}
		for _, s := range read.Steps {
			h.steps[keyOf(s)] = s
		}
		h.ending = read.Ending
	}
	return h, graph, err
}

func summary(record store.CompositionRun) api.CompositionRun {
	return api.CompositionRun{
		ID: record.ID, CompositionID: record.CompositionID, Version: record.Version,
		Status: api.CompositionStatus(record.Status), StartedAt: record.StartedAt, FinishedAt: record.FinishedAt,
	}
}

func (h *history) present() api.CompositionRun {
	shown := summary(h.record)
	if shown.Input = api.RawObject(h.start.Input); shown.FinishedAt != nil {
		shown.Output, shown.Error, shown.Note = api.RawValue(h.ending.Output), h.ending.Error, h.ending.Note
	}
	shown.Trace = slices.SortedFunc(maps.Values(h.steps), func(a, b step) int {
		return cmp.Or(a.StartedAt.Compare(b.StartedAt), cmp.Compare(a.NodeID, b.NodeID), cmp.Compare(keyOf(a).index, keyOf(b).index))
	})
	return shown
}

// stepAt returns a step as the journal has it, or else a new one.
func (r *run) stepAt(nodeID string, index int) step {
	r.mu.Lock()
	defer r.mu.Unlock()
	s, known := r.steps[stepKey{nodeID, index}]
	if !known {
		if s = (step{NodeID: nodeID, StartedAt: store.Now()}); index != wholeNode {
			s.Index = &index
		}
	}
	return s
}

var errLongTrace = errors.New("the run's arguments and values are together larger than the limit of 16 MiB")

// note gives a step a status. It is on disk after the next save.
func (r *run) note(s *step, status api.CompositionStatus) error {
	s.Status, s.DurationMs = status, float64(time.Since(s.StartedAt).Microseconds())/1000
	key := keyOf(*s)
	r.mu.Lock()
	defer r.mu.Unlock()
	growth := sizeOf(*s) - sizeOf(r.steps[key])
	if r.size+growth > maxTrace && (status == running || status == succeeded) {
		s.Arguments, s.Items, s.Value = r.steps[key].Arguments, nil, nil
		return errLongTrace
	}
	if r.steps[key], r.size = *s, r.size+growth; len(r.unsaved) == 0 {
		r.saver.Reset(saveAfter)
	}
	r.unsaved[key] = true
	return nil
}

// save returns once every step is on disk. Nodes that wait for it at the same time share one commit.
func (r *run) save() error { return r.flush(false) }

// stage is save for a step that goes to the gate next, whose own commit of the write makes both durable.
func (r *run) stage() error { return r.flush(true) }

func (r *run) flush(staged bool) error {
	r.saving.Lock()
	defer r.saving.Unlock()
	r.mu.Lock()
	record := r.record
	r.mu.Unlock()
	if record.FinishedAt != nil {
		return nil
	}
	return r.addPage(record, nil, staged)
}

var errUnsaved = errors.New("the run cannot be stored; the gateway's log has the cause")

// addPage needs r.saving. After one failure nothing is stored but the end, so no write goes out unrecorded.
func (r *run) addPage(record store.CompositionRun, end *ending, staged bool) error {
	next := page{Ending: end}
	r.mu.Lock()
	if r.saver.Stop(); r.isBroken {
		next.Steps = slices.Collect(maps.Values(r.steps))
	} else {
		for key := range r.unsaved {
			next.Steps = append(next.Steps, r.steps[key])
		}
	}
	clear(r.unsaved)
	r.mu.Unlock()
	switch {
	case r.isDiscarded.Load(), r.isBroken && end == nil:
		return errUnsaved
	case r.pages == 0:
		if next.Start = &r.start; end == nil {
			next.Graph = &r.version.frozen
		}
	case next.Steps == nil && end == nil:
		return nil
	}
	text, err := json.Marshal(next, wire.ModelOptions)
	if err == nil && staged {
		err = r.registry.Store.StageRunPage(context.Background(), record, r.pages, text)
	} else if err == nil {
		err = r.registry.Store.SaveRunPage(context.Background(), record, r.pages, text, keptRuns)
	}
	if err != nil {
		r.isBroken = true
		r.registry.Logger.Error("a run cannot be stored", "run", record.ID, "error", err)
		return errUnsaved
	}
	r.pages++
	return nil
}
