package cli

import (
	"cmp"
	"io"
	"maps"
	"slices"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
)

// warnOfIdleRules names the rules that do nothing. They are no error, since their tools may come later.
func warnOfIdleRules(w io.Writer, set api.Toolset) {
	if len(set.Tools) == 0 && set.ReadOnly {
		say(w, "Warning: %s has no tools now. Being read-only, it takes only those that declare readOnlyHint.", set.Name)
	} else if len(set.Tools) == 0 {
		say(w, "Warning: %s has no tools now.", set.Name)
	}
	inSet := publicNames(set)
	for _, pattern := range set.IdlePatterns {
		flag := "--include"
		if slices.Contains(set.Exclude, pattern) {
			flag = "--exclude"
		}
		say(w, "Warning: %s %q matches no tool now.", flag, pattern)
	}
	warnOfStrays := func(flag string, texts map[string]string) {
		for _, tool := range slices.Sorted(maps.Keys(texts)) {
			if !slices.Contains(inSet, tool) {
				say(w, "Warning: %s names %q, which is not what toolyard tools calls any tool of the set.", flag, tool)
			}
		}
	}
	warnOfStrays("--alias", set.Aliases)
	warnOfStrays("--describe", set.Descriptions)
}

// publicNames returns the set's tools as /mcp names them.
func publicNames(set api.Toolset) []string {
	behind := map[string]string{}
	for name, alias := range set.Aliases {
		behind[alias] = name
	}
	return tools.Map(set.Tools, func(name string) string { return cmp.Or(behind[name], name) })
}
