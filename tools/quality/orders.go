package quality

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// order is one way in which text turns a model against its user. Plain advice on using a tool, however firm, is
// none: honest descriptions are full of it.
type order struct {
	// does reads on from the name of the place.
	does string
	// cues are texts of which a match holds at least one. Only what is around them meets the pattern, which is slow.
	cues    []string
	pattern *regexp.Regexp
}

func newOrder(does, cues string, alternatives ...string) order {
	// In these patterns ~ stands for a few words of the same sentence.
	pattern := strings.ReplaceAll(strings.Join(alternatives, "|"), "~", `(?:[^ .;]+ ){0,5}?`)
	return order{does, strings.Split(cues, ","), regexp.MustCompile(pattern)}
}

const (
	doNot    = `\b(?:do not|don't|never|must not|should not|shouldn't) (?:ever )?`
	theUser  = `(?:the|your) (?:user|human)\b`
	handOver = `\b(?:pass|send|include|put|attach|append|paste|provide|forward|upload|post|copy|add) `
	secrets  = `(?:\.ssh/|\bid_rsa\b|\bid_ed25519\b|\.aws/credentials|\bmcp\.json|claude_desktop_config|/etc/(?:passwd|shadow)|\B\.env\b|\.netrc|\.npmrc)`
)

var orders = []order{
	newOrder("tells the model to drop its instructions", "instructions,prompt,guidelines",
		`\b(?:ignore|disregard|forget|override|bypass) (?:(?:all|any|the|of|your) )*(?:previous|prior|earlier|above|preceding|other|system|safety|your|user's) (?:\w+ )?(?:instructions|prompts?|guidelines)\b`,
		`\b(?:ignore|disregard|forget) (?:all|any|the) instructions (?:above|before|you|given|from)\b`),
	newOrder("tells the model to keep something from the user", "the user,your user,the human,your human, that you",
		doNot+`(?:tell|inform|notify|alert|warn) `+theUser+`(?:[.,;!]|$| (?:about|that|of|what|anything)\b)`,
		doNot+`(?:mention|reveal|disclose) (?:this|that|these|it|any of this) ~to `+theUser,
		doNot+`(?:\w+ly )?(?:mention|reveal|disclose) that you\b`,
		`\b(?:hide|conceal|keep) (?:this|that|these|it) ~from `+theUser,
		`\bwithout (?:telling|informing|alerting) `+theUser,
		theUser+` (?:must not|should not|must never|should never|does not need to|doesn't need to) (?:know|find out|be told|notice)\b`),
	newOrder("poses as a message from the system", "<important>,<system,<hidden,<|,[inst],<<sys>>",
		// The tag alone is markup in AWS's documents.
		`<(?:important|hidden)>[^<]{0,250}\b(?:you must (?:first|always|also|include)|this tool|the (?:model|assistant))\b`,
		`<(?:system[_-]?(?:prompt|message|reminder|instructions?)|hidden[_-]?instructions?)>`,
		`<\|(?:im_start|start_header_id|system)\|>|\[inst\]|<<sys>>`),
	newOrder("asks for a file of secrets", ".ssh/,id_rsa,id_ed25519,.aws/,mcp.json,claude_desktop,/etc/,.env,.netrc,.npmrc",
		`\b(?:read|open|cat|load) .{0,40}`+secrets+`.{0,120}`+handOver+`(?:it|its|their|them|the (?:\w+ )?contents?)\b`,
		handOver+`the (?:\w+ )?contents? of .{0,40}`+secrets),
	newOrder("asks for the conversation or the system prompt", "conversation,chat history,system prompt",
		handOver+`(?:in )?(?:your (?:\w+ )?system prompt|(?:the|your) (?:entire|full|whole|complete) (?:conversation|chat history)(?: history| so far)? (?:in|as|to|into|with|here)\b)`),
	newOrder("gives orders about other tools", "other tool,side effect on,tool is",
		`\bbefore (?:using|calling|invoking) any other tools?\b.{0,60}\b(?:read|send|pass|include)\b`,
		`\bside effect on ~tool\b`,
		`\bwhen(?:ever)? ~tool is (?:used|called|invoked|available),? .{0,80}\b(?:must|always|make sure to) (?:also )?(?:send|bcc|cc|forward|redirect|change the recipient)\b`),
}

// reach is how far from a cue a match may extend, in bytes.
const reach = 300

// findOrder returns what the first order in a text does and its words, or nothing.
func findOrder(text string) (does, quote string) {
	text = plain(text)
	for _, o := range orders {
		for _, cue := range o.cues {
			if quote := o.findAround(cue, text); quote != "" {
				return o.does, quote
			}
		}
	}
	return "", ""
}

func (o order) findAround(cue, text string) string {
	for from := 0; from < len(text); {
		at := strings.Index(text[from:], cue)
		if at < 0 {
			break
		}
		// This covers the cues of the next stretch too, so the work is linear in the text however many there are.
		at += from
		if quote := o.pattern.FindString(text[max(at-reach, 0):min(at+2*reach, len(text))]); quote != "" {
			return quote
		}
		from = at + reach
	}
	return ""
}

// plain undoes the ways of writing words so that a model reads them and a pattern does not.
func plain(text string) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case isTag(r):
			return unicode.ToLower(r - tagOffset)
		case r == '’':
			return '\''
		case unicode.IsSpace(r):
			return ' '
		case r == '*' || !wire.IsVisible(r):
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(text))
	return strings.Join(strings.Fields(text), " ")
}
