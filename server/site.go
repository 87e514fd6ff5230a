package server

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/toolyard-mcp/toolyard/server/oauth"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
)

const exposedHeaders = "Mcp-Session-Id, WWW-Authenticate, Retry-After, Content-Disposition, X-Request-Id, " +
	"RateLimit-Limit, RateLimit-Remaining, RateLimit-Reset, RateLimit-Policy"

// atAnyHost are asked at whatever address the process has. Probes learn nothing, and metrics take only a key.
var atAnyHost = []string{"/healthz", "/readyz", "/metrics"}

// checkSite keeps other web sites out: by Host against DNS rebinding, and by Origin against their scripts.
func (s *Server) checkSite(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		request, header := c.Request(), c.Response().Header()
		if !s.isOwnHost(request.Host) && !slices.Contains(atAnyHost, request.URL.Path) {
			return tools.Errorf(tools.CodeForbidden, "this gateway does not answer for the host %.100q", request.Host).
				WithHint("Start it with --public-url set to the address that clients use.")
		}
		// People paste URLs with a final slash. RequestURI keeps it.
		if path := request.URL.Path; len(path) > 1 && path[len(path)-1] == '/' {
			request.URL.Path, request.URL.RawPath = path[:len(path)-1], strings.TrimSuffix(request.URL.RawPath, "/")
		}
		if request.Header["Origin"] == nil {
			return next(c)
		}
		origin := request.Header.Get("Origin")
		if origin == "http://"+request.Host && egress.IsLoopback(hostname(request.Host)) || origin == egress.Origin(s.config.URL) {
			return next(c)
		}
		if isForAnySite(request.URL.Path) {
			origin = "*"
		} else if !slices.Contains(s.config.AllowOrigins, origin) {
			return tools.Errorf(tools.CodeForbidden, "pages from the origin %.100q may not call this gateway", origin).
				WithHint("Start it with --allow-origin to let them.")
		}
		header.Set("Access-Control-Allow-Origin", origin)
		header.Set("Access-Control-Expose-Headers", exposedHeaders)
		header.Add("Vary", "Origin")
		if request.Method != http.MethodOptions {
			return next(c)
		}
		// Tools choose the names of their Mcp-Param headers, so no fixed list would do.
		header.Set("Access-Control-Allow-Headers", request.Header.Get("Access-Control-Request-Headers"))
		header.Set("Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE")
		header.Set("Access-Control-Max-Age", "600")
		return c.NoContent(http.StatusNoContent)
	}
}

// isForAnySite holds for OAuth and its discovery, which browser-based clients need and which read no cookie.
func isForAnySite(path string) bool {
	return strings.HasPrefix(path, "/.well-known/") || strings.HasPrefix(path, "/api/auth/") || path == oauth.GuidePath
}

// clientAddresses returns how to tell a client's address: from X-Forwarded-For only as far as trusted proxies wrote it.
func clientAddresses(proxies []netip.Prefix) echo.IPExtractor {
	trusted := []echo.TrustOption{echo.TrustLoopback(false), echo.TrustLinkLocal(false), echo.TrustPrivateNet(false)}
	for _, proxy := range proxies {
		trusted = append(trusted, echo.TrustIPRange(&net.IPNet{IP: proxy.Addr().AsSlice(), Mask: net.CIDRMask(proxy.Bits(), proxy.Addr().BitLen())}))
	}
	return echo.ExtractIPFromXFFHeader(trusted...)
}

func (s *Server) isOwnHost(host string) bool {
	if host == s.config.URL.Host {
		return true
	}
	name := hostname(host)
	return egress.IsLoopback(name) || name != "" && name == s.config.LocalHost || strings.EqualFold(name, s.config.URL.Hostname())
}

func hostname(host string) string { return (&url.URL{Host: host}).Hostname() }
