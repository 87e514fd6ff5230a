package telemetry

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheStandardVariablesChooseTheCollector(t *testing.T) {
	const at = "~ENDPOINT=http://c "
	for variables, want := range map[string]string{
		"":                                  "none",
		"OTEL_SERVICE_NAME=a ~HEADERS=a=b":  "none",
		"~METRICS_ENDPOINT=http://c":        "none",
		at + "OTEL_SDK_DISABLED=TRUE":       "none",
		at + "OTEL_TRACES_EXPORTER=none":    "none",
		"OTEL_TRACES_EXPORTER=otlp":         "http://localhost:4318/v1/traces map[] 10s",
		"~ENDPOINT=https://c/a/":            "https://c/a/v1/traces",
		at + "~TRACES_ENDPOINT=http://t/in": "http://t/in map",
		at + "~HEADERS=a=b ~TRACES_HEADERS=k=x%20y+z==,l= ~TIMEOUT=500": "map[k:x y+z== l:] 500ms",
		at + "~PROTOCOL=grpc ~TRACES_PROTOCOL=http/protobuf":            "http://c/v1/traces",
		at + "~PROTOCOL=grpc":         "OTEL_EXPORTER_OTLP_PROTOCOL is",
		"OTEL_TRACES_EXPORTER=zipkin": "must be otlp or none",
		"~ENDPOINT=hush:4318":         "ENDPOINT must be an http",
		at + "~HEADERS=hush":          "HEADERS must be",
		at + "~HEADERS=a=hush%0A":     "HEADERS must be",
		at + "~TIMEOUT=1s":            "milliseconds",
		at + "~COMPRESSION=zstd":      "gzip or none",
		at + "~CLIENT_KEY=file":       "CLIENT_KEY is not supported",
	} {
		values := map[string]string{}
		for pair := range strings.FieldsSeq(strings.ReplaceAll(variables, "~", generalPrefix)) {
			name, value, _ := strings.Cut(pair, "=")
			values[name] = value
		}
		got := "none"
		if collector, err := CollectorFrom(func(name string) string { return values[name] }); err != nil {
			got = err.Error()
		} else if collector != nil {
			got = fmt.Sprint(collector.URL, collector.Headers, collector.Timeout)
		}
		if !strings.Contains(got, want) || want == "none" && got != want || strings.Contains(got, "hush") {
			t.Errorf("%s gave %s, want %s", variables, got, want)
		}
	}
}
