package search

import (
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

var sample = []Document{
	{Source: "github", Name: "list_issue_comments", Description: "List the comments on an issue."},
	{Source: "github", Name: "list_issues", Description: "List the issues of a repository."},
	{Source: "github", Name: "create_issue", Description: "Create an issue."},
	{Source: "github", Name: "mergePullRequest"},
	{Source: "github", Name: "list_pull_requests"},
	{Source: "git-lab", Name: "create_issue", Description: "Create an issue."},
	{Source: "files", Name: "delete_directory"},
	{Source: "files", Name: "Delete_Directory"},
	{Source: "files", Name: "op1", Title: "Compress an archive"},
	{Source: "files", Name: "op2", Schema: []byte(`{"properties":{"checksum":{"enum":["blake"]}}}`)},
	{Source: "misc", Name: "weatherforecast"},
	{Source: "misc", Name: "the"},
	{Source: "misc", Name: "+"},
	{Source: "misc", Name: "op3", Description: "查询城市的天气预报"},
	{Source: "misc", Name: "op4", Description: "Отправить сообщение"},
	{Source: "misc", Name: "op5", Description: "Réserver un hôtel"},
	{Source: "misc", Name: "op6", Description: "Financial statements"},
	{Name: "logout"},
}

func qualified(d Document) string { return strings.TrimPrefix(d.Source+"__"+d.Name, "__") }

func TestFirstHit(t *testing.T) {
	indexes := []*Index{NewIndex(sample)}
	for _, c := range []struct{ why, query, want string }{
		{"stems", "creating issues", "github__create_issue"},
		{"whole name", "list issues", "github__list_issues"},
		{"synonyms", "remove a folder", "files__delete_directory"},
		{"a phrase in the query", "get rid of it", "files__delete_directory"},
		{"a phrase in the name", "show PRs", "github__list_pull_requests"},
		{"source", "open a ticket in gitlab", "git-lab__create_issue"},
		{"source in two words", "create an issue on GitLab", "git-lab__create_issue"},
		{"title", "archive", "files__op1"},
		{"argument", "checksum", "files__op2"},
		{"allowed value", "blake", "files__op2"},
		{"run-together name", "forecast", "misc__weatherforecast"},
		{"run-together query", "listissues", "github__list_issues"},
		{"parted compound", "log out", "logout"},
		{"typo", "mrege", "github__mergePullRequest"},
		{"beginning", "arch", "files__op1"},
		{"root", "finance", "misc__op6"},
		{"Chinese", "今天天气", "misc__op3"},
		{"Russian", "сообщения", "misc__op4"},
		{"accents", "hotel", "misc__op5"},
		{"exact case", "Delete_Directory", "files__Delete_Directory"},
		{"exact with source", " git-lab__create_issue\n", "git-lab__create_issue"},
		{"exact filler", "the", "misc__the"},
		{"exact without words", "+", "misc__+"},
		{"name in a sentence", "call `list_issue_comments` for these issues", "github__list_issue_comments"},
		{"long query", strings.Repeat("merge it ", 1e5), "github__mergePullRequest"},
	} {
		hits := Find(indexes, c.query, 1)
		if len(hits) != 1 {
			t.Errorf("%s: got %v", c.why, hits)
		} else if got := qualified(sample[hits[0].Document]); got != c.want {
			t.Errorf("%s: got %s, want %s", c.why, got, c.want)
		}
	}
}

func TestNoHits(t *testing.T) {
	indexes := []*Index{NewIndex(nil), NewIndex(sample)}
	for _, query := range []string{"", " ", "?!", "zzqx", "what is my zzqx", "properties", strings.Repeat("q", 1e6)} {
		if hits := Find(indexes, query, 5); len(hits) > 0 {
			t.Errorf("%.20q finds %v", query, hits)
		}
	}
	if len(Find(indexes, "issue", 0))+len(Find(indexes, "issue", -1))+len(Find(nil, "issue", 5)) > 0 {
		t.Error("hits with no limit or no index")
	}
}

func TestLongTextIsClipped(t *testing.T) {
	indexes := []*Index{NewIndex([]Document{{Name: "a", Description: "Zebra " + strings.Repeat("and ", 1e6) + "walrus"}})}
	if len(Find(indexes, "zebra", 1)) != 1 || len(Find(indexes, "walrus", 1)) != 0 {
		t.Error("want only the beginning of a description indexed")
	}
	if len(Find(indexes, strings.Repeat(".", maxQuery)+"zebra", 1)) != 0 {
		t.Error("want only the beginning of a query read")
	}
}

func TestConcurrentSearches(t *testing.T) {
	indexes := []*Index{NewIndex(sample[:5]), NewIndex(sample[5:])}
	want := Find(indexes, "make a new issue", 10)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for range 20 {
				if got := Find(indexes, "make a new issue", 10); !slices.Equal(got, want) {
					t.Errorf("got %v, want %v", got, want)
				}
			}
		})
	}
	group.Wait()
}

