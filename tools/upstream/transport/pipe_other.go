//go:build !linux

package transport

import "os"

// widenPipe does nothing: only Linux lets a process choose a pipe's size.
func widenPipe(*os.File) {}
