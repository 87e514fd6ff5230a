// Package sampling asks the operator's model for a message, through an OpenAI-compatible endpoint.
//
// Endpoints disagree on how tokens are limited. Ollama reads only max_tokens and ignores the newer name, OpenAI's
// reasoning models take only max_completion_tokens, and OpenAI refuses the two together. So the old name goes
// first, and the new one once an endpoint has said that the old is unsupported.
package sampling

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/tools"
	"github.com/toolyard-mcp/toolyard/tools/egress"
	"github.com/toolyard-mcp/toolyard/tools/secret"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

// KeyVariable holds the endpoint's key.
const KeyVariable = "TOOLYARD_SAMPLING_KEY"

const (
	maxPerUser    = 8
	maxReplyBytes = 8 << 20
	// shortestRealKey keeps a placeholder such as "ollama" from being cut out of what the model says.
	shortestRealKey = 12
)

// Config names the model. The zero value has none.
type Config struct {
	// URL is what comes before /chat/completions.
	URL   *url.URL
	Model string
	// Key may be empty, as for most local endpoints.
	Key string
	// Timeout bounds one sample.
	Timeout time.Duration
}

// Sampler asks one model. It is safe for concurrent use.
type Sampler struct {
	config   Config
	client   *egress.Client
	redactor *strings.Replacer
	slots    tools.Slots
	// wantsNewLimit and lacksStop are what the endpoint has said of its model.
	wantsNewLimit, lacksStop atomic.Bool
}

// New returns a sampler, which contacts nothing until it is asked.
func New(config Config, policy *egress.Policy) *Sampler {
	s := &Sampler{config: config, slots: tools.Slots{What: "samples", Limit: maxPerUser}}
	if config.URL != nil {
		var secrets secret.Masker
		secrets.Hide(config.Key)
		secrets.URL(config.URL.String())
		s.client, s.redactor = policy.Client(config.URL, egress.Operator), secrets.Redactor()
	}
	return s
}

// Sample returns the model's next message.
func (s *Sampler) Sample(ctx context.Context, caller *tools.Caller, request api.SamplingRequest) (api.Sample, error) {
	messages, err := chatMessages(request)
	if err != nil {
		return api.Sample{}, err
	}
	if s.client == nil {
		return api.Sample{}, tools.Errorf(tools.CodeUnavailable, "this gateway has no model to sample").
			WithHint("Start it with --sampling-url and --sampling-model, and with the endpoint's key, if any, in %s.", KeyVariable)
	}
	release, err := s.slots.Take(caller)
	if err != nil {
		return api.Sample{}, err
	}
	defer release()
	ctx, cancel := context.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	for {
		chat := s.chatRequest(request, messages)
		reply, err := s.post(ctx, chat)
		if err == nil {
			return reply.sample(s.config.Model, request.StopSequences)
		} else if refused, ok := errors.AsType[*refusal](err); !ok || !s.learn(refused, chat) {
			return api.Sample{}, s.explain(ctx, caller, err)
		}
	}
}

// learn reports whether a request was refused for a parameter that later ones will do without.
func (s *Sampler) learn(refused *refusal, sent chatRequest) bool {
	switch {
	case refused.status != http.StatusBadRequest || refused.fault.Text("code") != "unsupported_parameter":
		return false
	case refused.fault.Text("param") == "max_tokens" && sent.MaxTokens > 0:
		s.wantsNewLimit.Store(true)
	case refused.fault.Text("param") == "stop" && len(sent.Stop) > 0:
		s.lacksStop.Store(true)
	default:
		return false
	}
	return true
}

// refusal is a response that is no success.
type refusal struct {
	status int
	// fault is the body's error object, if it has one.
	fault wire.Object
}

func (r *refusal) Error() string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", r.status, http.StatusText(r.status)))
}

// faultIn finds the error object, which some endpoints put at the top and others shorten to its message.
func faultIn(body wire.Object) wire.Object {
	switch fault := body.Get("error"); fault.Kind() {
	case '{':
		return wire.AsObject(fault)
	case '"':
		return wire.Object{{Name: "message", Value: fault}}
	}
	return body
}

var errNoCompletion = tools.Errorf(tools.CodeUpstream, "the model's endpoint did not answer with a chat completion").WithHint(checkURL)

const checkURL = "Check --sampling-url, which usually ends in /v1, and --sampling-model."

func (s *Sampler) post(ctx context.Context, chat chatRequest) (reply chatReply, err error) {
	target := s.config.URL.JoinPath("chat/completions")
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(wire.Marshal(chat)))
	if err != nil {
		return reply, errors.New("the URL is not valid") // The error would repeat it.
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}, "User-Agent": {"toolyard"}}
	if s.config.Key != "" {
		request.Header.Set("Authorization", "Bearer "+s.config.Key)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	body, err := wire.ReadAll(response.Body, response.ContentLength, maxReplyBytes)
	if err == nil && len(s.config.Key) >= shortestRealKey {
		body.Bytes = bytes.ReplaceAll(body.Bytes, []byte(s.config.Key), []byte(secret.Redacted))
	}
	switch {
	case errors.Is(err, wire.ErrTooLarge):
		return reply, tools.Errorf(tools.CodeUpstream, "the model's reply is larger than the limit of %d MiB", maxReplyBytes>>20)
	case err != nil:
		return reply, err
	case response.StatusCode/100 != 2:
		return reply, &refusal{response.StatusCode, faultIn(wire.AsObject(bytes.TrimSpace(body.Bytes)))}
	case json.Unmarshal(body.Bytes, &reply, wire.Lenient) != nil || len(reply.Choices) == 0 || reply.Choices[0].Message == nil:
		return reply, errNoCompletion
	}
	return reply, nil
}

// explain words a failure. What names the operator's endpoint or account is for operators alone.
func (s *Sampler) explain(ctx context.Context, caller *tools.Caller, err error) error {
	if failure, ok := errors.AsType[*tools.Error](err); ok {
		return failure
	}
	refused, answered := errors.AsType[*refusal](err)
	cause, isPublic := err.Error(), false
	failure := tools.Errorf(tools.CodeUpstream, "the model's endpoint cannot be reached")
	if answered {
		cause, failure.Message = refused.fault.Text("message"), "the model's endpoint answered "+refused.Error()
	}
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return tools.Errorf(tools.CodeTimeout, "the model did not answer within %v", s.config.Timeout).WithHint("Ask for fewer tokens, or raise --sampling-timeout.")
	case ctx.Err() != nil:
		return ctx.Err()
	case !answered:
	case refused.status == http.StatusUnauthorized, refused.status == http.StatusForbidden:
		return failure.WithHint("Check %s.", KeyVariable) // The endpoint's words may quote a part of the key.
	case refused.status == http.StatusTooManyRequests:
		failure.Code = tools.CodeRateLimited
	case refused.status == http.StatusBadRequest, refused.status == http.StatusRequestEntityTooLarge, refused.status == http.StatusUnprocessableEntity:
		failure.Code, isPublic = tools.CodeBadRequest, true
	case refused.status < http.StatusInternalServerError:
		failure.Hint = checkURL
	}
	if cause != "" && (isPublic || caller.Operator) {
		failure.Message += fmt.Sprintf(": %.1000s", s.redactor.Replace(cause))
	}
	return failure
}
