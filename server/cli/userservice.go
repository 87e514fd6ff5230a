//nolint:bodyclose // decode closes each body.
package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/toolyard-mcp/toolyard/server/cli/autostart"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

// startLimit is how long install waits for the gateway's first answer.
const startLimit = 30 * time.Second

type serviceCommands struct {
	Install   serviceInstallCommand   `cmd:"" help:"Start the gateway now and after each reboot. It takes serve's flags, and keeps this shell's settings."`
	Status    serviceStatusCommand    `cmd:"" help:"Say whether the service is installed and answers."`
	Uninstall serviceUninstallCommand `cmd:"" help:"Stop and remove the service. Its data stays."`
	Exec      serviceExecCommand      `cmd:"" hidden:"" help:"Become the gateway. The service manager runs this."`
}

type serviceInstallCommand struct{ serveCommand }

func (c *serviceInstallCommand) Run(ctx context.Context, t terminal, data dataDir, line *kong.Context) error {
	if _, err := c.config(t); err != nil {
		return err
	}
	path, previous, err := readServiceSettings()
	if err != nil {
		return err
	}
	settings := captureSettings(line, data)
	if err := settings.check(previous, path); err != nil {
		return err
	}
	manager, err := autostart.Find(ctx)
	if err != nil {
		return err
	}
	program, err := lastingExecutable(t, data)
	if err != nil {
		return err
	}
	wasActive := manager.Active(ctx)
	if isInstalled(manager) {
		if err := manager.Stop(ctx); err != nil {
			return err
		}
	}
	if err = c.rehearse(ctx, data); err == nil {
		err = manager.Install(ctx, []string{program, "service", "exec", path})
	}
	if err == nil {
		err = settings.write(path)
	}
	if err != nil {
		if wasActive {
			return errors.Join(err, manager.Start(context.WithoutCancel(ctx)))
		}
		return err
	}
	if err := manager.Start(ctx); err != nil {
		return err
	}
	if dropped := settings.dropped(previous); len(dropped) > 0 {
		say(t.err, "No longer set: %s", strings.Join(dropped, " "))
	}
	if err := reportService(ctx, t, manager, startLimit); err != nil {
		return err
	}
	say(t.out, "To sign in, run: toolyard login-link")
	return nil
}

// rehearse takes the address and the database as serve will, so that a refusal shows here and not in a log.
func (c *serviceInstallCommand) rehearse(ctx context.Context, data dataDir) error {
	location := c.location(data)
	location.Serving = true
	listener, _, err := c.listen(ctx)
	if errors.Is(err, syscall.EADDRINUSE) {
		return tools.Errorf(tools.CodeUnavailable, "%v", err).WithHint("If toolyard serve is running in a terminal, stop it first.")
	} else if err != nil {
		return err
	}
	defer listener.Close()
	db, err := store.Open(ctx, location)
	if err != nil {
		return err
	}
	return db.Close()
}

type serviceStatusCommand struct{}

func (serviceStatusCommand) Run(ctx context.Context, t terminal) error {
	manager, err := autostart.Find(ctx)
	if err != nil {
		return err
	}
	if !isInstalled(manager) {
		return tools.Errorf(tools.CodeNotFound, "the service is not installed").WithHint("Install it with: toolyard service install")
	}
	return reportService(ctx, t, manager, 0)
}

// reportService fails unless the gateway answers, which it waits for as long as told.
func reportService(ctx context.Context, t terminal, manager autostart.Manager, wait time.Duration) error {
	path, settings, err := readServiceSettings()
	if err != nil {
		return err
	} else if settings == nil {
		return tools.Errorf(tools.CodeNotFound, "the service's settings, %s, are gone", path).WithHint("Run toolyard service install again.")
	}
	data := dataDir(settings[dataVariable])
	var fields table
	fields.field("Service", manager.File())
	fields.field("Settings", path)
	fields.field("Variables", strings.Join(slices.Sorted(maps.Keys(settings)), " "))
	fields.field("Data", string(data))
	fields.field("Logs", manager.Logs())
	if err := fields.print(t.out); err != nil {
		return err
	}
	for deadline := time.Now().Add(wait); ; time.Sleep(100 * time.Millisecond) {
		url, err := askGateway(ctx, data)
		switch active := manager.Active(ctx); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !active:
			return tools.Errorf(tools.CodeUnavailable, "the service is not running").WithHint("To see why, run: %s", manager.Logs())
		case err == nil:
			fmt.Fprintln(t.out)
			say(t.out, "Toolyard is serving %s/mcp", url)
			if caveat := manager.Caveat(ctx); caveat != "" {
				say(t.out, "%s", caveat)
			}
			return nil
		case time.Now().After(deadline):
			return tools.Errorf(tools.CodeUnavailable, "the service does not answer: %v", err).WithHint("To see why, run: %s", manager.Logs())
		}
	}
}

// askGateway uses a key, so that another program on the gateway's port is not taken for it.
func askGateway(ctx context.Context, data dataDir) (url string, err error) {
	g, err := serverFlag{}.reach(data)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_, err = decode[json.RawMessage](g.manage.GetMe(ctx))
	return cmp.Or(g.PublicURL, g.URL), err
}

type serviceUninstallCommand struct{}

func (serviceUninstallCommand) Run(ctx context.Context, t terminal) error {
	manager, err := autostart.Find(ctx)
	if err != nil {
		return err
	}
	if !isInstalled(manager) {
		say(t.out, "The service is not installed.")
		return nil
	}
	if err := manager.Stop(ctx); err != nil {
		return err
	}
	if err := manager.Uninstall(ctx); err != nil {
		return err
	}
	path, err := serviceSettingsPath()
	if err == nil {
		say(t.out, "Stopped and removed the service. Its data stays, and so do its settings, in %s", path)
	}
	return err
}

func isInstalled(manager autostart.Manager) bool {
	_, err := os.Stat(manager.File())
	return !errors.Is(err, fs.ErrNotExist)
}

type serviceExecCommand struct {
	Settings string `arg:"" type:"path"`
}

// Run replaces the process, because the runtime reads some variables only when it starts.
func (c *serviceExecCommand) Run(ctx context.Context) error {
	settings, err := readPrivate[serviceSettings](c.Settings)
	if err != nil {
		return err
	}
	for name, value := range settings {
		if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("%s: %q: %w", c.Settings, name, err)
		}
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	// A signal that this process caught would not reach the next.
	signal.Reset()
	if ctx.Err() != nil {
		return nil
	}
	return syscall.Exec(program, []string{os.Args[0], "serve"}, os.Environ())
}
