package auth

import (
	"context"
	"errors"
	"net/mail"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
)

// AccountsConfig is what Accounts works with.
type AccountsConfig struct {
	Log           *tools.CallLog
	Store         *store.Store
	Authenticator *Authenticator
	Catalog       *tools.Catalog
	// Origin starts every link.
	Origin string
	// NoPasswords leaves the provider and the operator's links as the only ways to sign in.
	NoPasswords bool
	// Provider is nil if there is none.
	Provider *Provider
	// Left is told of a member's removal, once their credentials have stopped working.
	Left func(ctx context.Context, userID, organizationID string) error
	// Demoted is told of someone who may have been an operator and is none now.
	Demoted func(ctx context.Context, userID string) error
}

// Accounts signs users in and manages them, their keys and their organizations. Each method checks the
// caller's rights. It is safe for concurrent use.
type Accounts struct {
	AccountsConfig
	// Bad links are counted apart, since any web page can make a browser open them.
	byNetwork, byAccount, badLinks Throttle
	// hashing bounds the memory that password hashes take at once.
	hashing chan struct{}
}

// NewAccounts returns the accounts in a store.
func NewAccounts(config AccountsConfig) *Accounts {
	return &Accounts{
		AccountsConfig: config, hashing: make(chan struct{}, 2),
		byNetwork: Throttle{What: "sign-in attempts from your address", Limit: 60},
		badLinks:  Throttle{What: "bad links from your address", Limit: 60},
		byAccount: Throttle{What: "password attempts for this account", Limit: 10},
	}
}

var errNotOperator = tools.Errorf(tools.CodeForbidden, "only an operator may do this")

// explain turns the store's refusals into errors for the caller. What and id name the row that was sought.
func explain(err error, what, id string) error {
	for _, refusal := range []error{
		store.ErrEmailTaken, store.ErrIdentityTaken, store.ErrLastOperator, store.ErrLastOwner, store.ErrAlreadyMember, store.ErrHasSources,
	} {
		if errors.Is(err, refusal) {
			return tools.Errorf(tools.CodeConflict, "%v", refusal)
		}
	}
	if errors.Is(err, store.ErrNotFound) {
		return tools.NotFound(what, id)
	}
	return err
}

func presentUser(user store.User) api.User {
	return api.User{ID: user.ID, Name: user.Name, Email: user.Email, Operator: user.Operator, CreatedAt: user.CreatedAt}
}

// Me returns the caller's account.
func (a *Accounts) Me(ctx context.Context, caller *tools.Caller) (api.User, error) {
	user, _, err := a.Store.User(ctx, caller.UserID)
	return presentUser(user), err
}

// Users returns every account to an operator.
func (a *Accounts) Users(ctx context.Context, caller *tools.Caller) ([]api.User, error) {
	if !caller.Operator {
		return nil, errNotOperator
	}
	users, err := a.Store.Users(ctx)
	return tools.Map(users, presentUser), err
}

// UpdateUser lets an operator name another or take that back, and correct an address.
func (a *Accounts) UpdateUser(ctx context.Context, caller *tools.Caller, userID string, change api.UserChange) (_ api.User, err error) {
	if !caller.Operator {
		return api.User{}, errNotOperator
	}
	if change.Email != nil {
		if *change.Email, err = checkEmail(*change.Email); err != nil {
			return api.User{}, err
		}
	}
	ctx = context.WithoutCancel(ctx)
	user, err := a.Store.ChangeUser(ctx, userID, func(user *store.User) {
		if optional.Assign(&user.Operator, change.Operator); change.Email != nil && *change.Email != optional.Value(user.Email) {
			user.Email, user.EmailVerified = change.Email, false
		}
	})
	if err != nil {
		return api.User{}, explain(err, "user", userID)
	}
	a.Authenticator.reloadUser(ctx, userID)
	return presentUser(user), a.checkDemoted(ctx, userID)
}

func (a *Accounts) checkDemoted(ctx context.Context, userID string) error {
	user, _, err := a.Store.User(ctx, userID)
	if err != nil || user.Operator {
		return err
	}
	return a.Demoted(ctx, userID)
}

// Profile is what people say of themselves.
type Profile struct{ Name, Email string }

const maxName = 100

func (p Profile) check() (Profile, error) {
	var err error
	if p.Name = strings.TrimSpace(p.Name); len([]rune(p.Name)) > maxName {
		return p, tools.Invalid("name", "must be at most 100 characters")
	} else if err = tools.CheckName(p.Name); err == nil {
		p.Email, err = checkEmail(p.Email)
	}
	return p, err
}

func foldEmail(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

func checkEmail(text string) (string, error) {
	email := foldEmail(text)
	if parsed, err := mail.ParseAddress(email); err != nil || parsed.Address != email || len(email) > 254 {
		return "", tools.Invalid("email", "must be an address such as name@example.com")
	}
	return email, nil
}

// Account is the caller's own account as their page shows it.
type Account struct {
	Profile
	HasPassword, HasIdentity bool
	// NeedsPassword says that a change takes the present password.
	NeedsPassword bool
}

// Account returns the account of a session.
func (a *Accounts) Account(ctx context.Context, session *Credential) (account Account, err error) {
	user, _, err := a.Store.User(ctx, session.Caller.UserID)
	account = Account{Profile: Profile{user.Name, optional.Value(user.Email)}, HasPassword: user.PasswordHash != "", NeedsPassword: a.needsPassword(session, user)}
	if err == nil && a.Provider != nil {
		account.HasIdentity, err = a.Store.HasIdentity(ctx, user.ID, a.Provider.config.Issuer)
	}
	return account, err
}

// ChangeAccount stores a profile, and a new password unless that is empty. A new password ends the user's
// other sessions.
func (a *Accounts) ChangeAccount(ctx context.Context, session *Credential, profile Profile, present, password string) error {
	user, _, err := a.Store.User(ctx, session.Caller.UserID)
	if err == nil {
		profile, err = profile.check()
	}
	moved := profile.Email != optional.Value(user.Email)
	// Admins and commands know people by their address, so no one may take a colleague's.
	if err == nil && moved && user.Email != nil && !user.Operator {
		err = tools.Invalid("email", "can be changed only by an operator")
	}
	if err == nil && (moved || password != "") && a.needsPassword(session, user) {
		if err = a.checkPassword(ctx, user.ID, user.PasswordHash, present); errors.Is(err, errWrongPassword) {
			err = tools.Invalid("current", "password is wrong")
		}
	}
	var hash string
	if err == nil && password != "" {
		hash, err = a.hashPassword(ctx, password)
	}
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	_, err = a.Store.ChangeUser(ctx, user.ID, func(user *store.User) {
		user.Name, user.Email, user.EmailVerified = profile.Name, &profile.Email, user.EmailVerified && !moved
		optional.Assign(&user.PasswordHash, optional.Of(hash))
	})
	if err != nil || hash == "" {
		return explain(err, "user", user.ID)
	}
	err = a.Store.DeleteOtherSessions(ctx, user.ID, session.Session.ID)
	a.Authenticator.Forget(func(c *Credential) bool {
		return c.Session != nil && c.Caller.UserID == user.ID && c.Hash != session.Hash
	})
	return err
}
