package autostart

import (
	"context"
	"errors"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/kballard/go-shellquote"
)

const label = "toolyard.gateway"

// KeepAlive also starts the job when it is loaded. Without ProcessType, launchd would throttle its CPU and I/O.
const plistFormat = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key><string>` + label + `</string>
	<key>ProgramArguments</key><array>%s</array>
	<key>KeepAlive</key><true/>
	<key>ExitTimeOut</key><integer>%.0f</integer>
	<key>ProcessType</key><string>Interactive</string>
	<key>StandardOutPath</key>%[3]s
	<key>StandardErrorPath</key>%[3]s
</dict>
</plist>
`

// launchd goes by launchctl's exit statuses alone, because its manual says not to rely on what it prints.
type launchd struct{ file, log, domain, target string }

func findLaunchd(ctx context.Context, home string) (Manager, error) {
	domain := "gui/" + strconv.Itoa(os.Getuid())
	if _, err := run(ctx, "launchctl", "print", domain); err != nil {
		return nil, fmt.Errorf("launchd does not answer for this user, who must be logged in at the screen: %w", err)
	}
	return launchd{
		file: filepath.Join(home, "Library", "LaunchAgents", label+".plist"), log: filepath.Join(home, "Library", "Logs", "toolyard.log"),
		domain: domain, target: domain + "/" + label,
	}, nil
}

func (launchd) control(ctx context.Context, args ...string) error {
	_, err := run(ctx, "launchctl", args...)
	return err
}

func (l launchd) File() string { return l.file }
func (l launchd) Logs() string { return shellquote.Join("tail", l.log) }

func (l launchd) Install(ctx context.Context, command []string) error {
	var elements []string
	for _, text := range slices.Concat([]string{l.log}, command) {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return fmt.Errorf("a property list cannot hold the path %q", text)
		}
		elements = append(elements, "<string>"+html.EscapeString(text)+"</string>")
	}
	// The first start prints a sign-in link, and a log that launchd created would be readable by all.
	if err := os.MkdirAll(filepath.Dir(l.log), 0o700); err != nil {
		return err
	}
	log, err := os.OpenFile(l.log, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(log.Chmod(0o600), log.Close()); err != nil {
		return err
	}
	if err := write(l.file, fmt.Sprintf(plistFormat, strings.Join(elements[1:], ""), StopLimit.Seconds(), elements[0])); err != nil {
		return err
	}
	// A label that was once disabled cannot be loaded, even from a new file.
	return l.control(ctx, "enable", l.target)
}

func (l launchd) Uninstall(context.Context) error { return os.Remove(l.file) }

func (l launchd) Start(ctx context.Context) error {
	return l.control(ctx, "bootstrap", l.domain, l.file)
}

// Stop waits because bootout may return while the job is still ending, and until then bootstrap fails.
func (l launchd) Stop(ctx context.Context) error {
	failure := l.control(ctx, "bootout", l.target) // It also fails if the job is not loaded.
	for deadline := time.Now().Add(StopLimit + 5*time.Second); l.Active(ctx); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.Join(fmt.Errorf("launchd did not stop %s", l.target), failure)
		}
	}
	return context.Cause(ctx)
}

func (l launchd) Active(ctx context.Context) bool { return l.control(ctx, "print", l.target) == nil }

func (launchd) Caveat(context.Context) string {
	return "It starts when you log in to this Mac, and stops when you log out."
}
