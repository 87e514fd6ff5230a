//nolint:bodyclose // decode closes each body.
package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

type logsCommand struct {
	apiFlags
	User    string  `placeholder:"USER" help:"Only this user's rows."`
	Source  string  `placeholder:"SLUG" help:"Only this server's or REST API's rows, by slug or id, or builtin."`
	Tool    string  `placeholder:"NAME" help:"Only this tool, by its name at the source, or this operation."`
	Outcome string  `help:"Only this outcome, such as ok, tool_error, held, refused, failed or timeout."`
	Action  string  `help:"Only this action, such as read, write or change."`
	Via     string  `help:"Only this interface, such as mcp, rest, console or shell."`
	Org     orgName `placeholder:"ORG" help:"Only the calls of this organization's sources, and the changes to it."`
	Since   moment  `placeholder:"TIME" help:"Only from this time on: 90m, 7d, 2026-03-01, '2026-03-01 14:00' or RFC 3339."`
	Until   moment  `placeholder:"TIME" help:"Only before this time."`
	Limit   int     `short:"n" default:"50" help:"How many of the newest rows to show."`
	Follow  bool    `short:"f" xor:"mode" help:"Go on to show rows as they are written."`
	Export  bool    `xor:"mode" help:"Print every matching row as JSON Lines, oldest first."`
}

// moment is a local time, or how long ago it was. It is nil if the flag is absent.
type moment struct{ at *time.Time }

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *moment) UnmarshalText(text []byte) error {
	ago, err := time.ParseDuration(string(text))
	if days, ok := strings.CutSuffix(string(text), "d"); ok {
		var whole uint64
		whole, err = strconv.ParseUint(days, 10, 16)
		ago = time.Duration(whole) * 24 * time.Hour //nolint:gosec // It has 16 bits.
	}
	if err == nil && ago >= 0 {
		m.at = new(time.Now().Add(-ago))
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, string(text), time.Local); err == nil {
			m.at = &at
			return nil
		}
	}
	return fmt.Errorf("%q is neither a time such as 2026-03-01 14:00 nor an age such as 90m or 7d", text)
}

func (c *logsCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	if c.Limit < 0 {
		return errors.New("--limit must not be negative")
	}
	g, filter, err := c.filter(ctx, data)
	if err != nil {
		return err
	} else if c.Export {
		return g.exportLogs(ctx, t.out, filter)
	}
	entries, cursor, err := g.newestLogs(ctx, filter, c.Limit)
	if err != nil {
		return err
	} else if c.Follow {
		return c.follow(ctx, t, g, filter, entries, cursor)
	}
	rows := table{logHeadings}
	for _, entry := range entries {
		rows.add(logCells(entry)...)
	}
	return printListing(t.out, c.JSON, entries, rows)
}

func (c *logsCommand) filter(ctx context.Context, data dataDir) (*gateway, api.ExportLogsParams, error) {
	filter := api.ExportLogsParams{
		User: optional.Of(c.User), Source: optional.Of(c.Source), Tool: optional.Of(c.Tool), Outcome: optional.Of(c.Outcome),
		Action: optional.Of(c.Action), Via: optional.Of(c.Via), OrganizationID: optional.Of(string(c.Org)), Since: c.Since.at, Until: c.Until.at,
	}
	// An id needs no look-up, and so serves for an organization that is gone or is not the operator's own.
	if c.Org == "" || strings.HasPrefix(string(c.Org), "org_") {
		g, err := c.reach(data)
		return g, filter, err
	}
	g, org, err := c.reachOrganization(ctx, data, c.Org)
	filter.OrganizationID = &org.ID
	return g, filter, err
}

// newestLogs returns the last rows, oldest first, and the cursor from which to follow them.
func (g *gateway) newestLogs(ctx context.Context, f api.ExportLogsParams, limit int) (entries []api.LogEntry, follow string, _ error) {
	params := api.ListLogsParams{
		User: f.User, Source: f.Source, Tool: f.Tool, Outcome: f.Outcome, Action: f.Action, Via: f.Via,
		OrganizationID: f.OrganizationID, Since: f.Since, Until: f.Until,
	}
	entries = []api.LogEntry{}
	for more := true; more && len(entries) < limit; more = params.Cursor != nil {
		params.Limit = new(limit - len(entries))
		page, err := decode[api.LogPage](g.manage.ListLogs(ctx, &params))
		if err != nil {
			return nil, "", err
		}
		entries, follow, params.Cursor = append(entries, page.Data...), cmp.Or(follow, page.FollowCursor), optional.Of(page.NextCursor)
	}
	slices.Reverse(entries)
	return entries, follow, nil
}

