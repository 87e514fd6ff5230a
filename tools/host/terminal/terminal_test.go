package terminal

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/tools"
)

// driven is a terminal in a folder of its own, whose helpers fail the test.
type driven struct {
	*Terminal
	t   *testing.T
	dir string
}

var bash = []string{"bash", "--norc", "--noprofile"}

func start(t *testing.T, program Program) driven {
	t.Helper()
	program.Dir = t.TempDir()
	program.Env = append(program.Env, "PS1=ready> ", "HISTFILE=", "INPUTRC=/dev/null", "LESS=", "LESSHISTFILE=-", "PYTHON_HISTORY=/dev/null")
	if !program.Installed() {
		t.Skipf("%s is not installed", program.Argv[0])
	}
	keeper := NewKeeper()
	terminal := keeper.New("group", rand.Text())
	t.Cleanup(func() { keeper.Close([]*Terminal{terminal}) })
	if err := terminal.Start(program); err != nil {
		t.Fatal(err)
	}
	return driven{terminal, t, program.Dir}
}

func script(t *testing.T, text string) driven {
	t.Helper()
	return start(t, Program{Argv: []string{"bash", "-c", text}})
}

func (d driven) enter(text string) {
	d.t.Helper()
	if err := d.Send(d.t.Context(), Input{Text: text, Submit: true}); err != nil {
		d.t.Fatal(err)
	}
}

func (d driven) keys(names ...string) {
	d.t.Helper()
	keys, err := ParseKeys(names)
	if err == nil {
		err = d.Send(d.t.Context(), Input{Keys: keys})
	}
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d driven) wait(until Condition, want Reason) {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(d.t.Context(), time.Minute)
	defer cancel()
	reason, _ := d.Wait(ctx, until)
	if reason != want {
		d.t.Fatalf("waiting for %v ended with %s, not %s:\n%s", until, reason, want, d.Text(40))
	}
}

func (d driven) expect(pattern string) {
	d.t.Helper()
	d.wait(Condition{Pattern: regexp.MustCompile("(?m)" + pattern)}, Matched)
}

// got returns the file in which a test's program saves its input.
func (d driven) got() string {
	content, _ := os.ReadFile(filepath.Join(d.dir, "got"))
	return string(content)
}

func TestBash(t *testing.T) {
	t.Parallel()
	d := start(t, Program{Argv: bash})
	d.enter("stty size; echo 漢字😀 $((6*7))")
	d.expect(`^32 120\n漢字😀 42\nready> $`)
	d.keys("Up", "Enter")
	d.expect(`^漢字😀 42$`)
	d.enter(`bash -c "echo asleep; exec sleep 600"`)
	d.expect("asleep")
	d.keys("Ctrl-C")
	d.expect("ready>")
	d.enter("exit 7")
	d.wait(Condition{}, Exited)
	if status := d.Status(); status.ExitCode != 7 || status.Closed || !strings.Contains(d.Text(0), "32 120") {
		t.Errorf("%+v\n%s", status, d.Text(0))
	}
	if err := d.Send(t.Context(), Input{Text: "x"}); !tools.HasCode(err, tools.CodeGone) {
		t.Errorf("input after the exit: %v", err)
	}
}

