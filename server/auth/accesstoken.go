package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"net/http"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
)

const accessTokenPrefix = "mcp_access_token_"

// AccessTokenID returns the credential id of an MCP_ACCESS_TOKEN, or "" for none. Another token is another
// credential. The digest has a sealed key, so that whoever reads the id in the log cannot test guesses against it.
func AccessTokenID(ctx context.Context, db *store.Store, token string) (string, error) {
	if token == "" {
		return "", nil
	}
	key, err := db.EnsureSealed(ctx, "access token key", func() ([]byte, error) { return []byte(rand.Text()), nil })
	digest := hmac.New(sha256.New, key)
	digest.Write([]byte(token))
	return accessTokenPrefix + hex.EncodeToString(digest.Sum(nil)[:10]), err
}

// Presents reports whether a request carries a token, in a time that depends on neither's content. An empty
// token is never presented.
func Presents(header http.Header, token string) bool {
	got, want := sha256.Sum256([]byte(presented(header))), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && token != ""
}

// FirstOperator returns the credential of MCP_ACCESS_TOKEN: the first operator's, without their hosts. It is cached
// as if its id were its value, which has none of the prefixes that Authenticate looks up.
func (a *Authenticator) FirstOperator(ctx context.Context, id string) (*Credential, error) {
	read := func(a *Authenticator, ctx context.Context, c *Credential) error {
		operator, err := a.store.EnsureOperator(ctx)
		c.Caller.UserID, c.Caller.OrganizationID, c.Caller.CredentialID = operator.UserID, operator.OrganizationID, id
		c.Caller.Scopes, c.Caller.NoHosts = []string{tools.ScopeMCP}, true
		return err
	}
	credential, err := a.find(ctx, id, read, errBadKey)
	if err == nil && !credential.Caller.Operator {
		a.ForgetHash(store.HashOf(id))
		return a.find(ctx, id, read, errBadKey)
	}
	return credential, err
}
