// Package logbook reads the call log: by pages, as an export, and as it is written.
//
// The table has no index but its ids, so that calls stay cheap. Each step of a read therefore searches a
// bounded number of rows, and holds a database connection only for that step.
package logbook

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

const (
	defaultPage = 100
	maxPage     = 1000
	// pageScan is how many rows one page may search.
	pageScan = 50_000
	// exportStep is how many rows an export searches, and so holds, at a time.
	exportStep = 2000
)

// Book reads the log. Every field is required. It is safe for concurrent use.
type Book struct {
	Store   *store.Store
	Catalog *tools.Catalog
	Log     *tools.CallLog
}

// Filter chooses rows. All three operations take the same filters, and the export takes nothing else.
type Filter = api.ExportLogsParams

// Page returns the newest rows from a cursor on, which may be empty. A limit of zero means the default.
func (b Book) Page(ctx context.Context, caller *tools.Caller, filter Filter, cursor string, limit int) (api.LogPage, error) {
	search := store.CallSearch{IDRange: span(filter), Limit: min(cmp.Or(limit, defaultPage), maxPage), Scan: pageScan}
	if cursor != "" {
		before, err := parseCursor(pageCursor, cursor)
		if err != nil {
			return api.LogPage{}, err
		}
		search.To = min(search.To, before)
	}
	// The position comes first: a row that is written meanwhile may then be seen twice, but is not missed.
	position, err := b.Position(ctx, "")
	if err != nil {
		return api.LogPage{}, err
	}
	page := api.LogPage{Success: true, FollowCursor: position.String()}
	var rest store.IDRange
	if page.Data, rest, err = b.search(ctx, caller, filter, search); !rest.Empty() {
		page.NextCursor = pageCursor + strconv.FormatInt(rest.To, 10)
	}
	return page, err
}

// Export gives emit the rows that started before it did, oldest first. Emit is called after each step, even
// with no rows, and its error ends the export.
func (b Book) Export(ctx context.Context, caller *tools.Caller, filter Filter, emit func([]api.LogEntry) error) error {
	b.Log.Sync()
	search := store.CallSearch{IDRange: span(filter), OldestFirst: true, Limit: exportStep, Scan: exportStep}
	search.To = min(search.To, store.CallID(time.Now().Add(time.Microsecond)))
	for !search.Empty() {
		entries, rest, err := b.search(ctx, caller, filter, search)
		if err == nil {
			err = emit(entries)
		}
		if err != nil {
			return err
		}
		search.IDRange = rest
	}
	return nil
}

func (b Book) search(ctx context.Context, caller *tools.Caller, filter Filter, search store.CallSearch) (_ []api.LogEntry, _ store.IDRange, err error) {
	if search.CallFilter, err = b.narrow(ctx, *caller, filter); err != nil {
		return nil, store.IDRange{}, err
	}
	rows, rest, err := b.Store.SearchCalls(ctx, search)
	if err != nil {
		return nil, rest, err
	}
	entries, err := b.present(ctx, rows)
	return entries, rest, err
}

// narrow limits a filter to what the caller may see. It reads their rights anew, since a stream outlasts a demotion.
func (b Book) narrow(ctx context.Context, caller tools.Caller, filter Filter) (store.CallFilter, error) {
	if err := caller.ReadRights(ctx, b.Store); errors.Is(err, store.ErrNotFound) {
		return store.CallFilter{}, tools.Errorf(tools.CodeForbidden, "you have left the organization of this credential")
	} else if err != nil {
		return store.CallFilter{}, err
	}
	chosen := store.CallFilter{
		User: optional.Value(filter.User), Tool: optional.Value(filter.Tool), Outcome: optional.Value(filter.Outcome),
		Action: optional.Value(filter.Action), Via: optional.Value(filter.Via), OwnerID: optional.Value(filter.OrganizationID),
	}
	if source := optional.Value(filter.Source); source != "" {
		chosen.SourceIDs = append(b.Catalog.WithSlug(source), source)
	}
	if entry, item, err := b.Catalog.Resolve(&caller, "", chosen.Tool); err == nil && chosen.SourceIDs == nil && entry.Slug != "" && !item.Tool.StandsIn {
		chosen.SourceIDs, chosen.Tool = []string{entry.ID}, item.Key
	}
	if chosen.Outcome != "" && !slices.Contains(tools.Outcomes, chosen.Outcome) {
		return chosen, tools.Invalid("outcome", "must be one of "+strings.Join(tools.Outcomes, ", "))
	}
	if !caller.Operator {
		chosen.Viewer = caller.UserID
		chosen.Manages = slices.DeleteFunc(slices.Collect(maps.Keys(caller.Roles)), func(id string) bool { return !caller.Manages(tools.Owner(id)) })
	}
	return chosen, nil
}

// span returns the ids of a filter's times.
func span(filter Filter) store.IDRange {
	idAt := func(at *time.Time, absent int64) int64 {
		switch {
		case at == nil:
			return absent
		case at.Year() < 1970:
			return 0
		case at.Year() > 2200: // Ids overflow some decades later.
			return math.MaxInt64
		}
		return store.CallID(*at)
	}
	return store.IDRange{From: idAt(filter.Since, 0), To: idAt(filter.Until, math.MaxInt64)}
}

func (b Book) present(ctx context.Context, rows []store.Call) ([]api.LogEntry, error) {
	users := map[string]bool{}
	for _, row := range rows {
		users[row.UserID] = true
	}
	names, err := b.Store.Names(ctx, slices.Collect(maps.Keys(users)))
	return tools.Map(rows, func(row store.Call) api.LogEntry {
		entry := api.LogEntry{
			ID: strconv.FormatInt(row.ID, 10), StartedAt: time.UnixMicro(row.StartedUs).UTC(), DurationUs: row.DurationUs,
			UserID: row.UserID, UserName: names[row.UserID], CredentialID: row.CredentialID, OrganizationID: row.OwnerID,
			Via: row.Via, Action: row.Action, Outcome: row.Outcome,
			SourceID: row.SourceID, SourceSlug: b.Catalog.SlugOf(row.SourceID), Tool: row.Tool, TargetID: row.TargetID,
		}
		if row.Action == tools.ActionChange {
			entry.Tool, entry.Operation = "", row.Tool
		}
		return entry
	}), err
}
