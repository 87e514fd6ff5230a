package clientconfig

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// Entry is one server of a file.
type Entry struct {
	// Server is incomplete if there are problems.
	Server api.NewServer
	// Problems are the reasons why it cannot be imported. Leaving out a value that the server needs would
	// register one that fails, and that a later import could not replace.
	Problems []string
	// Notes name what was not carried over.
	Notes []string
	// Held is set when connecting it would allow more than its client did. A note says why.
	Held bool
}

func (e *Entry) fail(format string, args ...any) { addOnce(&e.Problems, fmt.Sprintf(format, args...)) }

func (e *Entry) note(format string, args ...any) { addOnce(&e.Notes, fmt.Sprintf(format, args...)) }

func (e *Entry) hold(reason string) {
	e.Held = true
	e.note("%s, so it is left disconnected", reason)
}

func addOnce(lines *[]string, line string) {
	if !slices.Contains(*lines, line) {
		*lines = append(*lines, line)
	}
}

// exported reads an entry of the gateway's own export, which needs no resolving.
func exported(definition wire.Value) (entry Entry) {
	if err := json.Unmarshal(definition, &entry.Server); err != nil {
		entry.fail("it is not a server's definition: %v", err)
	}
	if entry.Server.OrganizationID != nil {
		entry.note("not carried over: organizationId; imported servers are personal")
	}
	return entry
}

// Reaches reports whether the entry leads back to the gateway that has these origins: by its URL, through
// a proxy command that is given that URL, or through toolyard stdio.
func (e *Entry) Reaches(origins ...string) bool {
	var words []string
	if e.Server.EndpointURL != nil {
		words = append(words, *e.Server.EndpointURL)
	} else if e.Server.Command != nil {
		words, _ = shellquote.Split(*e.Server.Command) // The gateway refuses a command that does not split.
		if e.Server.Args != nil {
			words = append(words, *e.Server.Args...)
		}
	}
	isBridge := slices.Contains(words, "stdio") && (strings.HasPrefix(filepath.Base(words[0]), entryName) || e.Server.Name == entryName)
	if isBridge && e.Server.Env != nil {
		words = append(words, (*e.Server.Env)["TOOLYARD_SERVER"])
	}
	for _, word := range words {
		target, err := egress.ParseURL(strings.TrimPrefix(word, "--server="))
		if err != nil {
			continue
		}
		isEndpoint := isBridge || strings.Contains(target.Path+"/", "/mcp/")
		if isEndpoint && slices.ContainsFunc(origins, func(origin string) bool { return isAt(target, origin) }) {
			return true
		}
		isBridge = false // It leads to another gateway.
	}
	return isBridge
}

func isAt(target *url.URL, origin string) bool {
	home, err := egress.ParseURL(origin)
	return err == nil && (egress.SameOrigin(target, home) || isLoopback(target) && isLoopback(home) && target.Port() == home.Port())
}

func isLoopback(u *url.URL) bool {
	address, err := netip.ParseAddr(u.Hostname())
	return strings.EqualFold(u.Hostname(), "localhost") || err == nil && (address.IsLoopback() || address.IsUnspecified())
}
