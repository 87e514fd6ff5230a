package quality

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/directory/github"
)

const (
	neutral = 75
	// dangerCap is the best score that is still an F.
	dangerCap = 59
	// callsForBadge keeps a few lucky calls from earning one.
	callsForBadge = 20
)

// A scale lists its steps from the highest threshold down. The last also holds for anything below it.
type scale[T any] []struct {
	from  int64
	value T
}

func (s scale[T]) at(n int64) T {
	for _, step := range s {
		if n >= step.from {
			return step.value
		}
	}
	return s[len(s)-1].value
}

var (
	grades = scale[api.QualityGrade]{
		{97, api.QualityGradeAPlus}, {93, api.QualityGradeA}, {87, api.QualityGradeBPlus}, {83, api.QualityGradeB},
		{77, api.QualityGradeCPlus}, {70, api.QualityGradeC}, {60, api.QualityGradeD}, {0, api.QualityGradeF},
	}
	byMilliseconds = scale[float64]{{2000, 30}, {1000, 50}, {500, 70}, {100, 85}, {0, 100}}
	byStars        = scale[float64]{{1001, 100}, {501, 85}, {101, 70}, {51, 55}, {11, 40}, {0, 30}}
	byIdleDays     = scale[float64]{{730, 15}, {365, 35}, {180, 60}, {90, 75}, {30, 90}, {0, 100}}
)

// verdict is what every dimension has.
type verdict struct {
	score    int
	measured bool
	evidence string
}

func measured(score float64, format string, args ...any) verdict {
	return verdict{int(math.Round(max(score, 0))), true, fmt.Sprintf(format, args...)}
}

func unmeasured(why string) verdict { return verdict{neutral, false, why} }

func (v verdict) fields() (api.QualityScore, api.QualityGrade, api.QualityMeasured, api.QualityEvidence) {
	return v.score, grades.at(int64(v.score)), v.measured, v.evidence
}

func scoreSchemas(checked checkedTools) (d api.SchemaDimension) {
	v := unmeasured(checked.lack)
	if checked.lack == "" {
		v = measured(100-checked.lost/float64(checked.count), "%s %s", tools.Counted(checked.count, "tool"), checked.origin)
	}
	d.Score, d.Grade, d.Measured, d.Evidence = v.fields()
	d.Details = append([]string{}, checked.faults...)
	return d
}

func untimed(why string) (d api.LatencyDimension) {
	d.Score, d.Grade, d.Measured, d.Evidence = unmeasured(why).fields()
	return d
}

func scoreSilence(cause string, found *findings) (d api.LatencyDimension) {
	found.add(silent, "", cause)
	d.Score, d.Grade, d.Measured, d.Evidence = measured(0, "the probe failed").fields()
	return d
}

func scoreLatency(milliseconds int64, found *findings) (d api.LatencyDimension) {
	v := measured(byMilliseconds.at(milliseconds), "a ping takes %d ms", milliseconds)
	if milliseconds >= 1000 {
		found.add(slow, "", v.evidence)
	}
	d.Score, d.Grade, d.Measured, d.Evidence = v.fields()
	d.AvgMs = &milliseconds
	return d
}

// repositoryFacts has either what GitHub said and its origin, or the reason for its lack.
type repositoryFacts struct {
	github.Repository
	origin, lack string
}

var codeBlock = regexp.MustCompile("(?m)^[ \t>]*(```|~~~|<pre|\\.\\. code)")

// scoreDocumentation is the mean of the two parts that may have evidence.
func scoreDocumentation(checked checkedTools, repository repositoryFacts, found *findings) (d api.DocumentationDimension) {
	var sum float64
	var parts []string
	if checked.usable > 0 {
		sum, parts = 100*checked.described/float64(checked.usable), append(parts, "the tools' descriptions")
	}
	if repository.lack == "" {
		d.HasReadme, d.HasExamples = &repository.HasReadme, new(codeBlock.MatchString(repository.Readme))
		if parts = append(parts, "the README"); *d.HasReadme {
			sum += 60
		}
		if *d.HasExamples {
			sum += 40
		} else {
			found.add(lacksExamples, "", repository.origin)
		}
	}
	v := unmeasured("there is neither a tool nor a repository to read")
	if parts != nil {
		v = measured(sum/float64(len(parts)), "%s", strings.Join(parts, " and "))
	}
	d.Score, d.Grade, d.Measured, d.Evidence = v.fields()
	return d
}

