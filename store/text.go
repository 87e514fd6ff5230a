package store

import (
	"context"
	"database/sql/driver"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// PostgreSQL's text cannot hold NUL or invalid UTF-8, and users' text may. Each such byte is stored as one of 256
// private-use characters from firstEscape on, and so is each byte of those characters themselves. No two strings
// become the same, and all come back as they were.
const (
	firstEscape = '\U0010FE00'
	// escapeStart is how each of them starts in UTF-8.
	escapeStart = "\xf4\x8f"
)

func isEscape(r rune) bool { return r >= firstEscape && r <= firstEscape+0xff }

func escapeText(text string) string {
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") && !strings.Contains(text, escapeStart) {
		return text
	}
	var escaped strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || r == utf8.RuneError && size == 1 || isEscape(r) {
			r, size = firstEscape+rune(text[0]), 1
		}
		escaped.WriteRune(r)
		text = text[size:]
	}
	return escaped.String()
}

func unescapeText(escaped string) string {
	if !strings.Contains(escaped, escapeStart) {
		return escaped
	}
	var text strings.Builder
	for _, r := range escaped {
		if isEscape(r) {
			text.WriteByte(byte(r - firstEscape))
		} else {
			text.WriteRune(r)
		}
	}
	return text.String()
}

// textConnector makes PostgreSQL take and return what SQLite does: any bytes as text, and times in UTC.
type textConnector struct{ driver.Connector }

func (c textConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return textConn{conn.(*stdlib.Conn)}, nil
}

type textConn struct{ *stdlib.Conn }

func (textConn) CheckNamedValue(argument *driver.NamedValue) (err error) {
	if _, ok := argument.Value.(pgx.QueryExecMode); ok {
		return nil // GORM's migrator passes one.
	}
	argument.Value, err = driver.DefaultParameterConverter.ConvertValue(argument.Value)
	if text, ok := argument.Value.(string); ok {
		if escaped := escapeText(text); escaped != text {
			argument.Value = escaped
		}
	}
	return err
}

func (c textConn) QueryContext(ctx context.Context, query string, arguments []driver.NamedValue) (driver.Rows, error) {
	rows, err := c.Conn.QueryContext(ctx, query, arguments)
	if err != nil {
		return nil, err
	}
	return textRows{rows.(*stdlib.Rows)}, nil
}

// PrepareContext leaves preparing to pgx's cache, which outlasts a transaction and spares two round trips.
func (c textConn) PrepareContext(_ context.Context, query string) (driver.Stmt, error) {
	return cachedStatement{conn: c, query: query}, nil
}

type cachedStatement struct {
	// Stmt is nil. It stands for the methods without a context, which database/sql does not call.
	driver.Stmt
	conn  textConn
	query string
}

func (cachedStatement) Close() error  { return nil }
func (cachedStatement) NumInput() int { return -1 }

func (s cachedStatement) ExecContext(ctx context.Context, arguments []driver.NamedValue) (driver.Result, error) {
	return s.conn.ExecContext(ctx, s.query, arguments)
}

func (s cachedStatement) QueryContext(ctx context.Context, arguments []driver.NamedValue) (driver.Rows, error) {
	return s.conn.QueryContext(ctx, s.query, arguments)
}

type textRows struct{ *stdlib.Rows }

func (r textRows) Next(values []driver.Value) error {
	if err := r.Rows.Next(values); err != nil {
		return err
	}
	for i, value := range values {
		switch value := value.(type) {
		case string:
			if text := unescapeText(value); text != value {
				values[i] = text
			}
		case time.Time:
			values[i] = value.UTC()
		}
	}
	return nil
}
