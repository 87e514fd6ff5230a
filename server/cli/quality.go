//nolint:bodyclose // decode closes each body.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/secret"
)

// scoredAtOnce is few enough that each is probed within a request's time, even if all hang.
const scoredAtOnce = 16

type qualityCommand struct {
	manageFlags
	Name string `arg:"" optional:"" name:"name-or-url" help:"The slug, name or id of a server or REST API, or the URL of a server that is not added."`
	Repo string `placeholder:"URL" help:"Its repository on GitHub, for the README, the stars and the last push."`
}

func (c *qualityCommand) Run(ctx context.Context, t terminal, data dataDir) error {
	if c.Repo != "" && c.Name == "" {
		return errors.New("--repo needs the name or URL of the server that it belongs to")
	}
	g, subjects, err := c.subjects(ctx, data)
	if err != nil {
		return err
	}
	scores := []api.Quality{}
	for some := range slices.Chunk(subjects, scoredAtOnce) {
		reply, err := decode[api.QualityList](g.manage.ScoreQuality(ctx, api.QualityRequest{Servers: some}))
		if err != nil {
			return err
		} else if len(reply.Data) != len(some) {
			return fmt.Errorf("the gateway sent %s for %s", tools.Counted(len(reply.Data), "score"), tools.Counted(len(some), "server"))
		}
		scores = append(scores, reply.Data...)
	}
	switch {
	case c.Name != "" && c.JSON:
		return printJSON(t.out, scores[0])
	case c.Name != "":
		return printQuality(t.out, *subjects[0].Name, scores[0])
	}
	rows := table{{"NAME", "GRADE", "SCORE", "MEASURED", "FINDINGS"}}
	for i, score := range scores {
		codes := tools.Map(score.Findings, func(finding api.QualityFinding) string { return finding.Code })
		rows.add(*subjects[i].Name, string(score.Overall), strconv.Itoa(score.OverallScore), strconv.Itoa(score.MeasuredPercent)+"%", summary(strings.Join(codes, ", ")))
	}
	return printListing(t.out, c.JSON, scores, rows)
}

// subjects gives each the name under which it is printed.
func (c *qualityCommand) subjects(ctx context.Context, data dataDir) (g *gateway, _ []api.QualitySubject, err error) {
	var sources []source
	switch {
	case strings.Contains(c.Name, "://"):
		g, err = c.reach(data)
		return g, []api.QualitySubject{{ID: "url", Name: new(new(secret.Masker).URL(c.Name)), EndpointURL: c.Name, RepoURL: c.Repo}}, err
	case c.Name != "":
		g, sources, err = c.find(ctx, data, []string{c.Name})
	default:
		g, sources, err = c.list(ctx, data)
	}
	return g, tools.Map(sources, func(s source) api.QualitySubject { return api.QualitySubject{ID: s.id, Name: &s.slug, RepoURL: c.Repo} }), err
}

func printQuality(w io.Writer, name string, q api.Quality) error {
	say(w, "%s: %s, %d of 100. Measured: %d%% of the weight; the rest is neutral.", name, q.Overall, q.OverallScore, q.MeasuredPercent)
	if len(q.Badges) > 0 {
		say(w, "Badges: %s", strings.Join(tools.Map(q.Badges, func(badge api.QualityBadge) string { return badge.Label }), ", "))
	}
	fmt.Fprintln(w)
	rows := table{{"DIMENSION", "SCORE", "EVIDENCE"}}
	add := func(dimension string, score int, measured bool, evidence string) {
		if measured {
			rows.add(dimension, strconv.Itoa(score), evidence)
		} else {
			rows.add(dimension, "-", "unmeasured: "+evidence)
		}
	}
	d := q.Dimensions
	add("Schemas", d.SchemaQuality.Score, d.SchemaQuality.Measured, d.SchemaQuality.Evidence)
	add("Latency", d.Latency.Score, d.Latency.Measured, d.Latency.Evidence)
	add("Documentation", d.Documentation.Score, d.Documentation.Measured, d.Documentation.Evidence)
	add("Community", d.Community.Score, d.Community.Measured, d.Community.Evidence)
	add("Uptime", d.Uptime.Score, d.Uptime.Measured, d.Uptime.Evidence)
	add("Maintenance", d.Maintenance.Score, d.Maintenance.Measured, d.Maintenance.Evidence)
	err := rows.print(w)
	for _, finding := range q.Findings {
		fmt.Fprintln(w)
		say(w, "%s: %s. %s", strings.ToUpper(string(finding.Severity)), finding.Message, finding.Fix)
		for _, place := range finding.Places {
			say(w, "  %s", strings.TrimPrefix(place.Tool+": "+place.Detail, ": "))
		}
		if more := finding.Count - len(finding.Places); more > 0 {
			say(w, "  and %d more", more)
		}
	}
	return err
}
