// Package sources has a client for each service that lists servers, skills or documents.
//
// Each is written from that service's documentation or SDK. It makes strangers' text safe to show as it reads it,
// and fills in no field that the service left out.
package sources

import (
	"cmp"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/directory/github"
	"github.com/toolyard-mcp/toolyard/tools/directory/mirror"
	"github.com/toolyard-mcp/toolyard/tools/directory/service"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// The sources' names in ids, filters and replies.
const (
	Curated      = "curated"
	RegistryName = "registry"
	SmitheryName = "smithery"
	GlamaName    = "glama"
	ComposioName = "composio"
	ArcadeName   = "arcade"
	APIsGuruName = "apis.guru"
)

// KeyVariable returns the variable in which an operator puts a source's key.
func KeyVariable(source string) string { return "TOOLYARD_" + strings.ToUpper(source) + "_KEY" }

// Kinds of facet.
const (
	Category  = "category"
	Transport = "transport"
	Language  = "language"
	Provider  = "provider"
)

const (
	// listAge is how long a copy serves, for a list that can only be fetched whole.
	listAge = 24 * time.Hour
	// Limits in characters.
	maxName        = 100
	maxDescription = 500
)

// unnumberedPage is not taken for the last, or a part of a list would replace the whole.
const unnumberedPage = "JSON of another shape than it documents, which does not say whether more follow"

// plainName matches a name that is safe in an id, in a URL's path and in a command that a person copies.
var plainName = regexp.MustCompile(`^[@\w][\w.-]{0,99}(/\w[\w.-]{0,149})?$`)

// items is a page's list. An entry of another shape is left out, and does not sink the page.
type items[T any] []jsontext.Value

func (page items[T]) each(client *service.Client, use func(T)) error {
	decoded := 0
	for _, text := range page {
		var item T
		if json.Unmarshal(text, &item, wire.Lenient) == nil {
			decoded++
			use(item)
		}
	}
	if page == nil || decoded == 0 && len(page) > 0 {
		return client.Malformed("JSON of another shape than it documents")
	}
	return nil
}

// Searchable returns a word without the start that so many ids share that searching it would find them all.
func Searchable(word string) string {
	for _, source := range []string{RegistryName, SmitheryName, GlamaName, ComposioName, ArcadeName} {
		word = strings.TrimPrefix(word, source+":")
	}
	return strings.TrimPrefix(word, githubNamespace)
}

// RowOf returns the row of a server's entry. More facets may be added to it.
func RowOf(entry api.DirectoryEntry) mirror.Row {
	return mirror.Row{
		ID: entry.ID, Verified: entry.IsVerified, Proven: entry.IsVerified, Weight: optional.Value(entry.Uses), Repository: repositoryKey(entry.RepoURL, ""),
		Text: mirror.Text(entry.Name+" "+Searchable(entry.ID), entry.Description, strings.Join(entry.Tags, " ")),
		Facets: mirror.Facet(Category, entry.Category) + mirror.Facet(Category, entry.Tags...) +
			mirror.Facet(Transport, string(optional.Value(entry.Transport))) + mirror.Facet(Language, cmp.Or(entry.Language, "unknown")),
	}
}

var folderOfBranch = regexp.MustCompile(`(/-)?/tree/[^/]+`)

// repositoryKey is the same for all spellings of a repository, or of a folder in one.
func repositoryKey(link, folder string) string {
	parsed := service.ParseLink(strings.ToLower(link))
	if parsed == nil || strings.Count(strings.Trim(parsed.Path, "/"), "/") == 0 {
		return ""
	}
	inside := strings.TrimSuffix(path.Clean(folderOfBranch.ReplaceAllString(parsed.Path, "")), ".git")
	return strings.TrimPrefix(parsed.Host, "www.") + inside + strings.TrimSuffix(path.Clean("/"+strings.ToLower(folder)), "/")
}

// repositoryLink returns a link to a repository, or nothing. Some are spelled as for npm.
func repositoryLink(text string) string { return service.Link(strings.TrimPrefix(text, "git+")) }

func ownerOnGitHub(link string) string {
	name, _ := github.Name(link)
	owner, _, _ := strings.Cut(name, "/")
	return owner
}

func scopeOf(transport api.Transport) string {
	return map[api.Transport]string{api.TransportSSE: "cloud", api.TransportSTDIO: "local"}[transport]
}
