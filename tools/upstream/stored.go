package upstream

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// newServer returns a server, and the entry that stands for it in the catalog until it changes.
func newServer(registry *Registry, record store.Server, reviews store.SealedReviews) (*Server, *tools.Entry) {
	s := &Server{registry: registry, enabled: record.Enabled, lanes: map[laneKey]*lane{}, conns: map[*conn]chan struct{}{}}
	s.changing.server = s
	s.record.Store(&record)
	first := tools.Entry{
		ID: record.ID, Slug: record.Slug, Owner: ownerOf(&record), Source: s, Approval: approvalRules(&record), Settings: settingsOf(&record),
		Connected: record.Enabled, MaxInFlight: maxInFlight(&record),
	}
	listed := &stored{about: sync.OnceValue(func() *tools.Offer { return withoutLists(record.Listing) })}
	s.decode = sync.OnceValue(func() (err error) {
		listed.entry, err = s.decodeStored(first, reviews)
		s.published.Store(listed.entry)
		return err
	})
	waiting := first
	waiting.Stored, waiting.UserListings, listed.decode = listed, map[string]*tools.Listing{}, s.decode
	for _, kept := range registry.vault.All(record.ID) {
		waiting.UserListings[kept.UserID], listed.about = nil, nil
	}
	return s, &waiting
}

// current returns the server's entry.
func (s *Server) current() *tools.Entry {
	_ = s.decode() // The entry's listing tells.
	return s.published.Load()
}

// reviewOf returns the review of a user's own list, or with "" that of the shared one.
func (s *Server) reviewOf(user string) review {
	_ = s.decode() // Damaged reviews have nothing that waits.
	return s.reviews.of(user)
}

// decodeStored takes in the reviews, and gives an entry what they accept of the stored lists.
func (s *Server) decodeStored(entry tools.Entry, reviews store.SealedReviews) (*tools.Entry, error) {
	record := s.record.Load()
	var offer tools.Offer
	_, err := s.takeReviews(reviews)
	if err == nil && len(record.Listing) > 0 {
		offer, err = store.Decode[tools.Offer](record.Listing)
	}
	if err != nil {
		err = fmt.Errorf("the stored lists of %s cannot be read, so it must be removed and added again: %w", record.Slug, err)
		s.registry.logger.Error("a server is damaged", "error", err)
		entry.Listing = tools.Unreadable(err)
		return &entry, err
	}
	if entry.Listing, entry.UserListings = sharedListing(record, offer), s.keptListings(record); len(record.Listing) > 0 {
		entry.Listing = s.accepted("", entry.Listing)
	}
	return &entry, nil
}

// stored implements tools.Stored.
type stored struct {
	decode func() error
	// entry may be read after decode.
	entry *tools.Entry
	// about is nil if users have lists of their own.
	about func() *tools.Offer
}

func (st *stored) ListingFor(userID string) *tools.Listing {
	_ = st.decode() // The listing tells.
	return st.entry.ListingFor(userID)
}

func (st *stored) OfferFor(userID string) *tools.Offer {
	if st.about != nil && st.about() != nil {
		return st.about()
	}
	return &st.ListingFor(userID).Offer
}

// Tool finds none, since a call has its server's lists read and compared in any case.
func (*stored) Tool(string, bool) *tools.Item { return nil }

// listsMember begins the last member of an encoded offer.
const listsMember = `,"lists":`

// packOffer returns an encoded offer as it is stored. Only the lists are compressed, so withoutLists is quick.
func packOffer(text []byte) []byte {
	return store.Pack(text, bytes.Index(text, []byte(listsMember))+len(listsMember))
}

// withoutLists decodes a stored offer up to its lists. It returns nil if it cannot: a cut at
// a member of that name deeper down leaves no valid JSON.
func withoutLists(text []byte) (offer *tools.Offer) {
	start, _, _ := bytes.Cut(text, []byte(listsMember))
	if json.Unmarshal(append(bytes.Clone(start), '}'), &offer, wire.Lenient) != nil {
		return nil
	}
	return offer
}

// Warm decodes the stored lists that no one has needed yet, and brings their reviews up to date.
func (r *Registry) Warm(stop <-chan struct{}) {
	for _, s := range r.all() {
		select {
		case <-stop:
			return
		default:
			s.changing.Lock() // Taking it does the work.
			s.changing.Unlock()
		}
	}
}
