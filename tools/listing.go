package tools

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/search"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Kind is one of the four lists that a source has.
type Kind int

// The lists.
const (
	Tools Kind = iota
	Prompts
	Resources
	Templates
)

// Kinds holds the protocol's words for each list.
var Kinds = [...]struct {
	// Method lists it, Member holds it in the result, and Key identifies an entry.
	Method, Member, Key string
	// Capability declares it, and Changed announces a change.
	Capability, Changed string
}{
	Tools:     {wire.ListTools, "tools", "name", "tools", wire.ToolsChanged},
	Prompts:   {wire.ListPrompts, "prompts", "name", "prompts", wire.PromptsChanged},
	Resources: {wire.ListResources, "resources", "uri", "resources", wire.ResourcesChanged},
	Templates: {wire.ListTemplates, "resourceTemplates", "uriTemplate", "resources", wire.ResourcesChanged},
}

// KindSet is a set of lists.
type KindSet uint8

// AllKinds holds every list.
const AllKinds KindSet = 1<<len(Kinds) - 1

// Has reports whether the set holds a list.
func (s KindSet) Has(kind Kind) bool { return s&(1<<kind) != 0 }

// ChangedBy returns the lists that a notification says have changed.
func ChangedBy(method string) (set KindSet) {
	for kind := range Kinds {
		if Kinds[kind].Changed == method {
			set |= 1 << kind
		}
	}
	return set
}

// Offer is what a source says of itself, in its own words. It is stored as JSON.
type Offer struct {
	ServerInfo   wire.Value `json:"serverInfo,omitzero"`
	Capabilities wire.Value `json:"capabilities,omitzero"`
	Instructions string     `json:"instructions,omitzero"`
	// Lists is indexed by Kind.
	Lists [len(Kinds)][]wire.Value `json:"lists"`
}

// Declares reports whether the source has a capability.
func (o *Offer) Declares(capability string) bool {
	return wire.AsObject(o.Capabilities).Object(capability) != nil
}

// Item is one entry of a list, ready to be sent.
type Item struct {
	// Key is the source's own name, URI or template.
	Key string
	// Public is a tool's or a prompt's name on /mcp.
	Public string
	// Tool is nil in the other lists.
	Tool *Tool
	// encoded is the entry as /mcp usually lists it, for clients of each era. Its key ends at afterKey.
	encoded  [2][]byte
	afterKey int
	// warning names what was dropped, or what some clients refuse.
	warning string
}

// Tool is what the gate and the transports need to know of a tool.
type Tool struct {
	Name string
	// ReadOnly is set only if the tool declares it.
	ReadOnly bool
	// Destructive is declared too, or else guessed from the name.
	Destructive bool
	// NeedsApproval is set by the tool's source, before its listing is published.
	NeedsApproval bool
	// StandsIn is set for a listing's Fallback.
	StandsIn bool
	// Outdated is set if the source has another definition of it, which waits for review.
	Outdated bool
	Mirrored []wire.MirroredParam
}

// Append writes the entry under a key of the caller's choice.
func (i *Item) Append(dst []byte, kind Kind, key string, era wire.Era) []byte {
	if key == cmp.Or(i.Public, i.Key) {
		return append(dst, i.encoded[era]...)
	}
	return append(appendKey(dst, kind, key), i.encoded[era][i.afterKey:]...)
}

func appendKey(dst []byte, kind Kind, key string) []byte {
	return wire.AppendString(append(append(append(dst, `{"`...), Kinds[kind].Key...), `":`...), key)
}

// encode writes the entry with the members that follow its key.
func (i *Item) encode(kind Kind, members wire.Object) []byte {
	key := cmp.Or(i.Public, i.Key)
	text := appendKey(make([]byte, 0, len(`{"uriTemplate":""`)+len(key)+members.Size()), kind, key)
	if i.afterKey = len(text); len(members) == 0 {
		return append(text, '}')
	}
	text = members.Append(text)
	text[i.afterKey] = ','
	return text
}

