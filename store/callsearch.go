package store

import (
	"context"
	"strings"

	"gorm.io/gorm"
)

// CallFilter chooses rows of the log. An empty field chooses any.
type CallFilter struct {
	// Viewer limits the rows to that user's, and those of the organizations in Manages.
	Viewer  string
	Manages []string
	// User is an id, an email address or a name.
	User                                string
	SourceIDs                           []string
	Tool, Outcome, Action, Via, OwnerID string
}

// IDRange is the ids from From up to, and without, To.
type IDRange struct{ From, To int64 }

// Empty reports whether the range holds no id.
func (r IDRange) Empty() bool { return r.From >= r.To }

// CallSearch asks for one page of the log.
type CallSearch struct {
	CallFilter
	IDRange
	OldestFirst bool
	// Limit bounds the rows that are returned, and Scan those that are looked at.
	Limit, Scan int
}

// SearchCalls returns a page, and the part of the range that is left to search.
func (s *Store) SearchCalls(ctx context.Context, search CallSearch) (calls []Call, rest IDRange, err error) {
	order := "id DESC"
	if search.OldestFirst {
		order = "id"
	}
	within := func(ids IDRange) *gorm.DB {
		return s.db.WithContext(ctx).Model(&Call{}).Where("id >= ? AND id < ?", ids.From, ids.To).Order(order)
	}
	// split divides the range just past a row, in the order of the search.
	split := func(id int64) (through, beyond IDRange) {
		if search.OldestFirst {
			return IDRange{search.From, id + 1}, IDRange{id + 1, search.To}
		}
		return IDRange{id, search.To}, IDRange{search.From, id}
	}
	var edge []int64
	if err := within(search.IDRange).Offset(search.Scan-1).Limit(1).Pluck("id", &edge).Error; err != nil {
		return nil, rest, err
	}
	window := search.IDRange
	if len(edge) > 0 {
		window, rest = split(edge[0])
	}
	calls, err = scanCalls(search.apply(within(window)).Limit(search.Limit + 1))
	if len(calls) > search.Limit {
		calls = calls[:search.Limit]
		_, rest = split(calls[search.Limit-1].ID)
	}
	return calls, rest, err
}

// CallsByID returns those of some rows that a filter chooses, oldest first.
func (s *Store) CallsByID(ctx context.Context, filter CallFilter, ids []int64) ([]Call, error) {
	return scanCalls(filter.apply(s.db.WithContext(ctx).Model(&Call{}).Where("id IN ?", ids).Order("id")))
}

func (f CallFilter) apply(query *gorm.DB) *gorm.DB {
	if f.Viewer != "" {
		query = query.Where("user_id = ? OR owner_id IN ?", f.Viewer, f.Manages)
	}
	// People choose their own names, so a name must not pass for someone's address.
	if strings.Contains(f.User, "@") {
		query = query.Where("user_id IN (SELECT id FROM users WHERE email = ?)", strings.ToLower(f.User))
	} else if f.User != "" {
		query = query.Where("user_id = ? OR user_id IN (SELECT id FROM users WHERE LOWER(name) = LOWER(?))", f.User, f.User)
	}
	if f.SourceIDs != nil {
		query = query.Where("source_id IN ?", f.SourceIDs)
	}
	return query.Where(&Call{Tool: f.Tool, Outcome: f.Outcome, Action: f.Action, Via: f.Via, OwnerID: f.OwnerID})
}

// scanCalls is Find without its reflection, which an export would pay for a million times.
func scanCalls(query *gorm.DB) (calls []Call, err error) {
	rows, err := query.Select(callTexts + ",id,started_us,duration_us,target_id").Rows()
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var c Call
	fields := []any{
		&c.UserID, &c.OrganizationID, &c.CredentialID, &c.Via, &c.Action, &c.SourceID, &c.Tool, &c.Outcome, &c.OwnerID,
		&c.ID, &c.StartedUs, &c.DurationUs, &c.TargetID,
	}
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return nil, err
		}
		calls = append(calls, c)
	}
	return calls, rows.Err()
}

// OutcomeCount is how many of a source's tool calls ended in one way.
type OutcomeCount struct {
	SourceID, Outcome string
	Calls             int
}

// CountOutcomes counts some sources' tool calls among the newest scan rows of the log.
func (s *Store) CountOutcomes(ctx context.Context, sourceIDs []string, scan int) (counts []OutcomeCount, err error) {
	db := s.db.WithContext(ctx)
	newest := db.Model(&Call{}).Select("source_id, action, outcome").Order("id DESC").Limit(scan)
	err = db.Table("(?) AS newest", newest).Select("source_id, outcome, COUNT(*) AS calls").
		Where("source_id IN ? AND action IN ?", sourceIDs, []string{"read", "write"}).Group("source_id, outcome").Scan(&counts).Error
	return counts, err
}
