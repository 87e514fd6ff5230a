package console

import (
	"net/http"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/personal"
	"github.com/toolyard-mcp/toolyard/tools/upstream/signin"
)

const secretField = "secrets."

func (c *Console) connectRoutes() []route {
	return []route{
		{path: personal.PagePath + ":id", get: signedIn(c.showConnection), post: signedIn(c.changeConnection)},
		{path: signin.CallbackPath, get: signedIn(c.finishSignIn)},
	}
}

func (c *Console) showConnection(v *visit) error { return c.renderConnection(v, v.Param("id"), nil) }

// isForOther reports whether the link was made for another user. Someone could pass theirs on to get a
// colleague's credentials stored, or just have the wrong account open.
func (v *visit) isForOther() bool {
	return v.QueryParam("user") != "" && v.QueryParam("user") != v.caller().UserID
}

func (c *Console) renderConnection(v *visit, sourceID string, refusal error) error {
	me, err := c.Accounts.Me(v.ctx(), v.caller())
	if err != nil {
		return err
	} else if v.isForOther() {
		return v.render(http.StatusForbidden, otherAccountPage(v, me))
	}
	connection, err := c.Vault.Get(v.caller(), sourceID)
	if err != nil {
		return err
	}
	return v.show(connectionPage(v, connection, me), refusal)
}

func (c *Console) changeConnection(v *visit) (err error) {
	id := v.Param("id")
	next := c.Vault.PageURL(id, v.caller().UserID)
	switch action := v.form.Get("action"); {
	case v.isForOther():
		return c.showConnection(v)
	case action == "sign-in":
		next, err = c.Servers.BeginSignIn(v.ctx(), v.caller(), id)
	case action == "forget":
		err = v.change("clearConnection", nil, func() error { return c.Vault.Clear(v.ctx(), v.caller(), id) }, id)
	default:
		err = c.saveSecrets(v, id)
	}
	if err != nil {
		return c.renderConnection(v, id, err)
	}
	return v.redirect(next)
}

func (c *Console) saveSecrets(v *visit, id string) error {
	change := api.ConnectionSecrets{Destination: v.form.Get("destination"), Secrets: map[string]string{}}
	for field := range v.form {
		if name, ok := strings.CutPrefix(field, secretField); ok && v.form.Get(field) != "" {
			change.Secrets[name] = v.form.Get(field)
		}
	}
	var saved api.Connection
	err := v.change("setConnectionSecrets", change, func() (err error) {
		saved, err = c.Vault.SetSecrets(v.ctx(), v.caller(), id, change)
		return err
	}, id)
	if err == nil && saved.Problem != "" {
		return tools.Errorf(tools.CodeConnectFailed, "it is saved, but %s", saved.Problem)
	}
	return err
}

func (c *Console) finishSignIn(v *visit) error {
	change, err := c.Gate.Log.Begin(v.ctx(), v.caller(), tools.Act{Via: tools.ViaConsole, Operation: "signInToServer", Personal: true})
	if err != nil {
		return err
	}
	id, err := c.Servers.FinishSignIn(v.ctx(), v.caller(), v.QueryParams())
	change.Reached(v.ctx(), id)
	change.End(err)
	switch {
	case id == "":
		return err
	case err != nil:
		return c.renderConnection(v, id, err)
	}
	return v.redirect(c.Vault.PageURL(id, v.caller().UserID))
}
