package cli_test

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
)

const (
	unitFile  = ".config/systemd/user/toolyard.service"
	plistFile = "Library/LaunchAgents/toolyard.gateway.plist"
)

// standIn plays systemctl, loginctl and launchctl, with its state in files of a home directory. Like them, it runs
// the command of the service's file with none of the shell's variables.
type standIn string

func actAsManager(program string, args []string) int {
	m, user := standIn(os.Getenv("HOME")), strconv.Itoa(os.Getuid())
	job := "gui/" + user + "/toolyard.gateway"
	var err error
	switch call := program + " " + strings.Join(args, " "); call {
	case "systemctl --user show --property=Version", "launchctl print gui/" + user:
		err = failIf(m.has("no-session"), "Failed to connect to bus")
	case "systemctl --user daemon-reload":
	case "systemctl --user enable " + m.path(unitFile), "launchctl enable " + job:
		err = os.WriteFile(m.path("enabled"), nil, 0o600)
	case "systemctl --user disable toolyard.service":
		err = os.Remove(m.path("enabled"))
	case "systemctl --user is-enabled toolyard.service":
		err = failIf(!m.has("enabled"), "disabled")
	case "systemctl --user is-active toolyard.service", "launchctl print " + job:
		err = failIf(!m.running(), "inactive")
	case "systemctl --user start toolyard.service":
		err = m.start(m.unitCommand())
	case "launchctl bootstrap gui/" + user + " " + m.path(plistFile):
		err = m.start(m.plistCommand())
	case "systemctl --user stop toolyard.service":
		m.stop()
	case "launchctl bootout " + job:
		err = failIf(!m.signal(), "No such process") // It does not wait.
	case "loginctl --no-ask-password enable-linger " + user:
		if err = failIf(m.has("no-linger"), "Access denied"); err == nil {
			err = os.WriteFile(m.path("lingers"), nil, 0o600)
		}
	case "loginctl show-user " + user + " --property=Linger --value":
		fmt.Println(map[bool]string{true: "yes", false: "no"}[m.has("lingers")])
	default:
		err = errors.New("the stand-in does not know " + call)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func failIf(fails bool, message string) error {
	if fails {
		return errors.New(message)
	}
	return nil
}

func (m standIn) path(name string) string { return filepath.Join(string(m), name) }

func (m standIn) has(name string) bool {
	_, err := os.Stat(m.path(name))
	return err == nil
}

func (m standIn) unitCommand() (command []string) {
	line := regexp.MustCompile(`(?m)^ExecStart=(.*)`).FindStringSubmatch(read(m.path(unitFile)))[1]
	for _, word := range regexp.MustCompile(`"(\\.|[^"\\])*"`).FindAllString(line, -1) {
		command = append(command, strings.NewReplacer("%%", "%", "$$", "$").Replace(must(strconv.Unquote(word))))
	}
	return command
}

func (m standIn) plistCommand() []string {
	var plist struct {
		Arguments []string `xml:"dict>array>string"`
	}
	if err := xml.Unmarshal([]byte(read(m.path(plistFile))), &plist); err != nil {
		panic(err)
	}
	return plist.Arguments
}

// lock takes the lock that the service holds through its output, which outlasts its exec and ends with it.
func (m standIn) lock(flags int) (log *os.File, got bool) {
	log = must(os.OpenFile(m.path("service.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600))
	return log, syscall.Flock(int(log.Fd()), syscall.LOCK_EX|flags) == nil
}

func (m standIn) running() bool {
	log, got := m.lock(syscall.LOCK_NB)
	defer log.Close()
	return !got
}

func (m standIn) start(command []string) error {
	log, got := m.lock(syscall.LOCK_NB)
	defer log.Close()
	if !got {
		return errors.New("it is loaded already")
	}
	service := exec.CommandContext(context.Background(), command[0], command[1:]...)
	service.Dir, service.Stdout, service.Stderr = "/", log, log
	service.Env = []string{"HOME=" + string(m), "PATH=/usr/bin:/bin", "GORACE=atexit_sleep_ms=0"}
	if err := service.Start(); err != nil {
		return err
	}
	return os.WriteFile(m.path("pid"), []byte(strconv.Itoa(service.Process.Pid)), 0o600)
}

func (m standIn) signal() bool {
	return m.running() && syscall.Kill(must(strconv.Atoi(read(m.path("pid")))), syscall.SIGTERM) == nil
}

func (m standIn) stop() {
	m.signal()
	log, _ := m.lock(0)
	_ = log.Close()
}
