package server_test

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolyard-mcp/toolyard/server"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/store"
	"github.com/toolyard-mcp/toolyard/tools/sampling"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const (
	modelKey = "sk-the-model-key"
	hello    = `"messages":[{"role":"user","content":{"type":"text","text":"Hello"}}]`
)

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func hanging(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // Only then does net/http notice that the client has left.
	<-r.Context().Done()
}

func htmlPage(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html")
	fmt.Fprint(w, "<html>Welcome</html>")
}

// completion answers with one choice, which has the given members.
func completion(members string) http.HandlerFunc {
	return answering(200, `{"id":"c","object":"chat.completion","created":1,"model":"small-0601","choices":[{"index":0,`+members+`}]}`)
}

func saying(text string) http.HandlerFunc {
	return completion(`"message":{"role":"assistant","content":` + JSON(text) + `,"refusal":null},"finish_reason":"stop"`)
}

func withModel(endpoint API, timeout time.Duration) func(*server.Config) {
	return func(c *server.Config) {
		c.Sampling = sampling.Config{URL: Must(url.Parse(endpoint.URL + "/v1/")), Model: "small", Key: modelKey, Timeout: timeout}
	}
}

// modelRig is a gateway whose model answers with the queued handlers in turn.
type modelRig struct {
	*Gateway
	endpoint API
	queue    chan http.HandlerFunc
	path     string
}

func newModelRig(t *testing.T, timeout time.Duration) modelRig {
	t.Parallel()
	r := modelRig{queue: make(chan http.HandlerFunc, 20)}
	r.endpoint = NewAPI(t, func(w http.ResponseWriter, request *http.Request) { (<-r.queue)(w, request) })
	r.Gateway = Start(t, withModel(r.endpoint, timeout))
	r.path = "/api/mcp/servers/" + r.Add("up", forTeam(r.Gateway, Remote(t, Script{}), true)).ID + "/sampling"
	return r
}

func (r modelRig) sample(u *User, members string, answers ...http.HandlerFunc) Reply {
	for _, answer := range answers {
		r.queue <- answer
	}
	return u.Do("POST", r.path, "{"+members+"}")
}

func (r modelRig) wantSent(t *testing.T, body string) {
	t.Helper()
	seen := Receive(t, r.endpoint.Seen)
	if seen.Line != "POST /v1/chat/completions" || seen.Header.Get("Authorization") != "Bearer "+modelKey ||
		string(wire.Normalized(wire.Value(seen.Body))) != string(wire.Normalized(wire.Value(body))) {
		t.Errorf("the model got %+v, want the body %s", seen, body)
	}
}

func TestSamplingSendsEveryParameter(t *testing.T) {
	r := newModelRig(t, time.Minute)
	r.sample(r.User, hello, saying("Hi")).Want(200, `"model":"small-0601"`, `"role":"assistant"`, `"text":"Hi"`, `"stopReason":"end_turn"`)
	r.wantSent(t, `{"model":"small","messages":[{"role":"user","content":"Hello"}],"max_tokens":4096}`)

	r.sample(r.NewUser(store.RoleMember), `"systemPrompt":"Be brief.","temperature":0,"maxTokens":7,"stopSequences":["1","2","3","4","5"],"messages":[
		{"role":"user","content":{"type":"text","text":"A"}},{"role":"user","content":{"type":"text","text":"B"}},
		{"role":"assistant","content":{"type":"text","text":"C"}},
		{"role":"user","content":{"type":"image","mimeType":"image/PNG","data":"aW1h\nZ2U="}},
		{"role":"user","content":{"type":"audio","mimeType":"audio/mpeg","data":"c29uZw=="}},
		{"role":"user","content":{"type":"text","text":"D"}}]`, saying("Up to 5 and on")).Want(200, `"text":"Up to "`, `"stopReason":"stop_sequence"`)
	r.wantSent(t, `{"model":"small","temperature":0,"max_tokens":7,"stop":["1","2","3","4"],"messages":[
		{"role":"system","content":"Be brief."},{"role":"user","content":"A\n\nB"},{"role":"assistant","content":"C"},
		{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,aW1hZ2U="}},
			{"type":"input_audio","input_audio":{"data":"c29uZw==","format":"mp3"}},{"type":"text","text":"D"}]}]}`)
	r.Do("GET", "/api/logs?tool=sampleModel", "").Want(200, `"userName":"member"`, `"outcome":"ok"`)
}

