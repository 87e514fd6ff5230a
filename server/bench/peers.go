package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/toolyard-mcp/toolyard/server/bench/load"
)

// peer is another gateway, which someone has started in front of `mcpload upstream -tools 1000`.
type peer struct {
	name, url, tool string
	// remote says that it reaches the upstream over HTTP.
	remote bool
	pid    int
}

const peerForm = "NAME,stdio|http,URL,PID[,TOOL]"

func parsePeer(text string) (peer, error) {
	fields := append(strings.Split(text, ","), "echo")
	if len(fields) < 5 || len(fields) > 6 || fields[1] != "stdio" && fields[1] != "http" {
		return peer{}, errors.New("its form is " + peerForm)
	}
	pid, err := strconv.Atoi(fields[3])
	if err == nil {
		_, err = load.CPUTime(pid)
	}
	return peer{name: fields[0], remote: fields[1] == "http", url: fields[2], pid: pid, tool: fields[4]}, err
}

// runs reports whether the peer can do what a case asks of the gateway.
func (p peer) runs(c benchCase) bool {
	return p.remote == c.remote && !c.imported && !c.token && !c.writes && c.protocol == ""
}
