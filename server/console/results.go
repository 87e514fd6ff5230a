package console

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// What one page shows of a result.
const (
	resultText   = 128 << 10
	resultMedia  = 4 << 20
	resultBlocks = 50
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp", "image/avif", "image/svg+xml"}

// excerpt is the start of a text, and the length of all of it.
type excerpt struct {
	Text  string
	Whole int
}

func (e excerpt) isCut() bool { return len(e.Text) < e.Whole }

func excerptOf(text string, most int) excerpt {
	if len(text) <= most {
		return excerpt{text, len(text)}
	}
	return excerpt{strings.ToValidUTF8(text[:most], ""), len(text)}
}

// jsonExcerpt indents a value, unless it is too long to be shown whole anyway.
func jsonExcerpt(value []byte, most int) excerpt {
	if len(value) > most {
		return excerpt{excerptOf(string(value[:most+1]), most).Text, len(value)}
	}
	return excerptOf(wire.Legible(value), 4*most)
}

// resultBlock is one part of a result. Its caption names whatever is not plain text.
type resultBlock struct {
	Caption string
	Text    excerpt
	// Image is a data URL, in which a browser runs no script.
	Image string
}

// toolResult is a tool's answer, cut down to what a page can show. It does not point into the reply.
type toolResult struct {
	IsError bool
	Took    time.Duration
	Blocks  []resultBlock
	// More counts the blocks that are left out.
	More int
	// Raw is the whole result as JSON.
	Raw excerpt

	textLeft, mediaLeft int
}

func readResult(result wire.Object, took time.Duration) *toolResult {
	r := &toolResult{IsError: result.True("isError"), Took: took, Raw: jsonExcerpt(result.Value(), resultText/4), textLeft: resultText, mediaLeft: resultMedia}
	content, structured := result.Array("content"), result.Get("structuredContent")
	for i, each := range content {
		if i == resultBlocks || r.textLeft <= 0 {
			r.More = len(content) - i
			break
		}
		r.Blocks = append(r.Blocks, r.block(wire.AsObject(each)))
	}
	if structured != nil {
		// Most tools give the same again as text, and some only wrap their text in an object.
		shown, members := jsonExcerpt(structured, resultText), wire.AsObject(structured)
		if !slices.ContainsFunc(r.Blocks, func(block resultBlock) bool {
			return block.Text.Text != "" && (shown.isCut() || block.Text == shown || len(members) == 1 && block.Text.Text == wire.Text(members[0].Value))
		}) {
			r.Blocks = append(r.Blocks, resultBlock{Caption: "Structured content", Text: shown})
		}
	}
	return r
}

func (r *toolResult) block(block wire.Object) resultBlock {
	switch kind := block.Text("type"); kind {
	case "text":
		return resultBlock{Text: r.text(block.Text("text"))}
	case "image", "audio":
		return r.media(strings.ToUpper(kind[:1])+kind[1:], block.Text("mimeType"), block.Text("data"))
	case "resource_link":
		return resultBlock{Caption: fmt.Sprintf("Link to %.200s: %.500s", cmp.Or(block.Text("title"), block.Text("name")), block.Text("uri")), Text: r.text(block.Text("description"))}
	case "resource":
		resource := block.Object("resource")
		caption := fmt.Sprintf("Resource %.500s", resource.Text("uri"))
		if resource.Get("blob") != nil {
			return r.media(caption, resource.Text("mimeType"), resource.Text("blob"))
		}
		return resultBlock{Caption: caption, Text: r.text(resource.Text("text"))}
	}
	return resultBlock{Caption: "Content of an unknown type", Text: r.text(string(block.Value()))}
}

func (r *toolResult) text(text string) excerpt {
	shown := excerptOf(text, r.textLeft)
	if value := wire.Value(text); !shown.isCut() && (value.Kind() == '{' || value.Kind() == '[') && value.IsValid() {
		shown = jsonExcerpt(value, r.textLeft)
	}
	r.textLeft -= min(len(text), r.textLeft)
	return shown
}

func (r *toolResult) media(what, mimeType, data string) resultBlock {
	block := resultBlock{Caption: fmt.Sprintf("%s, %.100s, %s", what, cmp.Or(mimeType, "of no type"), sizeText(int64(base64.StdEncoding.DecodedLen(len(data)))))}
	if !slices.Contains(imageTypes, mimeType) {
		block.Caption += ", not shown here"
	} else if len(data) > r.mediaLeft {
		block.Caption += ", too large to show"
	} else if _, err := base64.StdEncoding.DecodeString(data); err != nil {
		block.Caption += ", not valid base64"
	} else {
		block.Image, r.mediaLeft = "data:"+mimeType+";base64,"+data, r.mediaLeft-len(data)
	}
	return block
}
