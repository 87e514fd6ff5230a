package host

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/host/git"
)

const pullRequestPrefix = "pr/"

// pullRequestOf returns the number of the pull request that a branch's files come from, or nothing. The name
// pr/N is enough, since a copy on origin outlives the local branch and its mark.
func pullRequestOf(ctx context.Context, repo git.Checkout, branch string) (string, error) {
	if branch == "" {
		return "", nil
	}
	mark, err := repo.Setting(ctx, branchKey(branch, pullRequestSetting))
	if number, named := strings.CutPrefix(branch, pullRequestPrefix); mark == "" && named && strings.Trim(number, "0123456789") == "" {
		mark = number
	}
	return mark, err
}

// notePullRequest marks a worktree for good if someone has checked a pull request's branch out in it.
func (m *Machine) notePullRequest(ctx context.Context, w *workspace) error {
	r := m.recordOf(w)
	if r.Type != worktreeWorkspace || r.PullRequest != "" {
		return nil
	}
	number, err := pullRequestOf(ctx, r.Path, r.Path.HeldBranch(ctx))
	if err != nil || number == "" {
		return err
	}
	return m.updateWorkspace(w, func(r *workspaceRecord) { r.PullRequest = number })
}

// currentScript is a workspace's script, given the branch that it has now.
func (m *Machine) currentScript(ctx context.Context, w *workspace, name string) (*script, error) {
	if err := m.notePullRequest(ctx, w); err != nil {
		return nil, err
	}
	return m.recordOf(w).script(name)
}

func (p *planner) planPullRequest(ctx context.Context) (err error) {
	number, mark := strconv.Itoa(p.request.pullRequest), ""
	if err := p.survey(ctx); err != nil {
		return err
	}
	if p.has(git.Heads + p.name) {
		if err := p.reuse(ctx); err != nil {
			return err
		}
		if mark, err = p.repo.Setting(ctx, branchKey(p.name, pullRequestSetting)); err != nil {
			return err
		}
	}
	head, err := p.repo.fetchPullRequest(ctx, number)
	if mark == number && p.checkedOut != "" && p.checkedOut.Exists() {
		return p.warnIfBehind(ctx, head, err)
	} else if err != nil {
		return err
	}
	if p.exists && p.commit != head {
		if untouched, err := p.untouched(ctx, head); err != nil {
			return err
		} else if !untouched || mark != number {
			return tools.Errorf(tools.CodeConflict, "the local branch %s is not at the head of pull request %s", p.name, number).
				WithHint("Give it as branch to open it as it is, or rename or delete it on the host.")
		}
		p.outdated = p.commit
	}
	p.commit, p.pullRequest, p.fetched = head, number, true
	if p.exists && p.outdated == "" {
		return nil
	}
	// Against a stale base, a diff would show other people's commits as the pull request's.
	if _, err := p.refresh(ctx); err != nil || p.exists {
		return err
	}
	if err := p.survey(ctx); err != nil {
		return err
	}
	return p.chooseBase()
}

// warnIfBehind is for a pull request that has a workspace, whose files are left as they are.
func (p *planner) warnIfBehind(ctx context.Context, head string, fetchErr error) error {
	if fetchErr != nil {
		p.warnings = append(p.warnings, fmt.Sprintf("The workspace may be out of date: %v.", fetchErr))
		return ctx.Err()
	}
	shared, err := p.repo.MergeBase(ctx, p.commit, head)
	if err == nil && shared != head {
		p.warnings = append(p.warnings, fmt.Sprintf("The workspace is behind the pull request, whose head is now %.12s. "+
			"Run git pull origin refs/pull/%s/head in it, or delete it and create it again.", head, p.pullRequest))
	}
	return err
}

// untouched reports whether the branch has only the pull request's commits, of this version or the one last taken.
func (p *planner) untouched(ctx context.Context, head string) (bool, error) {
	if fetched, err := p.repo.Setting(ctx, branchKey(p.name, fetchedSetting)); err != nil || fetched == p.commit {
		return err == nil, err
	}
	shared, err := p.repo.MergeBase(ctx, p.commit, head)
	return shared == p.commit, err
}
