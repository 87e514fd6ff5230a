//go:build e2e

package e2e

import (
	"net"
	"os/exec"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

// TestEverything has every client use every feature of server-everything, over each of its transports.
func TestEverything(t *testing.T) {
	features := []struct {
		name string
		test func(*testing.T, client)
	}{
		{"tools", useTools}, {"prompts", usePrompts}, {"resources", useResources}, {"templates", useTemplates},
		{"completion", useCompletion}, {"progress", useProgress}, {"sampling", useSampling},
		{"elicitation", useElicitation}, {"logging", useLogging}, {"subscriptions", useSubscriptions},
	}
	for _, transport := range []string{"stdio", "streamableHttp", "sse"} {
		t.Run(transport, func(t *testing.T) {
			forEachClient(t, func(t *testing.T, kind clientKind) {
				upstream := everythingOver(t, transport)
				gateway := startGateway(t, t.TempDir())
				addServer(t, gateway, upstream)
				c := kind.connect(t, gateway, t.TempDir())
				for _, feature := range features {
					t.Run(feature.name, func(t *testing.T) { feature.test(t, c) })
				}
			})
		})
	}
}

func everythingOver(t *testing.T, transport string) api.NewServer {
	program := fromNPM("mcp-server-everything")
	if transport == "stdio" {
		return rig.Stdio("demo", program, transport)
	}
	origin := startServer(t, func(address string) *exec.Cmd {
		_, port, err := net.SplitHostPort(address)
		check(t, err)
		node := rig.Command(t.Context(), "node", "--import", "./testdata/loopback.js", program, transport)
		node.Env = append(node.Env, "PORT="+port)
		return node
	})
	if transport == "sse" {
		return rig.Remote("demo", origin+"/sse")
	}
	return rig.Remote("demo", origin+"/mcp")
}

func useTools(t *testing.T, c client) {
	if names := c.toolNames(t); !slices.Contains(names, "demo__echo") {
		t.Errorf("the tools are %q", names)
	}
	wantText(t, c.call(t, "demo__echo", `{"message":"grüße \"✓\""}`), `grüße "✓"`)
	if result := c.try(t, "demo__get-structured-content", `{"location":"Chicago"}`, nil); result.IsError || result.StructuredContent == nil {
		t.Errorf("no structured content in %+v", result)
	}
	isImage := func(content mcp.Content) bool {
		image, ok := content.(*mcp.ImageContent)
		return ok && len(image.Data) > 0
	}
	if result := c.try(t, "demo__get-tiny-image", `{}`, nil); !slices.ContainsFunc(result.Content, isImage) {
		t.Errorf("no image in %+v", result)
	}
	if result := c.try(t, "demo__get-sum", `{"a":"one","b":2}`, nil); !result.IsError {
		t.Errorf("wrong arguments gave %q, want the tool's error", textOf(result.Content...))
	}
}

func usePrompts(t *testing.T, c client) {
	const name = "demo__args-prompt"
	list, err := c.ListPrompts(bounded(t), &mcp.ListPromptsParams{})
	check(t, err)
	if !slices.ContainsFunc(list.Prompts, func(p *mcp.Prompt) bool { return p.Name == name }) {
		t.Errorf("%s is not among the %d prompts", name, len(list.Prompts))
	}
	prompt, err := c.GetPrompt(bounded(t), &mcp.GetPromptParams{Name: name, Arguments: map[string]string{"city": "Lisbon"}})
	check(t, err)
	if len(prompt.Messages) != 1 {
		t.Fatalf("the prompt has %d messages, want 1", len(prompt.Messages))
	}
	wantText(t, textOf(prompt.Messages[0].Content), "Lisbon")
}

const (
	staticResource = "demo://resource/static/document/features.md"
	textTemplate   = "demo://resource/dynamic/text/{resourceId}"
)

func useResources(t *testing.T, c client) {
	list, err := c.ListResources(bounded(t), &mcp.ListResourcesParams{})
	check(t, err)
	if !slices.ContainsFunc(list.Resources, func(r *mcp.Resource) bool { return r.URI == staticResource }) {
		t.Errorf("%s is not among the %d resources", staticResource, len(list.Resources))
	}
	wantText(t, c.read(t, staticResource), "Features")
}

func useTemplates(t *testing.T, c client) {
	list, err := c.ListResourceTemplates(bounded(t), &mcp.ListResourceTemplatesParams{})
	check(t, err)
	if !slices.ContainsFunc(list.ResourceTemplates, func(r *mcp.ResourceTemplate) bool { return r.URITemplate == textTemplate }) {
		t.Errorf("%s is not among the %d templates", textTemplate, len(list.ResourceTemplates))
	}
	wantText(t, c.read(t, "demo://resource/dynamic/text/7"), "Resource 7")
}

func useCompletion(t *testing.T, c client) {
	for want, params := range map[string]*mcp.CompleteParams{
		"Engineering": {
			Ref:      &mcp.CompleteReference{Type: "ref/prompt", Name: "demo__completable-prompt"},
			Argument: mcp.CompleteParamsArgument{Name: "department", Value: "En"},
		},
		"7": {
			Ref:      &mcp.CompleteReference{Type: "ref/resource", URI: textTemplate},
			Argument: mcp.CompleteParamsArgument{Name: "resourceId", Value: "7"},
		},
	} {
		result, err := c.Complete(bounded(t), params)
		check(t, err)
		if got := result.Completion.Values; !slices.Equal(got, []string{want}) {
			t.Errorf("%s completes to %q, want %q", params.Argument.Name, got, want)
		}
	}
}

func useProgress(t *testing.T, c client) {
	result := c.try(t, "demo__trigger-long-running-operation", `{"duration":0.1,"steps":2}`, mcp.Meta{"progressToken": "mine"})
	wantText(t, textOf(result.Content...), "completed")
	for _, step := range []string{`"progress":1`, `"progress":2`} {
		eventually(t, step, func() bool { return c.heard.has("notifications/progress", `"progressToken":"mine"`, step) })
	}
}

func useSampling(t *testing.T, c client) {
	wantText(t, c.call(t, "demo__trigger-sampling-request", `{"prompt":"a question"}`), sampledText)
	if !c.heard.has("sampling/createMessage", "a question") {
		t.Error("the client never saw the prompt")
	}
}

func useElicitation(t *testing.T, c client) {
	wantText(t, c.call(t, "demo__trigger-elicitation-request", `{}`), elicitedName)
	if !c.heard.has("elicitation/create", "requestedSchema") {
		t.Error("the client never saw the form")
	}
}

// The server logs once as it is switched on. Over HTTP that message races the call's result on another
// stream, and belongs to no client if it loses, so the test switches until one arrives.
func useLogging(t *testing.T, c client) {
	var meta mcp.Meta
	if c.revision == statelessRevision {
		meta = mcp.Meta{"io.modelcontextprotocol/logLevel": "debug"}
	} else {
		check(t, c.SetLoggingLevel(bounded(t), &mcp.SetLoggingLevelParams{Level: "debug"}))
	}
	eventually(t, "a log message", func() bool {
		c.try(t, "demo__toggle-simulated-logging", `{}`, meta)
		return c.heard.has("notifications/message", "message")
	})
}

// The server announces an update as it is switched on. A client's stream may open later than that.
func useSubscriptions(t *testing.T, c client) {
	check(t, c.Subscribe(bounded(t), &mcp.SubscribeParams{URI: staticResource}))
	eventually(t, "an update", func() bool {
		c.call(t, "demo__toggle-subscriber-updates", `{}`)
		return c.heard.has("notifications/resources/updated", staticResource)
	})
}
