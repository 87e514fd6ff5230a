package console

import (
	"github.com/toolyard-mcp/toolyard/server/auth"
	"github.com/toolyard-mcp/toolyard/tools"
)

const accountPath = "/account"

func (c *Console) accountRoutes() []route {
	return []route{{path: accountPath, get: withAccount(c.showAccount), post: withAccount(c.changeAccount)}}
}

func (c *Console) showAccount(v *visit) error { return c.renderAccount(v, nil) }

func (c *Console) renderAccount(v *visit, refusal error) error {
	account, err := c.Accounts.Account(v.ctx(), v.session)
	if err != nil {
		return err
	}
	return v.show(accountPage(v, account, c.Vault.List(v.caller())), refusal)
}

func (c *Console) changeAccount(v *visit) error {
	profile := auth.Profile{Name: v.form.Get("name"), Email: v.form.Get("email")}
	act := tools.Act{Operation: "changeAccount", IDs: []string{v.caller().UserID}}
	if v.form.Get("password") != "" {
		act.Operation = "changePassword"
	}
	err := v.record(act, func() error {
		return c.Accounts.ChangeAccount(v.ctx(), v.session, profile, v.form.Get("current"), v.form.Get("password"))
	})
	if err != nil {
		return c.renderAccount(v, err)
	}
	return v.done(accountPath, "Saved.")
}
