package mcp

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// stateLife is how long a client has to come back with its input.
const stateLife = time.Hour

// statePurpose ties a requestState to the caller, the endpoint and the very request that it came from.
func (r *request) statePurpose(entry *tools.Entry) string {
	target, _ := wire.Target(r.m.Method, r.m.Params)
	// A client may encode the same arguments anew for each round.
	arguments := wire.Value("{}")
	if given := r.m.Params.Get("arguments"); given.Kind() == '{' {
		arguments = given.Clone()
		_ = arguments.Canonicalize(wire.Lenient, jsontext.CanonicalizeRawInts(false)) // It was parsed, so it is valid.
	}
	digest := sha256.Sum256(arguments)
	return bindingOf(r.x).purpose("state") + " " + entry.ID + " " + r.m.Method + " " + string(digest[:]) + target
}

// sealState seals the requestState of a source's result, if it has one.
func (r *request) sealState(entry *tools.Entry, result wire.Object) wire.Object {
	state := result.Get("requestState")
	if state == nil {
		return result
	}
	plain := binary.BigEndian.AppendUint64(nil, uint64(time.Now().Add(stateLife).Unix()))
	return result.With("requestState", wire.String(r.d.seal(append(plain, wire.Text(state)...), r.statePurpose(entry))))
}

// openState returns the source's own requestState from a request, or "" if it has none.
func (r *request) openState(entry *tools.Entry) (string, error) {
	sealed := r.m.Params.Get("requestState")
	if r.client.Era != wire.Stateless || sealed == nil || sealed.Kind() == 'n' {
		return "", nil
	}
	plain, err := r.d.open(wire.Text(sealed), r.statePurpose(entry))
	if err != nil {
		return "", wire.Errorf(wire.CodeInvalidParams, "the requestState was altered, or belongs to another request or caller")
	}
	if time.Now().Unix() > int64(binary.BigEndian.Uint64(plain)) {
		return "", wire.Errorf(wire.CodeInvalidParams, "the requestState has expired; make the request again without it")
	}
	return string(plain[8:]), nil
}
