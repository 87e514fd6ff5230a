package telemetry

import (
	"cmp"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/toolyard-mcp/toolyard/tools/egress"
)

// Collector is where spans go, by OTLP over HTTP.
type Collector struct {
	URL     *url.URL
	Headers map[string]string
	Gzip    bool
	// Timeout bounds one batch, with its retries.
	Timeout time.Duration
}

const (
	generalPrefix = "OTEL_EXPORTER_OTLP_"
	tracesPrefix  = generalPrefix + "TRACES_"
)

// SecretVariables hold the collector's credentials.
var SecretVariables = []string{generalPrefix + "HEADERS", tracesPrefix + "HEADERS"}

// CollectorFrom reads OpenTelemetry's standard variables. It returns nil unless they ask for traces, by naming an
// endpoint or the exporter. Its errors repeat no value that may be a secret.
func CollectorFrom(getenv func(string) string) (*Collector, error) {
	// option returns the variable that counts, since one for traces beats the general one.
	option := func(suffix string) (name, value string) {
		if value = getenv(tracesPrefix + suffix); value != "" {
			return tracesPrefix + suffix, value
		}
		return generalPrefix + suffix, getenv(generalPrefix + suffix)
	}
	exporter := strings.ToLower(getenv("OTEL_TRACES_EXPORTER"))
	name, endpoint := option("ENDPOINT")
	if strings.EqualFold(getenv("OTEL_SDK_DISABLED"), "true") || exporter == "none" || exporter == "" && endpoint == "" {
		return nil, nil
	} else if exporter != "" && exporter != "otlp" {
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER must be otlp or none, not %q", exporter)
	}
	target, err := egress.ParseURL(cmp.Or(endpoint, "http://localhost:4318"))
	if err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	if !strings.HasPrefix(name, tracesPrefix) {
		target.Path, target.RawPath = strings.TrimSuffix(target.Path, "/")+"/v1/traces", ""
	}
	if name, protocol := option("PROTOCOL"); protocol != "" && !strings.EqualFold(protocol, "http/protobuf") {
		return nil, fmt.Errorf("%s is %q, and traces are sent only as http/protobuf, for which collectors listen on port 4318", name, protocol)
	}
	for _, suffix := range []string{"CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"} {
		if name, file := option(suffix); file != "" {
			return nil, fmt.Errorf("%s is not supported: trust an authority with SSL_CERT_FILE, and sign in with %sHEADERS", name, generalPrefix)
		}
	}
	name, compression := option("COMPRESSION")
	collector := &Collector{URL: target, Gzip: strings.EqualFold(compression, "gzip"), Timeout: 10 * time.Second}
	if !collector.Gzip && compression != "" && !strings.EqualFold(compression, "none") {
		return nil, fmt.Errorf("%s must be gzip or none, not %q", name, compression)
	}
	if name, text := option("TIMEOUT"); text != "" {
		milliseconds, err := strconv.ParseUint(text, 10, 31)
		if err != nil {
			return nil, fmt.Errorf("%s must be a number of milliseconds, not %q", name, text)
		}
		// Zero means none. The SDK still bounds each export.
		collector.Timeout = cmp.Or(time.Duration(milliseconds)*time.Millisecond, time.Hour)
	}
	collector.Headers, err = parseHeaders(option("HEADERS"))
	return collector, err
}

func parseHeaders(variable, text string) (map[string]string, error) {
	headers := map[string]string{}
	for pair := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		name, encoded, isPair := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(encoded))
		if name = strings.TrimSpace(name); !isPair || err != nil || egress.HeaderProblem(name, value) != "" {
			return nil, fmt.Errorf("%s must be headers as name=value, separated by commas, with percent-encoded values", variable)
		}
		headers[name] = value
	}
	return headers, nil
}
