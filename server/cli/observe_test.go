package cli_test

import (
	"bufio"
	"bytes"
	"strings"
	"syscall"
	"testing"
)

func TestServeLogsAsJSONWhenAsked(t *testing.T) {
	s := newShell(t)
	serve := s.command("serve", "--listen", "127.0.0.1:0", "--log-format", "json", "--log-level", "debug")
	var log bytes.Buffer
	serve.Stderr = &log
	greeting := bufio.NewReader(must(serve.StdoutPipe()))
	check(t, serve.Start())
	defer func() { _ = serve.Process.Kill() }()
	must(greeting.ReadString('\n'))
	s.ok("add", "demo", "--max-in-flight", "7", "--", "fixture")
	equal(t, s.server("demo").MaxInFlight, 7)
	s.ok("call", "demo__echo")
	check(t, serve.Process.Signal(syscall.SIGTERM))
	check(t, serve.Wait())

	type line struct {
		Msg       string `json:"msg"`
		RequestID string `json:"request_id"`
	}
	ids := map[string]string{}
	for text := range strings.Lines(log.String()) {
		logged := parse[line](t, text)
		ids[logged.Msg] = logged.RequestID
	}
	equal(t, len(ids["a call ended"]), 16)
}

func TestServeRefusesSettingsThatItCannotHonour(t *testing.T) {
	s := newShell(t)
	contains(t, s.fails("serve", "--drain-timeout=-1s"), "cannot be negative")
	contains(t, s.with("OTEL_TRACES_EXPORTER=otlp", "OTEL_EXPORTER_OTLP_PROTOCOL=grpc").fails("serve"), "http/protobuf")
}

func TestAConfigurationFileSetsAndResetsTheCallsInFlight(t *testing.T) {
	s := newShell(t)
	s.serve()
	s.ok("add", "demo", "--max-in-flight", "7", "--", "fixture")
	exported := s.ok("export")
	contains(t, exported, "maxInFlight: 7")
	s.ok("apply", "-f", s.write("changed.yaml", strings.Replace(exported, "maxInFlight: 7", "maxInFlight: 9", 1)))
	equal(t, s.server("demo").MaxInFlight, 9)
	s.ok("apply", "-f", s.write("plain.yaml", strings.Replace(exported, "maxInFlight: 7", "", 1)))
	equal(t, s.server("demo").MaxInFlight, 1024)
}
