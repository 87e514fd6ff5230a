package server_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/toolyard-mcp/toolyard/server"
	. "github.com/toolyard-mcp/toolyard/server/gatewaytest"
	"github.com/toolyard-mcp/toolyard/tools/telemetry"
	"github.com/toolyard-mcp/toolyard/tools/wire"
)

const (
	traceID      = "0af7651916cd43dd8448eb211c80319c"
	clientSpan   = "b7ad6b7169203331"
	clientParent = "00-" + traceID + "-" + clientSpan + "-01"
)

// traced has a REST API, a server that mirrors requests, and workflow__outer, which reaches both through workflow__inner.
func traced(t *testing.T, options ...func(*server.Config)) till {
	s := newTill(t, options...)
	s.Add("up", Remote(t, Script{}))
	publishComposition(s.User, graphOf("inner", "a>b", callNode("a", "till__balance", "{}"), callNode("b", "up__mirror", `{"text":"hush"}`)))
	publishComposition(s.User, graphOf("outer", "", callNode("a", "workflow__inner", "{}")))
	return s
}

func TestWithNoCollectorAClientsTraceIsOnlyCarried(t *testing.T) {
	s := traced(t)
	s.Stateless(wire.CallTool, `{"name":"workflow__outer","_meta":{"traceparent":"`+clientParent+`","tracestate":"a=b","baggage":"c=d"}}`).Want(200, clientParent, "a=b")
	if got := Receive(t, s.api.Seen).Header; got.Get("Traceparent") != clientParent || got.Get("Tracestate") != "a=b" || got["Baggage"] != nil {
		t.Errorf("the API got %v", got)
	}
	for _, meta := range []string{`{}`, `{"traceparent":"00-a\r\nX-Own: 1"}`, `{"traceparent":7}`} {
		s.Stateless(wire.CallTool, `{"name":"till__balance","_meta":`+meta+`}`).Want(200, "ok")
		if got := Receive(t, s.api.Seen).Header; got["Traceparent"] != nil {
			t.Errorf("with %s the API got %v", meta, got)
		}
	}
}

// collector refuses its first batch for the time being.
type collector struct {
	sync.Mutex
	wasAsked bool
	otlp.TracesData
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.Lock()
	defer c.Unlock()
	switch {
	case !c.wasAsked:
		c.wasAsked = true
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.URL.Path != "/v1/traces" || r.Header.Get("Authorization") != "Basic a" || r.Header.Get("Content-Type") != "application/x-protobuf":
		w.WriteHeader(http.StatusBadRequest)
	case proto.UnmarshalOptions{Merge: true}.Unmarshal(Must(io.ReadAll(Must(gzip.NewReader(r.Body)))), &c.TracesData) != nil:
		w.WriteHeader(http.StatusBadRequest)
	}
}

// lineage names the spans from the one in a traceparent up to the client's.
func (c *collector) lineage(parent string) string {
	spans := map[string]*otlp.Span{}
	for _, resource := range c.ResourceSpans {
		for _, span := range resource.ScopeSpans[0].Spans {
			spans[fmt.Sprintf("00-%x-%x-01", span.TraceId, span.SpanId)] = span
		}
	}
	var names []string
	for span := spans[parent]; span != nil; span = spans[parent] {
		names = append(names, strings.TrimPrefix(span.Kind.String(), "SPAN_KIND_")+" "+strings.TrimPrefix(span.Name, "tools/call "))
		parent = fmt.Sprintf("00-%x-%x-01", span.TraceId, span.ParentSpanId)
	}
	return strings.Join(append(names, parent), " < ")
}

func TestSpansLinkAClientToItsUpstreamsAndHoldNoArguments(t *testing.T) {
	got := new(collector)
	listening := httptest.NewServer(got)
	t.Cleanup(listening.Close)
	variables := map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": listening.URL, "OTEL_EXPORTER_OTLP_HEADERS": "authorization=Basic%20a", "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip"}
	s := traced(t, func(c *server.Config) {
		c.Collector = Must(telemetry.CollectorFrom(func(name string) string { return variables[name] }))
	})
	inReply := func(reply Reply) string { return regexp.MustCompile(`00-\w{32}-\w{16}-01`).FindString(reply.Body) }
	composed := s.Stateless(wire.CallTool, `{"name":"workflow__outer","_meta":{"traceparent":"`+clientParent+`"}}`)
	const through = " < INTERNAL inner < SERVER outer < " + clientParent
	wanted := map[string]string{
		Receive(t, s.api.Seen).Header.Get("Traceparent"): "CLIENT balance < INTERNAL balance" + through,
		inReply(composed): "CLIENT mirror < INTERNAL mirror" + through,
		inReply(s.Do("POST", "/api/tools/up__mirror/call", "{}", "Traceparent", clientParent)): "CLIENT mirror < SERVER mirror < " + clientParent,
	}
	s.Call("up__reply", `{"error":{"code":-32603,"message":"hush"}}`).Want(502, "hush")
	s.Stop()

	got.Lock()
	defer got.Unlock()
	for parent, want := range wanted {
		if lineage := got.lineage(parent); strings.ReplaceAll(lineage, "workflow__", "") != want {
			t.Errorf("got %s, want %s", lineage, want)
		}
	}
	all := got.String()
	for _, text := range []string{"STATUS_CODE_ERROR", `"1.2.3"`, composed.Header.Get(telemetry.RequestIDHeader)} {
		wantText(t, all, text)
	}
	if strings.Contains(all, "hush") || strings.Contains(all, s.Key) {
		t.Errorf("the spans tell too much: %s", all)
	}
}
