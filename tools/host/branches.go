package host

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host/git"
)

const originHead = git.Origin + "HEAD"

// A branch's settings of ours. They are in the repository's config because they outlive a workspace, and git
// renames and deletes them with the branch.
const (
	baseSetting        = "base"
	pullRequestSetting = "toolyardPullRequest"
	// fetchedSetting is the pull request's head at which the branch was last put.
	fetchedSetting = "toolyardFetched"
)

func branchKey(branch, setting string) string { return "branch." + branch + "." + setting }

// branchRequest says which branch a new worktree is for. Exactly one of name, stem and pullRequest is set.
type branchRequest struct {
	name string
	// stem asks for a new branch, with a number after it if the name is taken.
	stem        string
	pullRequest int
	base        string
}

// branchPlan is what a request comes to in a repository.
type branchPlan struct {
	name string
	// exists says that there is such a local branch. Otherwise it is to be made at commit.
	exists bool
	commit string
	// base is a full ref, or nothing.
	base string
	// tracks says that it follows origin's branch of the same name.
	tracks      bool
	pullRequest string
	// fetched says that commit is the pull request's head. If outdated is set, the branch must be moved from there.
	fetched  bool
	outdated string
	// checkedOut is the worktree that has it, if any.
	checkedOut git.Checkout
	warnings   []string
}

// planner works out a plan while its caller holds the repository's turn. It changes only origin's refs.
type planner struct {
	branchPlan
	repo    *repository
	request branchRequest
	batch   *fetchBatch
	refs    map[string]git.Ref
	// stale is why the fetch failed, if it did.
	stale error
}

// planner is called before the turn is taken, so that those who wait for it share a fetch.
func (r *repository) planner(request branchRequest) *planner {
	name := cmp.Or(request.name, request.stem)
	batch := r.want(strings.TrimPrefix(name, "origin/"), strings.TrimPrefix(git.Short(request.base), "origin/"))
	if request.pullRequest > 0 {
		// A slug has no slash, so no workspace's name can lead to this branch.
		name = pullRequestPrefix + strconv.Itoa(request.pullRequest)
	}
	return &planner{branchPlan: branchPlan{name: name}, repo: r, request: request, batch: batch}
}

func (p *planner) plan(ctx context.Context) (branchPlan, error) {
	var err error
	switch {
	case p.request.pullRequest > 0:
		err = p.planPullRequest(ctx)
	case p.request.stem != "":
		err = p.planFresh(ctx)
	default:
		err = p.planNamed(ctx)
	}
	return p.branchPlan, err
}

// survey reads every ref that the plan may turn on, in one process.
func (p *planner) survey(ctx context.Context) (err error) {
	patterns := basePatterns(p.request.base)
	for _, space := range []string{git.Heads, git.Origin, git.Tags} {
		patterns = append(patterns, space+p.name, space+strings.TrimPrefix(p.name, "origin/"))
		if p.request.stem != "" {
			patterns = append(patterns, space+p.name+"-*", space+p.name+"-*/**")
		}
	}
	p.refs, err = p.repo.Refs(ctx, patterns...)
	return err
}

func (p *planner) has(ref string) bool { return p.refs[ref].Commit != "" }

// refresh fetches from origin, if there is one. Failing to is only a warning.
func (p *planner) refresh(ctx context.Context) (tried bool, err error) {
	if origin, err := p.repo.Setting(ctx, originKey); err != nil || origin == "" {
		return false, err
	}
	if p.stale = p.repo.fetch(ctx, p.batch); p.stale != nil {
		p.warnings = append(p.warnings, fmt.Sprintf("Fetching from origin failed, so its branches are as last fetched: %v.", p.stale))
	}
	return true, ctx.Err()
}

func (p *planner) planFresh(ctx context.Context) error {
	if _, err := p.refresh(ctx); err != nil {
		return err
	}
	if err := p.survey(ctx); err != nil {
		return err
	}
	taken := map[string]bool{}
	for ref := range p.refs {
		for _, space := range []string{git.Heads, git.Origin, git.Tags} {
			if name, inside := strings.CutPrefix(ref, space); inside {
				first, _, _ := strings.Cut(name, "/")
				taken[first] = true
			}
		}
	}
	p.name = freeName(p.name, func(name string) bool { return taken[name] })
	return p.fork(ctx)
}

func (p *planner) planNamed(ctx context.Context) (err error) {
	if err := p.survey(ctx); err != nil {
		return err
	}
	if p.has(git.Heads + p.name) {
		return p.reuse(ctx)
	}
	if tried, err := p.refresh(ctx); err != nil {
		return err
	} else if tried {
		if err := p.survey(ctx); err != nil {
			return err
		}
	}
	if name, remote := strings.CutPrefix(p.name, "origin/"); remote {
		if git.CheckBranch(name) != nil || !p.has(git.Origin+name) {
			return p.unknown("branch", p.name)
		}
		p.name = name
	}
	switch {
	case p.has(git.Heads + p.name):
		return p.reuse(ctx)
	case p.has(git.Origin + p.name):
		p.commit, p.tracks = p.refs[git.Origin+p.name].Commit, true
		if p.pullRequest, err = pullRequestOf(ctx, p.repo.Checkout, p.name); err != nil {
			return err
		}
		return p.chooseBase()
	case p.has(git.Tags + p.name):
		return tools.Invalid("branch", fmt.Sprintf("%q is a tag", p.name)).WithHint("Give an existing branch, or another name for a new one.")
	}
	return p.fork(ctx)
}

