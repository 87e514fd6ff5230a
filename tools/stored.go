package tools

import "github.com/toolyard-mcp/toolyard/gen/api"

// Stored is a source's lists as a start found them in the database. Building them is slow, so it waits until
// someone needs them. The methods are safe for concurrent use, and never wait for the database or the source.
type Stored interface {
	// ListingFor builds the lists, unless that has been done.
	ListingFor(userID string) *Listing
	// OfferFor returns at least what the source says beside its lists.
	OfferFor(userID string) *Offer
	// Tool returns a tool by its own name or else by that on /mcp. Nil leaves the answer to the listing.
	Tool(name string, isOwnName bool) *Item
}

// Unreadable returns the listing of a source whose stored lists are damaged.
func Unreadable(err error) *Listing {
	l := NewListing("", Offer{})
	l.Problems = append(l.Problems, api.ListProblem{Name: "everything", Reason: err.Error(), LeftOut: true})
	l.damage = err
	return l
}

// Listed is a source with its lists as one caller sees them.
type Listed struct {
	Entry *Entry
	// listing is nil if it is the entry's for the user.
	listing *Listing
	user    string
}

// Listing returns the lists, which may have to be built.
func (l Listed) Listing() *Listing {
	if l.listing != nil {
		return l.listing
	}
	return l.Entry.ListingFor(l.user)
}

// Offer returns what the source says of itself. It may lack the lists.
func (l Listed) Offer() *Offer {
	if l.listing == nil && l.Entry.Stored != nil {
		return l.Entry.Stored.OfferFor(l.user)
	}
	return &l.Listing().Offer
}

// find returns a tool or a prompt by its own name or else by that on /mcp.
func (l Listed) find(kind Kind, name string, isOwnName bool) (*Entry, *Item, error) {
	if kind == Tools && l.listing == nil && l.Entry.Stored != nil {
		if item := l.Entry.Stored.Tool(name, isOwnName); item != nil {
			return l.Entry, item, nil
		}
	}
	listing := l.Listing()
	byName := listing.byPublic[kind]
	if isOwnName {
		byName = listing.byKey[kind]
	}
	if item := listing.orFallback(kind, byName[name]); item != nil {
		return l.Entry, item, nil
	}
	return nil, nil, listing.missing(kind, name, isOwnName)
}
