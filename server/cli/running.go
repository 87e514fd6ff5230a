package cli

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/toolyard-mcp/toolyard/server"
	"github.com/toolyard-mcp/toolyard/tools/telemetry"
)

// runningFlags are serve's flags for those who run it as a service.
type runningFlags struct {
	LogFormat    string        `env:"TOOLYARD_LOG_FORMAT" enum:"text,json" default:"text" placeholder:"FORMAT" help:"How to write the gateway's own log on stderr: ${enum} (default ${default})."`
	LogLevel     string        `env:"TOOLYARD_LOG_LEVEL" enum:"debug,info,warn,error" default:"info" placeholder:"LEVEL" help:"The least level to write there; debug adds a line for each request and call (default ${default})."`
	DrainDelay   time.Duration `env:"TOOLYARD_DRAIN_DELAY" default:"0s" placeholder:"TIME" help:"After a signal to stop, keep serving this long with /readyz failing (default ${default})."`
	DrainTimeout time.Duration `env:"TOOLYARD_DRAIN_TIMEOUT" default:"20s" placeholder:"TIME" help:"Then give calls in flight this long to finish (default ${default})."`
}

func (f runningFlags) configureRunning(config *server.Config, log io.Writer) (err error) {
	if f.DrainDelay < 0 || f.DrainTimeout < 0 {
		return errors.New("--drain-delay and --drain-timeout cannot be negative")
	}
	config.DrainDelay, config.DrainTimeout = f.DrainDelay, f.DrainTimeout
	var level slog.Level
	if err := level.UnmarshalText([]byte(f.LogLevel)); err != nil {
		return err
	}
	if options := (&slog.HandlerOptions{Level: level}); f.LogFormat == "json" {
		config.Logger = slog.New(slog.NewJSONHandler(log, options))
	} else {
		config.Logger = slog.New(slog.NewTextHandler(log, options))
	}
	slog.SetDefault(config.Logger) // What libraries log takes the same form.
	config.Collector, err = telemetry.CollectorFrom(os.Getenv)
	for _, name := range telemetry.SecretVariables {
		err = errors.Join(err, os.Unsetenv(name)) // A host's terminals would inherit it.
	}
	return err
}
