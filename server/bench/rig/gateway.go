package rig

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"strconv"

	"github.com/kballard/go-shellquote"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/gen/client"
)

// rateLimit keeps the limiter counting without ever refusing. Zero would switch it off.
const rateLimit = 1_000_000_000

// Gateway is a running `toolyard serve`.
type Gateway struct {
	*Server
	// Key has the scopes mcp and manage.
	Key string

	api *client.ClientWithResponses
}

// StartGateway serves a data directory with the given toolyard binary, and returns once it answers.
// Env adds to its environment. It is offline unless that says otherwise.
func StartGateway(ctx context.Context, binary, data string, env ...string) (*Gateway, error) {
	create := Command(ctx, binary, "key", "create", "--data", data, "--scopes", "mcp,manage")
	create.Env = append(create.Env, env...)
	key, err := Output(create)
	if err != nil {
		return nil, err
	}
	server, err := Serve(ctx, binary, data, env...)
	if err != nil {
		return nil, err
	}
	g := &Gateway{Server: server, Key: key}
	if g.api, err = client.NewClientWithResponses(g.URL, client.WithHTTPClient(g.HTTPClient())); err == nil {
		// It listens before it has written cli.json, but answers only afterwards.
		_, err = g.api.ListServersWithResponse(ctx, nil)
	}
	if err != nil {
		return nil, errors.Join(err, errors.New(g.Stop()))
	}
	return g, nil
}

// Serve is StartGateway that makes no key, and returns as soon as the gateway listens.
func Serve(ctx context.Context, binary, data string, env ...string) (*Server, error) {
	return Start(func(address string) *exec.Cmd {
		// Only Stop ends it, so that its clients can leave first.
		serve := Command(context.WithoutCancel(ctx), binary, "serve", "--data", data, "--listen", address)
		serve.Env = append(append(serve.Env, "TOOLYARD_OFFLINE=true", "TOOLYARD_RATE_LIMIT="+strconv.Itoa(rateLimit)), env...)
		return serve
	})
}

// HTTPClient returns a client that sends the gateway's key with every request.
func (g *Gateway) HTTPClient() *http.Client { return &http.Client{Transport: bearer(g.Key)} }

type bearer string

func (key bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(key))
	return http.DefaultTransport.RoundTrip(r)
}

// Stdio defines a server that the gateway runs as a child.
func Stdio(name string, argv ...string) api.NewServer {
	return api.NewServer{Name: name, Transport: api.TransportSTDIO, Command: new(shellquote.Join(argv[0])), Args: new(append([]string{}, argv[1:]...))}
}

// Remote defines a server that the gateway reaches over HTTP.
func Remote(name, url string) api.NewServer {
	return api.NewServer{Name: name, Transport: api.TransportSSE, EndpointURL: &url}
}

// Add registers and connects a server, and returns its id.
func (g *Gateway) Add(ctx context.Context, definition api.NewServer) (string, error) {
	definition.ConnectOnCreate = new(true)
	reply, err := g.api.CreateServerWithResponse(ctx, nil, definition)
	if err != nil {
		return "", err
	}
	if reply.JSON201 == nil || reply.JSON201.Data.Status != api.ServerStatusCONNECTED {
		return "", fmt.Errorf("%s did not connect: %s: %.2000s", definition.Name, reply.Status(), reply.Body)
	}
	return reply.JSON201.Data.ID, nil
}

// Remove deletes a server.
func (g *Gateway) Remove(ctx context.Context, id string) error {
	reply, err := g.api.DeleteServerWithResponse(ctx, id)
	if err == nil && reply.JSON200 == nil {
		return fmt.Errorf("%s was not removed: %s: %s", id, reply.Status(), reply.Body)
	}
	return err
}
