package git

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxNamed is how many files or commits a description names.
const maxNamed = 10

// unfinished pairs the files in which git keeps an operation's state with the operation.
var unfinished = [][2]string{
	{"rebase-merge", "a rebase"}, {"rebase-apply", "a rebase or git am"}, {"MERGE_HEAD", "a merge"},
	{"CHERRY_PICK_HEAD", "a cherry-pick"}, {"REVERT_HEAD", "a revert"},
}

// Unsaved describes the work that would be lost with a checkout and its submodules, ignored files aside.
// A worktree's branches and stashes live on in its repository. A whole repository's do not, apart from what
// a remote has, and the commit start, which may be empty.
func (c Checkout) Unsaved(ctx context.Context, start string) ([]string, error) {
	losses, err := c.unsaved(ctx, start)
	return append(losses, describe("other worktrees inside it", c.nestedWorktrees(ctx), false)...), err
}

// nestedWorktrees finds those of any repository. Status would miss one in an ignored folder.
func (c Checkout) nestedWorktrees(ctx context.Context) (names []string) {
	_ = filepath.WalkDir(string(c), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != ".git" {
			return ctx.Err()
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		if inner := Checkout(filepath.Dir(path)); inner != c && inner.IsWorktree() {
			names = append(names, fmt.Sprintf("%q", inner[len(c)+1:]))
		}
		return nil
	})
	return names
}

func (c Checkout) unsaved(ctx context.Context, start string) (losses []string, err error) {
	for _, operation := range unfinished {
		if _, err := os.Stat(filepath.Join(c.gitDir(), operation[0])); err == nil {
			losses = append(losses, operation[1]+" in progress")
		}
	}
	var commits []string
	if c.IsWorktree() {
		commits, err = describeCommits(c.Log(ctx, maxNamed, "--ignore-missing", "HEAD", "--glob=refs/worktree", "--not", "--branches", "--tags", "--remotes"))
	} else {
		commits, err = store(c.gitDir()).unsaved(ctx, start)
	}
	if err != nil {
		return nil, err
	}
	view, err := c.View()
	if err != nil {
		return nil, err
	}
	defer view.Close()
	submodules, err := view.unhide(ctx)
	if err != nil {
		return nil, err
	}
	var seen []string
	for _, path := range submodules {
		submodule := Checkout(filepath.Join(string(c), path))
		inner, err := submodule.unsaved(ctx, "")
		if err != nil {
			return nil, err
		}
		losses, seen = append(losses, within(path, inner)...), append(seen, submodule.gitDir())
	}
	stored, err := store(c.gitDir()).unsavedModules(ctx, seen)
	if err != nil {
		return nil, err
	}
	losses = append(losses, stored...)
	files, err := view.describeFiles(ctx, "--ignore-submodules=dirty")
	return append(append(files, commits...), losses...), err
}

// UnsavedFiles is the part of Unsaved that works on a checkout which has been moved, and that takes least time.
func (c Checkout) UnsavedFiles(ctx context.Context) ([]string, error) {
	view, err := c.View()
	if err != nil {
		return nil, err
	}
	defer view.Close()
	return view.describeFiles(ctx, "--ignore-submodules=all")
}

// UnsavedEntry describes what would be lost with the repository's entry for a worktree whose folder is gone.
func (c Checkout) UnsavedEntry(ctx context.Context, w Worktree) (losses []string, err error) {
	if entry := c.entryOf(w.Path); entry != "" {
		losses, err = entry.unsavedModules(ctx, nil)
	}
	if err != nil || w.Head == "" || w.Branch != "" {
		return losses, err
	}
	commits, err := describeCommits(c.Log(ctx, maxNamed, w.Head, "--not", "--branches", "--tags", "--remotes"))
	return append(commits, losses...), err
}

func within(submodule string, losses []string) []string {
	for i, loss := range losses {
		losses[i] = "in " + submodule + ", " + loss
	}
	return losses
}

func describeCommits(commits []LogEntry, more bool, err error) ([]string, error) {
	var names []string
	for _, commit := range commits {
		names = append(names, fmt.Sprintf("%.8s %.60q", commit.Hash, commit.Subject))
	}
	return describe("commits or stashes that nothing else holds", names, more), err
}

func (v *View) describeFiles(ctx context.Context, submodules string) ([]string, error) {
	changes, more, err := v.status(ctx, "--untracked-files=normal", submodules)
	var changed, untracked []string
	for _, change := range changes {
		if name := fmt.Sprintf("%q", change.Path); change.Untracked() {
			untracked = append(untracked, name)
		} else {
			changed = append(changed, name)
		}
	}
	return append(describe("uncommitted changes", changed, more), describe("untracked files", untracked, more)...), err
}

func describe(what string, names []string, more bool) []string {
	if len(names) == 0 {
		return nil
	}
	list := strings.Join(names[:min(len(names), maxNamed)], ", ")
	if more || len(names) > maxNamed {
		list += " and more"
	}
	return []string{what + " (" + list + ")"}
}

// unhide clears the marks by which status overlooks a file's changes, and returns the submodules that are
// checked out.
func (v *View) unhide(ctx context.Context) (submodules []string, err error) {
	out, _, err := v.execute(ctx, command{args: []string{"ls-files", "--stage", "-v", "-z"}})
	if err != nil {
		return nil, err
	}
	var hidden strings.Builder
	for _, entry := range records(out) {
		about, path, _ := strings.Cut(entry, "\t")
		if strings.HasPrefix(about[2:], "160000") {
			if Checkout(filepath.Join(string(v.checkout), path)).Exists() {
				submodules = append(submodules, path)
			}
		} else if strings.ContainsAny(about[:1], "hsS") {
			// A sparse checkout marks the files that it leaves out, and those are no loss.
			if _, err := os.Lstat(filepath.Join(string(v.checkout), path)); err == nil {
				hidden.WriteString(path + "\x00")
			}
		}
	}
	for _, option := range []string{"--no-assume-unchanged", "--no-skip-worktree"} {
		if hidden.Len() > 0 && err == nil {
			_, _, err = v.execute(ctx, command{args: []string{"update-index", option, "-z", "--stdin"}, stdin: hidden.String()})
		}
	}
	return submodules, err
}
