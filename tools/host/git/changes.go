package git

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// maxListing bounds a list of changed files.
	maxListing = 4 << 20
	// largeFile is the size from which a file's content is left out of a patch.
	largeFile = 8 << 20
)

// plainOutput goes before a command that reads files, and overrides the config that would run a program, write
// beside the index, or change the output's form.
var plainOutput = []string{
	"--literal-pathspecs", "-c", "core.fsmonitor=", "-c", "core.splitIndex=false", "-c", "core.quotePath=false",
	"-c", "core.hooksPath=" + os.DevNull, "-c", "core.bigFileThreshold=" + strconv.Itoa(largeFile),
	"-c", "diff.autoRefreshIndex=true", "-c", "diff.suppressBlankEmpty=false",
}

var plainDiff = []string{
	"diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-relative", "--find-renames", "--submodule=short",
	"--src-prefix=a/", "--dst-prefix=b/",
}

// Change is a file that differs.
type Change struct {
	// Code is git's: two letters from Status, one from Changes.
	Code          string
	Path, OldPath string
}

// Untracked reports whether git does not know the file.
func (c Change) Untracked() bool { return c.Code == "??" }

// Conflicted reports whether the file is unmerged.
func (c Change) Conflicted() bool {
	return strings.Contains(c.Code, "U") || c.Code == "AA" || c.Code == "DD"
}

// View reads a checkout through a copy of its index, and so changes nothing in the repository.
type View struct {
	checkout Checkout
	// dir holds the copy.
	dir string
}

// View returns one, which the caller must close.
func (c Checkout) View() (*View, error) {
	dir, err := os.MkdirTemp("", "toolyard-index-")
	if err != nil {
		return nil, err
	}
	v := &View{checkout: c, dir: dir}
	if err := copyIndex(filepath.Join(c.gitDir(), "index"), v.index()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		v.Close()
		return nil, err
	}
	return v, nil
}

// Close removes the copy.
func (v *View) Close() { _ = os.RemoveAll(v.dir) }

func (v *View) index() string { return filepath.Join(v.dir, "index") }

// copyIndex keeps the file's time, by which git knows the entries that it cannot trust.
func copyIndex(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close(), os.Chtimes(to, time.Time{}, info.ModTime()))
}

func (v *View) execute(ctx context.Context, spec command) (string, bool, error) {
	spec.args, spec.env = slices.Concat(plainOutput, spec.args), []string{"GIT_INDEX_FILE=" + v.index()}
	return v.checkout.execute(ctx, spec)
}

// Status lists what is not committed, apart from ignored files.
func (v *View) Status(ctx context.Context) (changes []Change, cut bool, err error) {
	return v.status(ctx, "--untracked-files=all", "--ignore-submodules=none")
}

func (v *View) status(ctx context.Context, options ...string) (changes []Change, cut bool, err error) {
	out, cut, err := v.execute(ctx, command{args: append([]string{"status", "--porcelain", "-z", "--no-renames"}, options...), limit: maxListing})
	for _, line := range records(out) {
		changes = append(changes, Change{Code: line[:2], Path: line[3:]})
	}
	return changes, cut, err
}

// Changes lists the tracked files that differ from a commit's.
func (v *View) Changes(ctx context.Context, base string) (changes []Change, cut bool, err error) {
	out, cut, err := v.execute(ctx, command{args: slices.Concat(plainDiff, []string{"--name-status", "-z", base, "--"}), limit: maxListing})
	for fields := records(out); len(fields) >= 2; fields = fields[2:] {
		change := Change{Code: fields[0][:1], Path: fields[1]}
		if change.Code == "R" && len(fields) > 2 {
			change.OldPath, change.Path, fields = fields[1], fields[2], fields[1:]
		}
		changes = append(changes, change)
	}
	return changes, cut, err
}

// Patch returns up to limit bytes of the difference from a commit, under some paths or all. From here on, the
// view takes the untracked files under them for added ones.
func (v *View) Patch(ctx context.Context, base string, paths []string, limit int) (patch string, cut bool, err error) {
	skipped, err := v.addUntracked(ctx, paths)
	if err != nil {
		return "", false, err
	}
	patch, cut, err = v.execute(ctx, command{args: slices.Concat(plainDiff, []string{base, "--"}, paths), limit: limit})
	return patch, cut || skipped, err
}

// addUntracked enters files in the index as empty, so that a diff reads them from the disk. Unlike git add, this
// writes no object and does not mind a file that vanishes meanwhile.
func (v *View) addUntracked(ctx context.Context, paths []string) (skipped bool, err error) {
	out, skipped, err := v.execute(ctx, command{args: append([]string{"ls-files", "--others", "--exclude-standard", "-z", "--"}, paths...), limit: maxListing})
	if err != nil || out == "" {
		return false, err
	}
	empty, err := v.checkout.EmptyObject(ctx, "blob")
	if err != nil {
		return false, err
	}
	var entries strings.Builder
	for _, path := range records(out) {
		switch info, err := os.Lstat(filepath.Join(string(v.checkout), path)); {
		case err != nil:
		case info.IsDir() || info.Size() > largeFile: // A folder here is a repository of its own.
			skipped = true
		default:
			entries.WriteString("100644 " + empty + "\t" + path + "\x00")
		}
	}
	_, _, err = v.execute(ctx, command{args: []string{"update-index", "-z", "--index-info"}, stdin: entries.String()})
	return skipped, err
}

// EmptyObject returns the id of the empty blob or tree, which depends on the repository's hash function.
func (c Checkout) EmptyObject(ctx context.Context, kind string) (string, error) {
	return c.run(ctx, "hash-object", "-t", kind, "--stdin")
}

// LogEntry describes a commit.
type LogEntry struct {
	Hash, Author, Subject string
	Date                  time.Time
}

// Log returns the newest commits of a range, up to a limit.
func (c Checkout) Log(ctx context.Context, limit int, revisions ...string) (commits []LogEntry, cut bool, err error) {
	return c.log(ctx, nil, limit, revisions)
}

func (c Checkout) log(ctx context.Context, options []string, limit int, revisions []string) (commits []LogEntry, cut bool, err error) {
	out, cut, err := c.execute(ctx, command{limit: maxListing, args: slices.Concat(options, []string{
		"log", "-z", "--no-show-signature", "--encoding=UTF-8", "--format=%H%n%at%n%an%n%s", "--max-count=" + strconv.Itoa(limit+1),
	}, revisions, []string{"--"})})
	for _, record := range records(out) {
		if fields := strings.SplitN(record, "\n", 4); len(fields) == 4 {
			seconds, _ := strconv.ParseInt(fields[1], 10, 64)
			commits = append(commits, LogEntry{Hash: fields[0], Date: time.Unix(seconds, 0), Author: fields[2], Subject: fields[3]})
		}
	}
	return commits[:min(limit, len(commits))], cut || len(commits) > limit, err
}
