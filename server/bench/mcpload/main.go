// Command mcpload measures any MCP gateway from outside. Package load has the logic.
//
//	mcpload upstream [-addr HOST:PORT] [-tools N]   a fast MCP server (stdio without -addr)
//	mcpload relay -addr HOST:PORT URL|COMMAND...    the floor: net/http moving bytes, nothing else
//	mcpload run -url URL -tool NAME -pid PID        drive a gateway and print one JSON line
//	mcpload front -addr HOST:PORT -to URL -token T  add a bearer token on the way through
package main

import (
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"

	"github.com/toolyard-mcp/toolyard/server/bench/load"
)

func main() {
	commands := map[string]func(*flag.FlagSet, []string) error{"upstream": upstream, "relay": relay, "run": run, "front": front}
	if len(os.Args) < 2 || commands[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: mcpload upstream|relay|run|front [-h]")
		os.Exit(2)
	}
	if err := commands[os.Args[1]](flag.NewFlagSet(os.Args[1], flag.ExitOnError), os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "mcpload:", err)
		os.Exit(1)
	}
}

func upstream(flags *flag.FlagSet, args []string) error {
	address := flags.String("addr", "", "serve /mcp, /echo and /openapi.json on this loopback address instead of stdio")
	count := flags.Int("tools", 1, "tools to list: echo, then echo_1, echo_2, ...")
	writes := flags.Bool("writes", false, "leave out readOnlyHint")
	if err := flags.Parse(args); err != nil {
		return err
	}
	server := load.NewUpstream(*count, !*writes)
	if *address == "" {
		return server.ServeStdio(os.Stdin, os.Stdout)
	}
	return serve(*address, server.Handler())
}

func relay(flags *flag.FlagSet, args []string) error {
	address := flags.String("addr", "", "listen on this loopback address")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() == 0 {
		return errors.New("relay needs the URL or the command line of `mcpload upstream`")
	}
	if strings.HasPrefix(flags.Arg(0), "http://") {
		return serve(*address, load.RelayToURL(flags.Arg(0)))
	}
	handler, err := load.RelayToChild(exec.Command(flags.Arg(0), flags.Args()[1:]...))
	if err != nil {
		return err
	}
	return serve(*address, handler)
}

func front(flags *flag.FlagSet, args []string) error {
	address := flags.String("addr", "", "listen on this loopback address")
	to := flags.String("to", "", "the gateway's origin")
	token := flags.String("token", "", "bearer token to add")
	if err := flags.Parse(args); err != nil {
		return err
	}
	gateway, err := url.Parse(*to)
	if err != nil || gateway.Host == "" {
		return fmt.Errorf("-to takes a URL, not %q", *to)
	}
	return serve(*address, load.Front(gateway, *token))
}

// serve keeps to loopback, since nothing here authenticates and front lends its key to every caller.
func serve(address string, handler http.Handler) error {
	if resolved, err := net.ResolveTCPAddr("tcp", address); err != nil || !resolved.IP.IsLoopback() {
		return fmt.Errorf("-addr takes a loopback address such as 127.0.0.1:9000, not %q", address)
	}
	return http.ListenAndServe(address, handler)
}
