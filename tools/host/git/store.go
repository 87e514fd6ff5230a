package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// askLimit bounds the wait for origin's list of tags.
const askLimit = 5 * time.Second

// store is a git directory, which may have no checkout: a submodule's stays after deinit or git rm.
type store string

// inStore goes before a command that runs in one. It overrides a core.worktree whose folder is gone.
var inStore = []string{"--git-dir=.", "--work-tree=."}

// unsaved describes what would be lost with a whole repository. The commit start, which may be empty, is no loss.
func (s store) unsaved(ctx context.Context, start string) ([]string, error) {
	revisions := append([]string{"--ignore-missing", "--all", "--not", "--remotes"}, strings.Fields(start)...)
	commits, more, err := Checkout(s).log(ctx, inStore, maxNamed, revisions)
	if len(commits) > 0 {
		// A tag that came with the clone may be on no branch, and only origin can tell it from one made here.
		if tags := s.originTags(ctx); len(tags) > 0 {
			commits, more, err = Checkout(s).log(ctx, inStore, maxNamed, append(revisions, tags...))
		}
	}
	losses, err := describeCommits(commits, more, err)
	var linked []string
	for _, path := range s.worktrees() {
		linked = append(linked, fmt.Sprintf("%q", path))
	}
	slices.Sort(linked)
	return append(losses, describe("the repository of other worktrees", linked, false)...), err
}

// originTags returns the objects that origin's tags name, or none if it cannot be asked.
func (s store) originTags(ctx context.Context) (objects []string) {
	if local, _ := Checkout(s).run(ctx, slices.Concat(inStore, []string{"for-each-ref", "--count=1", Tags})...); local == "" {
		return nil
	}
	ctx, stop := context.WithTimeout(ctx, askLimit)
	defer stop()
	out, _ := Checkout(s).run(ctx, slices.Concat(inStore, []string{"ls-remote", "--tags", "--refs", "origin"})...)
	for line := range strings.Lines(out) {
		if object, _, found := strings.Cut(line, "\t"); found && strings.Trim(object, "0123456789abcdef") == "" {
			objects = append(objects, object)
		}
	}
	return objects
}

// unsavedModules describes what would be lost with the submodules' repositories that it holds, but for some.
func (s store) unsavedModules(ctx context.Context, skip []string) (losses []string, err error) {
	modules := filepath.Join(string(s), "modules")
	err = filepath.WalkDir(modules, func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil || !entry.IsDir() {
			return err
		}
		// A submodule's name may have slashes.
		if head, _ := os.Lstat(filepath.Join(path, "HEAD")); head == nil || head.IsDir() {
			return nil
		}
		if slices.Contains(skip, path) {
			return fs.SkipDir
		}
		own, err := store(path).unsaved(ctx, "")
		if err != nil {
			return err
		}
		inner, err := store(path).unsavedModules(ctx, nil)
		if err != nil {
			return err
		}
		losses = append(losses, within(strings.TrimPrefix(path, modules+"/"), append(own, inner...))...)
		return fs.SkipDir
	})
	return losses, err
}

// worktrees returns the folder of each linked worktree, by its entry.
func (s store) worktrees() map[store]string {
	found := map[store]string{}
	entries, _ := os.ReadDir(filepath.Join(string(s), "worktrees"))
	for _, entry := range entries {
		dir := filepath.Join(string(s), "worktrees", entry.Name())
		if link := follow(dir, "gitdir", "", ""); link != "" {
			found[store(dir)] = filepath.Dir(link)
		}
	}
	return found
}

// entryOf returns the git directory of a linked worktree, or nothing.
func (c Checkout) entryOf(path string) store {
	for entry, folder := range store(c.commonDir()).worktrees() {
		if folder == path {
			return entry
		}
	}
	return ""
}
