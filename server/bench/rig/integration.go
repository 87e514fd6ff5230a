package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	"github.com/toolyard-mcp/toolyard/gen/api"
)

// Parse has the gateway read a document, given as a JSON object or as a JSON string of its text.
func (g *Gateway) Parse(ctx context.Context, rawSpec json.RawMessage) (api.ParseResult, error) {
	body := slices.Concat([]byte(`{"rawSpec":`), rawSpec, []byte("}"))
	reply, err := g.api.ParseDocumentWithBodyWithResponse(ctx, "application/json", bytes.NewReader(body))
	if err != nil {
		return api.ParseResult{}, err
	}
	if reply.JSON200 == nil {
		return api.ParseResult{}, fmt.Errorf("parse: %s: %.2000s", reply.Status(), reply.Body)
	}
	return reply.JSON200.Data, nil
}

// Import creates an integration, and returns it without its document. It has its endpoints if the
// definition had them.
func (g *Gateway) Import(ctx context.Context, definition api.NewIntegration) (api.Integration, error) {
	// The document is spliced in, so that the gateway gets its bytes as they are on disk.
	rawSpec := definition.RawSpec
	definition.RawSpec = nil
	body, err := json.Marshal(definition)
	if err != nil {
		return api.Integration{}, err
	}
	if rawSpec != nil {
		body = slices.Concat([]byte(`{"rawSpec":`), rawSpec, []byte(","), body[1:])
	}
	params := &api.CreateIntegrationParams{Brief: new(definition.Endpoints == nil)}
	reply, err := g.api.CreateIntegrationWithBodyWithResponse(ctx, params, "application/json", bytes.NewReader(body))
	if err != nil {
		return api.Integration{}, err
	}
	if reply.JSON201 == nil {
		return api.Integration{}, fmt.Errorf("create: %s: %.2000s", reply.Status(), reply.Body)
	}
	return reply.JSON201.Data, nil
}

// RemoveIntegration deletes an integration.
func (g *Gateway) RemoveIntegration(ctx context.Context, id string) error {
	reply, err := g.api.DeleteIntegrationWithResponse(ctx, id)
	if err == nil && reply.JSON200 == nil {
		return fmt.Errorf("%s was not removed: %s: %s", id, reply.Status(), reply.Body)
	}
	return err
}

// Score returns the quality of a server or an integration.
func (g *Gateway) Score(ctx context.Context, id string) (api.Quality, error) {
	reply, err := g.api.ScoreQualityWithResponse(ctx, api.QualityRequest{Servers: []api.QualitySubject{{ID: id}}})
	if err != nil {
		return api.Quality{}, err
	}
	if reply.JSON200 == nil {
		return api.Quality{}, fmt.Errorf("score: %s: %.2000s", reply.Status(), reply.Body)
	}
	return reply.JSON200.Data[0], nil
}

// Fence is a proxy that refuses every request. Published documents name real hosts, so a gateway that is
// given them runs behind one. Requests to loopback do not go through a proxy.
type Fence struct {
	// URL is its origin. As a base URL, it suits an integration whose tools must not be called.
	URL string

	server *httptest.Server
	mu     sync.Mutex
	hosts  []string
}

// StartFence listens on loopback until Close.
func StartFence() *Fence {
	f := &Fence{}
	f.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		f.hosts = append(f.hosts, r.Host)
		f.mu.Unlock()
		w.WriteHeader(http.StatusForbidden)
		_, _ = io.WriteString(w, "this gateway must stay on loopback")
	}))
	f.URL = f.server.URL
	return f
}

// Env returns the variables that put a process behind the fence.
func (f *Fence) Env() []string {
	return []string{"HTTP_PROXY=" + f.URL, "HTTPS_PROXY=" + f.URL, "http_proxy=" + f.URL, "https_proxy=" + f.URL, "NO_PROXY=", "no_proxy="}
}

// Err returns an error if any request has arrived.
func (f *Fence) Err() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.hosts) > 0 {
		return fmt.Errorf("the gateway made %d requests that it should not have, the first to %s", len(f.hosts), f.hosts[0])
	}
	return nil
}

// Close stops listening.
func (f *Fence) Close() { f.server.Close() }
