package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/toolyard-mcp/toolyard/server"
	"github.com/toolyard-mcp/toolyard/server/clientconfig"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/host"
)

const defaultListen = "127.0.0.1:7420"

type serveCommand struct {
	storeFlags
	signInFlags
	webhookFlags
	samplingFlags  `group:"Sampling"`
	Listen         string         `env:"TOOLYARD_LISTEN" default:"${listen}" placeholder:"HOST:PORT" help:"Where to listen (default ${default})."`
	PublicURL      string         `env:"TOOLYARD_PUBLIC_URL" placeholder:"URL" help:"The origin that clients use. Required off loopback."`
	ReplicaURL     string         `env:"TOOLYARD_REPLICA_URL" placeholder:"URL" help:"The origin at which other replicas on the same PostgreSQL reach this one (default: where it listens)."`
	AllowOrigin    []string       `env:"TOOLYARD_ALLOW_ORIGIN" placeholder:"ORIGIN" help:"Let web pages from this origin call the gateway."`
	AllowPrivate   []netip.Prefix `env:"TOOLYARD_ALLOW_PRIVATE" placeholder:"CIDR" help:"Let anyone's URLs reach this private range, not only an operator's."`
	TrustedProxies []proxyRange   `env:"TOOLYARD_TRUSTED_PROXIES" placeholder:"CIDR" help:"Believe X-Forwarded-For from proxies at these addresses."`
	RateLimit      uint32         `env:"TOOLYARD_RATE_LIMIT" default:"600" placeholder:"N" help:"Requests a minute for each key or connected client; 0 for no limit (default ${default})."`
	LogDays        uint16         `env:"TOOLYARD_LOG_DAYS" default:"30" placeholder:"N" help:"Days to keep a call in the log (default ${default})."`
	LogRows        uint32         `env:"TOOLYARD_LOG_ROWS" default:"1000000" placeholder:"N" help:"Calls to keep in the log at most (default ${default})."`
	Host           bool           `env:"TOOLYARD_HOST" help:"Make this machine a host, where the operator's clients run coding agents and terminals."`
	runningFlags   `group:"As a service"`
	outsideFlags   `group:"Outside services"`
}

// proxyRange is a range of addresses, or a single one.
type proxyRange netip.Prefix

func (r *proxyRange) UnmarshalText(text []byte) error {
	if address, err := netip.ParseAddr(string(text)); err == nil {
		*r = proxyRange(netip.PrefixFrom(address, address.BitLen()))
		return nil
	}
	return (*netip.Prefix)(r).UnmarshalText(text)
}

func (r proxyRange) String() string { return netip.Prefix(r).String() }

func (c *serveCommand) Run(ctx context.Context, t terminal, data dataDir) (err error) {
	if os.Getenv("GOGC") == "" {
		paceCollections(struct{}{})
	}
	config, err := c.config(t)
	if err != nil {
		return err
	}
	listener, local, err := c.listen(ctx)
	if err != nil {
		return err
	}
	defer listener.Close()
	location := c.location(data)
	location.Serving = true
	if config.Store, err = store.Open(ctx, location); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, config.Store.Close()) }()
	if config.Store.IsShareable() {
		// The store has read them. A host's terminals, coding agents and git hooks would inherit them.
		if err := errors.Join(os.Unsetenv("PGPASSWORD"), os.Unsetenv("PGSSLPASSWORD")); err != nil {
			return err
		}
	}
	if c.Host {
		if config.Machine, err = host.Open(host.Config{Dir: data.hostDir(), Logger: config.Logger}); err != nil {
			return err
		}
		defer config.Machine.Close()
		config.MachineName = machineName()
	}

	if config.ReplicaURL, err = c.replicaURL(ctx, config.Store, listener); err != nil {
		return err
	}
	reach := profile{URL: local.String()}
	if config.URL == nil {
		config.URL = local
	} else {
		reach.PublicURL = config.URL.String()
	}
	config.LocalHost = local.Hostname()
	_, err = os.Stat(data.profilePath())
	isFirstStart := errors.Is(err, fs.ErrNotExist)
	if err := data.saveProfile(ctx, config.Store, reach); err != nil {
		return err
	}
	signIn := "toolyard login-link"
	if isFirstStart {
		if signIn, err = operatorLink(ctx, config.Store, config.URL.String()); err != nil {
			return err
		}
	}
	gateway, err := server.New(ctx, config)
	if err != nil {
		return err
	}
	greet(t, string(data), config, signIn)
	return gateway.Serve(ctx, listener)
}

