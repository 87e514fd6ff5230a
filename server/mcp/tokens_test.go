package mcp

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

func newTestDispatcher(t *testing.T) *Dispatcher {
	sealer, err := store.NewSealer(strings.Repeat("ab", 32))
	if err != nil {
		t.Fatal(err)
	}
	d := NewDispatcher(Config{Sealer: sealer, Catalog: new(tools.Catalog)})
	t.Cleanup(d.Close)
	return d
}

func exchangeOf(user string) *Exchange {
	return &Exchange{Caller: &tools.Caller{UserID: user, OrganizationID: "org"}}
}

// spliced replaces some of a token's bytes.
func spliced(token string, at, length uint8, with string) string {
	start := int(at) % (len(token) + 1)
	return token[:start] + with + token[min(start+int(length), len(token)):]
}

// A session id gives back its terms to its own user, and no altered one is known.
func FuzzSessionID(f *testing.F) {
	f.Add("2025-11-25", uint8(3), "other", uint8(0), uint8(0), "replica.")
	f.Add("", uint8(0), "user org", uint8(9), uint8(255), "")
	f.Add("0", uint8(0), "other", uint8(0), uint8(0), "\r")
	f.Fuzz(func(t *testing.T, version string, can uint8, other string, at, length uint8, with string) {
		d, agreed := newTestDispatcher(t), terms{version, wire.Capabilities(can)}
		id := d.newSessionID(exchangeOf("user"), agreed)
		if _, err := d.session(exchangeOf(other), id); err == nil && other != "user" {
			t.Fatalf("%q has the session", other)
		}
		if s, err := d.session(exchangeOf("user"), id); err != nil || s.terms != agreed {
			t.Fatalf("the terms do not come back: %v", err)
		}
		if altered := spliced(id, at, length, with); altered != id {
			if _, err := d.session(exchangeOf("user"), altered); err == nil {
				t.Fatalf("%q passes for %q", altered, id)
			}
		}
	})
}

// A requestState opens only unaltered, for the same user, tool and arguments.
func FuzzRequestState(f *testing.F) {
	f.Add("state", "other", uint8(0), uint8(0), "replica.")
	f.Add("", "same", uint8(200), uint8(1), "A")
	f.Add("0", "other", uint8(5), uint8(0), "\n")
	f.Fuzz(func(t *testing.T, state, other string, at, length uint8, with string) {
		if !utf8.ValidString(state) || !utf8.ValidString(other) {
			t.Skip()
		}
		d, entry := newTestDispatcher(t), &tools.Entry{ID: "source"}
		call := func(user, tool, argument, token string) *request {
			params := wire.Object{}.With("name", wire.String(tool)).With("arguments", wire.Marshal(map[string]string{"a": argument})).With("requestState", wire.String(token))
			return &request{d: d, x: exchangeOf(user), m: &wire.Message{Method: wire.CallTool, Params: params}, client: tools.Client{Era: wire.Stateless}}
		}
		token := call("same", "same", "same", "").sealState(entry, wire.Object{}.With("requestState", wire.String(state))).Text("requestState")
		if opened, err := call("same", "same", "same", token).openState(entry); err != nil || opened != state {
			t.Fatalf("it comes back as %q: %v", opened, err)
		}
		for i, r := range []*request{call(other, "same", "same", token), call("same", other, "same", token), call("same", "same", other, token)} {
			if _, err := r.openState(entry); err == nil && other != "same" {
				t.Fatalf("it opens for request %d", i)
			}
		}
		if altered := spliced(token, at, length, with); altered != token {
			if _, err := call("same", "same", "same", altered).openState(entry); err == nil {
				t.Fatalf("%q passes for %q", altered, token)
			}
		}
	})
}
