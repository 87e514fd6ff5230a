package transport

import (
	"os"

	"golang.org/x/sys/unix"
)

// widenPipe lets a large message cross in one write. Linux charges pipe sizes to a per-user allowance of
// 64 MiB and shrinks every new pipe once that is spent, so the size is moderate.
func widenPipe(pipe *os.File) {
	if conn, err := pipe.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 256<<10) })
	}
}
