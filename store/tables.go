package store

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gorm.io/gorm"
)

// table is what the database itself says of a table. Backups and rotation know no more, so a new one needs no code there.
type table struct {
	Name    string   `json:"table"`
	Columns []column `json:"columns"`
	// key names the columns of the primary key, and parents the tables that foreign keys refer to.
	key, parents []string
}

type column struct {
	Name string `json:"name"`
	Kind kind   `json:"kind"`
	// serial is set if PostgreSQL numbers it from a sequence.
	serial bool
}

// kind is a column's type, by a name that both engines share.
type kind string

const (
	kindText    kind = "text"
	kindInteger kind = "integer"
	kindReal    kind = "real"
	kindBoolean kind = "boolean"
	kindTime    kind = "time"
	kindBytes   kind = "bytes"
)

// kinds has the types that GORM gives Go's on each engine. SQLite's numeric is its bool.
var kinds = map[string]kind{
	"text": kindText, "integer": kindInteger, "bigint": kindInteger, "real": kindReal, "double precision": kindReal,
	"boolean": kindBoolean, "numeric": kindBoolean, "datetime": kindTime, "timestamp with time zone": kindTime,
	"blob": kindBytes, "bytea": kindBytes,
}

// Each query gives a row for each column, and another for each further foreign key that it is in.
const (
	sqliteColumns = `SELECT t.name AS owner, c.name, lower(c.type) AS type, c.pk > 0 AS in_key, false AS serial, f."table" AS parent
		FROM sqlite_schema t JOIN pragma_table_info(t.name) c LEFT JOIN pragma_foreign_key_list(t.name) f ON f."from" = c.name
		WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY t.name, c.cid`
	postgresColumns = `SELECT t.relname AS owner, c.attname AS name, format_type(c.atttypid, NULL) AS type, k.oid IS NOT NULL AS in_key,
			pg_get_serial_sequence(t.oid::regclass::text, c.attname) IS NOT NULL AS serial, p.relname AS parent
		FROM pg_class t JOIN pg_namespace n ON n.oid = t.relnamespace
		JOIN pg_attribute c ON c.attrelid = t.oid AND c.attnum > 0 AND NOT c.attisdropped
		LEFT JOIN pg_constraint k ON k.conrelid = t.oid AND k.contype = 'p' AND c.attnum = ANY (k.conkey)
		LEFT JOIN pg_constraint f ON f.conrelid = t.oid AND f.contype = 'f' AND c.attnum = ANY (f.conkey)
		LEFT JOIN pg_class p ON p.oid = f.confrelid
		WHERE t.relkind = 'r' AND n.nspname = current_schema() ORDER BY t.relname, c.attnum`
)

// tables returns every table but that of the migrations, each after those that it refers to.
func (s *Store) tables(tx *gorm.DB) ([]table, error) {
	query := sqliteColumns
	if s.postgres != nil {
		query = postgresColumns
	}
	var rows []struct {
		Owner, Name, Type, Parent string
		InKey, Serial             bool
	}
	if err := tx.Raw(query).Scan(&rows).Error; err != nil {
		return nil, err
	}
	var all []table
	for _, row := range rows {
		if row.Owner == "migrations" {
			continue
		} else if len(all) == 0 || all[len(all)-1].Name != row.Owner {
			all = append(all, table{Name: row.Owner})
		}
		t := &all[len(all)-1]
		if row.Parent != "" && row.Parent != t.Name {
			t.parents = append(t.parents, row.Parent)
		}
		if slices.Contains(t.names(), row.Name) {
			continue
		}
		if t.Columns = append(t.Columns, column{row.Name, kinds[row.Type], row.Serial}); row.InKey {
			t.key = append(t.key, row.Name)
		}
	}
	return parentsFirst(all)
}

func parentsFirst(waiting []table) (ordered []table, _ error) {
	for len(waiting) > 0 {
		next := slices.IndexFunc(waiting, func(child table) bool {
			return !slices.ContainsFunc(waiting, func(other table) bool { return slices.Contains(child.parents, other.Name) })
		})
		if next < 0 {
			return nil, fmt.Errorf("the foreign keys of the table %s lead in a circle", waiting[0].Name)
		}
		ordered = append(ordered, waiting[next])
		waiting = slices.Delete(waiting, next, next+1)
	}
	return ordered, nil
}

func (t table) names() (names []string) {
	for _, c := range t.Columns {
		names = append(names, c.Name)
	}
	return names
}

// quoted returns names as a list for a statement.
func quoted(names ...string) string {
	escaped := make([]string, len(names))
	for i, name := range names {
		escaped[i] = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return strings.Join(escaped, ",")
}

// placeholders returns a row of them, for a statement.
func placeholders(count int) string { return "(?" + strings.Repeat(",?", count-1) + ")" }

// eachRow gives each row of a query to a function, as the driver's own values. The slice is used again.
func eachRow(query *gorm.DB, width int, visit func(row []any) error) error {
	rows, err := query.Rows()
	if err != nil {
		return err
	}
	defer rows.Close()
	row, into := make([]any, width), make([]any, width)
	for i := range row {
		into[i] = &row[i]
	}
	for err == nil && rows.Next() {
		if err = rows.Scan(into...); err == nil {
			err = visit(row)
		}
	}
	return cmp.Or(err, rows.Err())
}
