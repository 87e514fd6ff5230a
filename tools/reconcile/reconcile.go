// Package reconcile is what each kind of entry needs in order to say how it differs from a configuration.
package reconcile

import (
	"context"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Scope is the one owner whose entries a configuration describes. The caller manages them.
type Scope struct {
	Caller *tools.Caller
	// OrganizationID is empty for the caller's personal entries.
	OrganizationID string
}

// Owner returns the user or the organization.
func (s Scope) Owner() tools.Owner {
	return tools.OwnerOf(s.Caller.UserID, optional.Of(s.OrganizationID))
}

// Target is the entry that a plan is for.
type Target struct {
	Scope
	Slug string
	// ID is empty if the entry does not exist yet.
	ID string
	// Secrets are texts in the wanted entry that must not be shown, whatever they look like.
	Secrets []string
}

// Plan says how an entry comes to match. Making one changes nothing.
type Plan struct {
	Changes []api.FieldChange
	Effect  string
	// Do carries it out, and returns the entry's id if it has one by then. With no Changes it may be nil, and
	// otherwise restarts nothing that works.
	Do func(context.Context) (id string, err error)
}

// Warning is an error of Do that leaves the entry as it was wanted.
type Warning struct{ error }

// Warn returns a Warning, or nil for nil.
func Warn(err error) error {
	if err == nil {
		return nil
	}
	return Warning{err}
}

func (w Warning) Unwrap() error { return w.error }

// ErrSlugTaken is for a new entry whose slug is another's.
var ErrSlugTaken = tools.Errorf(tools.CodeConflict, "this slug is taken by an entry of another kind or owner")

// NotStored is the problem of a field whose mask stands for nothing.
const NotStored = "has a variable that is not set, and no stored secret can stand in: it is new, or its text or origin has changed"

// Unless returns a field that is absent if the value is the default.
func Unless[T comparable](value, standard T) *T {
	if value == standard {
		return nil
	}
	return &value
}

// Side is an entry as it is, or as it is wanted. Masked has the shape of Plain, with secrets hidden.
type Side[Entry any] struct{ Plain, Masked Entry }

// Compare returns the fields that differ, with their masked values. Objects are compared member by member,
// and lists whole.
func Compare[Entry any](before, after Side[Entry]) []api.FieldChange {
	encode := func(side Side[Entry]) Side[wire.Value] {
		return Side[wire.Value]{wire.Marshal(side.Plain), wire.Marshal(side.Masked)}
	}
	return compare("", encode(before), encode(after))
}

// ComparePlain is Compare for entries that hold no secret.
func ComparePlain[Entry any](before, after Entry) []api.FieldChange {
	return Compare(Side[Entry]{before, before}, Side[Entry]{after, after})
}

func compare(path string, before, after Side[wire.Value]) (changes []api.FieldChange) {
	if wire.Equivalent(before.Plain, after.Plain) {
		return nil
	}
	opens := func(value wire.Value) bool { return value == nil || value.Kind() == '{' }
	if opens(before.Plain) && opens(after.Plain) {
		old, wanted := membersOf(before), membersOf(after)
		var names []string
		for _, member := range slices.Concat(wire.AsObject(after.Plain), wire.AsObject(before.Plain)) {
			names = append(names, member.Name)
		}
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			changes = append(changes, compare(path+"."+name, old[name], wanted[name])...)
		}
	}
	if changes == nil {
		return []api.FieldChange{{Field: strings.TrimPrefix(path, "."), From: api.RawValue(before.Masked), To: api.RawValue(after.Masked)}}
	}
	return changes
}

func membersOf(side Side[wire.Value]) map[string]Side[wire.Value] {
	members := map[string]Side[wire.Value]{}
	for _, member := range wire.AsObject(side.Plain) {
		members[member.Name] = Side[wire.Value]{Plain: member.Value}
	}
	for _, member := range wire.AsObject(side.Masked) {
		members[member.Name] = Side[wire.Value]{members[member.Name].Plain, member.Value}
	}
	return members
}

// Additions returns the fields of a new entry that holds no secret.
func Additions[Entry any](entry Entry) []api.FieldChange {
	encoded := wire.Marshal(entry)
	return compare("", Side[wire.Value]{}, Side[wire.Value]{encoded, encoded})
}
