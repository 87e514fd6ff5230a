package auth

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

// AccessTokenID is the credential id of MCP_ACCESS_TOKEN. Its credential is cached as if this were its value,
// which has none of the prefixes that Authenticate looks up.
const AccessTokenID = "mcp_access_token"

// Presents reports whether a request carries a token, in a time that depends on neither's content. An empty
// token is never presented.
func Presents(header http.Header, token string) bool {
	got, want := sha256.Sum256([]byte(presented(header))), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && token != ""
}

// FirstOperator returns the credential of MCP_ACCESS_TOKEN: the first operator's, without their hosts.
func (a *Authenticator) FirstOperator(ctx context.Context) (*Credential, error) {
	credential, err := a.find(ctx, AccessTokenID, (*Authenticator).readFirstOperator, errBadKey)
	if err == nil && !credential.Caller.Operator {
		a.ForgetHash(store.HashOf(AccessTokenID))
		return a.find(ctx, AccessTokenID, (*Authenticator).readFirstOperator, errBadKey)
	}
	return credential, err
}

func (a *Authenticator) readFirstOperator(ctx context.Context, c *Credential) error {
	operator, err := a.store.EnsureOperator(ctx)
	c.Caller.UserID, c.Caller.OrganizationID, c.Caller.CredentialID = operator.UserID, operator.OrganizationID, AccessTokenID
	c.Caller.Scopes, c.Caller.NoHosts = []string{tools.ScopeMCP}, true
	return err
}
