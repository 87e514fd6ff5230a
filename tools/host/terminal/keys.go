package terminal

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/toolyard-mcp/toolyard/tools"
)

// Key is what a key sends in the normal cursor mode.
type Key string

const (
	// Enter submits.
	Enter     Key = "\r"
	escape    Key = "\x1b"
	interrupt Key = "\x03"
)

var namedKeys = map[string]Key{
	"enter": Enter, "return": Enter, "esc": escape, "escape": escape, "tab": "\t", "shift-tab": "\x1b[Z", "space": " ",
	"backspace": "\x7f", "delete": "\x1b[3~", "insert": "\x1b[2~", "pageup": "\x1b[5~", "pagedown": "\x1b[6~",
	"up": "\x1b[A", "down": "\x1b[B", "right": "\x1b[C", "left": "\x1b[D", "home": "\x1b[H", "end": "\x1b[F",
	"ctrl-right": "\x1b[1;5C", "ctrl-left": "\x1b[1;5D",
	"f1": "\x1bOP", "f2": "\x1bOQ", "f3": "\x1bOR", "f4": "\x1bOS", "f5": "\x1b[15~", "f6": "\x1b[17~",
	"f7": "\x1b[18~", "f8": "\x1b[19~", "f9": "\x1b[20~", "f10": "\x1b[21~", "f11": "\x1b[23~", "f12": "\x1b[24~",
}

// keySpellings brings the usual ways to write a key's name to one.
var keySpellings = strings.NewReplacer("+", "-", "control", "ctrl", "arrow", "", "_", "", " ", "")

// ParseKeys reads names such as Esc, Ctrl-C, alt+b or ArrowUp. A single character stands for itself.
func ParseKeys(names []string) ([]Key, error) {
	keys := make([]Key, len(names))
	for i, name := range names {
		if keys[i] = parseKey(name); keys[i] == "" {
			return nil, tools.Invalid("keys", fmt.Sprintf("has the unknown key %.40q", name)).WithHint(
				"Use one character, Enter, Esc, Tab, Shift-Tab, Space, Backspace, Delete, Insert, Up, Down, Left, Right, " +
					"Home, End, PageUp, PageDown, F1 to F12, Ctrl- with a letter, Left or Right, or Alt- with any of these.")
		}
	}
	return keys, nil
}

func parseKey(name string) Key {
	if utf8.RuneCountInString(name) == 1 {
		return Key(name)
	}
	name = keySpellings.Replace(strings.ToLower(name))
	if rest, found := strings.CutPrefix(name, "alt-"); found {
		if key := parseKey(rest); key != "" {
			return escape + key
		}
	}
	if rest, found := strings.CutPrefix(name, "ctrl-"); found && len(rest) == 1 {
		if letter := unicode.ToUpper(rune(rest[0])); letter >= '@' && letter <= '_' {
			return Key(letter - '@')
		}
	}
	return namedKeys[name]
}

// Interrupts reports whether the key is one that stops an agent's turn.
func (k Key) Interrupts() bool { return k == escape || k == interrupt }

// Moves reports whether the key is an arrow, Home or End.
func (k Key) Moves() bool {
	return len(k) == 3 && k[:2] == "\x1b[" && strings.ContainsAny(string(k[2:]), "ABCDHF")
}

func (k Key) encode(applicationCursor bool) string {
	if applicationCursor && k.Moves() {
		return "\x1bO" + string(k[2:])
	}
	return string(k)
}
