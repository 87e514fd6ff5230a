// Package cli is the toolyard command. Commands that manage a running server go through the generated client.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/toolyard-mcp/toolyard/server/clientconfig"
	"github.com/toolyard-mcp/toolyard/tools"
)

// commands is the command line's grammar.
type commands struct {
	Data dataDir `env:"TOOLYARD_DATA" default:"${data}" type:"path" placeholder:"DIR" help:"The data directory (default ${default})."`

	VersionFlag kong.VersionFlag `name:"version" help:"Print the version."`

	Serve       serveCommand        `cmd:"" help:"Run the gateway."`
	Service     serviceCommands     `cmd:"" help:"Keep the gateway running as a user service of systemd or launchd."`
	Find        findCommand         `cmd:"" help:"Search the directory of MCP servers and REST APIs."`
	Add         addCommand          `cmd:"" help:"Add a server or a REST API: add NAME -- COMMAND ARGS..., add NAME URL, add NAME --openapi FILE_OR_URL, or add --from ID."`
	Remove      removeCommand       `cmd:"" help:"Remove servers and REST APIs."`
	Refresh     refreshCommand      `cmd:"" help:"Read the documents of REST APIs again."`
	Connect     connectCommand      `cmd:"" help:"Start servers and offer their tools."`
	Disconnect  disconnectCommand   `cmd:"" help:"Stop servers and withdraw their tools."`
	Status      statusCommand       `cmd:"" help:"List the servers and REST APIs, or show one in detail."`
	Updates     updateCommands      `cmd:"" help:"List, show and apply the changes in servers' tools."`
	Quality     qualityCommand      `cmd:"" help:"Score the servers and REST APIs, or show what to fix in one."`
	Approvals   approvalCommands    `cmd:"" help:"List and decide the calls that are held, and choose which are."`
	Toolset     toolsetCommands     `cmd:"" help:"Manage chosen sets of tools, each with an endpoint of its own."`
	Tools       toolsCommand        `cmd:"" help:"List or search the tools that clients see."`
	Call        callCommand         `cmd:"" help:"Call a tool."`
	Composition compositionCommands `cmd:"" help:"Turn several tool calls into one tool."`
	Logs        logsCommand         `cmd:"" help:"Show, follow or export the log of tool calls and changes."`
	Import      importCommand       `cmd:"" help:"Register the servers of a client's configuration file or of an exported bundle."`
	Apply       applyCommand        `cmd:"" help:"Make servers, REST APIs, toolsets and compositions match a configuration file."`
	Export      exportCommand       `cmd:"" help:"Write the configuration file that describes them as they are, without secrets."`
	Setup       setupCommand        `cmd:"" help:"Print or write the configuration that points a client at the gateway."`
	Stdio       stdioCommand        `cmd:"" help:"Speak MCP on stdin and stdout, for clients that only start commands."`
	Host        hostCommands        `cmd:"" help:"Run this machine as a host for coding agents (host --server URL), or manage hosts."`
	Project     projectCommands     `cmd:"" help:"Manage the git repositories that agents work on here. The host may be up or down."`
	Secret      secretCommands      `cmd:"" help:"Give servers and REST APIs your own secrets."`
	Key         keyCommands         `cmd:"" help:"Create, list and revoke API keys."`
	Grant       grantCommands       `cmd:"" help:"List and revoke the clients that signed in by OAuth."`
	OAuthClient oauthClientCommands `cmd:"" name:"oauth-client" help:"Manage an organization's own OAuth clients."`
	Org         orgCommands         `cmd:"" help:"Manage organizations."`
	Member      memberCommands      `cmd:"" help:"Manage an organization's members and invitations."`
	User        userCommands        `cmd:"" help:"Manage accounts. For operators."`
	LoginLink   loginLinkCommand    `cmd:"" help:"Print a one-time sign-in link for the operator. The server may be up or down."`
	Backup      backupCommand       `cmd:"" help:"Write the database to a file. The server may be up or down."`
	Restore     restoreCommand      `cmd:"" help:"Fill a database from a backup. Every server must be down."`
	Move        moveCommand         `cmd:"" help:"Copy the database to another, such as from SQLite to PostgreSQL. Every server must be down."`
	RotateKey   rotateKeyCommand    `cmd:"" help:"Seal the database's secrets with a new key. Every server must be down."`
	Version     versionCommand      `cmd:"" help:"Print the version."`
}

// Main runs the command line and returns the exit status.
func Main() int {
	endings := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if signal.Ignored(syscall.SIGHUP) {
		// It runs under nohup. Catching the signal in vain keeps children from inheriting that.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	} else {
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endings...)
	defer stop()
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)

	dropEmptyVariables()
	var line commands
	arguments, stderr := hidePasswords(os.Stderr)
	parser := newParser(&line, kong.Writers(os.Stdout, stderr), kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(terminal{os.Stdin, os.Stdout, os.Stderr}))
	parsed, err := parser.Parse(helpAsFlag(arguments))
	parser.FatalIfErrorf(err)
	if err = parsed.Run(line.Data); err == nil {
		return 0
	}
	fmt.Fprintln(stderr, "toolyard:", printable(err.Error()))
	if failure, ok := errors.AsType[*tools.Error](err); ok && failure.Hint != "" {
		fmt.Fprintln(os.Stderr, printable(failure.Hint))
	}
	if tools.HasCode(err, tools.CodeNeedsApproval) {
		return exitHeld
	}
	return 1
}

// helpAsFlag answers a bare toolyard, and toolyard help COMMAND, as --help does.
func helpAsFlag(arguments []string) []string {
	if len(arguments) == 0 {
		return []string{"--help"}
	} else if arguments[0] == "help" {
		return append(arguments[1:], "--help")
	}
	return arguments
}

func newParser(line *commands, options ...kong.Option) *kong.Kong {
	return kong.Must(line, append(options,
		kong.Name("toolyard"), kong.Description("Every tool for every AI client, behind one URL and one sign-in."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}), kong.ShortUsageOnError(),
		kong.Vars{"data": defaultDataDir(), "listen": defaultListen, "version": versionLine()},
		kong.NamedMapper("path", kong.MapperFunc(decodePath)))...)
}

// decodePath replaces kong's own, which takes ~ from the user database and so ignores HOME.
func decodePath(decoding *kong.DecodeContext, target reflect.Value) error {
	var text string
	if err := decoding.Scan.PopValueInto("path", &text); err != nil {
		return err
	}
	if text == "" {
		return errors.New("the path is empty")
	}
	path, err := absolutePath(text)
	target.SetString(path)
	return err
}

func absolutePath(text string) (string, error) { return filepath.Abs(clientconfig.ExpandHome(text)) }

// dropEmptyVariables makes an empty variable mean the flag's default.
func dropEmptyVariables() {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value == "" && strings.HasPrefix(name, "TOOLYARD_") {
			_ = os.Unsetenv(name)
		}
	}
}
