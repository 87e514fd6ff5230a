package tools

import (
	"runtime"

	"golang.org/x/sync/errgroup"
)

// InParallel calls work with each number below count, on every core. It returns the first error once all have ended.
func InParallel(count int, work func(int) error) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range count {
		group.Go(func() error { return work(i) })
	}
	return group.Wait()
}
