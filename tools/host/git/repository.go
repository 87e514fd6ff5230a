package git

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
)

// noHooks goes before a command that must run none of the repository's hooks.
var noHooks = []string{"-c", "core.hooksPath=" + os.DevNull}

// Find returns the main checkout of the repository that a folder is in, with symbolic links resolved. For a bare
// repository, the worktree that has its default branch stands in, or else the one that the folder is in.
func Find(ctx context.Context, folder string) (Checkout, error) {
	ask := func(option string) (string, error) {
		out, _, err := Checkout(folder).execute(ctx, command{args: []string{"rev-parse", option}, env: []string{"GIT_CEILING_DIRECTORIES="}})
		return strings.TrimSuffix(out, "\n"), err
	}
	top, err := ask("--show-toplevel")
	if err != nil {
		if bare, _ := ask("--is-bare-repository"); bare == "true" {
			return "", tools.Errorf(tools.CodeValidation, "%s is a bare repository, and a project needs a checkout", folder).
				WithHint("Give one of its worktrees, or make one with git worktree add.")
		}
		return "", err
	}
	if Checkout(top).IsWorktree() {
		if top, err = Checkout(top).mainFolder(ctx); err != nil {
			return "", err
		}
	}
	top, err = filepath.EvalSymlinks(top)
	return Checkout(top), err
}

func (c Checkout) mainFolder(ctx context.Context) (string, error) {
	all, err := c.Worktrees(ctx)
	if err != nil {
		return "", err
	}
	common := c.commonDir()
	if all[0].Bare {
		branch, _ := Checkout(common).run(ctx, "--git-dir=.", "branch", "--show-current")
		for _, w := range all[1:] {
			if branch != "" && w.Branch == branch && Checkout(w.Path).Exists() {
				return w.Path, nil
			}
		}
	} else if filepath.Base(common) == ".git" {
		return filepath.Dir(common), nil
	}
	return string(c), nil
}

// Init makes a repository whose branch has one empty commit, and returns that commit.
func (c Checkout) Init(ctx context.Context, branch string) (commit string, err error) {
	if _, err := c.run(ctx, "init", "--quiet", "--initial-branch="+branch); err != nil {
		return "", err
	}
	_, _, err = c.execute(ctx, command{
		args: append(noHooks, "commit", "--quiet", "--allow-empty", "--no-gpg-sign", "--message=Start"),
		env:  []string{"GIT_AUTHOR_NAME=Toolyard", "GIT_AUTHOR_EMAIL=toolyard@localhost", "GIT_COMMITTER_NAME=Toolyard", "GIT_COMMITTER_EMAIL=toolyard@localhost"},
	})
	if err != nil {
		return "", err
	}
	return c.Commit(ctx, "HEAD")
}

// Exists reports whether the folder is there and still has its .git.
func (c Checkout) Exists() bool {
	_, err := os.Stat(filepath.Join(string(c), ".git"))
	return err == nil
}

// IsWorktree reports whether the checkout's repository is in another folder.
func (c Checkout) IsWorktree() bool {
	return c.gitDir() != c.commonDir()
}

// gitDir returns the folder with this checkout's HEAD and index.
func (c Checkout) gitDir() string {
	return follow(string(c), ".git", "gitdir: ", filepath.Join(string(c), ".git"))
}

// commonDir returns the folder that all the repository's worktrees share.
func (c Checkout) commonDir() string {
	dir := c.gitDir()
	return follow(dir, "commondir", "", dir)
}

// follow returns the path that a file holds, or otherwise if it is no such file.
func follow(dir, file, prefix, otherwise string) string {
	text, err := os.ReadFile(filepath.Join(dir, file))
	if err != nil {
		return otherwise
	}
	path := strings.TrimPrefix(strings.TrimRight(string(text), "\r\n"), prefix)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// Branch returns the branch that is checked out, or nothing if HEAD is detached or the checkout is gone.
func (c Checkout) Branch(ctx context.Context) string {
	// Reading the file spares a list of workspaces a process for each.
	head, _ := os.ReadFile(filepath.Join(c.gitDir(), "HEAD"))
	branch, attached := strings.CutPrefix(strings.TrimSuffix(string(head), "\n"), "ref: "+Heads)
	if !attached {
		return ""
	}
	if branch == ".invalid" { // The refs are in a reftable.
		branch, _ = c.run(ctx, "branch", "--show-current")
	}
	return branch
}

// HeldBranch is like Branch, but also returns the one that a rebase or a bisection will go back to.
func (c Checkout) HeldBranch(ctx context.Context) string {
	if branch := c.Branch(ctx); branch != "" {
		return branch
	}
	read := func(file string) string {
		text, _ := os.ReadFile(filepath.Join(c.gitDir(), file))
		return strings.TrimSuffix(string(text), "\n")
	}
	for _, file := range []string{"rebase-merge/head-name", "rebase-apply/head-name"} {
		if branch, found := strings.CutPrefix(read(file), Heads); found {
			return branch
		}
	}
	if start := read("BISECT_START"); len(start) < 40 || strings.Trim(start, "0123456789abcdef") != "" {
		return start
	}
	return ""
}

// mayHave reports whether a config file could set a key of the form section.subsection.name.
func mayHave(config, key string) bool {
	config, key = strings.ToLower(config), strings.ToLower(key)
	last := strings.LastIndexByte(key, '.')
	_, subsection, _ := strings.Cut(key[:last], ".")
	subsection, _, _ = strings.Cut(subsection, `"`) // The file has it escaped.
	inside := false
	for line := range strings.Lines(config) {
		if strings.HasPrefix(strings.TrimLeft(line, " \t\ufeff"), "[") {
			inside = strings.Contains(line, subsection)
		}
		if strings.Contains(line, "[include") || inside && strings.Contains(line, key[last+1:]) {
			return true
		}
	}
	return false
}

// Setting returns a value from the repository's own config, or nothing if it is not set.
func (c Checkout) Setting(ctx context.Context, key string) (string, error) {
	// Most keys that are asked for are absent, which the file shows far sooner than a process can.
	if file, err := os.ReadFile(filepath.Join(c.commonDir(), "config")); err == nil && !mayHave(string(file), key) {
		return "", nil
	}
	value, err := c.run(ctx, "config", "--local", "--includes", "--get", key)
	if exitedWith(err, 1) {
		return "", nil
	}
	return value, err
}

// Set stores a value in the repository's config. git does not wait for another writer, so Set does.
func (c Checkout) Set(ctx context.Context, key, value string) error {
	for pause := 5 * time.Millisecond; ; pause *= 2 {
		_, err := c.run(ctx, "config", "--local", "--replace-all", "--", key, value)
		if !exitedWith(err, 255) || pause > time.Second {
			return err
		}
		time.Sleep(pause)
	}
}

// Fetch updates refs from origin, and nothing else: no tags, submodules, FETCH_HEAD or maintenance.
func (c Checkout) Fetch(ctx context.Context, limit time.Duration, refspecs ...string) error {
	bounded, stop := context.WithTimeout(ctx, limit)
	defer stop()
	_, err := c.run(bounded, append([]string{
		"fetch", "--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc", "--refmap=", "--", "origin",
	}, refspecs...)...)
	if err != nil && ctx.Err() == nil && bounded.Err() != nil {
		return tools.Errorf(tools.CodeTimeout, "origin did not finish within %s", limit)
	}
	return err
}
