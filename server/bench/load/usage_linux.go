package load

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// CPUTime returns a process's own user and system time, without its children's.
// It reads the process's CPU clock, because /proc counts in steps of 10 ms.
func CPUTime(pid int) (time.Duration, error) {
	const schedulerClock = 2 // With the process id, this makes the id that clock_getcpuclockid(3) returns.
	var used unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &used); err != nil {
		return 0, fmt.Errorf("CPU time of process %d: %w", pid, err)
	}
	return time.Duration(used.Nano()), nil
}

// PeakResident returns the most memory that a process has held, in bytes.
func PeakResident(pid int) (int64, error) { return memory(pid, "VmHWM:") }

// MappedResident returns how many bytes of a process's resident memory are pages of files, such as its program.
func MappedResident(pid int) (int64, error) { return memory(pid, "RssFile:") }

func memory(pid int, label string) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), label)
	var kibibytes int64
	if _, err := fmt.Sscan(rest, &kibibytes); err != nil {
		return 0, fmt.Errorf("memory of process %d: %w", pid, err)
	}
	return kibibytes << 10, nil
}
