package mirror

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Record is a stored entry: what replies show, and what else its source's client keeps of it.
type Record[Shown, Own any] struct {
	Shown Shown `json:"shown"`
	Own   Own   `json:"own,omitzero"`
}

// View is a list's copy at one moment. It does not change.
type View struct {
	Rows  []Row
	State api.SourceState
	list  *List
	copy  store.Mirror
}

// Version is equal for views with the same rows.
type Version struct {
	name                string
	generation, entries int
}

// Version identifies the view's rows.
func (v *View) Version() Version { return Version{v.copy.Name, v.copy.Generation, v.copy.Entries} }

// load reads the rows that an older view of the list lacks.
func (v *View) load(ctx context.Context, old *View) error {
	if old != nil && old.copy.Generation == v.copy.Generation {
		v.Rows = old.Rows
	}
	if len(v.Rows) == v.copy.Entries {
		return nil
	}
	v.Rows = slices.Grow(v.Rows, v.copy.Entries-len(v.Rows))
	return v.list.db.MirrorSummaries(ctx, v.copy, len(v.Rows), func(summary []byte) error {
		v.Rows = append(v.Rows, Row{})
		return json.Unmarshal(summary, &v.Rows[len(v.Rows)-1], wire.Lenient)
	})
}

// Find returns the position of the row with an id, or -1.
func (v *View) Find(id string) int {
	return slices.IndexFunc(v.Rows, func(row Row) bool { return row.ID == id })
}

// Read returns the records of the rows at some positions. A part that is not wanted is given as struct{}.
func Read[Shown, Own any](ctx context.Context, v *View, positions ...int) ([]Record[Shown, Own], error) {
	records := make([]Record[Shown, Own], 0, len(positions))
	for some := range slices.Chunk(positions, batch) {
		entries, err := v.list.db.MirrorEntries(ctx, v.copy, some)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			records = append(records, Record[Shown, Own]{})
			if err := json.Unmarshal(entry.Body, &records[len(records)-1], wire.Lenient); err != nil {
				return nil, err
			}
		}
	}
	return records, nil
}
