// Package github reads the public facts of a repository from GitHub's REST API.
package github

import (
	"context"
	"encoding/base64"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/directory/service"
)

// KeyVariable holds the optional token, which raises GitHub's limit from 60 requests an hour.
const KeyVariable = "TOOLYARD_GITHUB_TOKEN"

// Limits in characters, beyond which a text is cut.
const (
	maxReadme = 100_000
	maxNotes  = 20_000
)

var repositoryURL = regexp.MustCompile(`(?i)^(?:git\+)?https?://(?:www\.)?github\.com/([\w-]{1,39})/([\w.-]{1,100}?)(?:\.git)?(?:[/?#].*)?$`)

// Name returns the "owner/repository" of a URL on github.com. It may point into the repository.
func Name(link string) (name string, ok bool) {
	found := repositoryURL.FindStringSubmatch(link)
	if found == nil || strings.Trim(found[2], ".") == "" {
		return "", false
	}
	return found[1] + "/" + found[2], true
}

// Repository is what GitHub says of a public repository.
type Repository struct {
	Stars int
	Forks int
	// OpenIssues includes pull requests, as GitHub counts them.
	OpenIssues int
	// PushedAt is zero if nothing was ever pushed.
	PushedAt time.Time
	Archived bool
	// Language and License (an SPDX id) are empty if GitHub cannot tell.
	Language, License string
	HasReadme         bool
	// Readme is empty for one that is too large for GitHub to send.
	Readme string
	// Release is the latest, or nil if there is none.
	Release *Release
}

// Release is a published release.
type Release struct {
	Tag         string    `json:"tag_name"`
	Name        string    `json:"name"`
	Notes       string    `json:"body"`
	URL         string    `json:"html_url"`
	PublishedAt time.Time `json:"published_at"`
}

// Client is safe for concurrent use.
type Client struct{ service *service.Client }

// New returns a client. It sends nothing yet.
func New(hub *service.Hub, config service.Config) *Client {
	return &Client{hub.Client(service.Kind{
		Name: "GitHub", KeyVariable: KeyVariable, KeyHeader: "Authorization", KeyPrefix: "Bearer ",
		Header: http.Header{"Accept": {"application/vnd.github+json"}, "X-Github-Api-Version": {"2022-11-28"}},
	}, config)}
}

// Repository returns the facts of the repository at a URL, from the store if they are under an hour old or GitHub
// cannot be asked. It waits a few seconds at most. An error's text may be shown: the URL is not GitHub's, there is
// no such public repository (service.IsNotFound), or GitHub gave no answer (service.StateOf).
func (c *Client) Repository(ctx context.Context, link string) (service.Answer[Repository], error) {
	name, ok := Name(link)
	if !ok {
		return service.Answer[Repository]{}, tools.Invalid("repo", "must be a URL such as https://github.com/OWNER/NAME")
	}
	return service.Lookup(ctx, c.service, strings.ToLower(name), func(ctx context.Context) (Repository, error) { return c.fetch(ctx, "/repos/"+name) })
}

func (c *Client) fetch(ctx context.Context, path string) (Repository, error) {
	var facts struct {
		Private    *bool     `json:"private"`
		Stars      int       `json:"stargazers_count"`
		Forks      int       `json:"forks_count"`
		OpenIssues int       `json:"open_issues_count"`
		PushedAt   time.Time `json:"pushed_at"`
		Archived   bool      `json:"archived"`
		Language   string    `json:"language"`
		License    struct {
			ID string `json:"spdx_id"`
		} `json:"license"`
	}
	switch err := c.service.Get(ctx, path, nil, &facts); {
	case err != nil:
		return Repository{}, err
	case facts.Private == nil:
		return Repository{}, c.service.Malformed("JSON that is no repository")
	case *facts.Private:
		return Repository{}, c.service.NotFound() // The operator's token may see it, but any user may ask.
	}
	repository := Repository{
		Stars: facts.Stars, Forks: facts.Forks, OpenIssues: facts.OpenIssues, PushedAt: facts.PushedAt, Archived: facts.Archived,
		Language: service.Line(facts.Language, 40), License: service.Line(strings.TrimPrefix(facts.License.ID, "NOASSERTION"), 60),
	}
	var readme struct {
		Content string `json:"content"`
	}
	if err := c.service.Get(ctx, path+"/readme", nil, &readme); err == nil {
		text, _ := base64.StdEncoding.DecodeString(readme.Content) // It exists, however much of it can be read.
		repository.HasReadme, repository.Readme = true, service.Text(string(text), maxReadme)
	} else if !service.IsNotFound(err) {
		return Repository{}, err
	}
	var release Release
	if err := c.service.Get(ctx, path+"/releases/latest", nil, &release); err == nil {
		repository.Release = &Release{
			Tag: service.Line(release.Tag, 200), Name: service.Line(release.Name, 200), Notes: service.Text(release.Notes, maxNotes),
			URL: service.Link(release.URL), PublishedAt: release.PublishedAt,
		}
	} else if !service.IsNotFound(err) {
		return Repository{}, err
	}
	return repository, nil
}
