package schedule

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/teambition/rrule-go"
	"pgregory.net/rapid"
)

func instant(text string) time.Time {
	at, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		panic(err)
	}
	return at
}

func first(s *Schedule, after time.Time, count int) (slots []time.Time) {
	for slot := range s.After(after) {
		if slots = append(slots, slot); len(slots) == count {
			break
		}
	}
	return slots
}

func TestSlotsFollowTheWallClock(t *testing.T) {
	// All times are in UTC. The slots are the first three.
	for _, c := range []struct{ zone, rule, start, slots string }{
		{"America/New_York", "FREQ=DAILY;BYHOUR=9;BYMINUTE=0", "2027-03-13 00:00", "03-13 14:00, 03-14 13:00, 03-15 13:00"},
		{"America/New_York", "FREQ=DAILY;BYHOUR=2;BYMINUTE=30", "2027-03-13 00:00", "03-13 07:30, 03-14 07:30, 03-15 06:30"},
		{"America/New_York", "FREQ=DAILY;BYHOUR=1;BYMINUTE=30", "2027-11-06 00:00", "11-06 05:30, 11-07 05:30, 11-08 06:30"},
		{"Europe/Berlin", "FREQ=DAILY;BYHOUR=2;BYMINUTE=30", "2027-03-27 00:00", "03-27 01:30, 03-28 01:30, 03-29 00:30"},
		{"Europe/Berlin", "FREQ=DAILY;BYHOUR=2;BYMINUTE=30", "2027-10-30 00:00", "10-30 00:30, 10-31 00:30, 11-01 01:30"},
		{"Europe/Berlin", "FREQ=HOURLY", "2027-03-28 00:00", "03-28 00:00, 03-28 01:00, 03-28 02:00"},
		{"Europe/Berlin", "FREQ=HOURLY", "2027-10-30 23:00", "10-30 23:00, 10-31 00:00, 10-31 02:00"},
		{"Australia/Lord_Howe", "FREQ=DAILY;BYHOUR=2;BYMINUTE=15", "2027-10-01 00:00", "10-01 15:45, 10-02 15:45, 10-03 15:15"},
		{"Asia/Kolkata", "rrule:freq=monthly;byday=mo,tu,we,th,fr;bysetpos=-1;byhour=9;byminute=0;", "2027-01-01 00:00", "01-29 03:30, 02-26 03:30, 03-31 03:30"},
		{"Asia/Tokyo", "FREQ=DAILY;UNTIL=20270102", "2027-01-01 12:00", "01-01 12:00, 01-02 12:00"},
		{"Asia/Tokyo", "FREQ=DAILY;UNTIL=20270102T115959Z", "2027-01-01 12:00", "01-01 12:00"},
		{"UTC", "FREQ=MONTHLY;BYDAY=MO,1FR", "2027-01-01 00:00", "01-01 00:00, 01-04 00:00, 01-11 00:00"},
		{"UTC", "FREQ=YEARLY;BYDAY=SU,-1FR", "2027-12-25 00:00", "12-26 00:00, 12-31 00:00, 01-02 00:00"},
		{"UTC", "FREQ=HOURLY;INTERVAL=2;BYHOUR=3", "2027-01-01 00:00", ""},
		{"UTC", "FREQ=MINUTELY;BYMONTH=2;BYMONTHDAY=30", "2027-01-01 00:00", ""},
	} {
		s, err := Parse(c.rule, c.zone, instant(c.start))
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, slot := range first(s, instant(c.start).Add(-time.Second), 3) {
			got = append(got, slot.Format("01-02 15:04"))
		}
		if strings.Join(got, ", ") != c.slots {
			t.Errorf("%s in %s gave %v, want %s", c.rule, c.zone, got, c.slots)
		}
	}
}

// drawRule leaves out the rules from which package rrule would not return.
func drawRule(t *rapid.T) string {
	part := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "part") }
	return "FREQ=" + part("MINUTELY", "HOURLY", "DAILY", "WEEKLY", "MONTHLY", "YEARLY") + part("", ";INTERVAL=11", ";INTERVAL=13") +
		part("", ";BYDAY=MO,FR", ";BYMONTHDAY=1,-1") + part("", ";BYHOUR=2", ";BYHOUR=1,2,3") + part("", ";BYMINUTE=30", ";BYMINUTE=0,45") + part("", "", ";COUNT=7")
}

func drawTime(t *rapid.T, from time.Time, within time.Duration) time.Time {
	return from.Add(time.Duration(rapid.Int64Range(0, int64(within/time.Minute)).Draw(t, "minutes")) * time.Minute)
}

func TestWithoutOffsetsItAgreesWithTheLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, start := drawRule(t), drawTime(t, instant("2027-01-01 00:00"), 365*day)
		s, err := Parse(text, "UTC", start.Add(20*time.Second))
		if err != nil {
			t.Fatal(err)
		}
		options, _ := rrule.StrToROption(text)
		options.Dtstart = start
		oracle, _ := rrule.NewRRule(*options)
		after := drawTime(t, start.Add(-time.Hour), 10*day)
		var want []time.Time
		for next := oracle.Iterator(); len(want) < 8; {
			if slot, ok := next(); !ok {
				break
			} else if slot.After(after) {
				want = append(want, slot)
			}
		}
		if got := first(s, after, 8); !slices.EqualFunc(got, want, time.Time.Equal) {
			t.Fatalf("%s from %v after %v: %v, want %v", text, start, after, got, want)
		}
	})
}

