package main

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/toolyard-mcp/toolyard/server/bench/load"
)

// step does one thing and checks its outcome. Nil stands for an interface that lacks the feature.
type step func() error

// then returns the step that does both.
func (first step) then(second step) step {
	return func() error {
		if err := first(); err != nil {
			return err
		}
		return second()
	}
}

// table starts one whose first columns are text, and whose others are figures.
func table(title string, text int, columns ...string) {
	fmt.Printf("\n### %s\n\n| %s |\n|%s%s\n", title, strings.Join(columns, " | "), strings.Repeat("---|", text), strings.Repeat("--:|", len(columns)-text))
}

func interfaces(title string) {
	table(title, 2, "Feature", "Input", "Handshake", "Stateless", "REST", "Command")
}

func (b *bench) print(cells ...string) {
	if b.err == nil {
		fmt.Printf("| %s |\n", strings.Join(cells, " | "))
	}
}

// row times a feature through each of the interfaces.
func (s *site) row(feature, input string, steps ...step) {
	cells := []string{feature, input}
	for _, each := range steps {
		cells = append(cells, s.time(feature, each))
	}
	s.print(cells...)
}

// time returns a step's median time and mean CPU time. The first go only warms up, unless it takes a second.
func (s *site) time(feature string, do step) string {
	if do == nil {
		return ""
	}
	var times []float64
	once := func() {
		start := time.Now()
		if err := do(); err != nil {
			s.check(fmt.Errorf("%s: %w", feature, err))
		}
		times = append(times, milliseconds(time.Since(start)))
	}
	used := s.cpu()
	if s.err != nil {
		return ""
	} else if once(); times[0] < 1000 {
		times, used = nil, s.cpu()
		for start := time.Now(); len(times) == 0 || s.err == nil && (time.Since(start) < s.length || len(times) < 3 && times[0] < 200); {
			once()
		}
	}
	return cell(load.Median(times), (s.cpu()-used)/float64(len(times)))
}

// cpu returns the milliseconds that the gateway and the commands that have ended have used.
func (s *site) cpu() float64 {
	if s.err != nil {
		return 0
	}
	gateway, err := load.CPUTime(s.PID())
	s.check(err)
	var commands syscall.Rusage
	s.check(syscall.Getrusage(syscall.RUSAGE_CHILDREN, &commands))
	return milliseconds(gateway + time.Duration(commands.Utime.Nano()+commands.Stime.Nano()))
}

// peak returns the most memory that the gateway has held.
func (s *site) peak() string {
	if s.err != nil {
		return ""
	}
	peak, err := load.PeakResident(s.PID())
	s.check(err)
	return strconv.FormatInt(peak/1e6, 10) + " MB"
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func cell(clock, cpu float64) string { return figure(clock) + " (" + figure(cpu) + ")" }

func figure(ms float64) string {
	switch {
	case ms < 1:
		return fmt.Sprintf("%.2f", ms)
	case ms < 10:
		return fmt.Sprintf("%.1f", ms)
	}
	return thousands(int(ms + 0.5))
}

func thousands(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}
