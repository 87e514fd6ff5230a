// Package schedule turns an RFC 5545 rule into instants, on the wall clock of a zone and to the minute.
//
// A time that a daylight-saving change skips is taken with the offset from before the change, so 02:30 becomes
// 03:30. A time that occurs twice counts the first time. Both follow section 3.3.5 of the RFC.
//
// Package rrule chooses the days. The times of day are worked out here, because it never returns from a rule
// such as FREQ=HOURLY;INTERVAL=2;BYHOUR=3 that starts at an even hour.
package schedule

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // A minimal container has no zones.

	"github.com/teambition/rrule-go"

	"github.com/toolyard-mcp/toolyard/tools"
)

const (
	day = 24 * time.Hour
	// A rule that yields nothing for horizonYears is taken to have ended.
	horizonYears = 100
	maxCount     = 100_000
	maxInterval  = 1_000_000
)

// Schedule is a checked rule. Its wall times are held as if they were in UTC.
type Schedule struct {
	rule  rrule.ROption
	zone  *time.Location
	start time.Time
}

// Zone returns the zone with an IANA name.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, tools.Invalid("timezone", "must be an IANA name such as Europe/Berlin or UTC")
	}
	return zone, nil
}

// Parse checks a rule, a zone and the instant from which the rule counts.
func Parse(text, zoneName string, start time.Time) (*Schedule, error) {
	zone, err := Zone(zoneName)
	if err != nil {
		return nil, err
	}
	if start.Year() < 1970 || start.Year() > 2200 {
		return nil, tools.Invalid("dtstart", "must be between the years 1970 and 2200")
	}
	text = strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(text)), ";")
	if strings.Contains(text, "DTSTART") {
		return nil, tools.Invalid("rrule", "must not hold DTSTART; give dtstart and timezone beside it")
	}
	rule, err := rrule.StrToROptionInLocation(text, zone)
	if err == nil {
		_, err = rrule.NewRRule(*rule)
	}
	if err != nil {
		return nil, tools.Invalid("rrule", "is not an RFC 5545 rule such as FREQ=DAILY;BYHOUR=2;BYMINUTE=0: "+err.Error())
	}
	parts := map[string]string{}
	for part := range strings.SplitSeq(strings.TrimPrefix(text, "RRULE:"), ";") {
		name, value, _ := strings.Cut(part, "=")
		if parts[name] != "" {
			return nil, tools.Invalid("rrule", "has "+name+" twice")
		}
		parts[name] = value
	}
	if problem := problemOf(rule, parts); problem != "" {
		return nil, tools.Invalid("rrule", problem)
	}
	// A date includes its whole day.
	if len(parts["UNTIL"]) == len(rrule.DateFormat) {
		rule.Until = rule.Until.AddDate(0, 0, 1).Add(-time.Second)
	}
	rule.Interval = cmp.Or(rule.Interval, 1)
	s := &Schedule{rule: *rule, zone: zone}
	s.start = s.wall(start).Truncate(time.Minute)
	return s, nil
}

func problemOf(rule *rrule.ROption, parts map[string]string) string {
	switch {
	case rule.Freq == rrule.SECONDLY || len(rule.Bysecond) > 1:
		return "may recur at most once a minute"
	case rule.Byeaster != nil:
		return "has BYEASTER, which RFC 5545 lacks"
	case parts["INTERVAL"] != "" && (rule.Interval < 1 || rule.Interval > maxInterval):
		return "must have an INTERVAL from 1 to 1,000,000"
	case parts["COUNT"] != "" && (rule.Count < 1 || rule.Count > maxCount):
		return "must have a COUNT from 1 to 100,000"
	case parts["COUNT"] != "" && parts["UNTIL"] != "":
		return "cannot have both COUNT and UNTIL"
	case slices.ContainsFunc(rule.Byweekday, func(weekday rrule.Weekday) bool { return max(weekday.N(), -weekday.N()) > weeksIn(*rule) }):
		return "can number a BYDAY only up to 5 within a month, or up to 53 within a year and without BYWEEKNO"
	case rule.Bysetpos != nil && (rule.Freq >= rrule.DAILY || len(rule.Byhour) > 1 || len(rule.Byminute) > 1):
		return "can have BYSETPOS only to choose among the days of a week, month or year, with one time of day"
	}
	return ""
}

// weeksIn is how often a weekday can occur in the span that a numbered BYDAY counts in, or 0 if the rule has
// no such span. Package rrule panics beyond it.
func weeksIn(rule rrule.ROption) int {
	switch {
	case rule.Freq > rrule.MONTHLY || rule.Byweekno != nil:
		return 0
	case rule.Freq == rrule.MONTHLY || rule.Bymonth != nil:
		return 5
	}
	return 53
}

