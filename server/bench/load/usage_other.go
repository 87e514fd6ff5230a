//go:build !linux

package load

import (
	"errors"
	"time"
)

var errNeedsLinux = errors.New("measuring another process needs Linux")

// CPUTime fails on this system.
func CPUTime(int) (time.Duration, error) { return 0, errNeedsLinux }

// PeakResident fails on this system.
func PeakResident(int) (int64, error) { return 0, errNeedsLinux }

// MappedResident fails on this system.
func MappedResident(int) (int64, error) { return 0, errNeedsLinux }
