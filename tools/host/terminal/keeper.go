package terminal

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/toolyard-mcp/toolyard/tools/host/terminal/screen"
)

// tagVariable marks every process that a terminal starts, so that even a daemon, which has left its parent and
// the terminal behind, can be found. Its value is "keeper/group/terminal/".
const tagVariable = "TOOLYARD_TERMINAL_TAG"

// watchdogScript waits on a pipe that only the host holds. However the host ends, the pipe closes.
const watchdogScript = `read -r tag || exit; read -r _
for signal in TERM KILL KILL; do
	found=$(` + findTagged + `)
	[ -n "$found" ] || exit 0
	kill -$signal $found
	sleep 1
done`

// patience is how long processes have to end by themselves, and then how long to be killed.
const patience = 2 * time.Second

// Keeper makes terminals, and sees that nothing they start outlives this process.
type Keeper struct {
	tag string

	mu       sync.Mutex
	watchdog *exec.Cmd
	leash    io.WriteCloser
}

// NewKeeper starts nothing until a terminal does.
func NewKeeper() *Keeper { return &Keeper{tag: rand.Text() + "/"} }

// New returns a terminal that runs nothing yet. The id must be unique in its group.
func (k *Keeper) New(group, id string) *Terminal {
	t := &Terminal{
		keeper: k, tag: k.tag + group + "/" + id + "/", version: 1,
		done: make(chan struct{}), turn: make(chan struct{}, 1), replies: make(chan string, maxReplies),
	}
	t.screen = screen.New(t.queueReply)
	return t
}

// CloseGroup closes a group's terminals, and ends what its earlier ones have left running.
func (k *Keeper) CloseGroup(group string, terminals []*Terminal) {
	closeAll(k.tag+group+"/", terminals)
}

// Close does the same for every group. The keeper must make no terminal afterwards.
func (k *Keeper) Close(terminals []*Terminal) {
	closeAll(k.tag, terminals)
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.watchdog != nil {
		_ = k.watchdog.Process.Kill()
		_ = k.watchdog.Wait() // It was killed.
		k.watchdog = nil
	}
}

func (k *Keeper) watch() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.watchdog != nil {
		return nil
	}
	watchdog := &exec.Cmd{
		Path: "/bin/sh", Args: []string{"sh", "-c", watchdogScript}, Env: []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}, Dir: "/",
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	leash, err := watchdog.StdinPipe()
	if err == nil {
		err = watchdog.Start()
	}
	if err != nil {
		return fmt.Errorf("start the watchdog: %w", err)
	}
	k.watchdog, k.leash = watchdog, leash
	_, err = fmt.Fprintln(leash, tagVariable+"="+k.tag)
	return err
}

func closeAll(tag string, terminals []*Terminal) {
	family := tree{tag: []byte(tagVariable + "=" + tag), sessions: map[int]bool{}, known: map[int]int64{}}
	for _, t := range terminals {
		t.mu.Lock()
		t.closed = t.closed || !t.ended
		t.abandon("The terminal was closed before its program started.")
		if t.leader != 0 {
			family.sessions[t.leader] = true
		}
		t.mu.Unlock()
	}
	family.end()
	// A process of another user, or one stuck in the kernel, must not hold up the caller.
	giveUp := time.Now().Add(patience)
	for _, t := range terminals {
		select {
		case <-t.done:
		case <-time.After(time.Until(giveUp)):
			t.giveUp()
		}
	}
}

type process struct {
	id, parent, session int
	// started tells it from a later process with the same id.
	started int64
}

// tree finds the processes that are in one of some sessions, carry a tag, or descend from any that do.
// A signal to a process group would miss a shell's jobs, which each have their own.
type tree struct {
	tag      []byte
	sessions map[int]bool
	// known keeps a member one after its parent has gone.
	known map[int]int64
}

func (t *tree) members() []int {
	children := map[int][]process{}
	var found []process
	for _, p := range processes() {
		started, known := t.known[p.id]
		if (known && started == p.started) || t.sessions[p.session] || bytes.Contains(environmentOf(p.id), t.tag) {
			found = append(found, p)
		} else {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	var ids []int
	for i := 0; i < len(found); i++ {
		p := found[i]
		ids, t.known[p.id] = append(ids, p.id), p.started
		found = append(found, children[p.id]...)
	}
	return ids
}

func (t *tree) end() {
	members := t.members()
	// An interactive shell ignores TERM, nohup ignores HUP, and a stopped job hears neither until it continues.
	signal(members, syscall.SIGHUP, syscall.SIGTERM, syscall.SIGCONT)
	began := time.Now()
	for pause := poll / 4; len(members) > 0 && time.Since(began) < 2*patience; pause = min(2*pause, 10*poll) {
		time.Sleep(pause)
		if members = t.members(); time.Since(began) > patience {
			signal(members, syscall.SIGKILL)
		}
	}
}

func signal(ids []int, signals ...syscall.Signal) {
	for _, id := range ids {
		for _, s := range signals {
			_ = syscall.Kill(id, s) // It has ended, or is not ours to end.
		}
	}
}
