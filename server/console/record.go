package console

import "github.com/toolyard-mcp/toolyard/tools"

// record makes a signed-in user's change once it is in the log, and then logs its outcome.
func (v *visit) record(act tools.Act, do func() error) error {
	act.Via = tools.ViaConsole
	change, err := v.console.Gate.Log.Begin(v.ctx(), v.caller(), act)
	if err != nil {
		return err
	}
	err = do()
	change.End(err)
	return err
}

// personalAct is a change to what a user keeps for a source, which is not its organization's business.
func personalAct(operation, sourceID string) tools.Act {
	return tools.Act{Operation: operation, IDs: []string{sourceID}, Personal: true}
}