// reuse plans for a local branch that exists.
func (p *planner) reuse(ctx context.Context) (err error) {
	p.exists, p.commit = true, p.refs[git.Heads+p.name].Commit
	if err := p.chooseBase(); err != nil {
		return err
	}
	if p.pullRequest, err = pullRequestOf(ctx, p.repo.Checkout, p.name); err != nil {
		return err
	}
	worktrees, err := p.repo.Worktrees(ctx)
	if err != nil {
		return err
	}
	for i, w := range worktrees {
		path := git.Checkout(w.Path)
		if i == 0 && !p.repo.IsWorktree() {
			// git lists a submodule's checkout under the path of its .git folder.
			path = p.repo.Checkout
		}
		// In the middle of a rebase or a bisection, git lists no branch.
		if w.Branch == p.name || w.Branch == "" && !w.Bare && path.HeldBranch(ctx) == p.name {
			p.checkedOut = path
			break
		}
	}
	if p.request.base != "" {
		return nil
	}
	earlier, err := p.repo.Setting(ctx, branchKey(p.name, baseSetting))
	if err != nil || git.CheckBranch(git.Short(earlier)) != nil {
		return err
	}
	refs, err := p.repo.Refs(ctx, basePatterns(earlier)...)
	p.base = cmp.Or(pickBase(refs, earlier), p.base)
	return err
}

// fork plans a new branch from the base.
func (p *planner) fork(ctx context.Context) (err error) {
	if err := p.chooseBase(); err != nil {
		return err
	}
	if p.commit = p.refs[p.base].Commit; p.commit == "" {
		if branch := p.repo.Branch(ctx); branch != "" {
			p.base = git.Heads + branch
		}
		if p.commit, err = p.repo.Commit(ctx, "HEAD"); err != nil {
			return err
		}
	}
	if p.commit == "" {
		return tools.Errorf(tools.CodeConflict, "the project has no commit to start a branch from").WithHint("Make a first commit in %s.", p.repo.Checkout)
	}
	name, own := strings.CutPrefix(p.base, git.Heads)
	if !own {
		_, name, _ = strings.Cut(git.Short(p.base), "/")
	}
	// What is forked from a pull request, or from a remote's copy of its branch, has its files.
	if p.pullRequest, err = pullRequestOf(ctx, p.repo.Checkout, name); err != nil || own {
		return err
	}
	local := git.Heads + strings.TrimPrefix(p.base, git.Origin)
	if commit := p.refs[local].Commit; commit != "" && commit != p.commit {
		if shared, err := p.repo.MergeBase(ctx, commit, p.commit); err == nil && shared != commit {
			p.warnings = append(p.warnings, fmt.Sprintf("The branch starts from %s, without the unpushed commits of %s. To have them, give the baseBranch %s.",
				git.Short(p.base), git.Short(local), local))
		}
	}
	return nil
}

func (p *planner) chooseBase() error {
	p.base = pickBase(p.refs, p.request.base)
	switch {
	case p.base != "" || p.request.base == "":
		return nil
	case p.has(git.Tags + p.request.base):
		return tools.Invalid("baseBranch", fmt.Sprintf("%q is a tag", p.request.base)).WithHint("Give a branch.")
	}
	return p.unknown("baseBranch", p.request.base)
}

func (p *planner) unknown(field, name string) error {
	failure := tools.Invalid(field, fmt.Sprintf("%q is not a branch of the project or of its origin", name))
	if p.stale != nil {
		return failure.WithHint("It may be new, for fetching failed: %v.", p.stale)
	}
	return failure.WithHint("Check its spelling against git branch --all.")
}

// baseCandidates returns the refs that a base's name may mean, best first. No name means the default branch.
func baseCandidates(name string) []string {
	switch {
	case name == "":
		return []string{originHead, git.Origin + "main", git.Heads + "main", git.Origin + "master", git.Heads + "master"}
	case strings.HasPrefix(name, git.Heads), strings.HasPrefix(name, git.Remotes):
		return []string{name}
	}
	return []string{git.Origin + name, git.Heads + name, git.Remotes + name}
}

func basePatterns(name string) []string {
	if name == "" {
		return baseCandidates(name)
	}
	return append(baseCandidates(name), git.Tags+name)
}

// pickBase returns the full ref of a base, or nothing.
func pickBase(refs map[string]git.Ref, name string) string {
	for _, candidate := range baseCandidates(name) {
		if ref, found := refs[candidate]; found {
			return cmp.Or(ref.Target, candidate)
		}
	}
	return ""
}

// storeSettings writes a planned branch's own keys.
func (p branchPlan) storeSettings(ctx context.Context, repo git.Checkout) error {
	settings := [][2]string{{pullRequestSetting, p.pullRequest}}
	if !p.exists {
		settings = append(settings, [2]string{baseSetting, p.base})
	}
	if p.fetched {
		settings = append(settings, [2]string{fetchedSetting, p.commit})
	}
	if p.tracks {
		settings = append(settings, [2]string{"remote", "origin"}, [2]string{"merge", git.Heads + p.name})
	}
	for _, setting := range settings {
		if setting[1] == "" {
			continue
		}
		if err := repo.Set(ctx, branchKey(p.name, setting[0]), setting[1]); err != nil {
			return err
		}
	}
	return nil
}
