package sampling

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/optional"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const (
	defaultMaxTokens = 4096
	// maxSentStops is as many as OpenAI takes. The text is cut at all of them afterwards.
	maxSentStops = 4
)

type chatRequest struct {
	Model               string        `json:"model"`
	Messages            []chatMessage `json:"messages"`
	Temperature         *float64      `json:"temperature,omitzero"`
	MaxTokens           int           `json:"max_tokens,omitzero"`
	MaxCompletionTokens int           `json:"max_completion_tokens,omitzero"`
	Stop                []string      `json:"stop,omitempty"`
}

type chatMessage struct {
	Role string `json:"role"`
	// Content is a string, or a list of parts.
	Content wire.Value `json:"content"`
}

type chatPart struct {
	Type  string    `json:"type"`
	Text  string    `json:"text,omitzero"`
	Image chatImage `json:"image_url,omitzero"`
	Audio chatAudio `json:"input_audio,omitzero"`
}

type chatImage struct {
	URL string `json:"url"`
}

type chatAudio struct {
	Data   string `json:"data"`
	Format string `json:"format"`
}

func (s *Sampler) chatRequest(request api.SamplingRequest, messages []chatMessage) chatRequest {
	chat := chatRequest{Model: s.config.Model, Messages: messages, Temperature: request.Temperature}
	if limit := cmp.Or(optional.Value(request.MaxTokens), defaultMaxTokens); s.wantsNewLimit.Load() {
		chat.MaxCompletionTokens = limit
	} else {
		chat.MaxTokens = limit
	}
	if !s.lacksStop.Load() {
		chat.Stop = request.StopSequences[:min(len(request.StopSequences), maxSentStops)]
	}
	return chat
}

// chatMessages joins messages of one role that follow each other: MCP sends an image and its question as two,
// and many models' chat templates demand that roles alternate.
func chatMessages(request api.SamplingRequest) ([]chatMessage, error) {
	var messages []chatMessage
	if request.SystemPrompt != "" {
		messages = append(messages, chatMessage{"system", wire.String(request.SystemPrompt)})
	}
	var parts []chatPart
	for i, message := range request.Messages {
		part, err := partOf(message, fmt.Sprintf("messages.%d.content.", i))
		if err != nil {
			return nil, err
		}
		if parts = append(parts, part); i+1 == len(request.Messages) || request.Messages[i+1].Role != message.Role {
			messages, parts = append(messages, chatMessage{string(message.Role), contentOf(parts)}), nil
		}
	}
	return messages, nil
}

// contentOf writes text alone as a string, which every endpoint takes.
func contentOf(parts []chatPart) wire.Value {
	if slices.ContainsFunc(parts, func(part chatPart) bool { return part.Type != "text" }) {
		return wire.Marshal(slices.DeleteFunc(parts, func(part chatPart) bool { return part == chatPart{Type: "text"} }))
	}
	return wire.String(strings.Join(tools.Map(parts, func(part chatPart) string { return part.Text }), "\n\n"))
}

var (
	imageTypes   = []string{"image/png", "image/jpeg", "image/webp", "image/gif"}
	audioFormats = map[string]string{"audio/wav": "wav", "audio/x-wav": "wav", "audio/mpeg": "mp3", "audio/mp3": "mp3"}
)

// partOf converts a message's content. The field is what its members' paths start with.
func partOf(message api.SamplingMessage, field string) (chatPart, error) {
	content := message.Content
	if content.Type == api.SamplingContentTypeText {
		if content.Text == nil {
			return chatPart{}, tools.Invalid(field+"text", "is required for text")
		}
		return chatPart{Type: "text", Text: *content.Text}, nil
	}
	mimeType, isImage := strings.ToLower(content.MimeType), content.Type == api.SamplingContentTypeImage
	data, err := base64.StdEncoding.DecodeString(content.Data)
	encoded := base64.StdEncoding.EncodeToString(data) // It has none of the line breaks that the base64 command writes.
	switch {
	case message.Role != api.SamplingRoleUser:
		return chatPart{}, tools.Invalid(field+"type", "must be text in an assistant's message")
	case err != nil || len(data) == 0:
		return chatPart{}, tools.Invalid(field+"data", "must be the file in base64")
	case isImage && !slices.Contains(imageTypes, mimeType):
		return chatPart{}, tools.Invalid(field+"mimeType", "must be one of "+strings.Join(imageTypes, ", "))
	case isImage:
		return chatPart{Type: "image_url", Image: chatImage{"data:" + mimeType + ";base64," + encoded}}, nil
	case audioFormats[mimeType] == "":
		return chatPart{}, tools.Invalid(field+"mimeType", "must be audio/wav or audio/mpeg")
	}
	return chatPart{Type: "input_audio", Audio: chatAudio{encoded, audioFormats[mimeType]}}, nil
}

type chatReply struct {
	Model   string `json:"model"`
	Choices []struct {
		Message *struct {
			// Content is null if the model spent its tokens on reasoning.
			Content string `json:"content"`
			Refusal string `json:"refusal"`
		} `json:"message"`
		FinishReason string `json:"finish_reason"`
		// StopReason is vLLM's own: the stop sequence that it met, or a token's number.
		StopReason wire.Value `json:"stop_reason"`
	} `json:"choices"`
}

// sample reads the first choice, which must have a message.
func (r chatReply) sample(model string, stops []string) (api.Sample, error) {
	choice := r.Choices[0]
	text, reason := choice.Message.Content, api.StopReasonEndTurn
	cut := cutAtFirst(text, stops)
	switch {
	case choice.FinishReason == "abort", choice.FinishReason == "error":
		return api.Sample{}, tools.Errorf(tools.CodeUpstream, "the model's endpoint broke off its reply")
	case choice.Message.Refusal != "", choice.FinishReason == "content_filter":
		text, reason = cmp.Or(choice.Message.Refusal, cut), api.StopReasonRefusal
	case cut != text, slices.Contains(stops, wire.Text(choice.StopReason)):
		text, reason = cut, api.StopReasonStopSequence
	case choice.FinishReason == "length":
		reason = api.StopReasonMaxTokens
	}
	return api.Sample{
		Model: cmp.Or(r.Model, model), Role: api.SamplingRoleAssistant, StopReason: reason,
		Content: api.SamplingContent{Type: api.SamplingContentTypeText, Text: &text},
	}, nil
}

// cutAtFirst returns the text before the earliest stop sequence.
func cutAtFirst(text string, stops []string) string {
	end := len(text)
	for _, stop := range stops {
		if at := strings.Index(text, stop); at >= 0 {
			end = min(end, at)
		}
	}
	return text[:end]
}
