// Package autostart has the user's service manager, systemd or launchd, keep a command running.
//
// Other users can ask a manager how a service is defined, so the command must hold no secret.
package autostart

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"
)

// StopLimit is how long the command has between SIGTERM and SIGKILL.
const StopLimit = 40 * time.Second

// Manager controls the user's one Toolyard service.
type Manager interface {
	// File is the service's definition, which exists while it is installed.
	File() string
	// Logs is a shell command that shows what the service printed.
	Logs() string
	// Install defines the service, which must not be active, and has it start with the user's other services.
	Install(ctx context.Context, command []string) error
	// Uninstall undoes Install, once the service has stopped.
	Uninstall(ctx context.Context) error
	Start(ctx context.Context) error
	// Stop returns when the command has ended. The service must be installed.
	Stop(ctx context.Context) error
	// Active reports whether the manager has started the command. It may be failing all the same.
	Active(ctx context.Context) bool
	// Caveat says when the service will not be running. It is empty if the service runs from boot to shutdown.
	Caveat(ctx context.Context) string
}

// Find returns this machine's manager, if it answers.
func Find(ctx context.Context) (Manager, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	if _, err := exec.LookPath("launchctl"); err == nil {
		return findLaunchd(ctx, home)
	}
	if _, err := exec.LookPath("systemctl"); err == nil {
		return findSystemd(ctx, home)
	}
	return nil, errors.New("neither systemctl nor launchctl is on PATH; have this system's own supervisor run toolyard serve")
}

// run returns what a program printed. If it fails, the error has that.
func run(ctx context.Context, program string, args ...string) (string, error) {
	output, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	text := strings.TrimSpace(string(output))
	if err != nil {
		return "", fmt.Errorf("%s %s: %w: %s", program, strings.Join(args, " "), err, text)
	}
	return text, nil
}

func write(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, []byte(text), 0o644)
}
