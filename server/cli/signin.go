package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server"
	"github.com/toolyard-mcp/toolyard/server/auth"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
)

// providerSecretVariable has no flag, since other users can read a command line.
const providerSecretVariable = "TOOLYARD_OIDC_CLIENT_SECRET"

// signInFlags are serve's settings for how people and clients sign in.
type signInFlags struct {
	OIDCIssuer       string        `name:"oidc-issuer" group:"Signing in" env:"TOOLYARD_OIDC_ISSUER" placeholder:"URL" help:"Let people sign in through this OpenID provider."`
	OIDCClientID     string        `name:"oidc-client-id" group:"Signing in" env:"TOOLYARD_OIDC_CLIENT_ID" placeholder:"ID" help:"The gateway's client there. Its secret goes in TOOLYARD_OIDC_CLIENT_SECRET."`
	OIDCDomain       []string      `name:"oidc-domain" group:"Signing in" env:"TOOLYARD_OIDC_DOMAIN" placeholder:"DOMAIN" help:"Verified addresses in this domain join without an invitation."`
	OIDCOrganization string        `name:"oidc-organization" group:"Signing in" env:"TOOLYARD_OIDC_ORGANIZATION" placeholder:"ID" help:"The organization that they join, if not the first."`
	NoPasswords      bool          `group:"Signing in" env:"TOOLYARD_NO_PASSWORDS" help:"Accept only the provider and sign-in links."`
	RefreshGrace     time.Duration `group:"Signing in" env:"TOOLYARD_REFRESH_GRACE" default:"5m" placeholder:"TIME" help:"How long a used refresh token still works (default ${default})."`
}

func (f signInFlags) configure(config *server.Config) error {
	issuer, err := egress.ParseURL(f.OIDCIssuer)
	switch {
	case f.RefreshGrace < 0:
		return errors.New("--refresh-grace must not be negative")
	case f.OIDCIssuer == "" && (f.OIDCClientID != "" || f.OIDCDomain != nil || f.OIDCOrganization != "" || f.NoPasswords):
		return errors.New("the other --oidc flags and --no-passwords need --oidc-issuer")
	case f.OIDCIssuer == "":
	case err != nil || issuer.Scheme != "https" && !egress.IsLoopback(issuer.Hostname()):
		return errors.New("--oidc-issuer must be an https URL")
	case f.OIDCClientID == "":
		return errors.New("--oidc-issuer needs --oidc-client-id")
	}
	config.NoPasswords, config.RefreshGrace = f.NoPasswords, f.RefreshGrace
	config.Provider = auth.ProviderConfig{
		Issuer: f.OIDCIssuer, ClientID: f.OIDCClientID, ClientSecret: strings.TrimSpace(os.Getenv(providerSecretVariable)),
		Domains: f.OIDCDomain, OrganizationID: f.OIDCOrganization,
	}
	return nil
}

type loginLinkCommand struct {
	storeFlags
	PublicURL string `env:"TOOLYARD_PUBLIC_URL" placeholder:"URL" help:"The gateway's origin, if not the one that it last served."`
}

func (c *loginLinkCommand) Run(ctx context.Context, t terminal, data dataDir) (err error) {
	served, _ := data.readProfile() // Before the first start, the default address is the best guess.
	origin, err := parseOrigin("--public-url", cmp.Or(c.PublicURL, served.PublicURL, served.URL, "http://"+defaultListen))
	if err != nil {
		return err
	}
	db, err := c.open(ctx, data)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	link, err := operatorLink(ctx, db, origin.String())
	if err == nil {
		_, err = fmt.Fprintln(t.out, link)
	}
	return err
}

func operatorLink(ctx context.Context, db *store.Store, origin string) (string, error) {
	operator, err := db.EnsureOperator(ctx)
	if err != nil {
		return "", err
	}
	var link api.Link
	err = tools.RecordFromShell(ctx, db, operator, "createLoginLink", func() (_ string, err error) {
		link, err = auth.NewLoginLink(ctx, db, origin, auth.LoginLink{UserID: operator.UserID})
		return operator.UserID, err
	})
	return link.URL, err
}