// Listing is an Offer, checked and indexed. It does not change once it is built.
type Listing struct {
	Offer Offer
	Items [len(Kinds)][]*Item
	// Problems names the entries that were left out or that some clients will refuse.
	Problems []api.ListProblem
	// Fallback, if set before the listing is published, answers for every tool that it lacks.
	Fallback *Item

	byKey    [len(Kinds)]map[string]*Item
	byPublic [Prompts + 1]map[string]*Item
	patterns []uriPattern
	// size is about the length of each list, encoded.
	size [len(Kinds)]int
	// unreviewed is the listing that Reviewed made this one from, or nil.
	unreviewed *Listing
	// damage is why the stored lists could not be read, if so.
	damage error

	lists    joinedLists
	indexing sync.Once
	searched *search.Index
	// narrowed maps a toolset's id to the narrowing that it last made of this listing.
	narrowed sync.Map
}

// NewListing checks an offer. A malformed entry is left out, since a client that met it would drop the list.
func NewListing(slug string, offer Offer) *Listing {
	l := &Listing{Offer: offer, Problems: []api.ListProblem{}}
	for kind, entries := range offer.Lists {
		l.byKey[kind] = make(map[string]*Item, len(entries))
		if Kind(kind) <= Prompts {
			l.byPublic[kind] = make(map[string]*Item, len(entries))
		}
		for position, entry := range entries {
			definition := wire.AsObject(entry)
			item, err := NewItem(slug, Kind(kind), definition)
			if err == nil {
				err = l.Add(Kind(kind), item)
			}
			if err != nil {
				name := cmp.Or(definition.Text(Kinds[kind].Key), fmt.Sprintf("%s[%d]", Kinds[kind].Member, position))
				l.Problems = append(l.Problems, api.ListProblem{Name: name, Reason: err.Error(), LeftOut: true})
			}
		}
	}
	return l
}

// Find returns the entry with the source's own key, or nil.
func (l *Listing) Find(kind Kind, key string) *Item { return l.orFallback(kind, l.byKey[kind][key]) }

func (l *Listing) orFallback(kind Kind, found *Item) *Item {
	if found == nil && kind == Tools {
		return l.Fallback
	}
	return found
}

// NewItem checks an entry and encodes a copy of it.
func NewItem(slug string, kind Kind, definition wire.Object) (*Item, error) {
	definition, err := checkDefinition(kind, definition)
	if err != nil {
		return nil, err
	}
	item := &Item{Key: definition.Text(Kinds[kind].Key)}
	if kind <= Prompts {
		item.Public = PublicName(slug, item.Key)
	}
	definition = definition.Without(Kinds[kind].Key)
	if kind == Tools {
		if item.Tool, definition, item.warning, err = checkTool(item.Key, definition); err != nil {
			return nil, err
		}
	}
	item.encoded[wire.Stateless] = item.encode(kind, definition)
	item.encoded[wire.Handshake] = item.encoded[wire.Stateless]
	// Before 2026-07-28, an output schema had to describe an object.
	if output := definition.Object("outputSchema"); output != nil && output.Text("type") != "object" {
		item.encoded[wire.Handshake] = item.encode(kind, definition.Without("outputSchema"))
	}
	return item, nil
}

// Add lists an entry. It is for building a listing that is not yet published.
func (l *Listing) Add(kind Kind, item *Item) error {
	if l.byKey[kind][item.Key] != nil || kind <= Prompts && l.byPublic[kind][item.Public] != nil {
		return errors.New("an earlier entry has the same name")
	} else if item.warning != "" {
		l.Problems = append(l.Problems, api.ListProblem{Name: item.Key, Reason: item.warning})
	}
	l.index(kind, item)
	return nil
}

func (l *Listing) index(kind Kind, item *Item) {
	l.Items[kind] = append(l.Items[kind], item)
	l.size[kind] += len(item.encoded[wire.Stateless]) + 1
	l.byKey[kind][item.Key] = item
	if kind <= Prompts {
		l.byPublic[kind][item.Public] = item
	} else if kind == Templates {
		l.patterns = append(l.patterns, newURIPattern(item.Key))
	}
}
