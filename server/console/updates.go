package console

import (
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/upstream"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// changesPerPage is small, since no part of a definition is left out of a review.
const changesPerPage = 20

func updatePage(serverID, id string) string { return sourcePage(serverID) + "/updates/" + id }

func (c *Console) showUpdates(v *visit, s upstream.Brief) error {
	updates, err := c.Servers.Updates(v.ctx(), v.caller(), api.ListUpdatesParams{ServerID: &s.ID})
	if err != nil {
		return err
	}
	return v.show(updatesPage(v, s, updates), nil)
}

func (c *Console) showUpdate(v *visit, s upstream.Brief) error {
	found, err := c.Servers.Updates(v.ctx(), v.caller(), api.ListUpdatesParams{ServerID: &s.ID, UpdateID: new(v.Param("update"))})
	if err != nil {
		return err
	} else if len(found) == 0 {
		return tools.NotFound("update", v.Param("update")).WithHint("A newer change may have replaced it.")
	}
	return v.show(reviewPage(v, s, found[0], slices.Contains(s.Applicable, found[0].ID)), nil)
}

func (c *Console) applyUpdate(v *visit, s upstream.Brief) error {
	choice := api.UpdateChoice{UpdateID: v.Param("update"), ToolNames: v.form["tool"]}
	var outcome api.UpdateOutcome
	err := v.change("applyUpdate", choice, func() (err error) {
		outcome, err = c.Servers.ApplyUpdate(v.ctx(), v.caller(), tools.ViaConsole, choice)
		return err
	})
	if tools.HasCode(err, tools.CodeNotFound) {
		return tools.Errorf(tools.CodeConflict, "nothing was applied, because this update no longer waits").
			WithHint("Someone has applied it, or the server has changed again. See the server's updates.")
	} else if err != nil {
		return err
	}
	applied := "Applied " + counted(outcome.ChangesApplied, "change") + "."
	if outcome.RemainingUpdateID != "" {
		return v.done(updatePage(s.ID, outcome.RemainingUpdateID), applied+" These still wait.")
	}
	return v.done(sourcePage(s.ID)+"/updates", applied)
}

func changedNames(update api.Update) string {
	names := tools.Map(update.Changes[:min(len(update.Changes), 20)], func(change api.ToolChange) string { return wire.Revealed(change.ToolName) })
	return clip(strings.Join(names, ", "), 120)
}

// marked is a text with the part that its other version lacks.
type marked struct{ Start, Changed, End string }

// markChange finds what two texts have in common at either end, in whole words.
func markChange(before, after string) (was, is marked) {
	old, now := strings.SplitAfter(before, " "), strings.SplitAfter(after, " ")
	start, end := 0, 0
	for start < min(len(old), len(now)) && old[start] == now[start] {
		start++
	}
	for start+end < min(len(old), len(now)) && old[len(old)-1-end] == now[len(now)-1-end] {
		end++
	}
	split := func(words []string) marked {
		return marked{strings.Join(words[:start], ""), strings.Join(words[start:len(words)-end], ""), strings.Join(words[len(words)-end:], "")}
	}
	return split(old), split(now)
}
