package quality

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/directory/github"
	"github.com/toolyard-mcp/toolyard/tools/directory/service"
	"github.com/toolyard-mcp/toolyard/tools/upstream"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// trial gathers the evidence on one subject.
type trial struct {
	config  *Config
	caller  *tools.Caller
	subject api.QualitySubject
	// entry is nil unless the subject is a source that the caller sees.
	entry    *tools.Entry
	deadline time.Time
	findings findings
}

const (
	outOfTime = "the request ran out of time first; ask about fewer servers"
	notRemote = "a stdio server is not probed"
)

func (t *trial) isLate(ctx context.Context) bool {
	return ctx.Err() != nil || time.Now().After(t.deadline)
}

func (t *trial) run(ctx context.Context, calls callCount) api.Quality {
	var lookUp sync.WaitGroup
	var repository repositoryFacts
	lookUp.Go(func() { repository = t.readRepository(ctx) })
	latency, probed := t.timeIt(ctx)
	checked := t.checkTools(ctx, probed)
	lookUp.Wait()
	now := t.config.Store.Now().UTC()
	return summarize(t.subject.ID, now, api.QualityDimensions{
		SchemaQuality: scoreSchemas(checked), Latency: latency, Documentation: scoreDocumentation(checked, repository, &t.findings),
		Community: scoreCommunity(repository), Uptime: scoreUptime(calls, &t.findings), Maintenance: scoreMaintenance(repository, now, &t.findings),
	}, &t.findings)
}

// timeIt also returns what a server that is not registered offered, if it did.
func (t *trial) timeIt(ctx context.Context) (api.LatencyDimension, *tools.Offer) {
	switch {
	case t.entry != nil && !strings.HasPrefix(t.entry.ID, upstream.IDPrefix+"_"):
		return untimed("only MCP servers are probed"), nil
	case t.entry == nil && strings.EqualFold(t.subject.Transport, string(api.TransportSTDIO)):
		return untimed(notRemote), nil
	case t.entry == nil && t.subject.EndpointURL == "":
		return untimed("there is no URL to probe"), nil
	case t.isLate(ctx):
		return untimed(outOfTime), nil
	case t.entry != nil:
		return t.timeRegistered(ctx), nil
	}
	seen, err := t.config.Servers.Probe(ctx, t.caller, t.subject.EndpointURL, t.config.Probe)
	switch {
	case err != nil:
		return untimed(err.Error()), nil
	case seen.Forbidden:
		return untimed(seen.Error), nil
	case seen.NeedsSignIn:
		return untimed("it is reachable, but needs a sign-in; add it, and score it then"), nil
	case seen.StatusCode == http.StatusForbidden, seen.StatusCode == http.StatusTooManyRequests:
		return untimed(fmt.Sprintf("it is reachable, but turned the probe away with HTTP %d", seen.StatusCode)), nil
	case seen.Offer == nil:
		return scoreSilence(seen.Error, &t.findings), nil
	}
	return scoreLatency(seen.LatencyMs, &t.findings), seen.Offer
}

func (t *trial) timeRegistered(ctx context.Context) api.LatencyDimension {
	latency, err := t.config.Servers.RoundTrip(ctx, t.caller, t.entry.ID, t.config.Probe)
	switch {
	case err == nil:
		return scoreLatency(latency.Milliseconds(), &t.findings)
	case errors.Is(err, upstream.ErrNotRemote):
		return untimed(notRemote)
	case tools.HasCode(err, tools.CodeUpstream), tools.HasCode(err, tools.CodeTimeout):
		return scoreSilence(err.Error(), &t.findings)
	}
	return untimed(err.Error())
}

// checkTools takes the gateway's own listing, or else the probe's, or else the request's.
func (t *trial) checkTools(ctx context.Context, probed *tools.Offer) checkedTools {
	checked := checkedTools{origin: "that it lists"}
	var listing *tools.Listing
	switch {
	case t.entry != nil:
		if listing = t.entry.ListingFor(t.caller.UserID); listing.Fallback != nil {
			return checkedTools{lack: "it lists its tools once you have given it your credentials"}
		}
	case probed != nil:
		listing = tools.NewListing("", *probed)
	default:
		var given tools.Offer
		given.Lists[tools.Tools] = tools.Map(t.subject.CachedTools, func(tool api.RawObject) wire.Value { return wire.Value(tool) })
		listing, checked.origin = tools.NewListing("", given), "from the request"
	}
	texts := newTextScanner(&t.findings)
	texts.scanText("", func() string { return "the server's instructions" }, listing.Offer.Instructions)
	checked.countProblems(listing, &t.findings)
	for _, item := range listing.Items[tools.Tools] {
		if t.isLate(ctx) {
			t.findings.add(unfinished, item.Key, "this tool and those after it")
			return checkedTools{lack: outOfTime}
		}
		definition := item.Definition()
		texts.scanDefinition(item.Key, "", definition)
		checked.check(item.Key, wire.AsObject(definition), &t.findings)
	}
	if offered := listing.Unreviewed(); offered != listing {
		for _, item := range offered.Items[tools.Tools] {
			if current := listing.Find(tools.Tools, item.Key); current == nil || !slices.Equal(current.Definition(), item.Definition()) {
				texts.scanDefinition(item.Key, " in the update that waits", item.Definition())
			}
		}
	}
	if checked.count == 0 {
		checked.lack = "no tools are known"
	}
	return checked
}

func (t *trial) readRepository(ctx context.Context) repositoryFacts {
	name, onGitHub := github.Name(t.subject.RepoURL)
	switch {
	case t.subject.RepoURL == "":
		return repositoryFacts{lack: "no repository was named"}
	case !onGitHub:
		return repositoryFacts{lack: "the repository is not of the form https://github.com/OWNER/NAME"}
	case t.isLate(ctx):
		return repositoryFacts{lack: outOfTime}
	}
	answer, err := t.config.GitHub.Repository(ctx, t.subject.RepoURL)
	if failure, ok := errors.AsType[*service.Failure](err); ok {
		return repositoryFacts{lack: failure.Error()}
	} else if err != nil {
		return repositoryFacts{lack: "the stored look-ups cannot be used"}
	}
	return repositoryFacts{Repository: answer.Value, origin: fmt.Sprintf("%s on GitHub, as of %s", name, answer.FetchedAt.UTC().Format(time.DateOnly))}
}
