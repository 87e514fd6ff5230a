//nolint:bodyclose // decode closes each body.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/clientconfig"
	"github.com/toolyard-mcp/toolyard/tools"
)

type importCommand struct {
	File      string   `arg:"" type:"path" help:"A configuration of Claude Desktop, Claude Code, Cursor, VS Code or Codex, or a Toolyard export."`
	DryRun    bool     `help:"Say what would happen and change nothing."`
	Connect   bool     `help:"Connect the file's servers too."`
	Workspace string   `type:"path" placeholder:"DIR" help:"The project that the file belongs to, if its place does not tell."`
	Input     []string `sep:"none" placeholder:"ID=VALUE" help:"The value of a VS Code input variable."`
	apiFlags
}

// importResult says what became of an entry, or would in a dry run.
type importResult string

const (
	resultImported importResult = "imported"
	resultExists   importResult = "exists"
	resultSkipped  importResult = "skipped"
	resultFailed   importResult = "failed"
)

// importRow is the report on one entry of the file.
type importRow struct {
	Name   string       `json:"name"`
	Result importResult `json:"result"`
	// Detail is the cause of a failure or a skip, or what the entry became.
	Detail string `json:"detail"`
	// ServerID is absent in a dry run.
	ServerID   string      `json:"serverId,omitempty"`
	Notes      []string    `json:"notes,omitempty"`
	Connection *batchEntry `json:"connection,omitempty"`

	entry clientconfig.Entry
}

func (c *importCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	inputs, err := parseAssignments("--input", c.Input)
	if err != nil {
		return err
	}
	entries, err := clientconfig.Read(c.File, clientconfig.Options{Workspace: c.Workspace, Inputs: inputs, Remote: c.Server != ""})
	if err != nil {
		return err
	}
	g, err := c.reach(data)
	if err != nil {
		return err
	}
	rows, candidates := []*importRow{}, []*importRow{}
	for _, entry := range entries {
		row := &importRow{Name: entry.Server.Name, Notes: entry.Notes, entry: entry}
		switch {
		case entry.Reaches(g.URL, g.PublicURL):
			row.Result, row.Detail, row.Notes = resultSkipped, "it points at Toolyard itself", nil
		case len(entry.Problems) > 0:
			row.Result, row.Detail = resultFailed, strings.Join(entry.Problems, "; ")
		default:
			candidates = append(candidates, row)
		}
		rows = append(rows, row)
	}
	for some := range slices.Chunk(candidates, maxBatch) {
		if err := c.register(ctx, g, some); err != nil {
			return err
		}
	}
	var connectErr error
	if c.Connect && !c.DryRun {
		connectErr = connectImported(ctx, g, rows)
	}
	if c.JSON {
		err = printJSON(t.out, rows)
	} else {
		err = c.report(t.out, rows)
	}
	return errors.Join(err, connectErr, importFailure(rows))
}

// register sends entries together, so that a dry run finds the duplicates among them too. An entry that
// breaks the contract fails the whole request, which is then sent again without it.
func (c *importCommand) register(ctx context.Context, g *gateway, rows []*importRow) error {
	for len(rows) > 0 {
		request := api.ServerImport{SkipExisting: true, DryRun: c.DryRun}
		for _, row := range rows {
			request.Servers = append(request.Servers, row.entry.Server)
		}
		reply, err := decode[api.ImportReply](g.manage.ImportServers(ctx, request))
		if err == nil {
			c.record(rows, reply.Data)
			return nil
		}
		if refusal, ok := errors.AsType[*tools.Error](err); ok {
			blame(rows, refusal.Fields)
		}
		rest := slices.DeleteFunc(slices.Clone(rows), func(row *importRow) bool { return row.Result == resultFailed })
		if len(rest) == len(rows) {
			return err
		}
		rows = rest
	}
	return nil
}