func TestSamplingDoesWithoutWhatAModelLacks(t *testing.T) {
	r := newModelRig(t, time.Minute)
	lacks := func(parameter string) http.HandlerFunc {
		return answering(400, `{"error":{"message":"No `+parameter+`.","type":"invalid_request_error","param":"`+parameter+`","code":"unsupported_parameter"}}`)
	}
	const asked, sent = hello + `,"stopSequences":["END"]`, `{"model":"small","messages":[{"role":"user","content":"Hello"}],`
	r.sample(r.User, asked, answering(400, `{"error":{"message":"max_tokens or max_completion_tokens is too large","param":"max_tokens","code":400}}`)).Want(400, "too large")
	r.wantSent(t, sent+`"max_tokens":4096,"stop":["END"]}`)
	r.sample(r.User, asked, lacks("max_tokens"), lacks("stop"), saying("One END two")).Want(200, `"text":"One "`, "stop_sequence")
	r.wantSent(t, sent+`"max_tokens":4096,"stop":["END"]}`)
	r.wantSent(t, sent+`"max_completion_tokens":4096,"stop":["END"]}`)
	r.wantSent(t, sent+`"max_completion_tokens":4096}`)
	for _, parameter := range []string{"max_tokens", "stop", "temperature"} {
		r.sample(r.User, asked, lacks(parameter)).Want(400, "No "+parameter)
		r.wantSent(t, sent+`"max_completion_tokens":4096}`)
	}
}

func TestSamplingSaysWhyTheModelStopped(t *testing.T) {
	r := newModelRig(t, time.Minute)
	for choice, want := range map[string][]string{
		`"message":{"content":null,"reasoning":"Hm"},"finish_reason":"length"`:   {`"text":""`, "max_tokens"},
		`"message":{"content":"a END b"},"finish_reason":"length"`:               {`"text":"a "`, "stop_sequence"},
		`"message":{"content":"a"},"finish_reason":"stop","stop_reason":"END"`:   {`"text":"a"`, "stop_sequence"},
		`"message":{"content":"a"},"finish_reason":"stop","stop_reason":128009`:  {"end_turn"},
		`"message":{"content":"a"},"finish_reason":null`:                         {"end_turn"},
		`"message":{"content":"a"},"finish_reason":"content_filter"`:             {`"text":"a"`, "refusal"},
		`"message":{"content":null,"refusal":"I cannot"},"finish_reason":"stop"`: {`"text":"I cannot"`, "refusal"},
	} {
		r.sample(r.User, hello+`,"stopSequences":["END"]`, completion(choice)).Want(200, want...)
	}
}

