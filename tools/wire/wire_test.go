package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func anyJSON(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{
		rapid.String().AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil),
		rapid.Map(rapid.StringMatching(`-?[1-9][0-9]{0,25}(\.[0-9]{1,3})?`), func(digits string) any { return json.Number(digits) }),
	}
	if depth > 0 {
		kinds = append(kinds, rapid.SliceOfN(anyJSON(depth-1), 0, 3).AsAny(), rapid.MapOfN(rapid.String(), anyJSON(depth-1), 0, 3).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func decode(t *rapid.T, text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return value
}

func TestMessageSurvivesParsingAndEncodingAsOneLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		members := rapid.MapOfN(rapid.String(), anyJSON(3), 0, 20).Draw(t, "members")
		envelope := map[string]any{"jsonrpc": "2.0", "id": json.Number("9007199254740993"), "result": members}
		if rapid.Bool().Draw(t, "request") {
			envelope = map[string]any{"jsonrpc": "2.0", "id": rapid.String().Draw(t, "id"), "method": "m", "params": members}
		}
		text, _ := json.MarshalIndent(envelope, rapid.SampledFrom([]string{"", "\r"}).Draw(t, "prefix"), "\t")
		m, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		line := m.Append(nil)
		if bytes.ContainsAny(line, "\r\n") || !reflect.DeepEqual(decode(t, line), decode(t, text)) {
			t.Fatalf("%s became %s", text, line)
		}
		for range 2 {
			m.Result = slices.Insert(m.Result, rapid.IntRange(0, len(m.Result)).Draw(t, "at"), Member{"large" + string(Int(int64(len(m.Result)))), String(strings.Repeat("x", LargeValue))})
			if m.Method == "" && !reflect.DeepEqual(decode(t, bytes.Join(m.Parts(make([]byte, 0, 64)), nil)), decode(t, m.Append(nil))) {
				t.Fatal("the parts do not make up the message")
			}
		}
		if _, err := Parse(text[:rapid.IntRange(0, len(text)-1).Draw(t, "cut")]); err == nil {
			t.Fatal("a message that was cut off parsed")
		}
	})
}

func TestRepeatedNamesAreRefusedHoweverSpelt(t *testing.T) {
	if _, err := Parse([]byte(`{"params":{"name":1,"n\u0061me":2}}`)); !errors.Is(err, ErrRepeatedName) {
		t.Errorf("got %v", err)
	}
}

func TestAnyTextSurvivesAHeader(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`=\?base64\?[a-z]{0,4}\??=`), rapid.StringMatching(`[ \t]?[a-z]*[ \t]?`)).Draw(t, "text")
		value := encodeHeader(text)
		if back, ok := decodeHeader([]string{value}); !ok || back != text || !isPrintable(value) || strings.TrimSpace(value) != value {
			t.Fatalf("%q went as %q and came back as %q", text, value, back)
		}
	})
}

func TestMirroredParams(t *testing.T) {
	schema := func(properties string) Object { return AsObject(Value(`{"properties":{` + properties + `}}`)) }
	mirrored, err := MirroredParams(schema(`"a":{"properties":{"n":{"type":"integer","x-mcp-header":"N"}}},"b":{"type":"boolean","x-mcp-header":"B"}`))
	if err != nil {
		t.Fatal(err)
	}
	call := &Message{Method: CallTool, Params: AsObject(Value(`{"name":"t","arguments":{"a":{"n":42.0},"b":null}}`))}
	header := RoutingHeaders(call, StatelessVersion, mirrored)
	if header.Get("Mcp-Param-N") != "42" || header["Mcp-Param-B"] != nil || CheckMirroredHeaders(header, call.Params, mirrored) != nil {
		t.Errorf("the headers are %v", header)
	}
	if header.Set("Mcp-Param-B", "true"); CheckMirroredHeaders(header, call.Params, mirrored) == nil {
		t.Error("a header with no argument passed")
	}
	for _, properties := range []string{
		`"a":{"x-mcp-header":""}`, `"a":{"x-mcp-header":"a\nb"}`, `"a":{"type":"number","x-mcp-header":"A"}`,
		`"a":{"x-mcp-header":"same"},"b":{"x-mcp-header":"SAME"}`,
	} {
		if _, err := MirroredParams(schema(properties)); err == nil {
			t.Errorf("%s passed", properties)
		}
	}
}

func TestCapabilitiesSurviveTheirDeclaration(t *testing.T) {
	for c := range CanAll + 1 {
		want := c
		if c&CanSampleWithTools != 0 {
			want |= CanSample
		}
		if got := ParseCapabilities(c.Declaration()); got != want {
			t.Errorf("%05b became %05b", c, got)
		}
	}
}

func TestEventsAreReadHoweverTheyAreWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOf(rapid.StringMatching(`[a-z:{][a-z :\n]{0,40}`)).Draw(t, "events")
		ending := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending")
		stream := rapid.SampledFrom([]string{"", "\ufeff"}).Draw(t, "mark") + "id: 7\ndata:\n\n"
		for _, data := range want {
			stream += ": comment\nevent: message\ndata: " + strings.ReplaceAll(data, "\n", "\ndata: ") + "\n\n"
		}
		stream = strings.ReplaceAll(stream+"data: unfinished", "\n", ending)
		reader := bufio.NewReaderSize(iotest.OneByteReader(strings.NewReader(stream)), 16)
		var events EventReader
		for _, data := range want {
			if kind, got, err := events.Next(reader); err != nil || kind != "message" || string(got.Bytes) != data {
				t.Fatalf("want %q, got %v and %v", data, got, err)
			}
		}
		if _, _, err := events.Next(reader); !errors.Is(err, io.EOF) || events.LastID != "7" {
			t.Fatalf("the stream ended with %v at id %q", err, events.LastID)
		}
	})
}

func TestReadAllKeepsToItsLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size, limit := rapid.Int64Range(0, 20_000).Draw(t, "size"), rapid.Int64Range(0, 20_000).Draw(t, "limit")
		announced := rapid.SampledFrom([]int64{-1, size}).Draw(t, "announced")
		buffer, err := ReadAll(strings.NewReader(strings.Repeat("x", int(size))), announced, limit)
		if size > limit != errors.Is(err, ErrTooLarge) || err == nil && int64(len(buffer.Bytes)) != size {
			t.Fatalf("got %v", err)
		}
		buffer.Release()
	})
}