func (c *serveCommand) config(t terminal) (config server.Config, err error) {
	config = server.Config{
		RateLimit: int(c.RateLimit), Egress: egress.Config{AllowPrivate: c.AllowPrivate}, Version: buildVersion(),
		ApprovalWait: host.LongestWait,
		Retention:    tools.Retention{Age: time.Duration(c.LogDays) * 24 * time.Hour, Rows: int(c.LogRows)},
	}
	if err := c.configureRunning(&config, t.err); err != nil {
		return config, err
	}
	config.AccessToken = strings.TrimSpace(os.Getenv("MCP_ACCESS_TOKEN"))
	for _, proxy := range c.TrustedProxies {
		config.TrustedProxies = append(config.TrustedProxies, netip.Prefix(proxy))
	}
	if err := c.configure(&config); err != nil {
		return config, err
	}
	if config.Sampling, err = c.sampling(); err != nil {
		return config, err
	}
	if config.Webhook, err = c.webhook(); err != nil {
		return config, err
	}
	if config.Services, err = c.services(); err != nil {
		return config, err
	}
	if c.LogDays == 0 || c.LogRows == 0 {
		return config, errors.New("--log-days and --log-rows must be at least 1")
	}
	for _, text := range c.AllowOrigin {
		origin, err := parseOrigin("--allow-origin", text)
		if err != nil {
			return config, err
		}
		config.AllowOrigins = append(config.AllowOrigins, origin.String())
	}
	if c.PublicURL == "" {
		return config, nil
	}
	config.URL, err = parseHTTPOrigin("--public-url", c.PublicURL)
	return config, err
}

// parseHTTPOrigin is parseOrigin for one that requests are sent to.
func parseHTTPOrigin(flag, text string) (*url.URL, error) {
	if _, err := egress.ParseURL(text); err != nil {
		return nil, fmt.Errorf("%s %w", flag, err)
	}
	return parseOrigin(flag, text)
}

func parseOrigin(flag, text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme == "" || u.Host == "" || u.Path != "" && u.Path != "/" || u.RawQuery != "" || u.User != nil {
		return nil, fmt.Errorf("%s takes an origin with no path, such as https://tools.example.com, not %q", flag, text)
	}
	return url.Parse(egress.Origin(u))
}

// listen returns the listener and the URL at which this machine reaches it.
func (c *serveCommand) listen(ctx context.Context) (net.Listener, *url.URL, error) {
	wanted, err := net.ResolveTCPAddr("tcp", c.Listen)
	if err != nil {
		return nil, nil, fmt.Errorf("--listen: %w", err)
	}
	if !wanted.IP.IsLoopback() && c.PublicURL == "" {
		return nil, nil, fmt.Errorf("--public-url is required, because %s can be reached from other machines", c.Listen)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", wanted.String())
	if err != nil {
		return nil, nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	bound := *listener.Addr().(*net.TCPAddr)
	if bound.IP.IsUnspecified() {
		bound.IP = net.IPv4(127, 0, 0, 1)
	}
	return listener, &url.URL{Scheme: "http", Host: bound.String()}, nil
}

// greet prints no key, since a service's output ends up in logs. A sign-in link works once, and not for long.
func greet(t terminal, data string, config server.Config, signIn string) {
	fmt.Fprintf(t.out, "Toolyard is serving %s/mcp\nData: %s\n", config.URL, data)
	if config.Machine != nil {
		say(t.out, "This machine is the host %s: the operator's clients can run coding agents and shells on it.", config.MachineName)
	}
	fmt.Fprintln(t.out)
	if advice := pathAdvice(); advice != "" {
		say(t.out, "In another terminal:  %s", advice)
	}
	if data != clientconfig.ExpandHome(defaultDataDir()) {
		fmt.Fprintf(t.out, "In another terminal:  export TOOLYARD_DATA=%s\n", shellquote.Join(data))
	}
	fmt.Fprintf(t.out, `Sign in:              %s
Add a server:         mkdir -p ~/notes && toolyard add files -- npx -y @modelcontextprotocol/server-filesystem ~/notes
`, signIn)
	if config.Machine != nil {
		fmt.Fprintln(t.out, "Add a repository:     toolyard project add PATH")
	}
	fmt.Fprint(t.out, `Connect a client:     toolyard setup claude-code    (or claude-desktop, cursor, vscode, codex)
Any other client:     give it the URL above, or a key from toolyard key create
`)
}
