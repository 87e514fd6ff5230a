package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"regexp"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
	"github.com/toolyard-mcp/toolyard/server/corpus/arguments"
)

const (
	wireSample = 400
	// callsPerDocument keeps a few huge APIs from deciding the rate.
	callsPerDocument = 25
	// minValid is the least percentage of the judged calls that must pass.
	minValid = 99.0
)

// argumentName matches the argument that a refusal names, which is no part of its kind.
var argumentName = regexp.MustCompile(`arguments: \S+`)

// wireCheck calls tools one at a time, and has each request judged by the document that the tool came from.
type wireCheck struct {
	client   mcpClient
	recorder *recorder
	seed     uint64

	passed int
	// Only failed counts against the rate. The others say why a document or a call could not be judged.
	failed, unloaded, ungenerated, unjudged tally
}

func checkWire(ctx context.Context, gateway *rig.Gateway, fence *rig.Fence, documents []document, o options) error {
	c := &wireCheck{client: mcpClient{gateway, "/mcp"}, recorder: startRecorder(), seed: o.seed}
	defer c.recorder.Close()
	progress := newProgress(len(documents))
	var broken tally
	for _, d := range documents {
		if err := c.checkDocument(ctx, d); err != nil {
			broken.add(d, "", finding{fmt.Sprintf("%.100s", err), err.Error()})
		}
		if err := cmp.Or(ctx.Err(), fence.Err()); err != nil {
			return err
		}
		progress.advance(d)
	}
	c.unloaded.print("Documents that kin-openapi was not able to load", o.examples)
	c.ungenerated.print("Calls not made, for want of arguments that the tool's schema accepts", o.examples)
	c.unjudged.print("Calls whose definition kin-openapi cannot apply", o.examples)
	c.failed.print("Failed calls", o.examples)
	broken.print("Failed documents", o.examples)
	judged := c.passed + c.failed.total
	all := judged + c.ungenerated.total + c.unjudged.total
	fmt.Printf("\n%d operations of %d documents, with seed %d.\n%d of %d judged calls passed: %.2f%%, and %.0f%% must. That is %.2f%% of all the operations.\n",
		all, len(documents)-c.unloaded.total, c.seed, c.passed, judged, percent(c.passed, judged), minValid, percent(c.passed, all))
	switch {
	case broken.total > 0:
		return fmt.Errorf("%d documents failed", broken.total)
	case percent(c.passed, judged) < minValid:
		return errors.New("too few calls passed")
	}
	return nil
}

func (c *wireCheck) checkDocument(ctx context.Context, d document) (err error) {
	text, err := d.read()
	if err != nil {
		return err
	}
	original, err := loadOriginal(text.asJSON)
	if err != nil {
		c.unloaded.add(d, "", finding{kindOf(err.Error()), err.Error()})
		return nil
	}
	parsed, err := c.client.gateway.Parse(ctx, text.rawSpec)
	if err != nil || len(parsed.Endpoints) == 0 {
		return err
	}
	endpoints := spread(parsed.Endpoints, callsPerDocument)
	for i := range endpoints {
		endpoints[i].ServerURL = "" // It names a real host.
		endpoints[i].RequiresApproval = new(false)
	}
	integration, err := c.client.gateway.Import(ctx, api.NewIntegration{Name: "api", BaseURL: new(c.recorder.URL + basePath), Endpoints: &endpoints})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.client.gateway.RemoveIntegration(ctx, integration.ID)) }()
	if len(integration.Endpoints) != len(endpoints) {
		return fmt.Errorf("create kept %d of %d parsed endpoints", len(integration.Endpoints), len(endpoints))
	}
	tools, names := map[string]tool{}, map[string]bool{}
	if err := c.client.eachTool(ctx, func(t tool) { tools[t.Name] = t }); err != nil {
		return err
	}
	for _, endpoint := range integration.Endpoints {
		if endpoint.ServerURL != "" {
			return errors.New("an endpoint has a serverUrl that it was not given")
		}
		outcome, found := &c.failed, checkName(endpoint.PublicName, names)
		if found == nil {
			outcome, found = c.checkCall(ctx, original, endpoint, tools[endpoint.PublicName])
		}
		if found == nil {
			c.passed++
		} else {
			outcome.add(d, endpoint.Method+" "+endpoint.Path, *found)
		}
	}
	return nil
}

// checkCall returns what it found and the tally where that belongs, or no finding if the call passed.
func (c *wireCheck) checkCall(ctx context.Context, original *openapi3.T, endpoint api.Endpoint, t tool) (*tally, *finding) {
	tree, err := jsonschema.UnmarshalJSON(bytes.NewReader(t.InputSchema))
	if err != nil {
		return &c.failed, &finding{"the tool is not listed with a schema", endpoint.PublicName}
	}
	schema, err := compile(arguments.NewCompiler(), tree)
	if err != nil {
		return &c.failed, &finding{"the tool's schema does not compile", err.Error()}
	}
	delete(schema.Properties, "_fields") // It shapes the reply, and is not sent.

	// An operation gets the same arguments whatever else is in the sample.
	stream := fnv.New64a()
	fmt.Fprint(stream, endpoint.Method, endpoint.Path)
	values, err := arguments.Generate(schema, rand.New(rand.NewPCG(c.seed, stream.Sum64())))
	if err != nil {
		return &c.ungenerated, &finding{arguments.Keyword(err), err.Error()}
	}
	encoded, err := json.Marshal(values)
	if err != nil {
		return &c.ungenerated, &finding{"not JSON", err.Error()}
	}
	err = c.client.call(ctx, t.Name, encoded)
	requests := c.recorder.take()
	switch {
	case err != nil:
		first, _, _ := strings.Cut(err.Error(), "; ")
		return &c.failed, &finding{"the call failed: " + kindOf(argumentName.ReplaceAllString(first, "arguments: …")), fmt.Sprintf("%v, given %s", err, encoded)}
	case len(requests) != 1:
		return &c.failed, &finding{"the call did not make one request", fmt.Sprint(len(requests), " requests")}
	}
	fault, limit := judge(ctx, original, endpoint, requests[0])
	if fault = cmp.Or(fault, checkArrival(values, requests[0])); fault != nil {
		fault.detail = fmt.Sprintf("%.220s; sent %s", fault.detail, requests[0])
		return &c.failed, fault
	}
	return &c.unjudged, limit
}