// weekdaysOf numbers the plain weekdays of a rule that also has numbered ones. Package rrule would take only
// the days that are of both kinds.
func weekdaysOf(rule rrule.ROption) (weekdays []rrule.Weekday) {
	if !slices.ContainsFunc(rule.Byweekday, func(weekday rrule.Weekday) bool { return weekday.N() != 0 }) {
		return rule.Byweekday
	}
	for _, weekday := range rule.Byweekday {
		if weekday.N() != 0 {
			weekdays = append(weekdays, weekday)
			continue
		}
		for n := range weeksIn(rule) {
			weekdays = append(weekdays, weekday.Nth(n+1))
		}
	}
	return weekdays
}

func (s *Schedule) wall(instant time.Time) time.Time {
	_, offset := instant.In(s.zone).Zone()
	return instant.UTC().Add(time.Duration(offset) * time.Second)
}

// instant is the inverse of wall. It does not use time.Date, which promises nothing around a change.
func (s *Schedule) instant(wall time.Time) time.Time {
	withOffsetAt := func(near time.Time) time.Time { return wall.Add(near.Sub(s.wall(near))) }
	before, after := withOffsetAt(wall.Add(-day)), withOffsetAt(wall.Add(day))
	if !s.wall(before).Equal(wall) && s.wall(after).Equal(wall) {
		return after
	}
	return before
}

// days yields the midnights of the days that the rule allows.
func (s *Schedule) days() iter.Seq[time.Time] {
	options := s.rule
	options.Dtstart, options.Count, options.Until = s.start.Truncate(day), 0, time.Time{}
	options.Byweekday, options.Byhour, options.Byminute, options.Bysecond = weekdaysOf(s.rule), nil, nil, nil
	if options.Freq > rrule.DAILY {
		options.Freq, options.Interval = rrule.DAILY, 1
	}
	rule, _ := rrule.NewRRule(options) // Parse checked it.
	return func(yield func(time.Time) bool) {
		for next := rule.Iterator(); ; {
			if midnight, ok := next(); !ok || !yield(midnight) {
				return
			}
		}
	}
}

// timesOn returns the wall times of one allowed day, in order.
func (s *Schedule) timesOn(midnight time.Time) (times []time.Time) {
	rule := s.rule
	allows := func(listed []int, value, atStart int, varies bool) bool {
		return slices.Contains(listed, value) || listed == nil && (varies || value == atStart)
	}
	minutes, first := int(midnight.Unix()/60), int(s.start.Unix()/60)
	for hour := range 24 {
		if !allows(rule.Byhour, hour, s.start.Hour(), rule.Freq >= rrule.HOURLY) || rule.Freq == rrule.HOURLY && (minutes/60+hour-first/60)%rule.Interval != 0 {
			continue
		}
		for minute := range 60 {
			at := minutes + hour*60 + minute
			if at >= first && allows(rule.Byminute, minute, s.start.Minute(), rule.Freq == rrule.MINUTELY) && (rule.Freq != rrule.MINUTELY || (at-first)%rule.Interval == 0) {
				times = append(times, time.Unix(int64(at)*60, 0).UTC())
			}
		}
	}
	return times
}

// After yields the slots that are later than an instant, in order and each once.
func (s *Schedule) After(last time.Time) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		last, from, counted := last, s.wall(last).Add(-3*day), 0
		for midnight := range s.days() {
			if s.rule.Count == 0 && midnight.Before(from) {
				continue
			} else if midnight.Year() > max(last.Year(), s.start.Year())+horizonYears {
				return
			}
			times := s.timesOn(midnight)
			if s.rule.Count > 0 {
				times = times[:min(len(times), s.rule.Count-counted)]
			}
			// Skipped times land among later ones.
			for _, slot := range slices.SortedFunc(slices.Values(tools.Map(times, s.instant)), time.Time.Compare) {
				if !s.rule.Until.IsZero() && slot.After(s.rule.Until) {
					return
				} else if slot.After(last) {
					if last = slot; !yield(slot) {
						return
					}
				}
			}
			if counted += len(times); s.rule.Count > 0 && counted == s.rule.Count {
				return
			}
		}
	}
}

// Next returns the first slot after an instant, or nil if there is none.
func (s *Schedule) Next(after time.Time) *time.Time {
	for slot := range s.After(after) {
		return &slot
	}
	return nil
}
