// Package server is the gateway's HTTP edge. It wires the parts together and plugs them into the stubs that
// are generated from the contract, whose tags name the files of handlers.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/labstack/echo/v4"

	"github.com/toolyard-mcp/toolyard/gen/stubs"
	"github.com/toolyard-mcp/toolyard/openapi"
	"github.com/toolyard-mcp/toolyard/server/auth"
	"github.com/toolyard-mcp/toolyard/server/console"
	"github.com/toolyard-mcp/toolyard/server/mcp"
	"github.com/toolyard-mcp/toolyard/server/oauth"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/compose"
	"github.com/toolyard-mcp/toolyard/tools/directory"
	"github.com/toolyard-mcp/toolyard/tools/directory/github"
	"github.com/toolyard-mcp/toolyard/tools/directory/service"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/host"
	"github.com/toolyard-mcp/toolyard/tools/logbook"
	"github.com/toolyard-mcp/toolyard/tools/personal"
	"github.com/toolyard-mcp/toolyard/tools/quality"
	"github.com/toolyard-mcp/toolyard/tools/replica"
	"github.com/toolyard-mcp/toolyard/tools/rest"
	"github.com/toolyard-mcp/toolyard/tools/sampling"
	"github.com/toolyard-mcp/toolyard/tools/telemetry"
	"github.com/toolyard-mcp/toolyard/tools/upstream"
	"github.com/toolyard-mcp/toolyard/tools/validate"
	"github.com/toolyard-mcp/toolyard/tools/webhook"
	"github.com/toolyard-mcp/toolyard/tools/wire"
	"github.com/toolyard-mcp/toolyard/tools/work"
)

// Config sets up a Server.
type Config struct {
	// Store stays the caller's to close, after the server.
	Store *store.Store
	// URL is where clients reach the gateway: an origin, with no path.
	URL *url.URL
	// LocalHost is the address at which commands on the same machine reach it, if that is not loopback.
	LocalHost string
	// ReplicaURL is the origin at which other gateways on the same PostgreSQL reach this one. Nil means URL.
	ReplicaURL *url.URL
	// ReplicaLease is how long one of them may be silent before it counts as dead. Zero means the default.
	ReplicaLease time.Duration
	// AllowOrigins lists the web origins, besides the gateway's own, whose pages may call it.
	AllowOrigins []string
	// TrustedProxies are those whose X-Forwarded-For is believed.
	TrustedProxies []netip.Prefix
	// Provider is the OpenID provider, if it has an issuer.
	Provider    auth.ProviderConfig
	NoPasswords bool
	// RefreshGrace is how long a refresh token may be used again.
	RefreshGrace time.Duration
	// Machine makes the gateway's own machine a host with that name. It stays the caller's to close.
	Machine     *host.Machine
	MachineName string
	// ApprovalWait is how long a held call waits for a decision.
	ApprovalWait time.Duration
	// AccessToken is MCP_ACCESS_TOKEN, or empty for none.
	AccessToken string
	// RateLimit is requests a minute for each credential. Zero means no limit.
	RateLimit int
	Retention tools.Retention
	Egress    egress.Config
	Webhook   webhook.Config
	Sampling  sampling.Config
	Quality   quality.Timing
	Services  directory.Services
	Version   string
	// DrainDelay is how long it serves on, while no longer ready, once Serve's context has ended. Calls in flight
	// then have DrainTimeout.
	DrainDelay, DrainTimeout time.Duration
	// Collector is where traces go. With nil, none are made.
	Collector *telemetry.Collector
	// Logger may be nil.
	Logger *slog.Logger
}

// Server is a gateway. It implements the generated interface, so an operation with no handler does not compile.
type Server struct {
	config   Config
	echo     *echo.Echo
	contract func() ([]byte, error)
	// closing is closed when shutdown begins, and drained when calls have had their time.
	closing, drained chan struct{}
	// draining is set earlier, when the gateway stops being ready.
	draining atomic.Bool
	requests requestCounts

	auth         *auth.Authenticator
	limiter      *auth.Limiter
	accounts     *auth.Accounts
	oauth        *oauth.Server
	console      *console.Console
	vault        *personal.Vault
	catalog      *tools.Catalog
	gate         *tools.Gate
	egress       *egress.Policy
	webhook      *webhook.Sender
	outside      *service.Hub
	github       *github.Client
	directory    *directory.Directory
	servers      *upstream.Registry
	integrations *rest.Registry
	judge        *quality.Judge
	sampler      *sampling.Sampler
	work         *work.Service
	toolsets     tools.Toolsets
	compositions *compose.Registry
	traffic      *logbook.Traffic
	dispatcher   *mcp.Dispatcher

	// accessTokenID is the credential id of Config.AccessToken.
	accessTokenID string
}

