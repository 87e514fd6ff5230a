package autostart

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
)

const unitName = "toolyard.service"

const unitFormat = `# Written by toolyard service install, which replaces it. Keep changes in a drop-in.
[Unit]
Description=Toolyard MCP gateway
# Keep trying while a database or an address is not there yet.
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart=%s
Restart=always
RestartSec=5
# Only the gateway gets SIGTERM, so that calls in flight can finish before it stops its children.
KillMode=mixed
TimeoutStopSec=%.0f
# A child that runs out of memory does not take the gateway with it.
OOMPolicy=continue

[Install]
WantedBy=default.target
`

type systemd struct{ file, user string }

func findSystemd(ctx context.Context, home string) (Manager, error) {
	// The manager is not started from the shell, so the shell's XDG_CONFIG_HOME says nothing of where it looks.
	s := systemd{file: filepath.Join(home, ".config", "systemd", "user", unitName), user: strconv.Itoa(os.Getuid())}
	if err := s.control(ctx, "show", "--property=Version"); err != nil {
		return nil, fmt.Errorf("systemd does not answer for this user, as happens under su or sudo and in containers: %w", err)
	}
	return s, nil
}

func (systemd) control(ctx context.Context, args ...string) error {
	_, err := run(ctx, "systemctl", append([]string{"--user"}, args...)...)
	return err
}

func (s systemd) File() string { return s.file }
func (systemd) Logs() string   { return "journalctl --user-unit " + unitName }

func (s systemd) Install(ctx context.Context, command []string) error {
	line, err := execStart(command)
	if err != nil {
		return err
	}
	if err := write(s.file, fmt.Sprintf(unitFormat, line, StopLimit.Seconds())); err != nil {
		return err
	}
	// Given a path, enable also links a file from outside the manager's folders. It then reloads the manager.
	if err := s.control(ctx, "enable", s.file); err != nil {
		return err
	}
	// This may take rights that the user lacks, which Caveat then reports.
	_, _ = run(ctx, "loginctl", "--no-ask-password", "enable-linger", s.user)
	return nil
}

// Uninstall leaves lingering on, since the user's other services may rely on it.
func (s systemd) Uninstall(ctx context.Context) error {
	if err := s.control(ctx, "disable", unitName); err != nil {
		return err
	}
	if err := os.Remove(s.file); err != nil {
		return err
	}
	return s.control(ctx, "daemon-reload")
}

func (s systemd) Start(ctx context.Context) error { return s.control(ctx, "start", unitName) }

func (s systemd) Stop(ctx context.Context) error {
	// After an interrupted installation, the manager may not know the file yet.
	if err := s.control(ctx, "daemon-reload"); err != nil {
		return err
	}
	return s.control(ctx, "stop", unitName)
}

func (s systemd) Active(ctx context.Context) bool {
	return s.control(ctx, "is-active", unitName) == nil
}

func (s systemd) Caveat(ctx context.Context) string {
	if s.control(ctx, "is-enabled", unitName) != nil {
		return "It is disabled, so it will not start by itself. To change that, run: systemctl --user enable " + unitName
	}
	if lingers, _ := run(ctx, "loginctl", "show-user", s.user, "--property=Linger", "--value"); lingers != "yes" {
		return "It runs only while you are logged in. To have it start at boot, run: sudo loginctl enable-linger " + s.user
	}
	return ""
}

// execStart quotes a command as systemd.syntax(7) and systemd.service(5) say.
func execStart(command []string) (string, error) {
	if strings.ContainsAny(command[0], `"'\`) || strings.ContainsFunc(command[0], unicode.IsControl) {
		return "", fmt.Errorf("systemd runs no program with a quote, a backslash or a control character in its path; move %q", command[0])
	}
	words := make([]string, len(command))
	for i, word := range command {
		// Variables are expanded in the arguments only, and specifiers everywhere.
		if i > 0 {
			word = strings.ReplaceAll(word, "$", "$$")
		}
		// Each of Go's escapes is also one of systemd's.
		words[i] = strconv.Quote(strings.ReplaceAll(word, "%", "%%"))
	}
	return strings.Join(words, " "), nil
}