// someText mixes words that meet each other with arbitrary text and bytes.
var someText = rapid.Custom(func(t *rapid.T) string {
	piece := rapid.OneOf(
		rapid.SampledFrom(strings.Fields("list get show issue issues isue ticket createIssue listissues the my github 天气 ://")),
		rapid.StringN(0, 6, -1),
		rapid.Map(rapid.SliceOfN(rapid.Byte(), 0, 4), func(b []byte) string { return string(b) }),
	)
	return strings.Join(rapid.SliceOfN(piece, 0, 6).Draw(t, "pieces"), rapid.SampledFrom([]string{" ", "_", ""}).Draw(t, "gap"))
})

var someDocuments = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Document {
	return Document{
		Source:      rapid.SampledFrom([]string{"", "github", "issue-list"}).Draw(t, "source"),
		Name:        "t" + someText.Draw(t, "name") + "s",
		Title:       someText.Draw(t, "title"),
		Description: someText.Draw(t, "description"),
		Schema:      []byte(`{"properties":{"` + someText.Draw(t, "argument") + `":{}}}`),
	}
}), 1, 16)

func TestSpreadChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		documents, query := someDocuments.Draw(t, "documents"), someText.Draw(t, "query")
		size := rapid.IntRange(1, 5).Draw(t, "size")
		var indexes []*Index
		for part := range slices.Chunk(documents, size) {
			indexes = append(indexes, NewIndex(part))
		}
		got := Find(indexes, query, 20)
		for i, hit := range got {
			got[i] = Hit{Document: hit.Index*size + hit.Document, Score: hit.Score}
		}
		if want := Find([]*Index{NewIndex(documents)}, query, 20); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestLimitKeepsTheBest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		indexes, query := []*Index{NewIndex(someDocuments.Draw(t, "documents"))}, someText.Draw(t, "query")
		all := Find(indexes, query, math.MaxInt)
		for i, hit := range all {
			if !(hit.Score > 0) || i > 0 && hit.Score > all[i-1].Score {
				t.Fatalf("out of order: %v", all)
			}
		}
		limit := rapid.IntRange(1, 4).Draw(t, "limit")
		if got := Find(indexes, query, limit); !slices.Equal(got, all[:min(limit, len(all))]) {
			t.Fatalf("got %v of %v", got, all)
		}
	})
}

func TestExactNameComesFirst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		documents := someDocuments.Draw(t, "documents")
		indexes, d := []*Index{NewIndex(documents)}, rapid.SampledFrom(documents).Draw(t, "wanted")
		if got := documents[Find(indexes, d.Name, 1)[0].Document]; got.Name != d.Name {
			t.Fatalf("%q finds %q", d.Name, got.Name)
		}
		if got := documents[Find(indexes, qualified(d), 1)[0].Document]; d.Source != "" && qualified(got) != qualified(d) {
			t.Fatalf("%q finds %q", qualified(d), qualified(got))
		}
	})
}
