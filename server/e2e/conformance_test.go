//go:build e2e

package e2e

import (
	"bufio"
	"errors"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

func TestConformance(t *testing.T) {
	for revision, scenarios := range rig.ScoredScenarios {
		for _, transport := range []string{"stdio", "http"} {
			t.Run(revision+"/"+transport, func(t *testing.T) {
				t.Parallel()
				upstream := rig.Stdio("everything", built("everything-server"))
				if transport == "http" {
					upstream = rig.Remote("everything", startServer(t, func(address string) *exec.Cmd {
						stateless := "-stateless=" + strconv.FormatBool(revision == statelessRevision)
						return rig.Command(t.Context(), built("everything-server"), "-http", address, stateless)
					}))
				}
				gateway := startGateway(t, t.TempDir())
				id := addServer(t, gateway, upstream)
				front := startServer(t, func(address string) *exec.Cmd {
					return rig.Command(t.Context(), built("mcpload"), "front", "-addr", address, "-to", gateway.URL, "-token", gateway.Key)
				})

				suite := rig.Command(t.Context(), fromNPM("conformance"), "server", "--url", front+"/mcp/servers/"+id, "--requirements", revision)
				suite.Dir = t.TempDir()
				output, err := rig.Output(suite)
				passed, failed := rig.Scored(output)
				if err != nil || len(passed) != scenarios || len(failed) > 0 {
					t.Fatalf("%d of %d scored scenarios passed; failed: %q\n%v\n%s", len(passed), scenarios, failed, err, output)
				}
			})
		}
	}
}

func TestAuthorizationConformance(t *testing.T) {
	t.Parallel()
	site, browser := startSite(t), startBrowser(t)
	browser.open(site.loginLink())
	registered, err := site.anonymous().OauthRegisterClientWithResponse(bounded(t), api.OauthRegisterClientJSONRequestBody{
		RedirectUris: []string{"http://127.0.0.1/callback"}, TokenEndpointAuthMethod: new("none"),
	})
	check(t, err)
	id := must(t, registered.JSON201, registered.Body).ClientID

	suite := rig.Command(bounded(t), fromNPM("conformance"), "authorization", "--url", site.URL, "--client-id", id, "--resource", site.URL+"/mcp", "--port", freePort(t))
	suite.Dir = t.TempDir()
	stdout, err := suite.StdoutPipe()
	suite.Stderr = suite.Stdout
	check(t, errors.Join(err, suite.Start()))
	var output strings.Builder
	// The suite prints the address for a person to open, and waits.
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		output.WriteString(lines.Text() + "\n")
		if strings.HasPrefix(lines.Text(), site.URL+"/") {
			browser.open(lines.Text())
			browser.allow()
		}
	}
	err = suite.Wait()
	passed, failed := rig.Scored(output.String())
	if want := []string{"authorization-server-metadata-endpoint", "authorization-code-grant"}; err != nil || !slices.Equal(passed, want) || len(failed) > 0 {
		t.Fatalf("passed: %q; failed: %q\n%v\n%s", passed, failed, err, &output)
	}
}

func freePort(t *testing.T) string {
	t.Helper()
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer probe.Close()
	return strconv.Itoa(probe.Addr().(*net.TCPAddr).Port)
}
