package cli_test

import (
	"bufio"
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/toolyard-mcp/toolyard/server/gatewaytest"
)

func openTerminal(t *testing.T) (keys, tty *os.File, echoes func() bool) {
	keys = must(os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0))
	t.Cleanup(func() { keys.Close() })
	check(t, unix.IoctlSetPointerInt(int(keys.Fd()), unix.TIOCSPTLCK, 0))
	tty = must(os.OpenFile(fmt.Sprint("/dev/pts/", must(unix.IoctlGetUint32(int(keys.Fd()), unix.TIOCGPTN))), os.O_RDWR|unix.O_NOCTTY, 0))
	t.Cleanup(func() { tty.Close() })
	return keys, tty, func() bool { return must(unix.IoctlGetTermios(int(tty.Fd()), unix.TCGETS)).Lflag&unix.ECHO != 0 }
}

func TestAddFromAsksBeforeItRuns(t *testing.T) {
	s, _ := shellWithDirectory(t)
	keys, tty, echoes := openTerminal(t)
	for _, answer := range []string{"", "y"} {
		command := s.command("add", "--from", notesID)
		command.Stdin = tty
		prompts := bufio.NewReader(must(command.StderrPipe()))
		check(t, command.Start())
		contains(t, must(prompts.ReadString(')')), "TOKEN (Your token)")
		gatewaytest.Eventually(t, "the echo is off", func() bool { return !echoes() })
		fmt.Fprintf(keys, "hush-hush\nnotes\n%s\n", answer)
		contains(t, must(prompts.ReadString('?')), "folder:", "npx -y notes@1.2.3 . "+s.path("notes"), "Add it as notes?")
		equal(t, command.Wait() == nil, answer == "y")
		equal(t, len(s.servers()), len(answer))
	}
	equal(t, parse[origin](t, s.ok("call", "notes__origin")).Token, "hush-hush")
}

func TestSecretPromptHidesWhatIsTyped(t *testing.T) {
	s := newShell(t)
	s.serve()
	s.ok("add", "demo", "--env", "TOKEN={{user.A}}-{{user.B}}", "--", "fixture")

	keys, tty, echoes := openTerminal(t)

	// An empty answer stands for an interrupt.
	for _, answers := range [][]string{{"one", "two"}, {"three", ""}} {
		command := s.command("secret", "set", "demo")
		command.Stdin = tty
		prompts := bufio.NewReader(must(command.StderrPipe()))
		check(t, command.Start())
		for _, answer := range answers {
			contains(t, must(prompts.ReadString(':')), "which goes to the program fixture")
			gatewaytest.Eventually(t, "the echo is off", func() bool { return !echoes() })
			if answer == "" {
				check(t, command.Process.Signal(os.Interrupt))
			} else {
				fmt.Fprintln(keys, answer)
			}
		}
		equal(t, command.Wait() == nil, answers[1] != "")
		equal(t, echoes(), true)
		equal(t, parse[origin](t, s.ok("call", "demo__origin")).Token, "one-two")
	}
}
