package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/bench/load"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

// flushWait outlasts the second for which the gateway holds rows of its call log, and their commit.
const flushWait = 1250 * time.Millisecond

// bench measures cases, one after another, on one gateway process.
type bench struct {
	gateway *rig.Gateway
	mcpload string
	slices  int
	length  time.Duration
	peers   []peer
}

// round is the CPU time per call, in microseconds, of a slice of each contender.
type round struct {
	gateway, floor float64
	peers          map[string]float64
}

// contender is the gateway, the relay or a peer, with its clients.
type contender struct {
	pid     int
	clients load.Clients
}

// measure gives the gateway and a new relay the same upstream, and alternates between them.
// The upstream is the gateway's only one meanwhile, so its catalog holds exactly toolCount tools.
func (b *bench) measure(ctx context.Context, c benchCase) (rounds []round, err error) {
	target := []string{b.mcpload, "upstream", "-tools", strconv.Itoa(toolCount), "-writes=" + strconv.FormatBool(c.writes)}
	definition, origin := rig.Stdio("load", target...), ""
	if c.remote {
		upstream, err := rig.Start(func(address string) *exec.Cmd {
			return rig.Command(ctx, b.mcpload, append(target[1:], "-addr", address)...)
		})
		if err != nil {
			return nil, err
		}
		defer upstream.Stop()
		target, origin = []string{upstream.URL + "/mcp"}, upstream.URL
		definition = rig.Remote("load", target[0])
	}
	relay, err := rig.Start(func(address string) *exec.Cmd {
		return rig.Command(ctx, b.mcpload, append([]string{"relay", "-addr", address}, target...)...)
	})
	if err != nil {
		return nil, err
	}
	defer relay.Stop()
	var id, token string
	if c.token {
		definition.OrganizationID, definition.Shared = new(""), new(true)
		if token, *definition.OrganizationID, err = b.gateway.Token(ctx); err != nil {
			return nil, err
		}
	}
	remove := b.gateway.Remove
	if c.imported {
		id, err = b.importEcho(ctx, origin)
		remove = b.gateway.RemoveIntegration
	} else {
		id, err = b.gateway.Add(ctx, definition)
	}
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, remove(ctx, id)) }()

	atGateway, atFloor := b.workloads(c, relay.URL)
	gateway, floor := contender{pid: b.gateway.PID()}, contender{pid: relay.PID()}
	if c.token {
		atFloor, atGateway.Token, floor.pid = atGateway, token, gateway.pid
	}
	if gateway.clients, err = load.Connect(ctx, atGateway, clientCount); err != nil {
		return nil, err
	}
	defer gateway.clients.Close()
	if floor.clients, err = load.Connect(ctx, atFloor, clientCount); err != nil {
		return nil, err
	}
	defer floor.clients.Close()

	peers := map[string]contender{}
	for _, other := range b.peers {
		if !other.runs(c) {
			continue
		}
		atPeer := atFloor
		atPeer.URL, atPeer.Tool = other.url, other.tool
		clients, err := load.Connect(ctx, atPeer, clientCount)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", other.name, err)
		}
		defer clients.Close()
		peers[other.name] = contender{other.pid, clients}
	}

	rounds = make([]round, 1+b.slices)
	for i := range rounds {
		if rounds[i], err = b.alternate(ctx, gateway, floor); err != nil {
			return nil, err
		}
		if rounds[i].peers, err = b.measurePeers(ctx, peers); err != nil {
			return nil, err
		}
	}
	return rounds[1:], nil // The first was the warm-up.
}

func (b *bench) measurePeers(ctx context.Context, peers map[string]contender) (map[string]float64, error) {
	costs := map[string]float64{}
	for name, other := range peers {
		read, err := other.drive(ctx, b.length)
		if err == nil {
			costs[name], err = read()
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return costs, nil
}

// importEcho registers the upstream's REST API under the same toolCount names as its MCP tools, none a write.
func (b *bench) importEcho(ctx context.Context, origin string) (id string, err error) {
	parsed, err := b.gateway.Parse(ctx, []byte(load.RESTSpec))
	if err != nil {
		return "", err
	}
	if len(parsed.Endpoints) != 1 {
		return "", fmt.Errorf("the upstream's document gave %d endpoints, not one", len(parsed.Endpoints))
	}
	echo := parsed.Endpoints[0]
	echo.ID, echo.IsWrite, echo.RequiresApproval = "", new(false), new(false)
	endpoints := slices.Repeat(api.Endpoints{echo}, toolCount)
	for i := 1; i < toolCount; i++ {
		endpoints[i].OperationID += "_" + strconv.Itoa(i)
	}
	integration, err := b.gateway.Import(ctx, api.NewIntegration{Name: "load", BaseURL: &origin, Endpoints: &endpoints})
	return integration.ID, err
}

func (b *bench) workloads(c benchCase, relayURL string) (atGateway, atFloor load.Workload) {
	atFloor = load.Workload{URL: relayURL + "/mcp", Tool: "echo", Size: c.size, Protocol: c.protocol}
	if c.list {
		atFloor.List = toolCount
	}
	atGateway = atFloor
	atGateway.URL, atGateway.Token, atGateway.Tool = b.gateway.URL+"/mcp", b.gateway.Key, "load__echo"
	if c.protocol == load.REST {
		atGateway.URL = b.gateway.URL + "/api/tools/" + atGateway.Tool + "/call"
		atFloor.Protocol = load.Handshake // The relay translates nothing.
	}
	return atGateway, atFloor
}

// alternate runs one slice on each. Both meters run until the gateway has flushed its call log, so work that
// it puts off until after its slice is still charged to that slice's calls.
func (b *bench) alternate(ctx context.Context, gateway, floor contender) (round, error) {
	readGateway, err := gateway.drive(ctx, b.length)
	if err != nil {
		return round{}, err
	}
	if floor.pid == gateway.pid {
		return alternateOnOne(ctx, readGateway, floor, b.length)
	}
	flushed := time.After(flushWait)
	readFloor, err := floor.drive(ctx, b.length)
	if err != nil {
		return round{}, err
	}
	<-flushed
	gatewayCost, gatewayErr := readGateway()
	floorCost, floorErr := readFloor()
	return round{gateway: gatewayCost, floor: floorCost}, errors.Join(gatewayErr, floorErr)
}

// alternateOnOne finishes a round whose contenders are one process, so that their meters must not overlap.
func alternateOnOne(ctx context.Context, readFirst meter, second contender, length time.Duration) (round, error) {
	time.Sleep(flushWait)
	firstCost, firstErr := readFirst()
	readSecond, err := second.drive(ctx, length)
	if err != nil {
		return round{}, err
	}
	time.Sleep(flushWait)
	secondCost, secondErr := readSecond()
	return round{gateway: firstCost, floor: secondCost}, errors.Join(firstErr, secondErr)
}

// meter returns the CPU time used since a slice began, in microseconds for each of its calls.
type meter func() (float64, error)

func (c contender) drive(ctx context.Context, length time.Duration) (meter, error) {
	before, err := load.CPUTime(c.pid)
	if err != nil {
		return nil, err
	}
	calls, err := c.clients.Drive(ctx, length)
	if err != nil {
		return nil, err
	}
	return func() (float64, error) {
		after, err := load.CPUTime(c.pid)
		return float64(after-before) / float64(time.Microsecond) / float64(len(calls)), err
	}, nil
}
