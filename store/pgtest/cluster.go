package pgtest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// patience only keeps a broken test from hanging.
const patience = time.Minute

type cluster struct {
	port     int
	password string
	dir      string
	// leash is the script's input. The system closes it when this process ends.
	leash io.WriteCloser
}

// script runs a server until its input ends, and each line stops it or starts it again.
// The zone and the isolation level are ones that the store must not rely on.
const script = `
printf %s "$PASSWORD" >password
serve() {
	"$BIN/postgres" -D data -h 127.0.0.1 -p "$PORT" -k '' -c fsync=off -c full_page_writes=off -c max_connections=400 \
		-c timezone=Pacific/Chatham -c default_transaction_isolation=serializable &
	echo $! >started
}
"$BIN/initdb" -D data -U postgres --auth=password --pwfile=password --encoding=UTF8 --no-locale --no-sync && serve
while read -r _; do
	if [ -e started ]; then kill -INT $!; wait; rm started; else serve; fi
done
[ -e started ] && kill -QUIT $!
wait
rm -rf "$DIR"`

func start() (*cluster, error) {
	bin, err := findPrograms()
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	dir, err := os.MkdirTemp("", "toolyard-postgres-")
	if err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	c := &cluster{dir: dir, port: listener.Addr().(*net.TCPAddr).Port, password: rand.Text()}
	command := exec.Command("/bin/sh", "-c", script)
	command.Dir, command.Stdout, command.Stderr = dir, log, log
	command.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "BIN=" + bin, "DIR=" + dir, "PORT=" + strconv.Itoa(c.port), "PASSWORD=" + c.password}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // It outlives Ctrl-C, to clean up.
	if command.SysProcAttr.Credential, err = handOver(dir); err != nil {
		return nil, err
	}
	if c.leash, err = command.StdinPipe(); err != nil {
		return nil, err
	}
	if err := errors.Join(listener.Close(), command.Start()); err != nil {
		return nil, err
	}
	// The tests' role is no superuser, as a production one should not be.
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if _, err = os.Stat(filepath.Join(dir, "started")); err == nil {
			err = c.exec("CREATE ROLE toolyard LOGIN PASSWORD '" + c.password + "'")
		}
		if err == nil {
			return c, nil
		}
	}
	said, _ := os.ReadFile(log.Name())
	return nil, errors.Join(fmt.Errorf("PostgreSQL did not start: %w\n%s", err, said), c.leash.Close())
}

// findPrograms returns the folder of initdb and postgres, which Debian keeps off PATH.
func findPrograms() (string, error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		path, err = filepath.EvalSymlinks(path)
		return filepath.Dir(path), err
	}
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1]), nil
	}
	return "", errors.New("found no initdb; install PostgreSQL's server")
}

// handOver gives a folder to the user nobody if this process is root's, as whom PostgreSQL does not run.
func handOver(dir string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return nil, err
	}
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, os.Chown(dir, uid, gid)
}
