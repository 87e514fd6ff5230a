package schedule

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestEverydayChoicesRunWhenTheySay(t *testing.T) {
	start := time.Date(2027, 1, 13, 7, 41, 0, 0, time.UTC)
	rapid.Check(t, func(t *rapid.T) {
		chosen := Everyday{
			Repeat: rapid.SampledFrom([]string{Hourly, Daily, Weekdays, Weekly, Monthly}).Draw(t, "repeat"),
			Hour:   rapid.IntRange(0, 23).Draw(t, "hour"), Minute: rapid.IntRange(0, 59).Draw(t, "minute"),
			Weekday:  rapid.SampledFrom(strings.Fields("MO TU WE TH FR SA SU")).Draw(t, "weekday"),
			MonthDay: rapid.SampledFrom([]int{-1, 1, 15, 31}).Draw(t, "day"),
		}
		if read, ok := AsEveryday(chosen.Rule()); !ok || read.Repeat != chosen.Repeat || read.Rule() != chosen.Rule() {
			t.Fatalf("%s is read as %+v", chosen.Rule(), read)
		}
		parsed, err := Parse(chosen.Rule(), "UTC", start)
		if err != nil {
			t.Fatal(err)
		}
		next := *parsed.Next(start.AddDate(0, 0, rapid.IntRange(0, 60).Draw(t, "days later")))
		onTheDay := map[string]bool{
			Hourly: true, Daily: true, Weekdays: next.Weekday()%6 != 0, Weekly: strings.EqualFold(next.Weekday().String()[:2], chosen.Weekday),
			Monthly: next.Day() == chosen.MonthDay || chosen.MonthDay == -1 && next.AddDate(0, 0, 1).Day() == 1,
		}[chosen.Repeat]
		if !onTheDay || next.Minute() != chosen.Minute || chosen.Repeat != Hourly && next.Hour() != chosen.Hour || parsed.Text() == "Custom" {
			t.Fatalf("%s (%s) runs at %s", chosen.Rule(), parsed.Text(), next)
		}
	})
}

func TestOtherRulesAreNotEveryday(t *testing.T) {
	for _, rule := range []string{"FREQ=DAILY", "FREQ=DAILY;INTERVAL=2;BYHOUR=2;BYMINUTE=0", "FREQ=WEEKLY;BYDAY=MO,TU;BYHOUR=2;BYMINUTE=0", "FREQ=DAILY;BYMINUTE=0"} {
		if read, ok := AsEveryday(rule); ok {
			t.Errorf("%s is read as %+v", rule, read)
		}
	}
}
