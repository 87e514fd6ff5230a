package tools

import (
	"cmp"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Definition returns a tool as clients get it, under the source's own name.
func (i *Item) Definition() wire.Value { return i.Append(nil, Tools, i.Key, wire.Stateless) }

// Reviewed returns the listing with some tools held back: each has the given definition in place of its own,
// or with nil is left out. With none held, that is the listing itself.
func (l *Listing) Reviewed(slug string, held map[string]wire.Value) *Listing {
	if len(held) == 0 {
		return l
	}
	offer := l.Offer
	offer.Lists[Tools] = nil
	for _, item := range l.Items[Tools] {
		if definition, isHeld := held[item.Key]; !isHeld {
			offer.Lists[Tools] = append(offer.Lists[Tools], item.Definition())
		} else if definition != nil {
			offer.Lists[Tools] = append(offer.Lists[Tools], definition)
		}
	}
	reviewed := NewListing(slug, offer)
	reviewed.Problems, reviewed.unreviewed = l.Problems, l
	for _, item := range reviewed.Items[Tools] {
		item.Tool.Outdated = held[item.Key] != nil
	}
	return reviewed
}

// Unreviewed returns the lists as the source has them now. They are not for clients.
func (l *Listing) Unreviewed() *Listing { return cmp.Or(l.unreviewed, l) }

// MissingTool is the error for a tool that Find does not return.
func (l *Listing) MissingTool(key string) *Error { return l.missing(Tools, key, true) }

// missing explains a name that the listing lacks, which is the source's own or else the one on /mcp.
func (l *Listing) missing(kind Kind, name string, isOwnName bool) *Error {
	if l.damage != nil {
		return Errorf(CodeInternal, "%v", l.damage)
	}
	offered := l.Unreviewed().byPublic[Tools]
	if isOwnName {
		offered = l.Unreviewed().byKey[Tools]
	}
	if kind != Tools || offered[name] == nil {
		return Unknown(kind, name)
	}
	return Errorf(CodeNotFound, "the tool %.200q is new, and an update waits for review before it can be called", name).WithHint("Run: toolyard updates")
}
