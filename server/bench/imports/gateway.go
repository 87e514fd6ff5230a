package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/toolyard-mcp/toolyard/gen/api"
	"github.com/toolyard-mcp/toolyard/server/bench/load"
	"github.com/toolyard-mcp/toolyard/server/bench/rig"
)

const (
	// callGap paces the bystander, so that it notices a stall without taking a core from the import.
	callGap = 5 * time.Millisecond
	// maxStall is the longest that one of its calls may take.
	maxStall = time.Second
)

// onGateway runs a measurement of a document on a gateway of its own.
func (b *bench) onGateway(ctx context.Context, file string, measure func(context.Context, *rig.Gateway, []byte) error) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	data := filepath.Join(b.dir, "data-"+filepath.Base(file))
	gateway, err := rig.StartGateway(ctx, filepath.Join(b.dir, "toolyard"), data, b.fence.Env()...)
	if err != nil {
		return err
	}
	defer gateway.Stop()
	if err := measure(ctx, gateway, text); err != nil {
		return fmt.Errorf("%s: %w\nThe gateway printed:\n%s", filepath.Base(file), err, gateway.Stop())
	}
	return nil
}

// parseOverHTTP times a parse up to the reply's last byte. Decoding the reply is the client's cost, and left out.
func (b *bench) parseOverHTTP(ctx context.Context, gateway *rig.Gateway, text []byte) error {
	body := slices.Concat([]byte(`{"rawSpec":`), text, []byte("}"))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, gateway.URL+"/api/openapi/parse", bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	start := time.Now()
	response, err := gateway.HTTPClient().Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	elapsed := time.Since(start)
	peak, peakErr := load.PeakResident(gateway.PID())
	if err := errors.Join(err, peakErr); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %.2000s", response.Status, reply)
	}
	fmt.Printf("\nGitHub's document (%.0f MB) through POST /api/openapi/parse\n  %.3f s for a reply of %.0f MB; the gateway's peak is %.0f MB, no limit\n",
		float64(len(text))/1e6, elapsed.Seconds(), float64(len(reply))/1e6, float64(peak)/1e6)
	return nil
}

// importUnderLoad imports a document while a bystander calls another server's tool.
func (b *bench) importUnderLoad(ctx context.Context, gateway *rig.Gateway, text []byte) error {
	if _, err := gateway.Add(ctx, rig.Stdio("load", filepath.Join(b.dir, "mcpload"), "upstream")); err != nil {
		return err
	}
	bystander, err := load.Connect(ctx, load.Workload{URL: gateway.URL + "/mcp", Token: gateway.Key, Tool: "load__echo", Size: 64}, 1)
	if err != nil {
		return err
	}
	defer bystander.Close()

	var integration api.Integration
	var elapsed time.Duration
	imported := make(chan error, 1)
	go func() {
		start := time.Now()
		var err error
		integration, err = gateway.Import(ctx, api.NewIntegration{Name: "graph", RawSpec: text, BaseURL: &b.fence.URL})
		elapsed = time.Since(start)
		imported <- err
	}()
	// The last call follows the import, so that work which is put off until the next call is counted too.
	var latencies []time.Duration
	for done := false; !done; time.Sleep(callGap) {
		done = len(imported) > 0
		call, err := bystander.Drive(ctx, 0)
		if err != nil {
			return fmt.Errorf("an echo call during the import: %w", err)
		}
		latencies = append(latencies, call...)
	}
	peak, err := load.PeakResident(gateway.PID())
	if err := errors.Join(err, <-imported); err != nil {
		return err
	}
	longest := slices.Max(latencies)
	fmt.Printf("\nMicrosoft Graph beta (%.0f MB) through POST /api/openapi/integrations\n", float64(len(text))/1e6)
	fmt.Printf("  %.1f s for %d tools, with %d operations skipped\n", elapsed.Seconds(), integration.ToolCount, len(integration.Skipped))
	fmt.Printf("  the gateway's peak is %.0f MB, limit %d MB  %s\n", float64(peak)/1e6, maxGraphPeak, b.judge("memory to import", peak < maxGraphPeak*1e6))
	fmt.Printf("  %d echo calls meanwhile, %s apart; the longest took %s, limit %s  %s\n", len(latencies), callGap,
		longest.Round(100*time.Microsecond), maxStall, b.judge("calls during an import", longest <= maxStall))
	return nil
}
