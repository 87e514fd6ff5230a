package telemetry

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/toolyard-mcp/toolyard/tools/egress"
)

const (
	firstRetryPause = 250 * time.Millisecond
	// flushLimit is how long the last spans may hold up a shutdown.
	flushLimit = 2 * time.Second
)

// Start returns a tracer that exports until Close, or nil if there is no collector. The SDK reads the variables
// for sampling, batching and the resource by itself.
func Start(to *Collector, version string, policy *egress.Policy, logger *slog.Logger) *Tracer {
	if to == nil {
		return nil
	}
	report := func(err error) { logger.Warn("traces cannot be exported as set", "error", err) }
	otel.SetErrorHandler(otel.ErrorHandlerFunc(report))
	service, err := resource.New(context.Background(), resource.WithTelemetrySDK(),
		resource.WithAttributes(attribute.String("service.name", "toolyard"), attribute.String("service.version", version)), resource.WithFromEnv())
	if err != nil {
		report(err) // The attributes that could be read are kept.
	}
	exporter := otlptrace.NewUnstarted(uploader{to, policy.Client(to.URL, egress.Operator)})
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(service))
	return &Tracer{provider, provider.Tracer("toolyard")}
}

// Close exports the spans that are left. It does nothing on nil.
func (t *Tracer) Close() {
	if t == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushLimit)
	defer cancel()
	if err := t.provider.Shutdown(ctx); err != nil {
		otel.Handle(err)
	}
}

// uploader speaks OTLP over HTTP. The SDK's own client for that links gRPC, which costs 5 MB of resident memory.
type uploader struct {
	*Collector
	web *egress.Client
}

func (uploader) Start(context.Context) error { return nil }

func (uploader) Stop(context.Context) error { return nil }

// UploadTraces implements otlptrace.Client. It tries again, as the protocol asks, for as long as the time-out allows.
func (u uploader) UploadTraces(ctx context.Context, spans []*otlp.ResourceSpans) error {
	// On the wire this is an ExportTraceServiceRequest, whose package imports gRPC.
	body, err := proto.Marshal(&otlp.TracesData{ResourceSpans: spans})
	if err != nil {
		return err
	}
	if u.Gzip {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, _ = packer.Write(body) // Neither can fail on a buffer.
		_ = packer.Close()
		body = packed.Bytes()
	}
	ctx, cancel := context.WithTimeout(ctx, u.Timeout)
	defer cancel()
	for pause := firstRetryPause; ; pause *= 2 {
		asked, mayPass, err := u.post(ctx, body)
		if !mayPass {
			return err
		}
		select {
		case <-time.After(max(asked, pause/2+rand.N(pause))):
		case <-ctx.Done():
			return err
		}
	}
}

var passingStatuses = []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}

func (u uploader) post(ctx context.Context, body []byte) (askedPause time.Duration, mayPass bool, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, u.URL.String(), bytes.NewReader(body))
	if err != nil {
		return 0, false, err
	}
	request.Header = http.Header{"Content-Type": {"application/x-protobuf"}, "User-Agent": {"toolyard"}}
	for name, value := range u.Headers {
		request.Header.Set(name, value)
	}
	if u.Gzip {
		request.Header.Set("Content-Encoding", "gzip")
	}
	response, err := u.web.Do(request)
	if err != nil {
		return 0, !errors.Is(err, egress.ErrForbidden), err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // So that the connection is used again.
	if response.StatusCode < http.StatusMultipleChoices {
		return 0, false, nil
	}
	askedPause, _ = egress.RetryAfter(response)
	return askedPause, slices.Contains(passingStatuses, response.StatusCode), fmt.Errorf("the collector answered HTTP %d", response.StatusCode)
}
