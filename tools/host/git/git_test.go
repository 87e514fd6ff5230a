package git

import (
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestCheckBranchAgreesWithGit(t *testing.T) {
	pieces := []string{"a", "b", "c", "é", "a/b", "$(x)", "'", ";", "/", ".", "-", ".lock", "@", "{", "*", " ", "\n", "~", `\`, "HEAD", "refs/"}
	rapid.Check(t, func(t *rapid.T) {
		name := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 4).Draw(t, "pieces"), "")
		confusing := name == "HEAD" || name == "@" || strings.HasPrefix(name, "-") || strings.HasPrefix(name, "refs/")
		want := exec.Command("git", "check-ref-format", Heads+name).Run() == nil && !confusing
		if err := CheckBranch(name); (err == nil) != want {
			t.Fatalf("CheckBranch(%q) = %v", name, err)
		}
	})
}

func TestComplaintsHoldNoCredentials(t *testing.T) {
	for padding := maxComplaint - 80; padding < maxComplaint; padding++ {
		var complaint tail
		_, _ = complaint.Write([]byte("fatal: cannot read 'https://me:secret@git.invalid/r?token=secret'\n" + strings.Repeat("x", padding)))
		if strings.Contains(complaint.String(), "cret") {
			t.Fatalf("%.100s", complaint.String())
		}
	}
}

func TestAnotherBranchsSettingCostsNoProcess(t *testing.T) {
	const config = "[branch \"main\"]\n\tremote = origin\n[branch \"a\\\"b\"]\n\tMark = 1\n"
	for key, want := range map[string]bool{"branch.main.mark": false, "branch.main.remote": true, `branch.a"b.mark`: true} {
		if mayHave(config, key) != want {
			t.Errorf("%s: want %v", key, want)
		}
	}
}
