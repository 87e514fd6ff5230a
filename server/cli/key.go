package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

type keyCommands struct {
	Create keyCreateCommand `cmd:"" help:"Print a new key for the operator. The server may be up or down."`
}

type keyCreateCommand struct {
	storeFlags
	Scopes []string `enum:"mcp,manage" default:"mcp" help:"What the key may do: mcp calls tools, manage uses the management API."`
	Name   string   `help:"A label to recognise the key by."`
}

func (c *keyCreateCommand) Run(ctx context.Context, t terminal) (err error) {
	if len(c.Scopes) == 0 {
		return errors.New("--scopes needs mcp, manage or both")
	}
	db, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	operator, err := db.EnsureOperator(ctx)
	if err != nil {
		return err
	}
	key, err := db.CreateKey(ctx, operator, c.Name, slices.Compact(slices.Sorted(slices.Values(c.Scopes))))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(t.out, key)
	return err
}
