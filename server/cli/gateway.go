package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/gen/client"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// keyVariable holds the key for --server. It has no flag, since other users can read a command line.
const keyVariable = "TOOLYARD_KEY"

// serverFlag is for the commands that talk to a running gateway.
type serverFlag struct {
	Server string `env:"TOOLYARD_SERVER" placeholder:"URL" help:"Use the gateway at this URL, with the key in TOOLYARD_KEY."`
}

// apiFlags are for the commands that print what a running gateway answers.
type apiFlags struct {
	serverFlag
	jsonFlag
}

// gateway is a running server as commands see it.
type gateway struct {
	profile
	// remote is set for --server, where this machine's paths and programs mean nothing.
	remote bool
	// manage and mcp send the key of that scope.
	manage, mcp *client.Client
}

// reach finds the gateway and its keys. It sends nothing.
func (f serverFlag) reach(data dataDir) (*gateway, error) {
	found, err := f.locate(data)
	if err != nil {
		return nil, err
	}
	g := &gateway{profile: found, remote: f.Server != ""}
	web := f.webClient()
	if g.manage, err = client.NewClient(g.URL, client.WithHTTPClient(keyHolder{g, web, g.ManageKey})); err != nil {
		return nil, err
	}
	g.mcp, err = client.NewClient(g.URL, client.WithHTTPClient(keyHolder{g, web, g.MCPKey}))
	return g, err
}

// webClient follows no redirect.
func (f serverFlag) webClient() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy = f.proxy
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func (f serverFlag) locate(data dataDir) (profile, error) {
	if f.Server == "" {
		found, err := data.readProfile()
		if errors.Is(err, fs.ErrNotExist) {
			return found, tools.Errorf(tools.CodeUnavailable, "%s does not exist, so no gateway has run on this data directory", data.profilePath()).
				WithHint("Start one with toolyard serve, name its directory with --data, or use --server with %s.", keyVariable)
		}
		return found, err
	}
	origin, err := f.origin()
	if err != nil {
		return profile{}, err
	}
	key := strings.TrimSpace(os.Getenv(keyVariable))
	if key == "" {
		return profile{}, tools.Errorf(tools.CodeUnauthorized, "--server needs a key in %s", keyVariable).
			WithHint("On the gateway's machine, run: toolyard key create --data DIR --scopes mcp,manage")
	}
	return profile{URL: origin, ManageKey: key, MCPKey: key}, nil
}

// origin also accepts the URL that clients are given.
func (f serverFlag) origin() (string, error) {
	if _, err := egress.ParseURL(f.Server); err != nil {
		return "", fmt.Errorf("--server %w", err)
	}
	origin, err := parseOrigin("--server", strings.TrimSuffix(strings.TrimRight(f.Server, "/"), "/mcp"))
	if err != nil {
		return "", err
	}
	return origin.String(), nil
}

// proxy keeps the keys of cli.json away from proxies: their URL is on this machine.
func (f serverFlag) proxy(request *http.Request) (*url.URL, error) {
	if f.Server == "" {
		return nil, nil
	}
	return http.ProxyFromEnvironment(request)
}

// keyHolder sends the generated client's requests with a key, follows no redirect, and turns every
// answer but a success into an error.
type keyHolder struct {
	gateway *gateway
	web     *http.Client
	key     string
}

func (h keyHolder) Do(request *http.Request) (*http.Response, error) {
	request.Header.Set("Authorization", "Bearer "+h.key)
	response, err := h.web.Do(request)
	if request.Context().Err() != nil && err != nil {
		return nil, context.Cause(request.Context())
	} else if err != nil {
		return nil, h.gateway.unreachable(errors.Unwrap(err))
	}
	if response.StatusCode/100 == 2 {
		return response, nil
	}
	defer response.Body.Close()
	return nil, h.gateway.refusal(response)
}

func (g *gateway) unreachable(cause error) error {
	failure := tools.Errorf(tools.CodeUnavailable, "cannot reach the gateway at %s: %v", g.URL, cause)
	if g.remote {
		return failure
	}
	return failure.WithHint("Start it with: toolyard serve")
}

func (g *gateway) refusal(response *http.Response) error {
	if target, err := response.Location(); err == nil {
		return fmt.Errorf("%s redirects to %s, and keys do not follow redirects", g.URL, egress.Origin(target))
	}
	var reply api.Error
	if err := json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&reply); err != nil || reply.Error.Message == "" {
		if response.StatusCode >= http.StatusBadGateway && response.StatusCode <= http.StatusGatewayTimeout {
			return g.unreachable(fmt.Errorf("a proxy answered HTTP %s", response.Status))
		}
		return fmt.Errorf("%s answered HTTP %s, and not as a Toolyard gateway does", g.URL, response.Status)
	}
	failure := &tools.Error{Code: tools.Code(reply.Error.Code), Message: reply.Error.Message, Hint: reply.Error.Hint, Fields: reply.Error.Fields, ApprovalID: reply.Error.ApprovalID}
	if failure.Code == tools.CodeUnauthorized && !g.remote {
		return failure.WithHint("Restart toolyard serve, which replaces a revoked key in cli.json.")
	}
	return failure
}

// decode takes what a method of the generated client returns, and reads the reply.
func decode[Reply any](response *http.Response, err error) (reply Reply, _ error) {
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	if err := jsonv2.UnmarshalRead(response.Body, &reply, wire.Lenient, jsonv2.MatchCaseInsensitiveNames(true)); err != nil {
		return reply, fmt.Errorf("the reply from %s is not a Toolyard gateway's: %w", response.Request.URL.Host, err)
	}
	return reply, nil
}
