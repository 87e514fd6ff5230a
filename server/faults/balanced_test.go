//go:build faults

package faults

import (
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"golang.org/x/oauth2"

	"github.com/toolyard-mcp/toolyard/server/bench/rig"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store/pgtest"
)

func TestConformanceBehindRoundRobin(t *testing.T) {
	for revision, scenarios := range rig.ScoredScenarios {
		for _, transport := range []string{"stdio", "http"} {
			t.Run(revision+"/"+transport, func(t *testing.T) {
				c, upstream := startCluster(t), rig.Stdio("everything", built("everything-server"))
				if transport == "http" {
					upstream = rig.Remote("everything", c.start(func(address string) *exec.Cmd {
						return rig.Command(t.Context(), built("everything-server"), "-http", address, "-stateless="+strconv.FormatBool(revision == Stateless))
					}))
				}
				id := Must(c.replicas[0].Add(t.Context(), upstream))
				front := c.start(func(address string) *exec.Cmd {
					return rig.Command(t.Context(), built("mcpload"), "front", "-addr", address, "-to", c.URL, "-token", c.replicas[0].Key)
				})
				suite := rig.Command(t.Context(), Must(filepath.Abs("../e2e/node_modules/.bin/conformance")), "server", "--url", front+"/mcp/servers/"+id, "--requirements", revision)
				suite.Dir = t.TempDir()
				output, err := rig.Output(suite)
				if passed, failed := rig.Scored(output); err != nil || len(passed) != scenarios || len(failed) > 0 {
					t.Fatalf("%d of %d scored scenarios passed; failed: %q\n%v\n%s", len(passed), scenarios, failed, err, output)
				}
				c.wantBothUsed()
			})
		}
	}
}

func TestOAuthBehindRoundRobin(t *testing.T) {
	c := startCluster(t)
	for range 2 {
		c.want(http.StatusUnauthorized, send("", "POST", c.URL+"/mcp", ping))
		metadata := c.want(http.StatusOK, send("", "GET", c.URL+"/.well-known/oauth-authorization-server", ""))
		registered := c.want(http.StatusCreated, send("", "POST", metadata.At("registration_endpoint"), `{"redirect_uris":["`+AppRedirect+`"],"token_endpoint_auth_method":"none"}`))
		client := oauth2.Config{ClientID: registered.At("client_id"), RedirectURL: AppRedirect, Endpoint: oauth2.Endpoint{
			AuthURL: metadata.At("authorization_endpoint"), TokenURL: metadata.At("token_endpoint"), AuthStyle: oauth2.AuthStyleInParams,
		}}
		link := rig.Command(t.Context(), built("toolyard"), "login-link", "--data", c.data, "--database", c.postgres.URL)
		link.Env = append(link.Env, "TOOLYARD_SECRET_KEY="+pgtest.SecretKey)
		browser := NewBrowser(t)
		browser.Open(Must(rig.Output(link))).Want(http.StatusOK)
		code := browser.Open(client.AuthCodeURL("state", oauth2.S256ChallengeOption(Verifier))).Press("Allow").Answer().Get("code")
		first := Must(client.Exchange(t.Context(), code, oauth2.VerifierOption(Verifier)))
		renewed := Must(client.TokenSource(t.Context(), &oauth2.Token{RefreshToken: first.RefreshToken}).Token())
		wantEverywhere := func(status int) {
			for _, replica := range c.replicas {
				c.want(status, send(renewed.AccessToken, "POST", replica.URL+"/mcp", ping))
			}
		}
		wantEverywhere(http.StatusOK)
		form := url.Values{"token": {renewed.RefreshToken}, "client_id": {client.ClientID}}.Encode()
		c.want(http.StatusOK, send("", "POST", metadata.At("revocation_endpoint"), form, "Content-Type", "application/x-www-form-urlencoded"))
		wantEverywhere(http.StatusUnauthorized)
	}
	c.wantBothUsed()
}
