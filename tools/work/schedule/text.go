package schedule

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/teambition/rrule-go"
)

// Text describes a common schedule in a few words, and calls any other "Custom".
func (s *Schedule) Text() string {
	const custom = "Custom"
	r := s.rule
	if r.Bysetpos != nil || r.Bymonth != nil || r.Byyearday != nil || r.Byweekno != nil || r.Count > 0 || !r.Until.IsZero() || len(r.Byminute) > 1 || len(r.Byhour) > 1 {
		return custom
	}
	anyDay := r.Byweekday == nil && r.Bymonthday == nil
	at := time.Date(0, 1, 1, append(r.Byhour, s.start.Hour())[0], append(r.Byminute, s.start.Minute())[0], 0, 0, time.UTC).Format(" at 3:04 PM")
	switch {
	case r.Freq == rrule.MINUTELY && anyDay && r.Byhour == nil && r.Byminute == nil:
		return every(r.Interval, "Every minute", "minutes")
	case r.Freq == rrule.HOURLY && anyDay && r.Byhour == nil:
		return every(r.Interval, "Hourly", "hours")
	case r.Freq == rrule.DAILY && anyDay:
		return every(r.Interval, "Daily", "days") + at
	case r.Freq == rrule.WEEKLY && anyDay:
		return every(r.Interval, "Weekly", "weeks") + " on " + s.start.Weekday().String() + at
	case (r.Freq == rrule.WEEKLY || r.Freq == rrule.DAILY) && r.Interval == 1 && r.Bymonthday == nil:
		return weekdays(r.Byweekday) + at
	case r.Freq == rrule.MONTHLY && r.Byweekday == nil && slices.Equal(r.Bymonthday, []int{-1}):
		return every(r.Interval, "Monthly", "months") + " on the last day" + at
	case r.Freq == rrule.MONTHLY && r.Byweekday == nil && (r.Bymonthday == nil || len(r.Bymonthday) == 1 && r.Bymonthday[0] > 0):
		return fmt.Sprintf("%s on day %d%s", every(r.Interval, "Monthly", "months"), append(r.Bymonthday, s.start.Day())[0], at)
	}
	return custom
}

func every(interval int, once, units string) string {
	if interval == 1 {
		return once
	}
	return fmt.Sprintf("Every %d %s", interval, units)
}

func weekdays(days []rrule.Weekday) string {
	var names []string
	for fromMonday := range 7 {
		if slices.ContainsFunc(days, func(each rrule.Weekday) bool { return each.Day() == fromMonday }) {
			names = append(names, time.Weekday((fromMonday+1)%7).String())
		}
	}
	if len(names) == 5 && names[4] == "Friday" {
		return "Weekdays"
	}
	return "Weekly on " + strings.Join(names, ", ")
}
