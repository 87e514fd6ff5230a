package git

import (
	"context"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Where refs live.
const (
	Heads   = "refs/heads/"
	Tags    = "refs/tags/"
	Remotes = "refs/remotes/"
	Origin  = Remotes + "origin/"
)

// maxBranch keeps a ref and its lock within a file name's 255 bytes.
const maxBranch = 240

// CheckBranch says why a name cannot be a branch's, in words that read on from the name. It refuses all that
// git does, and names that git would mistake for something else.
func CheckBranch(name string) error {
	switch {
	case len(name) > maxBranch:
		return errors.New("is too long")
	case name == "HEAD", name == "@", strings.HasPrefix(name, "refs/"):
		return errors.New("must be a branch's own name, not HEAD or a full ref")
	case strings.HasPrefix(name, "-"):
		return errors.New("must not start with a dash")
	case !utf8.ValidString(name), strings.ContainsFunc(name, unicode.IsControl), strings.ContainsAny(name, ` ~^:?*[\`),
		strings.Contains(name, ".."), strings.Contains(name, "@{"):
		return errors.New(`must not contain spaces, control characters, "..", "@{" or any of ~^:?*[\`)
	case strings.HasSuffix(name, "."):
		return errors.New("must not end with a dot")
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") {
			return errors.New(`must have no part that is empty, starts with a dot or ends with ".lock"`)
		}
	}
	return nil
}

// Short returns a branch's ref as people write it.
func Short(ref string) string {
	if name, local := strings.CutPrefix(ref, Heads); local {
		return name
	}
	return strings.TrimPrefix(ref, Remotes)
}

// Ref is what a ref points at. Target is set for a symbolic one.
type Ref struct{ Commit, Target string }

// Refs returns, by full name, the refs that match a pattern or are below one.
func (c Checkout) Refs(ctx context.Context, patterns ...string) (map[string]Ref, error) {
	out, err := c.run(ctx, append([]string{"for-each-ref", "--format=%(refname) %(objectname) %(symref)", "--"}, patterns...)...)
	refs := map[string]Ref{}
	for line := range strings.SplitSeq(out, "\n") {
		if fields := strings.Split(line, " "); len(fields) == 3 {
			refs[fields[0]] = Ref{Commit: fields[1], Target: fields[2]}
		}
	}
	return refs, err
}

// Commit returns the commit that HEAD or a full ref names, or nothing if there is none.
func (c Checkout) Commit(ctx context.Context, ref string) (string, error) {
	commit, err := c.run(ctx, "rev-parse", "--quiet", "--verify", ref+"^{commit}")
	if exitedWith(err, 1) {
		return "", nil
	}
	return commit, err
}

// MergeBase returns the last commit that two share, or nothing if they share none.
func (c Checkout) MergeBase(ctx context.Context, one, other string) (string, error) {
	commit, err := c.run(ctx, "merge-base", "--", one, other)
	if exitedWith(err, 1) {
		return "", nil
	}
	return commit, err
}

// DeleteRef removes a ref that is not a branch.
func (c Checkout) DeleteRef(ctx context.Context, ref string) error {
	_, err := c.run(ctx, "update-ref", "-d", ref)
	return err
}

// MoveBranch points a branch that is not checked out at another commit, unless it has moved meanwhile.
func (c Checkout) MoveBranch(ctx context.Context, branch, from, to string) error {
	_, err := c.run(ctx, append(noHooks, "update-ref", "-m", "toolyard: update", Heads+branch, to, from)...)
	return err
}

// DeleteBranchAt removes a branch and its settings, unless it has moved from a commit or is checked out.
func (c Checkout) DeleteBranchAt(ctx context.Context, branch, commit string) error {
	// A listing has the exact name. A look-up would find main for Main where file names ignore case.
	refs, err := c.Refs(ctx, Heads+branch)
	switch at := refs[Heads+branch].Commit; {
	case err != nil:
	case at == commit:
		_, err = c.run(ctx, "branch", "--quiet", "-D", "--", branch)
	case at == "":
		// Settings can be there without the branch, and usually are not.
		_, _ = c.run(ctx, "config", "--local", "--remove-section", "branch."+branch)
	}
	return err
}
