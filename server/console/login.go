package console

import (
	"net/url"
	"time"

	"github.com/toolyard-mcp/toolyard/server/auth"
	"github.com/toolyard-mcp/toolyard/server/oauth"
	"github.com/toolyard-mcp/toolyard/tools"
)

// nextNote holds the page that a browser was on its way to, for when it signs in by a link instead.
const nextNote = "next"

const loginPath = "/login"

func (c *Console) loginRoutes() []route {
	return []route{
		{path: loginPath, get: c.showLogin, post: c.logIn},
		{path: auth.LoginLinkPath + ":secret", get: c.openLoginLink, post: c.useLoginLink},
		{path: "/login/provider", post: c.goToProvider},
		{path: auth.ProviderCallbackPath, get: c.returnFromProvider},
		{path: "/logout", post: c.logOut},
		{path: auth.InvitationPath + ":secret", get: c.showInvitation, post: c.acceptInvitation},
		{path: oauth.ConsentPath, get: c.showConsent, post: c.decide},
	}
}

func (c *Console) showLogin(v *visit) error {
	next := safeNext(v.QueryParam("next"))
	if next != "" {
		if err := leaveNote(v, nextNote, next); err != nil {
			return err
		}
	}
	return v.show(loginPage(v, next), nil)
}

func (c *Console) logIn(v *visit) error {
	next := safeNext(v.form.Get("next"))
	session, err := c.Accounts.SignIn(v.ctx(), v.network(), v.form.Get("email"), v.form.Get("password"))
	if err != nil {
		return v.show(loginPage(v, next), err)
	}
	takeNote[string](v, nextNote)
	return v.enter(session, next)
}

func (c *Console) logOut(v *visit) error {
	if v.session != nil {
		if err := c.Accounts.SignOut(v.ctx(), v.session); err != nil {
			return err
		}
	}
	v.setCookie("", "", -time.Second)
	return v.redirect(loginPath + "?next=" + url.QueryEscape(safeNext(v.form.Get("next"))))
}

// openLoginLink asks first if the link was sent to someone, since chat programs fetch links to preview them.
func (c *Console) openLoginLink(v *visit) error {
	link, err := c.Accounts.PeekLoginLink(v.ctx(), v.network(), v.Param("secret"))
	if err != nil {
		return err
	} else if link.IssuedBy == "" {
		return c.enterByLink(v, "/")
	}
	user, err := c.Accounts.Me(v.ctx(), &tools.Caller{UserID: link.UserID})
	return v.show(loginLinkPage(v, user), err)
}

// useLoginLink is for a link that was sent to someone, who most likely needs to set a password.
func (c *Console) useLoginLink(v *visit) error { return c.enterByLink(v, accountPath) }

func (c *Console) enterByLink(v *visit, home string) error {
	session, err := c.Accounts.UseLoginLink(v.ctx(), v.Param("secret"))
	if err != nil {
		return err
	}
	if next, found := takeNote[string](v, nextNote); found {
		home = next
	}
	return v.enter(session, home)
}

// errand is why a browser went to the provider.
type errand struct {
	auth.Attempt
	Next, Invitation string
	// LinkTo is the user who wants to sign in this way from now on.
	LinkTo string
}

const errandNote = "provider"

func (c *Console) goToProvider(v *visit) error {
	page, attempt, err := c.Accounts.BeginAtProvider(v.ctx(), v.network())
	if err != nil {
		return err
	}
	sent := errand{Attempt: attempt, Next: v.form.Get("next"), Invitation: v.form.Get("invitation")}
	if v.form.Has("link") && v.session != nil {
		sent.LinkTo = v.caller().UserID
	}
	if err := leaveNote(v, errandNote, sent); err != nil {
		return err
	}
	return v.redirect(page)
}

func (c *Console) returnFromProvider(v *visit) error {
	sent, found := takeNote[errand](v, errandNote)
	if !found || sent.State != v.QueryParam("state") || sent.LinkTo != "" && (v.session == nil || v.caller().UserID != sent.LinkTo) {
		return tools.Errorf(tools.CodeForbidden, "this is not the sign-in that this browser began last, or it has expired").WithHint("Sign in again.")
	}
	person, err := c.Accounts.Identify(v.ctx(), v.network(), sent.Attempt, v.QueryParams())
	if err != nil {
		return err
	}
	if sent.LinkTo != "" {
		act := tools.Act{Operation: "linkProvider", IDs: []string{sent.LinkTo}}
		if err := v.record(act, func() error { return c.Accounts.Link(v.ctx(), sent.LinkTo, person) }); err != nil {
			return err
		}
		return v.done(accountPath, "Saved.")
	}
	var invitation *auth.Invitation
	if sent.Invitation != "" {
		open, err := c.Accounts.OpenInvitation(v.ctx(), v.network(), sent.Invitation)
		if invitation = &open; err != nil {
			return err
		}
	}
	session, err := c.Accounts.SignInAs(v.ctx(), person, invitation)
	if err != nil {
		return err
	}
	takeNote[string](v, nextNote)
	return v.enter(session, sent.Next)
}
