package tools

import (
	"sync"
	"weak"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// joinedLists holds a listing's tools and prompts as one text for each era, since one copy is much quicker than a
// copy for each entry. The collector may take them, so a list that is seldom asked for is not in memory twice.
type joinedLists struct {
	mu    sync.Mutex
	texts [Prompts + 1][2]weak.Pointer[[]byte]
}

// joined returns all the tools or prompts under their public names, with commas between them.
func (l *Listing) joined(kind Kind, era wire.Era) []byte {
	l.lists.mu.Lock()
	defer l.lists.mu.Unlock()
	if text := l.lists.texts[kind][era].Value(); text != nil {
		return *text
	}
	text := make([]byte, 0, l.size[kind])
	for i, item := range l.Items[kind] {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, item.encoded[era]...)
	}
	l.lists.texts[kind][era] = weak.Make(&text)
	return text
}