func TestPatternSkipsEchoAndStaleOutput(t *testing.T) {
	t.Parallel()
	for _, shell := range [][]string{bash, {"sh"}} {
		d := start(t, Program{Argv: shell})
		d.enter("echo finished")
		d.expect("finished\nready>")
		d.enter("until [ -e go ]; do sleep 0.1; done; echo finished")
		d.wait(Condition{Pattern: regexp.MustCompile("finished|ready"), Quiet: 300 * time.Millisecond}, Quiet)
		if err := os.WriteFile(filepath.Join(d.dir, "go"), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		d.expect("finished")
	}
}

func TestPython(t *testing.T) {
	t.Parallel()
	d := start(t, Program{Argv: []string{"python3", "-q"}})
	d.expect(">>> $")
	d.enter("def twice(text):\n    return text * 2\n")
	d.expect(">>> $")
	d.enter("print(twice('漢' * 40))")
	d.expect("^漢{80}\n>>> $")
	d.keys("Ctrl-D")
	d.wait(Condition{}, Exited)
}

func TestPager(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("less"); err != nil {
		t.Skip(err)
	}
	d := start(t, Program{Argv: bash, Type: "seq -f '行 %g' 200 > list; less list; echo left"})
	d.expect("^行 31$")
	// less turns on the application cursor mode.
	d.keys("Down", "Down")
	d.expect("^行 33$")
	if text := d.Text(0); !strings.HasPrefix(text, "行 3\n") {
		t.Errorf("after two lines down:\n%s", text)
	}
	d.enter("/150")
	d.expect("^行 180$")
	d.keys("q")
	d.expect("^left$")
	if text := d.Text(0); strings.Contains(text, "行 150") {
		t.Errorf("the page is still shown:\n%s", text)
	}
}

func TestLongTextArrivesWhole(t *testing.T) {
	t.Parallel()
	text := strings.Repeat("\"double\" 'single' `back` $HOME \\ ! 漢\t\n", 2600) + "end"
	d := script(t, fmt.Sprintf(`stty raw -echo; printf '\e[?2004h> '; head -c %d > got`, len(text)+13))
	d.enter(text[:50] + "\x1b[201~\x03" + text[50:])
	d.wait(Condition{}, Exited)
	if got := d.got(); got != "\x1b[200~"+text+"\x1b[201~\r" {
		t.Errorf("%d bytes of %d arrived: %.100q", len(got), len(text), got)
	}

	d = start(t, Program{Argv: bash})
	line := strings.Repeat(`"a" $b `, 15000)
	d.enter("printf %s '" + line + "' > got; echo saved")
	if d.expect("^saved$"); d.got() != line {
		t.Errorf("bash got %d bytes of %d", len(d.got()), len(line))
	}
}

func TestCanonicalModeRefusesWhatItWouldCut(t *testing.T) {
	t.Parallel()
	d := script(t, "printf '> '; cat > got")
	longest := strings.Repeat("x", maxLine)
	if err := d.Send(t.Context(), Input{Text: longest}); err != nil {
		t.Fatal(err)
	}
	if err := d.Send(t.Context(), Input{Text: "y", Submit: true}); !tools.HasCode(err, tools.CodeTooLarge) {
		t.Errorf("one byte too many: %v", err)
	}
	d.keys("Enter")
	lines := strings.Repeat("a 'short' line\n", 7000)
	d.enter(lines)
	d.keys("Ctrl-D")
	if d.wait(Condition{}, Exited); d.got() != longest+"\n"+lines+"\n" {
		t.Errorf("%d bytes arrived", len(d.got()))
	}
}

func TestSendsTakeTurns(t *testing.T) {
	t.Parallel()
	d := script(t, "stty raw -echo; printf '> '; head -c 60003 > got")
	var sends sync.WaitGroup
	for _, letter := range []string{"a", "b", "c"} {
		sends.Go(func() {
			if err := d.Send(t.Context(), Input{Text: strings.Repeat(letter, 20000), Submit: true}); err != nil {
				t.Error(err)
			}
		})
	}
	sends.Wait()
	if d.wait(Condition{}, Exited); !regexp.MustCompile(`^((a+|b+|c+)\r){3}$`).MatchString(d.got()) {
		t.Error("the inputs were mixed")
	}
}

func TestProgramThatDoesNotRead(t *testing.T) {
	t.Parallel()
	// It also asks far more questions than the terminal can hold answers to.
	d := script(t, `stty -icanon -echo; for i in {1..20000}; do printf '\e[6n'; done; printf 'asked> '; sleep 600`)
	d.expect("asked")
	for _, size := range []int{1 << 20, 1} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		err := d.Send(ctx, Input{Text: strings.Repeat("x", size), Submit: true})
		if cancel(); !tools.HasCode(err, tools.CodeTimeout) {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
	d.keys("Ctrl-C")
	d.wait(Condition{}, Exited)
}

func TestQueryIsAnswered(t *testing.T) {
	t.Parallel()
	script(t, `stty -icanon -echo; printf 'ab\e[6n'; read -r -d R at; echo " at ${at#*[}"`).expect("ab at 1;3")
}

func TestCommandSurvivesASlowShell(t *testing.T) {
	t.Parallel()
	swallow := `echo loading; read -r -t 3 _; exec "$@"`
	d := start(t, Program{Argv: append([]string{"bash", "-c", swallow, "slow"}, bash...), Type: "echo first > order"})
	d.enter("echo second >> order; cat order")
	d.expect("^first\nsecond$")
}

func TestEnvironment(t *testing.T) {
	t.Setenv("TOOLYARD_SECRET_KEY", "secret")
	t.Setenv("USERS_OWN", "kept")
	t.Setenv("LC_ALL", "C")
	d := script(t, `wide=漢; echo "[$TOOLYARD_SECRET_KEY] $USERS_OWN $TERM ${#wide}"`)
	d.expect(`^\[\] kept xterm-256color 1$`)
}

func TestKeys(t *testing.T) {
	for name, want := range map[string]Key{"Esc": "\x1b", "ctrl+c": "\x03", "ArrowUp": "\x1b[A", "Page Down": "\x1b[6~", "Alt-Enter": "\x1b\r", "G": "G", "Ctrl-": "", "": ""} {
		if got := parseKey(name); got != want {
			t.Errorf("%q is %q, want %q", name, got, want)
		}
	}
}

// stubborn starts a job in another process group, one that ignores signals, and a daemon. Each writes its id.
const stubborn = `set -m
sleep 600 & echo $! >> ids
(trap '' HUP TERM; exec sleep 600) & echo $! >> ids
perl -MPOSIX -e 'exit if fork; setsid; open F, ">>ids"; print F "$$\n"; close F; sleep 600' </dev/null >/dev/null 2>&1
`

func awaitIDs(t *testing.T, dir string, count int) []string {
	t.Helper()
	for giveUp := time.Now().Add(time.Minute); time.Now().Before(giveUp); time.Sleep(poll) {
		content, _ := os.ReadFile(filepath.Join(dir, "ids"))
		if ids := strings.Fields(string(content)); len(ids) == count {
			return ids
		}
	}
	t.Fatal("the processes did not start")
	return nil
}

func survivors(ids []string) (alive []string) {
	for _, p := range processes() {
		for _, id := range ids {
			if id == strconv.Itoa(p.id) {
				alive = append(alive, id)
			}
		}
	}
	return alive
}

func TestCloseEndsTheTree(t *testing.T) {
	t.Parallel()
	d := script(t, stubborn+"(env -i nohup sleep 600 >/dev/null 2>&1 & echo $! >> ids); wait")
	other := script(t, "sleep 600")
	ids := awaitIDs(t, d.dir, 4)
	d.Close()
	if alive := survivors(ids); alive != nil || !d.Status().Closed || !d.Status().Ended || other.Status().Ended {
		t.Errorf("%v of %v live on; %+v; the other is %+v", alive, ids, d.Status(), other.Status())
	}
}

func TestDaemonOutlivesItsTerminalButNotItsGroup(t *testing.T) {
	t.Parallel()
	d := script(t, stubborn)
	ids := awaitIDs(t, d.dir, 3)
	if d.wait(Condition{}, Exited); survivors(ids) == nil {
		t.Error("nothing lived on")
	}
	if d.keeper.CloseGroup("group", nil); survivors(ids) != nil {
		t.Errorf("%v live on", survivors(ids))
	}
}

func TestNothingOutlivesAKilledHost(t *testing.T) {
	const dirVariable = "KILLED_HOST_DIR"
	if dir := os.Getenv(dirVariable); dir != "" {
		terminal := NewKeeper().New("group", "id")
		if err := terminal.Start(Program{Argv: []string{"bash", "-c", stubborn + "wait"}, Dir: dir}); err != nil {
			t.Fatal(err)
		}
		<-terminal.Done()
		return
	}
	t.Parallel()
	dir := t.TempDir()
	host := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	host.Env = append(os.Environ(), dirVariable+"="+dir)
	if err := host.Start(); err != nil {
		t.Fatal(err)
	}
	ids := awaitIDs(t, dir, 3)
	if err := host.Process.Kill(); err != nil || host.Wait() == nil {
		t.Fatalf("the host was not killed: %v", err)
	}
	for giveUp := time.Now().Add(time.Minute); survivors(ids) != nil; time.Sleep(5 * poll) {
		if time.Now().After(giveUp) {
			t.Fatalf("%v live on", survivors(ids))
		}
	}
}

func TestRelativePathEntriesAreSkipped(t *testing.T) {
	dir, installed := t.TempDir(), t.TempDir()
	for _, folder := range []string{dir, installed} {
		if err := os.WriteFile(filepath.Join(folder, "agent"), nil, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	want := filepath.Join(installed, "agent")
	for list, want := range map[string]string{".:" + installed: want, ":" + installed: want, "./": "", "": ""} {
		if got, _ := (Program{Argv: []string{"agent"}, Dir: dir, Env: []string{"PATH=" + list}}).path(); got != want {
			t.Errorf("PATH=%s gives %q, want %q", list, got, want)
		}
	}
}
