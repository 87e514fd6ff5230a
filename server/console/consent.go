package console

import (
	"net/url"
	"slices"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/oauth"
	"github.com/toolyard-mcp/toolyard/tools"
)

// consent is what a user is told before they allow a client.
type consent struct {
	*oauth.Request
	Me            api.User
	Organizations []api.Organization
	// Only is the one source or toolset that the client is to use, or nil.
	Only *oauth.Reach
}

// withRequest checks the authorization request in the page's own query, so nothing is stored before consent.
func (c *Console) withRequest(v *visit, handle func(*oauth.Request) error) error {
	request, err := c.OAuth.ParseRequest(v.ctx(), v.network(), v.QueryParams())
	switch {
	case err != nil:
		return err
	case request.Refusal != nil:
		return v.redirect(request.Refuse(request.Refusal))
	case v.session == nil:
		return v.askToSignIn()
	}
	return handle(request)
}

func (c *Console) showConsent(v *visit) error {
	return c.withRequest(v, func(request *oauth.Request) (err error) {
		if request.WantsSignIn(v.session) {
			return v.askToSignIn()
		}
		shown := consent{Request: request}
		if shown.Me, err = c.Accounts.Me(v.ctx(), v.caller()); err == nil {
			shown.Organizations, err = c.Accounts.Organizations(v.ctx(), v.caller())
		}
		if err != nil {
			return err
		}
		shown.Organizations = slices.DeleteFunc(shown.Organizations, func(each api.Organization) bool { return !request.Fits(v.caller(), each.ID) })
		if len(shown.Organizations) == 0 {
			err = tools.Errorf(tools.CodeForbidden, "this account has no access to that client or to the endpoint that it asks for")
		} else {
			shown.Only, err = c.OAuth.Reach(v.caller(), shown.Organizations[0].ID, request.Resource)
		}
		return v.show(consentPage(v, shown), err)
	})
}

func (c *Console) decide(v *visit) error {
	return c.withRequest(v, func(request *oauth.Request) error {
		if v.form.Get("decision") != "allow" {
			return v.redirect(request.Deny())
		}
		var back string
		err := v.record(tools.Act{Operation: "allowClient", IDs: []string{v.form.Get("organization"), request.Client.ID}}, func() (err error) {
			back, err = request.Allow(v.ctx(), v.session, v.form.Get("organization"), v.form.Get("hosts") == "yes")
			return err
		})
		if err != nil {
			return err
		}
		return v.redirect(back)
	})
}

// destination returns the part of the redirect URI that says who gets the code, and whether that is a
// program on the user's own computer.
func (c consent) destination() (name string, local bool) {
	target, _ := url.Parse(c.RedirectURI) // It was checked.
	switch target.Scheme {
	case "https":
		return target.Host, false
	case "http":
		return target.Host, true
	}
	return target.Scheme + "://" + target.Host, true
}

// publisher returns the host of the client's metadata document, if it has one.
func (c consent) publisher() string {
	if id, err := url.Parse(c.Client.ID); err == nil {
		return id.Host
	}
	return ""
}

func (c consent) has(scope string) bool { return slices.Contains(c.Scopes, scope) }
