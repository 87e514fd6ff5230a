// Package cli is the toolyard command. Commands that manage a running server go through the generated client.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/toolyard-mcp/toolyard/tools"
)

// commands is the command line's grammar.
type commands struct {
	Serve   serveCommand   `cmd:"" help:"Run the gateway."`
	Key     keyCommands    `cmd:"" help:"Create, list and revoke API keys."`
	Version versionCommand `cmd:"" help:"Print the version."`
}

// terminal is a command's standard streams.
type terminal struct {
	in       io.Reader
	out, err io.Writer
}

// Main runs the command line and returns the exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)

	parsed := kong.Parse(new(commands),
		kong.Name("toolyard"), kong.Description("Every tool for every AI client, behind one URL and one sign-in."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}), kong.ShortUsageOnError(), kong.Vars{"data": defaultDataDir()},
		kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(terminal{os.Stdin, os.Stdout, os.Stderr}))
	err := parsed.Run()
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "toolyard:", err)
	if failure, ok := errors.AsType[*tools.Error](err); ok && failure.Hint != "" {
		fmt.Fprintln(os.Stderr, failure.Hint)
	}
	return 1
}
