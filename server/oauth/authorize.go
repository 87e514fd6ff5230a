package oauth

import (
	"context"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/server/auth"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

var (
	challengeForm = regexp.MustCompile(`^[\w-]{43}$`)
	verifierForm  = regexp.MustCompile(`^[\w.~-]{43,128}$`)
)

// Request is an authorization request whose client and redirect URI are known.
type Request struct {
	Client      store.Client
	RedirectURI string
	Scopes      []string
	Resource    string
	// Refusal is set if the request is at fault in some other way. It is for the client, by way of Refuse.
	Refusal *Error

	server *Server
	query  url.Values
	// maxAge is negative if any sign-in is recent enough.
	maxAge time.Duration
}

// ParseRequest checks the query of an authorization request. An error is for the user's eyes, since there is
// no address that is safe to send it to. Network is the caller's.
func (s *Server) ParseRequest(ctx context.Context, network string, query url.Values) (*Request, error) {
	if query.Get("client_id") == "" {
		return nil, refuse("invalid_request", "the request has no client_id")
	}
	client, err := s.client(ctx, network, query.Get("client_id"))
	if err != nil {
		return nil, err
	}
	r := &Request{Client: client, RedirectURI: query.Get("redirect_uri"), Scopes: knownScopes(query.Get("scope")), server: s, query: query, maxAge: -1}
	if r.RedirectURI == "" && len(client.RedirectURIs) == 1 {
		r.RedirectURI = client.RedirectURIs[0]
	}
	if !slices.ContainsFunc(client.RedirectURIs, func(registered string) bool { return redirectMatches(registered, r.RedirectURI) }) {
		return nil, refuse("invalid_request", "the redirect URI %.200q is not one that this client registered", r.RedirectURI)
	}
	// Anyone can register any address. Until a user has allowed the client, a bad request must not lead there.
	if r.Refusal = r.check(); r.Refusal != nil && client.ExpiresAt != nil && !strings.HasPrefix(r.RedirectURI, "http:") {
		return nil, r.Refusal
	}
	return r, nil
}

func (r *Request) check() (refusal *Error) {
	prompts := strings.Fields(r.query.Get("prompt"))
	switch {
	case r.query.Get("response_type") == "":
		return refuse("invalid_request", "response_type is required")
	case r.query.Get("response_type") != "code":
		return refuse("unsupported_response_type", "response_type must be code")
	case r.query.Get("code_challenge_method") != "S256" || !challengeForm.MatchString(r.challenge()):
		return refuse("invalid_request", "PKCE is required, with code_challenge_method=S256 and a code_challenge of 43 base64url characters")
	case r.query.Has("request") || r.query.Has("request_uri"):
		return refuse("request_not_supported", "request objects are not supported")
	case slices.Contains(prompts, "none"):
		return refuse("interaction_required", "the user is asked every time")
	case slices.Contains(prompts, "login"):
		r.maxAge = 0
	case r.query.Get("max_age") != "":
		seconds, err := strconv.ParseUint(r.query.Get("max_age"), 10, 31)
		if err != nil {
			return refuse("invalid_request", "max_age must be a number of seconds")
		}
		r.maxAge = time.Duration(seconds) * time.Second
	}
	r.Resource, refusal = r.server.oneResource(r.query["resource"], MainResource)
	return refusal
}

func (r *Request) challenge() string { return strings.TrimSuffix(r.query.Get("code_challenge"), "=") }

// oneResource returns the resource that all of a client's URLs name, or with none, the default.
func (s *Server) oneResource(urls []string, byDefault string) (string, *Error) {
	var resources []string
	for _, text := range urls {
		if text == "" {
			continue
		}
		resource, refusal := s.parseResource(text)
		if refusal != nil {
			return "", refusal
		}
		resources = append(resources, resource)
	}
	if len(slices.Compact(resources)) > 1 {
		return "", refuse("invalid_target", "a token opens one endpoint, and the request names several")
	}
	return append(resources, byDefault)[0], nil
}

// WantsSignIn reports whether the client asked for a more recent sign-in than a session's. It allows half a
// minute for getting from the one page to the other.
func (r *Request) WantsSignIn(session *auth.Credential) bool {
	return r.maxAge >= 0 && r.server.Store.Expired(session.Session.CreatedAt.Add(r.maxAge+30*time.Second))
}

// Reach is the one server, REST API or toolset that a resource stands for.
type Reach struct {
	Name      string
	Owner     tools.Owner
	IsToolset bool
}

// Reach returns nil for a resource that has all of a user's tools. Only toolsets differ by organization.
func (s *Server) Reach(caller *tools.Caller, organizationID, resource string) (*Reach, error) {
	switch found := sourcePath.FindStringSubmatch(resource); {
	case found == nil:
		return nil, nil
	case found[1] == "toolsets":
		within := *caller
		within.OrganizationID = organizationID
		toolset, err := s.Catalog.FindToolset(&within, found[2])
		if err != nil {
			return nil, err
		}
		return &Reach{toolset.Name, toolset.Owner(), true}, nil
	default:
		entry, err := s.Catalog.Find(caller, found[2])
		if err != nil {
			return nil, err
		}
		return &Reach{Name: entry.Slug, Owner: entry.Owner}, nil
	}
}

// Fits reports whether a grant for one of the caller's organizations would be of use.
func (r *Request) Fits(caller *tools.Caller, organizationID string) bool {
	source, err := r.server.Reach(caller, organizationID, r.Resource)
	return err == nil && caller.Roles[organizationID] != "" &&
		(source == nil || string(source.Owner) == caller.UserID || string(source.Owner) == organizationID) &&
		(r.Client.OrganizationID == nil || *r.Client.OrganizationID == organizationID)
}

// Allow records a user's consent, and returns the address that gives the client its code. Only the user
// can add their hosts to it; a client cannot ask for them.
func (r *Request) Allow(ctx context.Context, session *auth.Credential, organizationID string, hosts bool) (string, error) {
	db, unfit := r.server.Store, tools.Errorf(tools.CodeForbidden, "this client cannot be connected to that organization")
	if r.Refusal != nil || !r.Fits(&session.Caller, organizationID) {
		return "", unfit
	}
	if hosts {
		r.Scopes = append(r.Scopes, auth.ScopeHosts)
	}
	code, hash := store.NewSecret(store.CodePrefix)
	err := db.CreateGrant(ctx, store.Grant{
		ID: store.NewID("grant"), ClientID: r.Client.ID, UserID: new(session.Caller.UserID), OrganizationID: organizationID,
		Resource: r.Resource, Scopes: r.Scopes, CodeHash: &hash, CreatedAt: db.Now(), ExpiresAt: db.Now().Add(codeLife),
		Request: store.CodeRequest{RedirectURI: r.RedirectURI, Challenge: r.challenge(), Nonce: r.query.Get("nonce"), SignedInAt: session.Session.CreatedAt},
	})
	if errors.Is(err, store.ErrNotFound) {
		return "", unfit
	}
	return r.answer(url.Values{"code": {code}}), err
}

// Deny returns the address that tells the client that the user said no.
func (r *Request) Deny() string {
	return r.Refuse(refuse("access_denied", "the user did not allow it"))
}

// Refuse returns the address that gives the client an error.
func (r *Request) Refuse(refusal *Error) string {
	return r.answer(url.Values{"error": {refusal.Code}, "error_description": {refusal.Description}})
}

// answer adds to the redirect URI's own text, which parsing and printing could change.
func (r *Request) answer(values url.Values) string {
	if values.Set("iss", r.server.Issuer.String()); r.query.Get("state") != "" {
		values.Set("state", r.query.Get("state"))
	}
	separator := "?"
	if strings.Contains(r.RedirectURI, "?") {
		separator = "&"
	}
	// Not every application's URL parser reads a plus as a space.
	return r.RedirectURI + separator + strings.ReplaceAll(values.Encode(), "+", "%20")
}
