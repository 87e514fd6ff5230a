package server

import (
	"errors"
	"net/http"
	"strings"

	"github.com/toolyard-mcp/toolyard/server/auth"
	"github.com/toolyard-mcp/toolyard/server/oauth"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/replica"
)

// authorize returns a request's credential, once that is known to be good for the route and within its rate limit.
func (s *Server) authorize(request *http.Request, r *route, header http.Header) (*auth.Credential, error) {
	credential, err := s.auth.Authenticate(request.Context(), request.Header)
	if r.takesAccessToken && err != nil && auth.Presents(request.Header, s.config.AccessToken) {
		credential, err = s.auth.FirstOperator(request.Context(), s.accessTokenID)
	}
	if r.takesSession && errors.Is(err, auth.ErrMissing) {
		credential, err = s.console.APISession(request)
	}
	if err == nil && credential.Grant != nil && r.scope == tools.ScopeMCP && credential.Grant.Resource != oauth.ResourceAt(request.URL.Path) {
		err = tools.Errorf(tools.CodeUnauthorized, "this access token opens only %s", credential.Grant.Resource).WithHint("Sign in again for this endpoint.")
	}
	if err == nil && len(credential.Caller.Roles) == 0 {
		err = auth.ErrNoOrganization
	}
	if err != nil {
		if tools.HasCode(err, tools.CodeUnauthorized) {
			header.Set("WWW-Authenticate", s.challenge(request, r, err))
		}
		return nil, err
	}
	if err := s.count(request, credential, 1, header); err != nil {
		return nil, err
	}
	switch {
	case credential.Caller.HasScope(tools.ScopeLink) != (r.scope == tools.ScopeLink):
		return nil, tools.Errorf(tools.CodeForbidden, "a host's credential has the scope %s alone, and no other credential has it", tools.ScopeLink)
	case r.scope == "" || credential.Caller.HasScope(r.scope):
		return credential, nil
	case credential.Grant != nil:
		return nil, tools.Errorf(tools.CodeForbidden, "an access token only calls tools").WithHint("Use a key with the scope %s.", r.scope)
	}
	return nil, tools.Errorf(tools.CodeForbidden, "this key lacks the scope %q", r.scope).WithHint("Run: toolyard key create --scopes %s", r.scope)
}

// count takes requests from a credential's rate limit, unless the replica that forwarded them has.
func (s *Server) count(request *http.Request, credential *auth.Credential, requests int, header http.Header) error {
	if s.catalog.Replicas != nil && request.Header[replica.Header] != nil {
		return nil
	}
	return s.limiter.Take(credential, requests, header)
}

var quoteSafe = strings.NewReplacer(`"`, "%22", `\`, "%5C")

// challenge tells a client where to sign in to the very URL that it used.
func (s *Server) challenge(request *http.Request, r *route, cause error) string {
	text := `Bearer realm="` + productName + `"`
	if !errors.Is(cause, auth.ErrMissing) {
		text += `, error="invalid_token"`
	}
	if r.scope != "" && r.scope != tools.ScopeMCP {
		return text
	}
	var endpoint string
	if r.scope == tools.ScopeMCP && !strings.HasPrefix(request.URL.Path, "/api/tools/") {
		endpoint = request.RequestURI
	}
	return text + `, resource_metadata="` + quoteSafe.Replace(s.oauth.Origin(request.Host)+oauth.ResourceMetadataPath+endpoint) + `"`
}
