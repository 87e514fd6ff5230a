package console

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools/host"
	"github.com/toolyard-mcp/toolyard/tools/work"
)

// How much of a patch one page has.
const (
	patchBytes = 400_000
	patchLines = 5000
)

// patchLine is a line of a file's patch. Old and New are its numbers, or zero on a side that lacks it.
type patchLine struct {
	// Kind is added, removed, same, or note for a hunk's head and git's remarks.
	Kind     string
	Old, New int
	Text     string
}

// filePatch is a changed file. It has no lines if the patch left it out.
type filePatch struct {
	host.ChangedFile
	Lines          []patchLine
	Added, Removed int
}

// changeSet is a diff that is ready to be shown.
type changeSet struct {
	host.Diff
	Patches []filePatch
}

var changeWords = map[string]stateWords{
	"added": {toneGood, "Added"}, "untracked": {toneGood, "New"}, "modified": {toneInfo, "Modified"},
	"deleted": {toneBad, "Deleted"}, "renamed": {toneInfo, "Renamed"}, "conflicted": {toneWarn, "Conflicted"},
}

func showChanges(v *visit) error {
	on, err := v.pathHost()
	if err != nil {
		return err
	}
	request := host.DiffRequest{WorkspaceID: v.Param("workspace"), MaxBytes: patchBytes, Paths: v.QueryParams()["path"]}
	parts := askHosts(v, []work.ListedHost{on}, host.LongestWait, func(ctx context.Context, client work.Client) (view workspaceView[changeSet], err error) {
		if view.ListedWorkspace, err = readWorkspace(ctx, client, request.WorkspaceID); err != nil {
			return view, err
		}
		diff, err := work.WorkspacesDiff.Call(ctx, client, request)
		view.More = readChanges(diff, request.Paths)
		return view, err
	})
	return v.show(changesPage(v, parts[0]), nil)
}

var hunkHead = regexp.MustCompile(`^@@ -(\d+)(?:,\d+)? \+(\d+)`)

// readChanges gives each file its part of the patch, which may have been cut anywhere. Only, if set, chooses files.
func readChanges(diff host.Diff, only []string) changeSet {
	set := changeSet{Diff: diff}
	for _, file := range diff.Files {
		if only == nil || slices.Contains(only, file.Path) {
			set.Patches = append(set.Patches, filePatch{ChangedFile: file})
		}
	}
	byPath := map[string]*filePatch{}
	for i := range set.Patches {
		byPath[set.Patches[i].Path] = &set.Patches[i]
	}
	room := patchLines
	for _, section := range strings.Split("\n"+strings.TrimSuffix(diff.Patch, "\n"), "\ndiff --git ")[1:] {
		lines := strings.Split(section, "\n")
		if file := byPath[patchedPath(lines)]; file != nil {
			shown := lines[:min(len(lines), max(room, 1))]
			file.read(shown[1:])
			room, set.Truncated = room-len(shown), set.Truncated || len(shown) < len(lines)
		}
	}
	return set
}

// patchedPath returns the name that a file has after its section of a patch.
func patchedPath(lines []string) string {
	// Unless it is renamed, the first line has the same name twice, after a/ and b/.
	name, prefix := lines[0][min(len(lines[0])/2+1, len(lines[0])):], "b/"
	for _, line := range lines[1:min(len(lines), 6)] {
		if renamed, ok := strings.CutPrefix(line, "rename to "); ok {
			name, prefix = renamed, ""
		}
	}
	if unquoted, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		name = strings.ToValidUTF8(unquoted, "\uFFFD")
	}
	return strings.TrimPrefix(name, prefix)
}

var patchRemarks = []string{"Binary files ", "old mode ", "new mode ", `\ `}

func (f *filePatch) read(lines []string) {
	oldNumber, newNumber, inHunk := 0, 0, false
	for _, text := range lines {
		line := patchLine{Kind: "note", Text: text}
		switch head := hunkHead.FindStringSubmatch(text); {
		case head != nil:
			oldNumber, _ = strconv.Atoi(head[1])
			newNumber, _ = strconv.Atoi(head[2])
			inHunk = true
		case slices.ContainsFunc(patchRemarks, func(start string) bool { return strings.HasPrefix(text, start) }):
		case !inHunk || text == "":
			continue
		case text[0] == '+':
			line = patchLine{Kind: "added", New: newNumber, Text: text[1:]}
			newNumber, f.Added = newNumber+1, f.Added+1
		case text[0] == '-':
			line = patchLine{Kind: "removed", Old: oldNumber, Text: text[1:]}
			oldNumber, f.Removed = oldNumber+1, f.Removed+1
		default:
			line = patchLine{Kind: "same", Old: oldNumber, New: newNumber, Text: text[1:]}
			oldNumber, newNumber = oldNumber+1, newNumber+1
		}
		line.Text = strings.TrimSuffix(line.Text, "\r")
		f.Lines = append(f.Lines, line)
	}
}

func lineNumber(number int) string {
	if number == 0 {
		return ""
	}
	return strconv.Itoa(number)
}

// filePatchURL shows one file alone. A rename needs both of its names to be seen as one.
func filePatchURL(v *visit, file host.ChangedFile) string {
	paths := slices.DeleteFunc([]string{file.Path, file.OldPath}, func(path string) bool { return path == "" })
	return withQuery(v.path(), map[string][]string{"path": paths}, nil)
}
