package webhook

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// message is the body of a request. Chat services show its text and ignore the rest.
type message struct {
	// DeliveryID is the same in each try.
	DeliveryID string      `json:"deliveryId"`
	Type       string      `json:"type"`
	ID         string      `json:"id"`
	Owner      tools.Owner `json:"owner"`
	Time       time.Time   `json:"time"`
	Text       string      `json:"text"`
	URL        string      `json:"url,omitzero"`
	// Markup is always false, which turns Slack's formatting off.
	Markup bool `json:"mrkdwn"`
}

func newMessage(event tools.Event) message {
	return message{
		DeliveryID: store.NewID("delivery"), Type: event.Type, ID: event.ID, Owner: event.Owner, Time: store.Now(),
		Text: strings.TrimSpace(plain(event.Text) + " " + event.URL), URL: event.URL,
	}
}

func (m message) encode() []byte { return wire.Marshal(m) }

// markup escapes what chat services read as a tag, and breaks mentions and links with a space of no width.
var markup = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "](", "]\u200b(", "://", ":\u200b//", "www.", "www\u200b.")

// plain returns one line of bounded length that mentions no one and hides no link. The text may be a server's.
func plain(text string) string {
	return markup.Replace(strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, fmt.Sprintf("%.1000s", text)))
}
