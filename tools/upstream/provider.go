package upstream

import (
	"context"
	"fmt"
	"net/url"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/secret"
)

// Provider hosts servers for every user under the operator's one key.
//
// Such a server's record holds the provider's name and not the key, which is added as a session opens. The record
// is personal and fixed, so the key goes to no other place, and with no other user's id, than it did at first.
type Provider struct {
	// Home has the only origin that gets the key.
	Home *url.URL
	// The key comes from KeyVariable, and is sent as "KeyHeader: KeyPrefix+Key".
	Key, KeyVariable, KeyHeader, KeyPrefix string
	// UserHeader, if set, carries the id of the server's owner.
	UserHeader string
}

var errProvided = tools.Errorf(tools.CodeForbidden, "this server uses the operator's key, so only its approvals and autoUpdate can be changed").
	WithHint("Remove it, and connect the provider again.")

func (p Provider) headers(record *store.Server, credential string) map[string]string {
	headers := map[string]string{p.KeyHeader: credential}
	if p.UserHeader != "" {
		headers[p.UserHeader] = record.UserID
	}
	return headers
}

// providerHeaders returns what is sent to a provider's server.
func (r *Registry) providerHeaders(record *store.Server) (map[string]string, error) {
	p := r.providers[record.Location.Provider]
	if p.Key == "" {
		return nil, fmt.Errorf("the gateway runs without %s", p.KeyVariable)
	} else if target, err := egress.ParseURL(record.Location.URL); err != nil || p.Home == nil || !egress.SameOrigin(p.Home, target) {
		return nil, fmt.Errorf("%s is now at another address, so remove this server and connect again", record.Location.Provider)
	}
	return p.headers(record, p.KeyPrefix+p.Key), nil
}

// maskedProviderHeaders returns what replies show of those.
func (r *Registry) maskedProviderHeaders(record *store.Server) map[string]string {
	return r.providers[record.Location.Provider].headers(record, secret.Redacted)
}

// CreateForProvider registers a provider's URL as the caller's personal server, and connects it. A failure to
// connect shows in its status.
func (r *Registry) CreateForProvider(ctx context.Context, caller *tools.Caller, provider, name, address string) (api.Server, error) {
	record, err := newRecord(caller, api.NewServer{Name: name, Transport: api.TransportSSE, EndpointURL: &address, PublicOnly: true})
	if err != nil {
		return api.Server{}, err
	}
	record.Location.Provider = provider
	return r.create(ctx, caller, record, true)
}