func scoreCommunity(repository repositoryFacts) (d api.CommunityDimension) {
	v := unmeasured(repository.lack)
	if repository.lack == "" {
		v = measured(byStars.at(int64(repository.Stars)), "%s for %s", tools.Counted(repository.Stars, "star"), repository.origin)
		d.Stars, d.Forks, d.Issues = &repository.Stars, &repository.Forks, &repository.OpenIssues
	}
	d.Score, d.Grade, d.Measured, d.Evidence = v.fields()
	return d
}

func scoreMaintenance(repository repositoryFacts, now time.Time, found *findings) (d api.MaintenanceDimension) {
	idleDays := int64(now.Sub(repository.PushedAt).Hours() / 24)
	var v verdict
	switch {
	case repository.lack != "":
		v = unmeasured(repository.lack)
	case repository.Archived:
		v = measured(0, "the repository is archived")
	case repository.PushedAt.IsZero():
		v = measured(0, "nothing was ever pushed")
	default:
		v = measured(byIdleDays.at(idleDays), "the last push was on %s", repository.PushedAt.UTC().Format(time.DateOnly))
	}
	if v.measured && (repository.Archived || idleDays >= 365) {
		found.add(abandoned, "", v.evidence)
	}
	if !repository.PushedAt.IsZero() {
		d.LastUpdated = &repository.PushedAt
	}
	d.Score, d.Grade, d.Measured, d.Evidence = v.fields()
	return d
}

// callCount leaves out the calls that say nothing of their source, such as refused and cancelled ones.
type callCount struct{ answered, lost int }

func scoreUptime(calls callCount, found *findings) (d api.UptimeDimension) {
	v := unmeasured("the log has no call to it")
	if d.Calls = calls.answered + calls.lost; d.Calls > 0 {
		percent := float64(10_000*calls.answered/d.Calls) / 100 // Rounded down, so that one lost call is not 100.
		v, d.Percent = measured(100-2*(100-percent), "it answered %d of %s", calls.answered, tools.Counted(d.Calls, "call")), &percent
		if percent < 99 {
			found.add(losesCalls, "", v.evidence)
		}
	}
	d.Score, d.Grade, d.Measured, d.Evidence = v.fields()
	return d
}

// summarize weighs the dimensions. A server with a dangerous finding fails, and gets no badge.
func summarize(id string, now time.Time, d api.QualityDimensions, found *findings) api.Quality {
	q := api.Quality{ServerID: id, Dimensions: d, Findings: found.sorted(), Badges: []api.QualityBadge{}, LastScored: now}
	var points int
	weigh := func(weight, score int, isMeasured bool) {
		if points += weight * score; isMeasured {
			q.MeasuredPercent += weight
		}
	}
	weigh(25, d.SchemaQuality.Score, d.SchemaQuality.Measured)
	weigh(20, d.Latency.Score, d.Latency.Measured)
	weigh(15, d.Documentation.Score, d.Documentation.Measured)
	weigh(15, d.Community.Score, d.Community.Measured)
	weigh(15, d.Uptime.Score, d.Uptime.Measured)
	weigh(10, d.Maintenance.Score, d.Maintenance.Measured)
	q.OverallScore = (points + 50) / 100

	isDangerous := slices.ContainsFunc(q.Findings, func(finding api.QualityFinding) bool { return finding.Severity == danger })
	if isDangerous {
		q.OverallScore = min(q.OverallScore, dangerCap)
	}
	q.Overall = grades.at(int64(q.OverallScore))
	award := func(earned bool, id, label, icon, description string) {
		if earned && !isDangerous {
			q.Badges = append(q.Badges, api.QualityBadge{ID: id, Label: label, Icon: icon, Description: description, EarnedAt: now})
		}
	}
	// Each threshold is above the neutral score, so only a measurement reaches it.
	award(d.SchemaQuality.Score >= 90, "schema-star", "Schema star", "⭐", "Its tools describe their input well.")
	award(d.Community.Score >= 80, "community-favorite", "Community favorite", "👥", "Its repository has over 500 stars.")
	award(d.Uptime.Score >= 85 && d.Uptime.Calls >= callsForBadge, "high-uptime", "High uptime", "🟢", "It answered nearly all of this gateway's calls.")
	return q
}