// sharedContract is shared by the gateways of one process, which only read it.
var sharedContract = sync.OnceValues(openapi.Load)

// New loads the stored sources and returns a gateway that is ready to serve. Serve ends it.
func New(ctx context.Context, config Config) (*Server, error) {
	config.Logger = telemetry.WithRequestIDs(cmp.Or(config.Logger, slog.New(slog.DiscardHandler)))
	go sharedContract() //nolint:errcheck // It loads beside the sources, and is asked for again.
	catalog := new(tools.Catalog)
	var err error
	catalog.Replicas, err = replica.Join(ctx, replica.Config{Store: config.Store, Logger: config.Logger, Address: cmp.Or(config.ReplicaURL, config.URL), Lease: config.ReplicaLease})
	if err != nil {
		return nil, err
	}
	s := &Server{
		config: config, closing: make(chan struct{}), drained: make(chan struct{}),
		auth: auth.New(config.Store), limiter: auth.NewLimiter(config.RateLimit), catalog: catalog,
		gate:   &tools.Gate{Log: tools.NewCallLog(config.Store, catalog, config.Retention, config.Logger)},
		egress: egress.NewPolicy(config.Egress),
	}
	s.traffic = logbook.NewTraffic(s.logbook())
	s.webhook = webhook.Start(config.Webhook, s.egress, config.Logger)
	s.gate.Announce = s.webhook.Announce
	s.gate.Tracer = telemetry.Start(config.Collector, config.Version, s.egress, config.Logger)
	s.outside = service.NewHub(service.HubConfig{Store: config.Store, Replicas: catalog.Replicas, Egress: s.egress, Logger: config.Logger, Offline: config.Services.Offline, Timing: config.Services.Timing})
	s.github = github.New(s.outside, config.Services.GitHub)
	s.directory = directory.New(s.outside, s.github, config.Services)
	identity := wire.Object{{Name: "name", Value: wire.String(productName)}, {Name: "version", Value: wire.String(config.Version)}}.Value()
	s.vault, err = personal.Open(ctx, config.Store, s.catalog, config.URL.String())
	if err == nil {
		s.gate.Approvals, err = tools.OpenApprovals(ctx, tools.ApprovalsConfig{Store: config.Store, Catalog: s.catalog, Origin: config.URL.String(), Patience: config.ApprovalWait})
	}
	s.toolsets = tools.Toolsets{Store: config.Store, Catalog: s.catalog, Origin: config.URL.String(), Deleted: func(id string) {
		s.auth.Forget(func(c *auth.Credential) bool { return c.Caller.ToolsetID == id })
	}}
	if err == nil {
		err = s.toolsets.Reload(ctx)
	}
	if err == nil {
		s.work, err = work.Open(ctx, work.Config{
			Store: config.Store, Catalog: s.catalog, Gate: s.gate, Logger: config.Logger, Announce: s.gate.Announce,
			Revoke: s.auth.ForgetID, Machine: config.Machine, MachineName: config.MachineName,
		})
	}
	if err == nil {
		err = s.openAccounts(ctx)
	}
	if err == nil {
		s.integrations, err = rest.Open(ctx, rest.Config{Store: config.Store, Catalog: s.catalog, Gate: s.gate, Egress: s.egress, Vault: s.vault})
	}
	if err == nil {
		s.accessTokenID, err = auth.AccessTokenID(ctx, config.Store, config.AccessToken)
	}
	if err == nil {
		s.compositions, err = compose.Open(ctx, compose.Config{
			Store: config.Store, Catalog: s.catalog, Gate: s.gate, Logger: config.Logger,
			Patience: cmp.Or(config.ApprovalWait, host.LongestWait), StillValid: s.stillValid,
		})
	}
	if err == nil {
		s.servers, err = upstream.Open(ctx, upstream.Config{
			Store: config.Store, Catalog: s.catalog, Gate: s.gate, Egress: s.egress, Vault: s.vault,
			Logger: config.Logger, Origin: config.URL.String(), ClientInfo: identity, Providers: s.directory.Providers(),
		})
	}
	var contract *openapi3.T
	if err == nil {
		if contract, err = sharedContract(); err == nil {
			err = s.followReplicas(ctx)
		}
		if err != nil {
			catalog.Replicas.StopFollowing()
			s.servers.Close()
		}
	}
	if err != nil {
		catalog.Replicas.Leave()
		s.gate.Log.Close()
		s.webhook.Close()
		s.gate.Tracer.Close()
		return nil, err
	}
	s.judge = quality.New(quality.Config{Timing: config.Quality, Store: config.Store, Catalog: s.catalog, Log: s.gate.Log, Servers: s.servers, GitHub: s.github})
	s.sampler = sampling.New(config.Sampling, s.egress)
	s.dispatcher = mcp.NewDispatcher(mcp.Config{
		Catalog: s.catalog, Gate: s.gate, Sealer: config.Store.Sealer, Logger: config.Logger, ServerInfo: identity,
	})
	s.route(contract)
	return s, nil
}