func (g *gateway) exportLogs(ctx context.Context, out io.Writer, filter api.ExportLogsParams) error {
	response, err := g.manage.ExportLogs(ctx, &filter)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if isTerminal(out) {
		lines := bufio.NewScanner(response.Body)
		for lines.Scan() {
			say(out, "%s", lines.Bytes())
		}
		err = lines.Err()
	} else {
		_, err = io.Copy(out, response.Body)
	}
	if err != nil {
		return fmt.Errorf("the export is incomplete: %w", err)
	}
	return nil
}

// follow prints the rows so far and then the stream's, until an interrupt. When the stream ends, it waits for
// the gateway and goes on from its cursor.
func (c *logsCommand) follow(ctx context.Context, t terminal, g *gateway, f api.ExportLogsParams, entries []api.LogEntry, cursor string) error {
	if !c.JSON {
		say(t.out, "%s", logLine(logHeadings))
	}
	// The stream may repeat what was written while the pages were read.
	shown := map[string]string{}
	for _, entry := range entries {
		if err := c.printLine(t.out, entry); err != nil {
			return err
		}
		shown[entry.ID] = entry.Outcome
	}
	params := api.FollowLogsParams{
		User: f.User, Source: f.Source, Tool: f.Tool, Outcome: f.Outcome, Action: f.Action, Via: f.Via,
		OrganizationID: f.OrganizationID, Since: f.Since, Until: f.Until, Cursor: optional.Of(cursor),
	}
	for opened := false; ; {
		response, err := g.manage.FollowLogs(ctx, &params)
		if err == nil {
			opened = true
			err = c.printStream(t.out, response.Body, shown, &params)
			if _ = response.Body.Close(); err == nil && ctx.Err() == nil {
				say(t.err, "The stream ended; reconnecting.")
			}
		} else if ctx.Err() != nil || opened && (tools.HasCode(err, tools.CodeUnavailable) || tools.HasCode(err, tools.CodeRateLimited)) {
			err = nil
		}
		if err != nil {
			return err
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return nil
		}
	}
}

// printStream prints rows only once their cursor has come, so a broken stream repeats none. That is no error.
func (c *logsCommand) printStream(out io.Writer, stream io.Reader, shown map[string]string, resume *api.FollowLogsParams) error {
	var waiting []api.LogEntry
	for lines := bufio.NewReader(stream); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return nil //nolint:nilerr // The caller reconnects.
		}
		switch field, value, _ := strings.Cut(strings.TrimSpace(line), ": "); field {
		case "data":
			var entry api.LogEntry
			if err := json.Unmarshal([]byte(value), &entry); err != nil {
				return fmt.Errorf("the stream is not a Toolyard gateway's: %w", err)
			} else if shown[entry.ID] != entry.Outcome {
				waiting = append(waiting, entry)
			}
		case "id":
			for _, entry := range waiting {
				if err := c.printLine(out, entry); err != nil {
					return err
				}
			}
			waiting, resume.Cursor = nil, &value
		}
	}
}

func (c *logsCommand) printLine(out io.Writer, entry api.LogEntry) error {
	if c.JSON {
		return json.NewEncoder(out).Encode(entry)
	}
	_, err := fmt.Fprintln(out, logLine(logCells(entry)))
	return err
}

var logHeadings = []string{"TIME", "USER", "VIA", "ACTION", "OUTCOME", "TOOK", "SOURCE", "WHAT"}

func logCells(e api.LogEntry) []string {
	took := "-"
	if e.Outcome != tools.OutcomeUnknown {
		took = strconv.FormatFloat(float64(e.DurationUs)/1000, 'f', 1, 64) + "ms"
	}
	what := cmp.Or(e.Tool, e.Operation, "-")
	if e.TargetID != "" && (e.TargetID != e.SourceID || e.SourceSlug == "") {
		what += " " + e.TargetID
	}
	return []string{
		localTime(e.StartedAt), tools.Shorten(cmp.Or(e.UserName, e.UserID, "-"), 30), e.Via, e.Action, e.Outcome, took, cmp.Or(e.SourceSlug, e.SourceID, "-"), what,
	}
}

// logLine has fixed widths, since the rows to come are not known.
func logLine(cells []string) string {
	var line strings.Builder
	for i, width := range []int{19, 12, 7, 6, 10, 9, 12} {
		fmt.Fprintf(&line, "%-*s  ", width, cells[i])
	}
	return oneLine(line.String() + cells[len(cells)-1])
}
