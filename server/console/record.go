package console

import (
	"fmt"

	"github.com/labstack/echo/v4"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/validate"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// check holds a body to the contract's schema for an operation. A nil body is for one that takes none.
func (v *visit) check(operationID string, body any) error {
	operation := v.console.operations[operationID]
	if operation == nil || body != nil && operation.RequestBody == nil {
		return fmt.Errorf("the contract has no operation %s with such a body", operationID)
	} else if body == nil {
		return nil
	}
	return validate.JSON(wire.Marshal(body), operation.RequestBody.Value.Content[echo.MIMEApplicationJSON].Schema.Value)
}

// change does for a form what the API does for an operation: it checks the body, and makes the change once
// that is in the log. The ids are those that the operation's path would have.
func (v *visit) change(operationID string, body any, do func() error, ids ...string) error {
	_, err := v.create(operationID, body, func() (string, error) { return "", do() }, ids...)
	return err
}

// create is change for an operation that makes something, and returns its id.
func (v *visit) create(operationID string, body any, do func() (string, error), ids ...string) (string, error) {
	if err := v.check(operationID, body); err != nil {
		return "", err
	}
	logged := v.console.operations[operationID].Extensions["x-logged"]
	if logged == false {
		return do()
	}
	how, _ := logged.(map[string]any)
	return v.recordNew(tools.Act{Operation: operationID, IDs: ids, Personal: how["personal"] == true}, do)
}

// record logs and makes a change that only the pages offer.
func (v *visit) record(act tools.Act, do func() error) error {
	_, err := v.recordNew(act, func() (string, error) { return "", do() })
	return err
}

func (v *visit) recordNew(act tools.Act, do func() (string, error)) (string, error) {
	act.Via = tools.ViaConsole
	change, err := v.console.Gate.Log.Begin(v.ctx(), v.caller(), act)
	if err != nil {
		return "", err
	}
	id, err := do()
	if id == "" && err == nil && len(act.IDs) > 0 {
		change.Reached(v.ctx(), act.IDs[len(act.IDs)-1]) // It may be an organization's now, as a host is once it is shared.
	}
	change.Reached(v.ctx(), id)
	change.End(err)
	return id, err
}

// errorOf drops a result that the next page reads for itself.
func errorOf[Result any](_ Result, err error) error { return err }