func (s *Server) openAccounts(ctx context.Context) (err error) {
	config := s.config
	var provider *auth.Provider
	if id := config.Provider.OrganizationID; id != "" {
		if _, err := config.Store.Organization(ctx, id); err != nil {
			return fmt.Errorf("find the organization %q that the provider's users join: %w", id, err)
		}
	} else if config.Provider.Domains != nil {
		if config.Provider.OrganizationID, err = config.Store.EnsureHomeOrganization(ctx); err != nil {
			return err
		}
	}
	if config.Provider.Issuer != "" {
		if provider, err = auth.NewProvider(config.Provider, config.URL.String(), s.egress); err != nil {
			return err
		}
	}
	s.accounts = auth.NewAccounts(auth.AccountsConfig{
		Store: config.Store, Authenticator: s.auth, Catalog: s.catalog, Origin: config.URL.String(),
		NoPasswords: config.NoPasswords, Provider: provider, Log: s.gate.Log,
		Left: func(ctx context.Context, userID, organizationID string) error {
			s.compositions.Leave(userID, organizationID)
			return errors.Join(s.work.Hosts.Reload(ctx), s.gate.Approvals.Reload(ctx), s.vault.Leave(ctx, userID, organizationID))
		},
		Demoted: func(ctx context.Context, userID string) error {
			return errors.Join(s.work.Hosts.Reload(ctx), s.servers.Distrust(ctx, userID), s.integrations.Distrust(ctx, userID))
		},
	})
	s.oauth = oauth.New(oauth.Config{
		Store: config.Store, Authenticator: s.auth, Catalog: s.catalog, Egress: s.egress, Issuer: config.URL, RefreshGrace: config.RefreshGrace,
		CheckMetadata: func(document []byte) error {
			contract, _ := sharedContract() // New has checked it.
			return validate.JSON(document, contract.Components.Schemas["ClientMetadata"].Value)
		},
	})
	return nil
}

func (s *Server) route(contract *openapi3.T) {
	s.contract = sync.OnceValues(contract.MarshalJSON)
	s.echo = echo.New()
	s.echo.Pre(s.observe)
	s.echo.HTTPErrorHandler, s.echo.Binder, s.echo.IPExtractor = s.writeError, binder{}, clientAddresses(s.config.TrustedProxies)
	s.routeReplicas()
	s.echo.Pre(s.checkSite)
	admission := map[string][]echo.MiddlewareFunc{}
	for _, route := range routesOf(contract) {
		if route.isOAuth {
			admission[route.id] = append(admission[route.id], s.speakOAuth(route))
		}
		admission[route.id] = append(admission[route.id], s.admit(route))
		admission[route.id] = append(admission[route.id], s.amongReplicas(route)...)
		if route.logged != nil {
			admission[route.id] = append(admission[route.id], s.logChange(route))
		}
	}
	s.console = &console.Console{
		URL: s.config.URL, Contract: contract, Sealer: s.config.Store.Sealer, Limiter: s.limiter, Explain: s.explain, Forward: s.forwardTo, Closing: s.closing,
		Accounts: s.accounts, OAuth: s.oauth, Vault: s.vault, Catalog: s.catalog, Gate: s.gate, Logbook: s.logbook(), Traffic: s.traffic,
		Directory: s.directory, Servers: s.servers, Integrations: s.integrations, Toolsets: s.toolsets, Compositions: s.compositions, Work: s.work,
	}
	s.console.Route(s.echo)
	stubs.RegisterHandlersWithOptions(s.echo, stubs.NewStrictHandler(s, nil), stubs.RegisterHandlersOptions{OperationMiddlewares: admission})
}
