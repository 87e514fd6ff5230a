package tools

import (
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Requires reports whether a source's rules hold a tool's calls for approval. Rules without a level hold none.
func Requires(rules store.ApprovalRules, tool *Tool) bool {
	if required, overridden := rules.Overrides[tool.Name]; overridden {
		return required
	}
	switch api.ApprovalLevel(rules.Level) {
	case api.ApprovalLevelAll:
		return !tool.StandsIn
	case api.ApprovalLevelWrites:
		return !tool.ReadOnly
	case api.ApprovalLevelDestructive:
		return tool.Destructive
	}
	return false
}

// MayHold reports whether rules can hold any tool at all.
func MayHold(rules store.ApprovalRules) bool {
	return len(rules.Overrides) > 0 || rules.Level != "" && rules.Level != string(api.ApprovalLevelNone)
}

var (
	readingVerbs  = strings.Fields("get list read search find fetch query describe show view check count lookup browse preview validate")
	changingVerbs = strings.Fields(`delete del remove rm drop destroy purge erase wipe clear truncate prune reset revert rollback restore uninstall
		create add insert upsert append new make write save store upload import put post patch update edit modify change set replace overwrite rename move copy
		merge push commit rebase deploy publish release install apply submit approve reject assign unassign invite grant revoke ban block archive close reopen
		send reply forward transfer pay charge refund buy sell cancel run exec execute eval start stop restart kill terminate trigger enable disable`)
)

// isDestructive goes by what a tool declares, and without that by its name. There the first verb counts, and
// any after "and", "or" or "then": get_workflow_run reads, and find_and_replace does not.
func isDestructive(name string, annotations wire.Object) bool {
	if annotations.True("readOnlyHint") || annotations.Get("destructiveHint") != nil {
		return !annotations.True("readOnlyHint") && annotations.True("destructiveHint")
	}
	reads := false
	for _, word := range nameWords(name) {
		switch {
		case word == "and" || word == "or" || word == "then":
			reads = false
		case slices.Contains(readingVerbs, word):
			reads = true
		case !reads && slices.Contains(changingVerbs, word):
			return true
		}
	}
	return false
}

// nameWords splits a name at punctuation, digits and changes of case, as in deleteHTTPRoute.
func nameWords(name string) []string {
	var spaced strings.Builder
	isUpper := func(i int) bool { return i < len(name) && 'A' <= name[i] && name[i] <= 'Z' }
	isLower := func(i int) bool { return i < len(name) && 'a' <= name[i] && name[i] <= 'z' }
	for i := range len(name) {
		if !isLower(i) && (!isUpper(i) || i > 0 && (isLower(i-1) || isLower(i+1))) {
			spaced.WriteByte(' ')
		}
		if isLower(i) || isUpper(i) {
			spaced.WriteByte(name[i])
		}
	}
	return strings.Fields(strings.ToLower(spaced.String()))
}