func TestARestartAtAnyMomentNeitherSkipsNorRepeats(t *testing.T) {
	changes := [][2]string{
		{"Europe/Berlin", "2027-03-27 20:00"}, {"Europe/Berlin", "2027-10-30 20:00"}, {"America/Santiago", "2027-09-05 00:00"},
		{"America/Santiago", "2027-04-03 22:00"}, {"Australia/Lord_Howe", "2027-10-02 12:00"}, {"Pacific/Apia", "2011-12-30 05:00"},
	}
	rapid.Check(t, func(t *rapid.T) {
		change := rapid.SampledFrom(changes).Draw(t, "change")
		start := drawTime(t, instant(change[1]), 5*time.Hour)
		s, err := Parse(drawRule(t), change[0], start)
		if err != nil {
			t.Fatal(err)
		}
		slots := first(s, start, 8)
		for i := 1; i < len(slots); i++ {
			restart := drawTime(t, slots[i-1], slots[i].Sub(slots[i-1])-time.Minute)
			if next := s.Next(restart); next == nil || !next.Equal(slots[i]) {
				t.Fatalf("after %v comes %v, and not %v", restart, next, slots[i])
			}
		}
	})
}

func TestNoAcceptedRulePanics(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Package rrule takes a second to give up on a rule with no day, so each has few parts.
		text := "FREQ=" + rapid.SampledFrom([]string{"MONTHLY", "YEARLY"}).Draw(t, "frequency")
		number := func(most int) int {
			return rapid.OneOf(rapid.IntRange(-most, most), rapid.SampledFrom([]int{-most, -5, 5, most})).Draw(t, "number")
		}
		text += rapid.SampledFrom([]string{"", ";BYMONTH=1,12"}).Draw(t, "months") + rapid.SampledFrom([]string{
			fmt.Sprintf(";BYDAY=SU,%dMO,%dSA", number(53), number(6)), fmt.Sprintf(";BYYEARDAY=1,%d", number(366)),
			fmt.Sprintf(";BYMONTHDAY=1,%d", number(31)), fmt.Sprintf(";BYWEEKNO=2,%d", number(53)), fmt.Sprintf(";BYDAY=MO;BYSETPOS=1,%d", number(366)),
		}).Draw(t, "days")
		start := drawTime(t, instant("2027-01-01 00:00"), 28*365*day)
		if s, err := Parse(text, "UTC", start); err == nil && len(first(s, start, 30)) < 30 {
			t.Fatalf("%s from %v ends early", text, start)
		}
	})
}

func TestBadRulesAreNamed(t *testing.T) {
	for rule, cause := range map[string]string{
		"0 2 * * *": "RFC 5545", "BYHOUR=2": "FREQ", "FREQ=DAILY;BYHOUR=24": "byhour", "FREQ=SECONDLY": "once a minute", "FREQ=DAILY;INTERVAL=0": "INTERVAL",
		"FREQ=DAILY;COUNT=0": "COUNT", "FREQ=DAILY;COUNT=2;UNTIL=20300101": "both", "FREQ=DAILY;FREQ=WEEKLY": "twice", "FREQ=HOURLY;BYSETPOS=2": "BYSETPOS",
		"DTSTART:20270101T000000Z\nRRULE:FREQ=DAILY": "DTSTART", "FREQ=WEEKLY;BYDAY=X": "RFC 5545", "FREQ=YEARLY;BYEASTER=0": "BYEASTER",
		"FREQ=MONTHLY;BYDAY=1SA,48MO": "BYDAY", "FREQ=YEARLY;BYMONTH=1;BYDAY=-10MO": "BYDAY", "FREQ=WEEKLY;BYDAY=2MO": "BYDAY",
	} {
		if _, err := Parse(rule, "UTC", time.Now()); !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("%q gave %v", rule, err)
		}
	}
	for _, zone := range []string{"", "Local", "Mars/Olympus", "+02:00", "../zoneinfo/UTC"} {
		if _, err := Parse("FREQ=DAILY", zone, time.Now()); !strings.Contains(fmt.Sprint(err), "IANA") {
			t.Errorf("%q gave %v", zone, err)
		}
	}
}

func TestText(t *testing.T) {
	for rule, want := range map[string]string{
		"FREQ=HOURLY": "Hourly", "FREQ=MINUTELY;INTERVAL=15": "Every 15 minutes", "FREQ=DAILY": "Daily at 1:05 PM", "FREQ=WEEKLY": "Weekly on Friday at 1:05 PM",
		"FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR;BYHOUR=9;BYMINUTE=0": "Weekdays at 9:00 AM", "FREQ=WEEKLY;BYDAY=SU,TU": "Weekly on Tuesday, Sunday at 1:05 PM",
		"FREQ=MONTHLY;BYMONTHDAY=15": "Monthly on day 15 at 1:05 PM", "FREQ=MONTHLY;BYDAY=1MO": "Custom", "FREQ=DAILY;BYHOUR=1,2": "Custom",
	} {
		if s, _ := Parse(rule, "Europe/Berlin", instant("2027-01-01 12:05")); s.Text() != want {
			t.Errorf("%s reads %q", rule, s.Text())
		}
	}
}
