package rest

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/rest/operation"
	"github.com/toolyard-mcp/toolyard/tools/rest/schema"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// batchSize is how many endpoints are stored together. A call soon after a start decodes only its own batch.
const batchSize = 128

// index is stored before the batches. It has each endpoint's tool under both of its names.
type index struct {
	Own    []string `json:"own"`
	Public []string `json:"public"`
}

// pieces returns a toolset's index and batches, to be stored.
func (t *toolset) pieces() []store.Packed {
	batches := slices.Collect(slices.Chunk(t.endpoints, batchSize))
	pieces := make([]store.Packed, 1+len(batches))
	pieces[0] = store.Pack(wire.Marshal(index{t.names, tools.Map(t.endpoints, func(e api.Endpoint) string { return e.PublicName })}), 0)
	_ = tools.InParallel(len(batches), func(i int) error { // None fails.
		pieces[1+i] = store.Pack(wire.Marshal(batches[i]), 0)
		return nil
	})
	return pieces
}

// packed is the pieces as they were read.
type packed struct {
	index   func() (index, error)
	batches []store.Packed
	// built maps a tool's own name to its *builtTool.
	built sync.Map
}

type builtTool struct {
	tool *tool
	item *tools.Item
}

// stored is a toolset that is built at first need. It implements tools.Stored.
type stored struct {
	slug  string
	slots []operation.Slot
	// whole has no endpoints if it comes with an error.
	whole func() (*toolset, error)
	// packed is nil once the whole is built.
	packed atomic.Pointer[packed]
}

// alreadyBuilt returns a stored that has nothing left to do.
func alreadyBuilt(t *toolset) *stored {
	return &stored{whole: func() (*toolset, error) { return t, nil }}
}

func newStored(slug string, slots []operation.Slot, pieces []store.Packed) *stored {
	st := &stored{slug: slug, slots: slots}
	names := pieces[0]
	st.packed.Store(&packed{index: sync.OnceValues(func() (index, error) { return store.Decode[index](names) }), batches: pieces[1:]})
	st.whole = sync.OnceValues(func() (*toolset, error) {
		defer st.packed.Store(nil)
		t, err := st.build(st.packed.Load())
		if err != nil {
			err = tools.Errorf(tools.CodeConflict, "the stored endpoints of %s cannot be read, so it must be removed and added again: %v", slug, err)
			t = &toolset{listing: tools.Unreadable(err)}
		}
		return t, err
	})
	return st
}

func (st *stored) build(from *packed) (*toolset, error) {
	names, err := from.index()
	if err != nil {
		return nil, err
	}
	batches := make([][]api.Endpoint, len(from.batches))
	err = tools.InParallel(len(batches), func(i int) (err error) {
		batches[i], err = store.Decode[[]api.Endpoint](from.batches[i])
		return err
	})
	endpoints := slices.Concat(batches...)
	if err != nil {
		return nil, err
	} else if len(endpoints) != len(names.Own) {
		return nil, errors.New("some are missing")
	}
	t, _, err := newToolset(st.slug, endpoints, names.Own, st.slots, func(int, int) {})
	return t, err
}

// toolset returns the whole. A failure shows in its listing.
func (st *stored) toolset() *toolset {
	t, _ := st.whole()
	return t
}

// named returns the tool that an item of this version stands for.
func (st *stored) named(name string) (*tool, error) {
	if built := st.buildOne(name, true); built != nil {
		return built.tool, nil
	}
	t, err := st.whole()
	return t.byName[name], err
}

// buildOne returns nil if the whole is built, or is needed to say what is wrong.
func (st *stored) buildOne(name string, isOwnName bool) *builtTool {
	from := st.packed.Load()
	if from == nil {
		return nil
	}
	names, err := from.index()
	among := names.Public
	if isOwnName {
		among = names.Own
	}
	i := slices.Index(among, name)
	if err != nil || i < 0 || i/batchSize >= len(from.batches) {
		return nil
	} else if built, known := from.built.Load(names.Own[i]); known {
		return built.(*builtTool)
	}
	batch, err := store.Decode[[]api.Endpoint](from.batches[i/batchSize])
	if err != nil || i%batchSize >= len(batch) || !*batch[i%batchSize].Enabled {
		return nil
	}
	e := batch[i%batchSize]
	item, _, err := newItem(st.slug, &e, names.Own[i], st.slots, new(schema.Standalone))
	if err != nil {
		return nil
	}
	built := &builtTool{newTool(&e, names.Own[i], st.slots), item}
	from.built.Store(names.Own[i], built)
	return built
}

func (st *stored) ListingFor(string) *tools.Listing { return st.toolset().listing }

func (*stored) OfferFor(string) *tools.Offer { return new(tools.Offer) }

func (st *stored) Tool(name string, isOwnName bool) *tools.Item {
	if built := st.buildOne(name, isOwnName); built != nil {
		return built.item
	}
	return nil
}

// Warm builds the stored integrations' tools that no one has needed yet.
func (r *Registry) Warm(stop <-chan struct{}) (err error) {
	for _, n := range r.all() {
		select {
		case <-stop:
			return err
		default:
			_, failure := n.tools.whole()
			err = errors.Join(err, failure)
		}
	}
	return err
}
