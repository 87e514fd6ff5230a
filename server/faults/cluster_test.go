//go:build faults

package faults

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolyard-mcp/toolyard/server/bench/rig"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store/pgtest"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

var builtDir string

func built(program string) string { return filepath.Join(builtDir, program) }

func TestMain(m *testing.M) {
	builtDir = Must(os.MkdirTemp("", "toolyard-faults-"))
	defer func() { _ = os.RemoveAll(builtDir) }()
	if err := rig.Build(context.Background(), builtDir, rig.Toolyard, rig.Mcpload, rig.ConformanceServer); err != nil {
		log.Panic(err)
	}
	m.Run() // Its status becomes the process's once TestMain returns.
}

// cluster is two gateways on a PostgreSQL of their own, behind nginx in round robin.
type cluster struct {
	t        *testing.T
	URL, dir string
	postgres *pgtest.Server
	replicas [2]*rig.Gateway
	// data is the first replica's directory.
	data string
}

// nginxConfig keeps all files in the test's folder.
const nginxConfig = `daemon off; master_process off; pid nginx.pid; error_log stderr;
events { worker_connections 4096; }
http {
	log_format replica $upstream_addr; access_log access.log replica;
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	%s
}`

// startCluster takes the load balancer's settings from the docs. Env adds to the gateways' environment.
func startCluster(t *testing.T, env ...string) *cluster {
	c := &cluster{t: t, dir: t.TempDir(), postgres: pgtest.NewServer(t), data: t.TempDir()}
	_, documented, _ := strings.Cut(string(Must(os.ReadFile("../../docs/replicas.md"))), "```nginx\n")
	documented, _, _ = strings.Cut(documented, "```")
	c.URL = c.start(func(address string) *exec.Cmd {
		env = append(env, "TOOLYARD_DATABASE="+c.postgres.URL, "TOOLYARD_SECRET_KEY="+pgtest.SecretKey, "TOOLYARD_PUBLIC_URL=http://"+address)
		for i, data := range []string{c.data, t.TempDir()} {
			replica := Must(rig.StartGateway(t.Context(), built("toolyard"), data, env...))
			t.Cleanup(func() {
				if output := replica.Stop(); t.Failed() {
					t.Logf("replica %d printed:\n%.6000s", i, output)
				}
			})
			c.replicas[i] = replica
		}
		settings := strings.NewReplacer("listen 8080", "listen "+address, "10.0.0.1:7420", c.address(0), "10.0.0.2:7420", c.address(1)).Replace(documented)
		if strings.Contains(settings, "10.0.0.") || !strings.Contains(settings, address) {
			t.Fatalf("the documented settings name other addresses than those that this test replaces:\n%s", settings)
		}
		Check(t, os.WriteFile(filepath.Join(c.dir, "nginx.conf"), fmt.Appendf(nil, nginxConfig, settings), 0o600))
		return rig.Command(t.Context(), "nginx", "-p", c.dir, "-c", "nginx.conf", "-e", "stderr")
	})
	return c
}

func (c *cluster) address(replica int) string {
	return strings.TrimPrefix(c.replicas[replica].URL, "http://")
}

// start runs a program that listens on the address it is given until the test ends, and returns its origin.
func (c *cluster) start(command func(address string) *exec.Cmd) string {
	server := Must(rig.Start(command))
	c.t.Cleanup(func() { server.Stop() })
	return server.URL
}

// wantBothUsed fails unless nginx has spread its requests.
func (c *cluster) wantBothUsed() {
	c.t.Helper()
	requests := string(Must(os.ReadFile(filepath.Join(c.dir, "access.log"))))
	if first, second := strings.Count(requests, c.address(0)), strings.Count(requests, c.address(1)); min(first, second) < (first+second)/3 || first == 0 {
		c.t.Errorf("the replicas got %d and %d requests", first, second)
	}
}

var web = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// send makes a request with a key. A broken one has the status 0. Headers come as names and values in turn.
func send(key, method, url, body string, headers ...string) Reply {
	request := Must(http.NewRequest(method, url, strings.NewReader(body)))
	request.Header = http.Header{"Authorization": {"Bearer " + key}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := web.Do(request)
	if err != nil {
		return Reply{Body: err.Error()}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return Reply{Body: err.Error()}
	}
	return Reply{Status: response.StatusCode, Header: response.Header, Body: string(text)}
}

// do makes a request through nginx as the operator.
func (c *cluster) do(method, path, body string, headers ...string) Reply {
	return send(c.replicas[0].Key, method, c.URL+path, body, headers...)
}

func (c *cluster) want(status int, reply Reply) Reply {
	c.t.Helper()
	if reply.Status != status {
		c.t.Fatalf("status %d, want %d: %.1000s", reply.Status, status, reply.Body)
	}
	return reply
}

var ping = Request(wire.Ping, "{}")
