package schedule

import (
	"fmt"
	"regexp"
	"strconv"
)

// How often an everyday schedule repeats.
const (
	Hourly   = "hourly"
	Daily    = "daily"
	Weekdays = "weekdays"
	Weekly   = "weekly"
	Monthly  = "monthly"
)

// Everyday is a schedule that can be chosen without knowing RFC 5545. Each kind ignores the fields that it has no use for.
type Everyday struct {
	Repeat       string
	Hour, Minute int
	// Weekday has two letters, as in MO. MonthDay is -1 for the last.
	Weekday  string
	MonthDay int
}

// Rule returns the rule, which Parse must still check, or nothing for an unknown kind.
func (e Everyday) Rule() string {
	at := fmt.Sprintf(";BYHOUR=%d;BYMINUTE=%d", e.Hour, e.Minute)
	return map[string]string{
		Hourly:   fmt.Sprintf("FREQ=HOURLY;BYMINUTE=%d", e.Minute),
		Daily:    "FREQ=DAILY" + at,
		Weekdays: "FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR" + at,
		Weekly:   "FREQ=WEEKLY;BYDAY=" + e.Weekday + at,
		Monthly:  fmt.Sprintf("FREQ=MONTHLY;BYMONTHDAY=%d%s", e.MonthDay, at),
	}[e.Repeat]
}

var everydayParts = regexp.MustCompile(`(?:;BYDAY=([A-Z]{2}))?(?:;BYMONTHDAY=(-1|\d+))?(?:;BYHOUR=(\d+))?;BYMINUTE=(\d+)$`)

// AsEveryday returns the choice that gives exactly this rule, if there is one.
func AsEveryday(rule string) (Everyday, bool) {
	parts := everydayParts.FindStringSubmatch(rule)
	if parts == nil {
		return Everyday{}, false
	}
	number := func(text string) int {
		n, _ := strconv.Atoi(text) // A part that is absent counts as zero.
		return n
	}
	e := Everyday{Weekday: parts[1], MonthDay: number(parts[2]), Hour: number(parts[3]), Minute: number(parts[4])}
	for _, e.Repeat = range []string{Hourly, Daily, Weekdays, Weekly, Monthly} {
		if e.Rule() == rule {
			return e, true
		}
	}
	return Everyday{}, false
}