func TestSamplingFailuresNameTheCauseAndNeverTheKey(t *testing.T) {
	r := newModelRig(t, time.Minute)
	member := r.NewUser(store.RoleMember)
	quoting := func(status int) http.HandlerFunc {
		return answering(status, `{"error":{"message":"account acme sent `+modelKey+`"}}`)
	}
	for _, c := range []struct {
		answer http.HandlerFunc
		status int
		// all is what anyone is told, and operators what only they are.
		all, operators string
	}{
		{answering(401, `{"error":{"message":"account acme: wrong key sk-the***key"}}`), 502, "TOOLYARD_SAMPLING_KEY", ""},
		{saying("You sent " + modelKey), 200, "You sent __REDACTED__", ""},
		{quoting(429), 429, "HTTP 429", "account acme"},
		{quoting(500), 502, "HTTP 500", "account acme"},
		{quoting(400), 400, "sent __REDACTED__", ""},
		{answering(404, `{"error":"no such model"}`), 502, "--sampling-url", "no such model"},
		{answering(400, `{"object":"error","message":"too long"}`), 400, "too long", ""},
		{answering(503, "<html>account acme</html>"), 502, "HTTP 503", ""},
		{htmlPage, 502, "did not answer with a chat completion", ""},
		{answering(200, `{"choices":[]}`), 502, "did not answer with a chat completion", ""},
		{completion(`"text":"of the older API"`), 502, "did not answer with a chat completion", ""},
		{completion(`"message":{"content":"a"},"finish_reason":"abort"`), 502, "broke off", ""},
		{answering(200, strings.Repeat(" ", 8<<20+1)), 502, "limit of 8 MiB", ""},
		{func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, 502, "cannot be reached", "EOF"},
	} {
		r.sample(r.User, hello, c.answer).Want(c.status, c.all, c.operators).Lacks("sk-the", "html")
		if told := r.sample(member, hello, c.answer).Want(c.status, c.all).Lacks("sk-the"); c.operators != "" {
			told.Lacks(c.operators)
		}
	}
	r.WantSealed(modelKey)
}

func TestSamplingGivesUpOnAHang(t *testing.T) {
	r := newModelRig(t, 50*time.Millisecond)
	r.sample(r.User, hello, hanging).Want(504, "did not answer within 50ms", "--sampling-timeout")
}

func TestSamplingIsBoundedForEachUser(t *testing.T) {
	r := newModelRig(t, time.Minute)
	var waiting atomic.Int32
	release, replies := make(chan struct{}), make(chan []Reply)
	go func() {
		replies <- AtOnce(8, func() Reply {
			return r.sample(r.User, hello, func(w http.ResponseWriter, request *http.Request) {
				waiting.Add(1)
				<-release
				saying("Late")(w, request)
			})
		})
	}()
	Eventually(t, "all wait", func() bool { return waiting.Load() == 8 })
	ninth, others := r.sample(r.User, hello), r.sample(r.NewUser(store.RoleMember), hello, saying("Hi"))
	close(release)
	ninth.Want(429, "8 samples under way")
	for _, reply := range append(Receive(t, replies), others, r.sample(r.User, hello, saying("Hi"))) {
		reply.Want(200)
	}
}

func TestSamplingRefusesBeforeItAsks(t *testing.T) {
	r := newModelRig(t, time.Minute)
	for message, field := range map[string]string{
		`"role":"user","content":{"type":"text"}`:                                            "text",
		`"role":"user","content":{"type":"image","mimeType":"image/png","data":"?"}`:         "data",
		`"role":"user","content":{"type":"image","mimeType":"image/png"}`:                    "data",
		`"role":"user","content":{"type":"image","mimeType":"image/svg+xml","data":"YQ=="}`:  "mimeType",
		`"role":"user","content":{"type":"audio","mimeType":"audio/ogg","data":"YQ=="}`:      "mimeType",
		`"role":"assistant","content":{"type":"image","mimeType":"image/png","data":"YQ=="}`: "type",
	} {
		r.sample(r.User, `"messages":[{`+message+`}]`).Want(400, `"messages.0.content.`+field+`"`)
	}
	r.Do("POST", strings.Replace(r.path, "sampling", "disconnect", 1), "").Want(200)
	r.sample(r.User, hello).Want(409, "DISCONNECTED")
	if len(r.endpoint.Seen) > 0 {
		t.Error("the model was asked")
	}

	g := Start(t)
	g.Do("POST", "/api/mcp/servers/"+g.Add("up", Remote(t, Script{})).ID+"/sampling", "{"+hello+"}").
		Want(503, "--sampling-url", "--sampling-model", sampling.KeyVariable)
}