// blame fails the rows that a refusal names by paths such as servers.2.name.
func blame(rows []*importRow, fields map[string][]string) {
	for _, path := range slices.Sorted(maps.Keys(fields)) {
		position, field, _ := strings.Cut(strings.TrimPrefix(path, "servers."), ".")
		if i, err := strconv.Atoi(position); err == nil && i >= 0 && i < len(rows) && rows[i].Result != resultFailed {
			rows[i].Result, rows[i].Detail = resultFailed, strings.TrimSpace(field+" "+strings.Join(fields[path], " and "))
		}
	}
}

// record matches the outcome to the rows by name, which the reader made unique.
func (c *importCommand) record(rows []*importRow, outcome api.ImportOutcome) {
	set := func(name string, result importResult, id, detail string) {
		if c.DryRun {
			id = ""
		}
		if i := slices.IndexFunc(rows, func(row *importRow) bool { return row.Name == name }); i >= 0 {
			rows[i].Result, rows[i].ServerID, rows[i].Detail = result, id, detail
		}
	}
	for _, server := range outcome.Servers {
		set(server.Name, resultImported, server.ID, "tools named "+server.Slug+"__*")
	}
	for _, skip := range outcome.Skipped {
		set(skip.Name, resultExists, skip.ServerID, "the same as "+skip.SameAs)
	}
	for _, failure := range outcome.Errors {
		set(failure.Name, resultFailed, "", failure.Error)
	}
}

// connectImported also connects the servers that were there before, so that a second run can add --connect.
func connectImported(ctx context.Context, g *gateway, rows []*importRow) error {
	var ids []string
	for _, row := range rows {
		if row.ServerID != "" && !row.entry.Held && !slices.Contains(ids, row.ServerID) {
			ids = append(ids, row.ServerID)
		}
	}
	entries, err := g.batch(ctx, api.BatchActionConnect, ids)
	for _, row := range rows {
		if i := slices.IndexFunc(entries, func(entry batchEntry) bool { return entry.ID == row.ServerID }); i >= 0 {
			row.Connection = &entries[i]
		}
	}
	return err
}

func (c *importCommand) report(w io.Writer, rows []*importRow) error {
	if len(rows) == 0 {
		say(w, "%s lists no servers.", c.File)
		return nil
	}
	lines := table{{"SERVER", "RESULT", "DETAIL"}}
	var waiting []*api.Connection
	for _, row := range rows {
		result := string(row.Result)
		if c.DryRun && row.Result == resultImported {
			result = "new"
		}
		lines.add(row.Name, result, row.Detail)
		switch connection := row.Connection; {
		case connection == nil:
		case !connection.Ok:
			lines.add("", "error", connection.Error)
		case connection.waiting == nil:
			lines.add("", "connected", tools.Counted(connection.ToolCount, "tool"))
		default:
			lines.add("", needsSetup, "see below")
			if !slices.Contains(waiting, connection.waiting) {
				waiting = append(waiting, connection.waiting)
			}
		}
		for _, note := range row.Notes {
			lines.add("", "note", note)
		}
	}
	if err := lines.print(w); err != nil {
		return err
	}
	if c.DryRun {
		say(w, "This was a dry run: nothing was changed.")
	} else if !c.Connect && slices.ContainsFunc(rows, func(row *importRow) bool { return row.Result == resultImported }) {
		say(w, "Nothing was connected. Run this again with --connect, or use toolyard connect. Either prints the link for a server that wants a sign-in.")
	}
	for _, connection := range waiting {
		printWaiting(w, connection)
	}
	return nil
}

func importFailure(rows []*importRow) error {
	failed := 0
	for _, row := range rows {
		if row.Result == resultFailed || row.Connection != nil && !row.Connection.Ok {
			failed++
		}
	}
	if failed == 0 {
		return nil
	}
	return fmt.Errorf("%d of %s failed; it is safe to import the file again", failed, tools.Counted(len(rows), "server"))
}
