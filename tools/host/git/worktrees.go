package git

import (
	"context"
	"slices"
	"strings"
)

// NewWorktree says what to check out where.
type NewWorktree struct {
	Path, Branch string
	// Start is the commit at which to make the branch. Without it, the branch exists.
	Start   string
	NoHooks bool
}

// AddWorktree makes a worktree. It may leave the branch or the worktree behind when it fails.
//
// While it runs, git's other commands on the repository can trip over the half-written entry.
func (c Checkout) AddWorktree(ctx context.Context, w NewWorktree) error {
	args := []string{"worktree", "add", "--quiet", "--", w.Path, w.Branch}
	if w.Start != "" {
		args = []string{"worktree", "add", "--quiet", "--no-track", "-b", w.Branch, "--", w.Path, w.Start}
	}
	if w.NoHooks {
		args = slices.Concat(noHooks, args)
	}
	_, err := c.run(ctx, args...)
	return err
}

// Worktree is one that a repository lists, whether or not its folder is there.
type Worktree struct {
	Path, Head string
	// Branch is empty if HEAD is detached.
	Branch string
	Locked bool
	// Bare marks the first entry of a repository with no checkout of its own.
	Bare bool
}

// Worktrees lists the repository's checkouts.
func (c Checkout) Worktrees(ctx context.Context) ([]Worktree, error) {
	out, err := c.run(ctx, "worktree", "list", "--porcelain")
	var all []Worktree
	for entry := range strings.SplitSeq(strings.TrimSpace(out), "\n\n") {
		var w Worktree
		for line := range strings.SplitSeq(entry, "\n") {
			switch name, value, _ := strings.Cut(line, " "); name {
			case "worktree":
				w.Path = value
			case "HEAD":
				w.Head = value
			case "branch":
				w.Branch = Short(value)
			case "bare":
				w.Bare = true
			case "locked":
				w.Locked = true
			}
		}
		all = append(all, w)
	}
	return all, err
}

// ForgetWorktree removes the entry, if there is one, of a worktree whose folder is gone. Unlike git's prune,
// it leaves those of others, which may be on a disk that is not mounted.
func (c Checkout) ForgetWorktree(ctx context.Context, path string) error {
	all, err := c.Worktrees(ctx)
	if err == nil && slices.ContainsFunc(all, func(w Worktree) bool { return w.Path == path }) {
		_, err = c.run(ctx, "worktree", "remove", "--force", "--force", "--", path)
	}
	return err
}
